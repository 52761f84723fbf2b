#include "data/class_names.h"

#include <algorithm>
#include <set>

#include "data/text.h"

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
std::string with_narrow_letters(const std::string& name) {
  std::string narrow;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const std::string_view letter = std::string_view(name).substr(i, 3);
    const bool wide = letter.size() == 3 && letter >= "\uFF01" && letter <= "\uFF5E";
    narrow += wide ? static_cast<char>(' ' + (letter[1] & 1) * 64 + (letter[2] & 63)) : name[i];
    if (wide) i += 2;
  }
  return narrow;
}

std::string folded(const std::string& name) {
  const std::string narrow = with_narrow_letters(name);
  return lower_case(narrow.substr(0, narrow.find_last_not_of('.') + 1));
}

/// In UTF-8, these bytes begin the combining accents from U+0300 on.
constexpr std::string_view kCombiningLeads = "\xCC\xCD";

/// The name with '?' for each accented Latin letter, whether that is one character or a letter and its accent.
std::string without_accents(const std::string& name) {
  std::string plain;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool combining = kCombiningLeads.find(name[i]) != std::string_view::npos && !plain.empty();
    const bool precomposed = name[i] == '\xC3' || name[i] == '\xC4' || name[i] == '\xC5';
    if (combining) plain.pop_back();
    plain += combining || precomposed ? '?' : name[i];
    if (combining || precomposed) ++i;
  }
  return plain;
}

bool has_combining_accent(const std::string& name) { return name.find_first_of(kCombiningLeads) != std::string::npos; }

}  // namespace

bool are_amounts(const std::vector<std::string>& cells) {
  std::map<std::string, std::set<std::string>> by_unit;
  for (const std::string& cell : cells) by_unit[unit_of(cell)].insert(cell);
  return std::any_of(by_unit.begin(), by_unit.end(), [&](const auto& entry) {
    return !entry.first.empty() && entry.second.size() > 2 && 2 * entry.second.size() > cells.size();
  });
}

const std::string* ClassNames::add(const std::string& name) {
  std::string key = without_accents(folded(name));
  for (auto [entry, end] = names_.equal_range(key); entry != end; ++entry) {
    const std::string& known = entry->second;
    if (known == name) return nullptr;
    if (folded(known) == folded(name) || has_combining_accent(known) != has_combining_accent(name)) return &known;
  }
  names_.emplace(std::move(key), name);
  return nullptr;
}

std::vector<std::string> ClassNames::sorted() const {
  std::vector<std::string> names;
  for (const auto& [key, name] : names_) names.push_back(name);
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace weft::data
