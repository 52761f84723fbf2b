#include "cli/data_names.h"

#include <algorithm>
#include <set>

#include "weft/layers/model.h"

namespace weft::cli {
namespace {

constexpr std::string_view kDataNamesKey = "weftData";
constexpr int kDataNamesVersion = 1;

}  // namespace

DataNames DataNames::of(const Model& model) {
  const auto* layers = dynamic_cast<const LayersModel*>(&model);
  if (layers == nullptr) return {};
  const Json& json = layers->user_defined_metadata()[kDataNamesKey];
  if (json["version"] != Json(kDataNamesVersion)) return {};
  DataNames names{.pixel_scale = json.get_string("pixelScale", ""),
                  .pixel_offset = static_cast<float>(json.get_number("pixelOffset", 0))};
  for (const Json& name : json["features"].items()) names.features.push_back(name.as_string());
  for (const Json& name : json["classes"].items()) names.classes.push_back(name.as_string());
  return names;
}

void DataNames::store_in(io::ModelArtifacts& model) const {
  if (features.empty() && classes.empty()) return;
  Json json = Json::object(
      {{"version", kDataNamesVersion}, {"features", Json::strings(features)}, {"classes", Json::strings(classes)}});
  if (!pixel_scale.empty()) json.set("pixelScale", pixel_scale);
  if (pixel_offset != 0) json.set("pixelOffset", pixel_offset);
  model.user_defined_metadata.set(kDataNamesKey, std::move(json));
}

std::vector<std::string> DataNames::classes_among(const std::vector<std::string>& found) const {
  const std::set<std::string> known(classes.begin(), classes.end());
  const auto is_known = [&](const std::string& name) { return known.contains(name); };
  return !found.empty() && std::all_of(found.begin(), found.end(), is_known) ? classes : found;
}

PictureOptions DataNames::scaling_for(PictureOptions given) const {
  if (!given.scale.empty() || given.offset != 0) return given;
  given.scale = pixel_scale;
  given.offset = pixel_offset;
  return given;
}

}  // namespace weft::cli
