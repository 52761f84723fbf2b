#include "cli/data_names.h"

#include <algorithm>
#include <set>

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
  DataNames names;
  for (const Json& name : json["features"].items()) names.features.push_back(name.as_string());
  for (const Json& name : json["classes"].items()) names.classes.push_back(name.as_string());
  if (!names.features.empty() || names.classes.empty()) return names;
  // The defaults are how a model learnt whose record lacks these keys.
  const bool takes_floats = is_floating(model.inputs().at(0).dtype);
  names.pictures = {.resize = json.get_string("pictureSize", ""),
                    .crop = json.get_bool("crop", false),
                    .scale = json.get_string("pixelScale", takes_floats ? "1/255" : "1"),
                    .offset = static_cast<float>(json.get_number("pixelOffset", 0)),
                    .no_antialias = !json.get_bool("antialias", false)};
  return names;
}

void DataNames::store_in(const LayersModel& model) const {
  if (features.empty() && classes.empty()) return;
  Json json = Json::object(
      {{"version", kDataNamesVersion}, {"features", Json::strings(features)}, {"classes", Json::strings(classes)}});
  if (pictures) {
    json.set("pixelScale", pictures->scale).set("pixelOffset", pictures->offset.value_or(0));
    json.set("pictureSize", pictures->resize).set("crop", pictures->crop).set("antialias", !pictures->no_antialias);
  }
  model.set_user_defined_metadata(Json(model.user_defined_metadata()).set(kDataNamesKey, std::move(json)));
}

std::vector<std::string> DataNames::classes_among(const std::vector<std::string>& found) const {
  const std::set<std::string> known(classes.begin(), classes.end());
  const auto is_known = [&](const std::string& name) { return known.contains(name); };
  return !found.empty() && std::all_of(found.begin(), found.end(), is_known) ? classes : found;
}

PictureOptions DataNames::pictures_for(PictureOptions given) const {
  if (!pictures) return given;
  if (given.resize.empty()) given.resize = pictures->resize;
  given.crop = given.crop || pictures->crop;
  given.no_antialias = given.no_antialias || pictures->no_antialias;
  if (given.scale.empty() && !given.offset) given.offset = pictures->offset;
  if (given.scale.empty()) given.scale = pictures->scale;
  return given;
}

}  // namespace weft::cli
