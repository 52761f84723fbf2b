#include "data/class_names.h"

#include <algorithm>
#include <set>

#include "core/text.h"
#include "core/utf8.h"
#include "data/text.h"
#include "weft/data_files.h"

namespace weft::data {
namespace {

/// What stands around the number in a cell. Empty if there is no number, or a word comes before it.
std::string unit_of(const std::string& cell) {
  const std::size_t first = cell.find_first_of("0123456789");
  if (first == std::string::npos) return {};
  const std::size_t end = cell.find_last_of("0123456789") + 1;
  const std::string number = cell.substr(first, end - first);
  std::string before = lower_case(cell.substr(0, first));
  std::erase(before, '-');
  const bool after_word = std::any_of(before.begin(), before.end(), [](char c) { return c >= 'a' && c <= 'z'; });
  if (after_word || !(parse_number(number, '.') || parse_number(number, ','))) return {};
  return before + cell.substr(end);
}

/// U+FF01 to U+FF5E are ASCII's characters again, as East Asian keyboards type them.
std::string with_narrow_letters(std::string_view name) {
  constexpr char32_t kFirstWide = 0xFF01, kLastWide = 0xFF5E;
  std::string narrow;
  while (!name.empty()) {
    const char* const start = name.data();
    const char32_t code = take_character(name).value_or(kReplacementCharacter);
    if (code >= kFirstWide && code <= kLastWide) {
      narrow += static_cast<char>('!' + code - kFirstWide);
    } else {
      narrow.append(start, name.data());
    }
  }
  return narrow;
}

}  // namespace

bool are_amounts(const std::vector<std::string>& cells) {
  std::map<std::string, std::set<std::string>> by_unit;
  for (const std::string& cell : cells) by_unit[unit_of(cell)].insert(cell);
  return std::any_of(by_unit.begin(), by_unit.end(), [&](const auto& entry) {
    return !entry.first.empty() && entry.second.size() > 2 && 2 * entry.second.size() > cells.size();
  });
}

std::string folded_name(const std::string& name) {
  const std::string narrow = with_narrow_letters(name);
  return lower_case(narrow.substr(0, narrow.find_last_not_of('.') + 1));
}

ClassNumbers::ClassNumbers(const std::vector<std::string>& names) {
  for (std::size_t i = 0; i < names.size(); ++i) numbers_.emplace(names[i], i);
  for (std::size_t i = 0; i < names.size(); ++i) numbers_.emplace(with_composed_accents(names[i]), i);
}

std::optional<std::size_t> ClassNumbers::find(const std::string& name) const {
  auto found = numbers_.find(name);
  if (found == numbers_.end()) found = numbers_.find(with_composed_accents(name));
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

const std::string* ClassNames::add(const std::string& cell) {
  const std::string name = with_composed_accents(cell);
  const std::string& known = names_.emplace(folded_name(name), name).first->second;
  return known == name ? nullptr : &known;
}

std::vector<std::string> ClassNames::sorted() const {
  std::vector<std::string> names;
  for (const auto& [key, name] : names_) names.push_back(name);
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace weft::data
