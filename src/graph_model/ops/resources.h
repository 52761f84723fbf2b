// What the ops on variables and on tables share.
#pragma once

#include <string>

#include "graph_model/run/interpreter.h"
#include "graph_model/run/op_call.h"

namespace weft::tf {

/// Nodes that give the same name share one variable or table, even across graphs.
inline std::string resource_name(const OpCall& call) {
  constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  const std::string_view shared = call.string_attr("shared_name", "");
  const std::string_view container = call.string_attr("container", "");
  const std::string name(shared.empty() || shared == kAnonymous ? call.node().name : shared);
  return container.empty() ? name : fmt::format("{}/{}", container, name);
}

/// Runs `change`, and marks the plans that hold the old values as stale.
template <class Change>
void change_state(OpCall& call, Change change) {
  call.interpreter().begin_effect();
  change();
  ++call.interpreter().state().changes;
}

}  // namespace weft::tf
