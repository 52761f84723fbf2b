#include "weft/limits.h"

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <forward_list>
#include <mutex>

#include "core/check.h"
#include "core/parse_limits.h"
#include "platform/machine.h"

namespace weft {
namespace {

// Every op reads the limits, so readers take no lock, and replaced values are kept.
std::atomic<const Limits*> current_limits = nullptr;

constexpr std::pair<std::string_view, std::int64_t Limits::*> kLimitFields[] = {
    {"file_bytes", &Limits::file_bytes},     {"nesting", &Limits::nesting},
    {"model_nodes", &Limits::model_nodes},   {"tensor_bytes", &Limits::tensor_bytes},
    {"image_pixels", &Limits::image_pixels}, {"loop_iterations", &Limits::loop_iterations},
};

}  // namespace

Limits parse_limits(std::string_view text) {
  Limits parsed;
  for (std::size_t at = text.find_first_not_of(", "); at != std::string_view::npos;
       at = text.find_first_not_of(", ", at)) {
    const std::string_view entry = text.substr(at, text.find_first_of(", ", at) - at);
    at += entry.size();
    const std::string_view name = entry.substr(0, entry.find('='));
    const auto* field = std::find_if(std::begin(kLimitFields), std::end(kLimitFields),
                                     [&](const auto& known) { return known.first == name; });
    const Check check{"WEFT_LIMITS"};
    check(field != std::end(kLimitFields) && name != entry,
          "expected NAME=NUMBER with one of file_bytes, nesting, model_nodes, tensor_bytes, image_pixels and "
          "loop_iterations, got \"{}\"",
          entry);
    std::int64_t& value = parsed.*field->second;
    const auto [end, error] = std::from_chars(entry.data() + name.size() + 1, entry.data() + entry.size(), value);
    check(error == std::errc{} && end == entry.data() + entry.size() && value > 0,
          "expected a whole number above 0 in \"{}\"", entry);
  }
  return parsed;
}

std::string limits_text(const Limits& limits) {
  std::string text;
  for (const auto& [name, field] : kLimitFields) text += fmt::format("{}={} ", name, limits.*field);
  return text;
}

Limits limits() {
  if (const Limits* chosen = current_limits.load(std::memory_order_acquire)) return *chosen;
  static const Limits initial = parse_limits(platform::environment("WEFT_LIMITS").value_or(""));
  return initial;
}

void set_limits(const Limits& limits) {
  for (const auto& [name, field] : kLimitFields) {
    Check{"set_limits"}(limits.*field > 0, "{} must be above 0, got {}", name, limits.*field);
  }
  static std::mutex mutex;
  static auto& versions = *new std::forward_list<Limits>;
  const std::lock_guard lock(mutex);
  current_limits.store(&versions.emplace_front(limits), std::memory_order_release);
}

}  // namespace weft
