#include "core/check.h"
#include "core/text.h"
#include "weft/train/fit.h"

namespace weft::train {

std::optional<double> Logs::find(std::string_view name) const {
  for (const auto& [key, value] : *this) {
    if (key == name) return value;
  }
  return std::nullopt;
}

double Logs::operator[](std::string_view name) const {
  if (const std::optional<double> value = find(name)) return *value;
  const std::string names = join_each(*this, [](const auto& entry) { return entry.first; });
  fail("there is no figure '{}' in the logs, which hold {}", name, names);
}

std::vector<double> History::operator[](std::string_view name) const {
  std::vector<double> values;
  for (const Logs& epoch : logs) values.push_back(epoch[name]);
  return values;
}

}  // namespace weft::train
