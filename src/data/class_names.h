// Telling the names of classes from mistakes in a column of labels.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::data {

/// Finds a class's number by its name, whether or not the accents of either are composed.
class ClassNumbers {
 public:
  ClassNumbers() = default;
  explicit ClassNumbers(const std::vector<std::string>& names);

  /// The class with exactly this spelling, or else the first that composes alike.
  std::optional<std::size_t> find(const std::string& name) const;

 private:
  std::map<std::string, std::size_t> numbers_;
};

/// Collects distinct names.
class ClassNames {
 public:
  /// Gives an earlier name that differs only in letter case or width, or in a final full stop, or else null.
  const std::string* add(const std::string& cell);
  std::vector<std::string> sorted() const;

 private:
  /// By their form without those differences.
  std::map<std::string, std::string> names_;
};

/// Whether these are mostly different numbers with one unit or sign, such as "12 kg" or "$5": amounts, not classes.
bool are_amounts(const std::vector<std::string>& cells);
/// A key that is equal for names that differ only in the case or width of their Latin letters, or in a final full stop.
std::string folded_name(const std::string& name);

}  // namespace weft::data
