#include "layers/names.h"

#include <charconv>
#include <map>
#include <mutex>

#include "core/check.h"
#include "core/text.h"

namespace weft::layer_impl {
namespace {

struct NameCounters {
  std::mutex mutex;
  std::map<std::string, std::uint64_t, std::less<>> last;
};

NameCounters& name_counters() {
  static NameCounters counters;
  return counters;
}

bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
char lowered(char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

std::string name_key(std::string_view name) {
  std::string key;
  for (const char c : name) {
    if (c != '_') key += lowered(c);
  }
  return key;
}

std::string snake_case(std::string_view class_name) {
  std::string name;
  for (std::size_t i = 0; i < class_name.size(); ++i) {
    const bool starts_word =
        i > 0 && is_upper(class_name[i]) &&
        (is_lower(class_name[i - 1]) || (i + 1 < class_name.size() && is_lower(class_name[i + 1])));
    if (starts_word) name += '_';
    name += lowered(class_name[i]);
  }
  return name;
}

std::string unique_name(std::string_view class_name) {
  const std::string prefix = snake_case(class_name);
  NameCounters& counters = name_counters();
  const std::lock_guard lock(counters.mutex);
  return fmt::format("{}_{}", prefix, ++counters.last[prefix]);
}

void reserve_name(std::string_view class_name, std::string_view name) {
  const std::string prefix = snake_case(class_name);
  if (name.size() < prefix.size() + 2 || !name.starts_with(prefix)) return;
  std::uint32_t number = 0;
  std::from_chars(name.data() + prefix.size() + 1, name.data() + name.size(), number);
  NameCounters& counters = name_counters();
  const std::lock_guard lock(counters.mutex);
  std::uint64_t& last = counters.last[prefix];
  last = std::max<std::uint64_t>(last, number);
}

std::vector<std::string_view> split_name(std::string_view name, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t end = name.find_first_of(separators); end != name.npos; end = name.find_first_of(separators)) {
    parts.push_back(name.substr(0, end));
    name.remove_prefix(end + 1);
  }
  parts.push_back(name);
  return parts;
}

std::string join_names(const std::vector<std::string>& names, std::string_view separator) {
  constexpr std::size_t kShown = 40;
  return join_first(names, kShown, separator);
}

}  // namespace weft::layer_impl
