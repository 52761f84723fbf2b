#pragma once

#include "core/backend.h"

namespace weft {

class AssignmentBatch;
class GraphCache;
class LoopTrace;
class Trace;
class VariableBindings;

/// What the scopes that are open on this thread have set.
struct ThreadState {
  RunContext run;
  Trace* trace = nullptr;
  LoopTrace* loop = nullptr;
  GraphCache* segments = nullptr;
  AssignmentBatch* assignments = nullptr;
  VariableBindings* bindings = nullptr;
  bool always_plan = false;
};

inline constinit thread_local ThreadState thread_state;

}  // namespace weft
