// Telling the names of classes from mistakes in a column of labels.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace weft::data {

/// Whether these are mostly different numbers with one unit or sign, such as "12 kg" or "$5": amounts, not classes.
bool are_amounts(const std::vector<std::string>& cells);

/// Collects distinct names.
class ClassNames {
 public:
  /// Gives an earlier name that differs only in letter case or width, a final full stop or how accents are encoded, or
  /// else null.
  const std::string* add(const std::string& name);
  std::vector<std::string> sorted() const;

 private:
  /// By their form without those differences.
  std::multimap<std::string, std::string> names_;
};

}  // namespace weft::data
