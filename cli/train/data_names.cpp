#include "cli/train/data_names.h"

#include <algorithm>
#include <cctype>
#include <set>

namespace weft::cli {
namespace {

constexpr std::string_view kDataNamesKey = "weftData";
constexpr int kDataNamesVersion = 1;

/// Columns match in any letter case.
std::string column_key(std::string name) {
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return name;
}

std::set<std::string> column_keys(const std::vector<std::string>& names) {
  std::set<std::string> keys;
  for (const std::string& name : names) keys.insert(column_key(name));
  return keys;
}

}  // namespace

DataNames DataNames::of(const io::ModelArtifacts& model) {
  const Json& json = model.user_defined_metadata[kDataNamesKey];
  DataNames names;
  if (json["version"] != Json(kDataNamesVersion)) return names;
  for (const Json& name : json["features"].items()) names.features.push_back(name.as_string());
  for (const Json& name : json["classes"].items()) names.classes.push_back(name.as_string());
  return names;
}

void DataNames::store_in(io::ModelArtifacts& model) const {
  if (features.empty() && classes.empty()) return;
  model.user_defined_metadata.set(kDataNamesKey, Json::object({{"version", kDataNamesVersion},
                                                               {"features", Json::strings(features)},
                                                               {"classes", Json::strings(classes)}}));
}

std::vector<std::string> DataNames::features_among(std::vector<std::string> columns,
                                                   const std::vector<std::string>& labels) const {
  const std::set<std::string> label_keys = column_keys(labels);
  const std::size_t dropped =
      std::erase_if(columns, [&](const std::string& name) { return label_keys.contains(column_key(name)); });
  std::erase(columns, "");
  const std::set<std::string> keys = column_keys(columns);
  // With a name that is loosely spelt or used twice, only positions can tell the columns apart.
  if (dropped != labels.size() || keys.size() != columns.size()) return {};
  return keys == column_keys(features) ? features : columns;
}

std::vector<std::string> DataNames::classes_among(const std::vector<std::string>& found) const {
  const std::set<std::string> known(classes.begin(), classes.end());
  const auto is_known = [&](const std::string& name) { return known.contains(name); };
  return !found.empty() && std::all_of(found.begin(), found.end(), is_known) ? classes : found;
}

}  // namespace weft::cli
