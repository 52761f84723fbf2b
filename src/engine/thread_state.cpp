#include "engine/thread_state.h"

#include <utility>

#include "engine/testing.h"

namespace weft {

AlwaysPlan::AlwaysPlan() : outer_(std::exchange(thread_state.always_plan, true)) {}
AlwaysPlan::~AlwaysPlan() { thread_state.always_plan = outer_; }

CancelScope::CancelScope(const std::atomic<bool>& cancelled)
    : outer_(std::exchange(thread_state.run.cancelled, &cancelled)) {}
CancelScope::~CancelScope() { thread_state.run.cancelled = outer_; }

}  // namespace weft
