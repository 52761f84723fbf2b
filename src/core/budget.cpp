#include "core/budget.h"

#include <atomic>
#include <cstdlib>
#include <string>

#include "core/check.h"
#include "core/text.h"
#include "platform/machine.h"

namespace weft {
namespace {

std::atomic<std::int64_t> balances[static_cast<int>(Account::Idle) + 1];
std::atomic<std::int64_t> highest_stored = 0;
/// Negative until it is first needed.
std::atomic<std::int64_t> chosen_budget = -1;

}  // namespace

std::int64_t balance(Account account) { return balances[static_cast<int>(account)].load(std::memory_order_relaxed); }

void add_to(Account account, std::int64_t bytes) {
  const std::int64_t total = balances[static_cast<int>(account)].fetch_add(bytes, std::memory_order_relaxed) + bytes;
  if (account != Account::Stored) return;
  std::int64_t peak = peak_stored();
  while (total > peak && !highest_stored.compare_exchange_weak(peak, total, std::memory_order_relaxed)) {
  }
}

std::int64_t peak_stored() { return highest_stored.load(std::memory_order_relaxed); }

std::int64_t budget() {
  std::int64_t known = chosen_budget.load(std::memory_order_relaxed);
  if (known >= 0) return known;
  constexpr const char* kVariable = "WEFT_MEMORY_BUDGET";
  const std::string text = platform::environment(kVariable).value_or("");
  const std::int64_t initial = text.empty() ? platform::available_memory() / 4 : parse_bytes(text, kVariable);
  return chosen_budget.compare_exchange_strong(known, initial) ? initial : known;
}

void set_budget(std::int64_t bytes) { chosen_budget.store(bytes); }

std::int64_t budget_left() {
  return budget() - balance(Account::Copies) - balance(Account::Plans) - balance(Account::Device);
}

std::int64_t parse_bytes(std::string_view text, std::string_view subject) {
  std::int64_t count = 0;
  const auto [end, error] = read_number(text, count);
  std::string unit = lower_case(text.substr(end - text.data()));
  std::erase(unit, ' ');
  int shift = 0;
  for (const std::string prefix : {"", "k", "m", "g"}) {
    const bool matches = unit == prefix || unit == prefix + "b" || (shift > 0 && unit == prefix + "ib");
    if (matches && error == std::errc{} && count >= 0 && count <= INT64_MAX >> shift) return count << shift;
    shift += 10;
  }
  Check{subject}.fail("expected a whole number of bytes, or a size such as 512M or 2G, got \"{}\"", text);
}

}  // namespace weft
