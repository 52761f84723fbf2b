#include "core/backend.h"

#include <chrono>

#include "core/check.h"

namespace weft {

bool PlanOptions::allows(RuleName rule) const {
  return std::find(disabled_rules.begin(), disabled_rules.end(), rule.text) == disabled_rules.end();
}

Fingerprint PlanOptions::fingerprint() const {
  const std::int64_t words[] = {optimize,
                                threads,
                                static_cast<int>(precision),
                                backend.loops,
                                backend.in_place,
                                backend.packs_weights,
                                backend.composites.key(),
                                std::ssize(disabled_rules)};
  Fingerprint print = Fingerprint::start().add(words);
  for (const std::string& rule : disabled_rules) print.add_bytes(rule.data(), rule.size());
  return print;
}

double now_ms() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void RunContext::throw_if_cancelled() const {
  if (cancelled != nullptr && cancelled->load(std::memory_order_relaxed)) fail("the call was cancelled");
}

}  // namespace weft
