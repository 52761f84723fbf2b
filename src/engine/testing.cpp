#include "engine/testing.h"

#include <utility>

#include "engine/thread_state.h"

namespace weft {

AlwaysPlan::AlwaysPlan() : outer_(std::exchange(thread_state.always_plan, true)) {}
AlwaysPlan::~AlwaysPlan() { thread_state.always_plan = outer_; }

}  // namespace weft
