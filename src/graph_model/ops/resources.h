// What the ops on variables and on tables share.
#pragma once

#include "graph_model/run/interpreter.h"
#include "graph_model/run/op_call.h"

namespace weft::tf {

/// Runs `change`, and marks the plans that hold the old values as stale.
template <class Change>
void change_state(OpCall& call, Change change) {
  call.interpreter().begin_effect();
  change();
  ++call.interpreter().state().changes;
}

}  // namespace weft::tf
