#include "train/config_reader.h"

#include <algorithm>

#include "core/check.h"
#include "core/text.h"

namespace weft {

const Json& ConfigReader::note(std::string_view key) const {
  if (config_.contains(key)) read_.emplace(key);
  return config_;
}

std::string ConfigReader::get_string(std::string_view key, std::string_view fallback) const {
  return note(key).get_string(key, fallback);
}

std::vector<double> ConfigReader::get_numbers(std::string_view key) const {
  const Json& value = (*this)[key];
  if (!value.is_array()) return value.is_null() ? std::vector<double>() : std::vector{get_number(key)};
  std::vector<double> numbers;
  for (const Json& item : value.items()) numbers.push_back(item.as_number());
  return numbers;
}

void ConfigReader::ignore(std::string_view keys) const {
  for (std::size_t start = 0, end = 0; start < keys.size(); start = end + 1) {
    end = std::min(keys.find(' ', start), keys.size());
    note(keys.substr(start, end - start));
  }
}

void ConfigReader::ignore_at(std::string_view key, const Json& value) const {
  const Json& given = config_[key];
  const bool same_flag = value.is_bool() && given == Json(value.as_bool() ? 1 : 0);
  if (given == value || same_flag) note(key);
}

std::vector<std::string> ConfigReader::unread() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : config_.members()) {
    if (!value.is_null() && !read_.contains(key)) keys.push_back(key);
  }
  return keys;
}

void ConfigReader::finish() const {
  constexpr std::size_t kShown = 20;
  const std::vector<std::string> keys = unread();
  if (keys.empty()) return;
  std::vector<std::string> options;
  for (const auto& key : keys) options.push_back(fmt::format("{} = {}", key, config_[key].brief()));
  const std::string list = join_first(options, kShown);
  throw Unsupported(fmt::format("{}{}weft lacks the option{} {}", subject_, subject_.empty() ? "" : ": ",
                                keys.size() > 1 ? "s" : "", list));
}

void refuse_option(std::string_view key, const Json& value) {
  throw Unsupported(fmt::format("weft lacks the option {} = {}", key, value.brief()));
}

}  // namespace weft
