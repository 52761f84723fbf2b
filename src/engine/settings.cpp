#include "engine/settings.h"

#include <charconv>
#include <cstdlib>
#include <forward_list>
#include <mutex>

#include "core/check.h"
#include "core/text.h"
#include "engine/backends.h"
#include "platform/machine.h"

namespace weft {
namespace {

constexpr int kMostThreads = 1024;
struct PrecisionName {
  Precision precision;
  std::string_view name;
};
constexpr PrecisionName kPrecisionNames[] = {
    {Precision::Float32, "float32"},
    {Precision::Tf32, "tf32"},
    {Precision::Bf16, "bf16"},
    {Precision::Float16, "float16"},
};

constinit std::mutex settings_mutex;
std::atomic<const Settings*> current_settings = nullptr;

// In lower case, and empty if it is not set.
std::string environment_value(const char* name) { return lower_case(platform::environment(name).value_or("")); }

void read_switch(const char* name, bool& flag) {
  const std::string text = environment_value(name);
  if (text.empty()) return;
  flag = text == "1" || text == "true" || text == "on" || text == "yes";
  Check{name}(flag || text == "0" || text == "false" || text == "off" || text == "no", "expected 0 or 1, got \"{}\"",
              text);
}

Flags flags_from_environment() {
  Flags flags;
  if (const std::string text = environment_value("WEFT_THREADS"); !text.empty()) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), flags.threads);
    Check{"WEFT_THREADS"}(error == std::errc{} && *end == '\0', "expected a number, got \"{}\"", text);
  }
  if (const std::string text = environment_value("WEFT_PRECISION"); !text.empty())
    flags.precision = parse_precision(text);
  read_switch("WEFT_DEBUG", flags.debug);
  read_switch("WEFT_OPTIMIZE", flags.optimize);
  const std::string rules = environment_value("WEFT_DISABLE_RULES");
  for (std::size_t at = rules.find_first_not_of(", "); at != std::string::npos;
       at = rules.find_first_not_of(", ", at)) {
    at += flags.disabled_rules.emplace_back(rules.substr(at, rules.find_first_of(", ", at) - at)).size();
  }
  return flags;
}

// The caller holds the mutex.
const Settings& publish_settings(const Flags& flags, const Backend& backend) {
  static auto& known = *new std::forward_list<Settings>;
  static const int cores = platform::available_cores();
  budget();  // Reports a bad WEFT_MEMORY_BUDGET at the first op.
  Check{"threads"}(flags.threads >= 0 && flags.threads <= kMostThreads, "expected 0 to {}, got {}", kMostThreads,
                   flags.threads);
  for (const std::string& rule : flags.disabled_rules) {
    Check{"disabled rules"}(is_rule_name(rule), "no rule is named \"{}\"; the rules are {}", rule,
                            join({std::begin(kRuleNames), std::end(kRuleNames)}));
  }
  const bool lacks_precision = flags.precision == Precision::Float16 && !backend.capabilities().float16_products;
  const PlanOptions plan{flags.optimize, flags.threads > 0 ? flags.threads : cores,
                         lacks_precision ? Precision::Float32 : flags.precision, flags.disabled_rules,
                         backend.capabilities()};
  const auto same = std::find_if(known.begin(), known.end(), [&](const Settings& other) {
    return other.backend == &backend && other.plan == plan && other.flags.debug == flags.debug &&
           other.flags.threads == flags.threads;
  });
  const Settings& chosen = same != known.end() ? *same : known.emplace_front(Settings{flags, &backend, plan});
  current_settings.store(&chosen, std::memory_order_release);
  return chosen;
}

// Changes what is given. What has never been set comes from the environment.
const Settings& update_settings(const Flags* flags, const Backend* backend) {
  const std::lock_guard lock(settings_mutex);
  const Settings* before = current_settings.load(std::memory_order_acquire);
  if (backend == nullptr && before != nullptr) backend = before->backend;
  if (backend == nullptr) {
    const std::string name = environment_value("WEFT_BACKEND");
    backend = &find_backend(name.empty() ? "cpu" : name);
  }
  if (flags == nullptr && before != nullptr) flags = &before->flags;
  return publish_settings(flags != nullptr ? *flags : flags_from_environment(), *backend);
}

}  // namespace

const Settings& settings() {
  const Settings* current = current_settings.load(std::memory_order_acquire);
  return current != nullptr ? *current : update_settings(nullptr, nullptr);
}

Flags flags() { return settings().flags; }
void set_flags(const Flags& flags) { update_settings(&flags, nullptr); }
int thread_count() { return settings().plan.threads; }

std::string backend() { return std::string(settings().backend->name()); }
void set_backend(std::string_view name) { update_settings(nullptr, &find_backend(name)); }

std::string_view to_string(Precision precision) {
  return std::ranges::find(kPrecisionNames, precision, &PrecisionName::precision)->name;
}

Precision parse_precision(std::string_view name) {
  const auto* found = std::ranges::find(kPrecisionNames, name, &PrecisionName::name);
  if (found == std::end(kPrecisionNames)) fail("unknown precision \"{}\"; choose float32, tf32, bf16 or float16", name);
  return found->precision;
}

}  // namespace weft
