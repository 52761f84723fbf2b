#include "data/class_names.h"

#include <algorithm>
#include <set>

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

struct Accent {
  std::string_view combining;
  std::string_view letters;
  /// Two bytes for each of `letters`.
  std::string_view accented;
};

/// The letters of Latin-1 and Latin Extended-A that Unicode also spells as a plain letter and an accent.
constexpr Accent kAccents[] = {
    {"\u0300", "AEIOUaeiou", "ÀÈÌÒÙàèìòù"},
    {"\u0301", "AEIOUYaeiouyCcLlNnRrSsZz", "ÁÉÍÓÚÝáéíóúýĆćĹĺŃńŔŕŚśŹź"},
    {"\u0302", "AEIOUaeiouCcGgHhJjSsWwYy", "ÂÊÎÔÛâêîôûĈĉĜĝĤĥĴĵŜŝŴŵŶŷ"},
    {"\u0303", "ANOanoIiUu", "ÃÑÕãñõĨĩŨũ"},
    {"\u0304", "AaEeIiOoUu", "ĀāĒēĪīŌōŪū"},
    {"\u0306", "AaEeGgIiOoUu", "ĂăĔĕĞğĬĭŎŏŬŭ"},
    {"\u0307", "CcEeGgIZz", "ĊċĖėĠġİŻż"},
    {"\u0308", "AEIOUaeiouyY", "ÄËÏÖÜäëïöüÿŸ"},
    {"\u030A", "AaUu", "ÅåŮů"},
    {"\u030B", "OoUu", "ŐőŰű"},
    {"\u030C", "CcDdEeLlNnRrSsTtZz", "ČčĎďĚěĽľŇňŘřŠšŤťŽž"},
    {"\u0327", "CcGgKkLlNnRrSsTt", "ÇçĢģĶķĻļŅņŖŗŞşŢţ"},
    {"\u0328", "AaEeIiUu", "ĄąĘęĮįŲų"},
};

}  // namespace

bool are_amounts(const std::vector<std::string>& cells) {
  std::map<std::string, std::set<std::string>> by_unit;
  for (const std::string& cell : cells) by_unit[unit_of(cell)].insert(cell);
  return std::any_of(by_unit.begin(), by_unit.end(), [&](const auto& entry) {
    return !entry.first.empty() && entry.second.size() > 2 && 2 * entry.second.size() > cells.size();
  });
}

std::string with_composed_accents(std::string_view name) {
  std::string composed;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const std::size_t start = composed.size();
    for (const Accent& accent : kAccents) {
      if (name.substr(i + 1, 2) != accent.combining) continue;
      const std::size_t letter = accent.letters.find(name[i]);
      if (letter != std::string_view::npos) composed += accent.accented.substr(2 * letter, 2);
    }
    if (composed.size() == start) {
      composed += name[i];
    } else {
      i += 2;
    }
  }
  return composed;
}

std::string folded_name(const std::string& name) {
  const std::string narrow = with_narrow_letters(name);
  return lower_case(narrow.substr(0, narrow.find_last_not_of('.') + 1));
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
