#include "core/backend.h"

#include <chrono>

#include "core/check.h"

namespace weft {

bool PlanOptions::allows(std::string_view rule) const {
  return std::find(disabled_rules.begin(), disabled_rules.end(), rule) == disabled_rules.end();
}

double now_ms() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void RunContext::throw_if_cancelled() const {
  if (cancelled != nullptr && cancelled->load(std::memory_order_relaxed)) fail("the call was cancelled");
}

}  // namespace weft
