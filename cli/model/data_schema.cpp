#include "cli/model/data_schema.h"

#include <map>

#include "cli/console.h"
#include "weft/graph_model.h"

namespace weft::cli {
namespace {

constexpr std::string_view kDataSchemaKey = "weftData";
constexpr int kDataSchemaVersion = 1;

Json record_of(const Model& model) {
  if (const auto* layers = dynamic_cast<const LayersModel*>(&model))
    return layers->user_defined_metadata()[kDataSchemaKey];
  const auto* graph = dynamic_cast<const GraphModel*>(&model);
  return graph != nullptr ? graph->user_defined_metadata()[kDataSchemaKey] : Json();
}

std::vector<std::string> strings_in(const Json& list) {
  std::vector<std::string> strings;
  for (const Json& item : list.items()) strings.push_back(item.as_string());
  return strings;
}

void read_encoding(const Json& json, DataSchema& names) {
  std::int64_t left = std::ssize(names.features);
  for (const auto& [input, count] : json["inputs"].members()) {
    names.inputs.emplace_back(input, count.as_int());
    left = count.as_int() > 0 && count.as_int() <= left ? left - count.as_int() : -1;
  }
  for (const Json& list : json["categories"].items()) names.categories.push_back(strings_in(list));
  if ((!names.inputs.empty() && left != 0) ||
      (!names.categories.empty() && names.categories.size() != names.features.size())) {
    fail_data("the model's \"{}\" is damaged: its inputs or categories do not match its features", kDataSchemaKey);
  }
  names.fills_missing = json.get_bool("fillsMissing", false);
  names.is_scaled = json.get_bool("scaled", false);
  names.splits_by_class = json.get_bool("splitsByClass", false);
}

}  // namespace

DataSchema DataSchema::of(const Model& model) {
  const Json json = record_of(model);
  if (json["version"] != Json(kDataSchemaVersion)) return {};
  DataSchema names{.features = strings_in(json["features"]),
                   .classes = strings_in(json["classes"]),
                   .labels = strings_in(json["labels"])};
  read_encoding(json, names);
  if (!names.features.empty() || names.classes.empty()) return names;
  // Older files lack some of these keys, and the defaults are the settings that such models were trained with.
  const bool takes_floats = is_floating(model.inputs().at(0).dtype);
  names.pictures = {.resize = json.get_string("pictureSize", ""),
                    .crop = json.get_bool("crop", false),
                    .scale = json.get_string("pixelScale", takes_floats ? "1/255" : "1"),
                    .offset = static_cast<float>(json.get_number("pixelOffset", 0)),
                    .no_antialias = !json.get_bool("antialias", false)};
  return names;
}

Json DataSchema::stored_in(Json metadata) const {
  Json json = Json::object(
      {{"version", kDataSchemaVersion}, {"features", Json::strings(features)}, {"classes", Json::strings(classes)}});
  if (pictures) {
    json.set("pixelScale", pictures->scale).set("pixelOffset", pictures->offset.value_or(0));
    json.set("pictureSize", pictures->resize).set("crop", pictures->crop).set("antialias", !pictures->no_antialias);
  }
  if (!labels.empty()) json.set("labels", Json::strings(labels));
  if (fills_missing) json.set("fillsMissing", true).set("scaled", is_scaled).set("splitsByClass", splits_by_class);
  if (!inputs.empty()) json.set("inputs", Json::object({inputs.begin(), inputs.end()}));
  Json lists = Json::array();
  bool has_categories = false;
  for (const std::vector<std::string>& list : categories) {
    lists.push_back(Json::strings(list));
    has_categories = has_categories || !list.empty();
  }
  if (has_categories) json.set("categories", std::move(lists));
  return metadata.set(kDataSchemaKey, std::move(json));
}

void DataSchema::store_in(const LayersModel& model) const {
  if (!features.empty() || !classes.empty()) model.set_user_defined_metadata(stored_in(model.user_defined_metadata()));
}

DataSchema DataSchema::for_inputs(const std::vector<TensorInfo>& wanted) const {
  if (inputs.empty()) return *this;
  std::map<std::string, std::pair<std::int64_t, std::int64_t>> ranges;
  std::int64_t next = 0;
  for (const auto& [name, count] : inputs) ranges[name] = {std::exchange(next, next + count), count};
  DataSchema part = *this;
  part.features.clear();
  part.inputs.clear();
  part.categories.clear();
  for (const TensorInfo& input : wanted) {
    const auto found = ranges.find(input.name);
    if (found == ranges.end()) return {.classes = classes, .labels = labels};
    const auto [first, count] = found->second;
    part.inputs.emplace_back(input.name, count);
    for (std::int64_t i = first; i < first + count; ++i) {
      part.features.push_back(features[i]);
      if (!categories.empty()) part.categories.push_back(categories[i]);
    }
  }
  return part;
}

PictureFlags DataSchema::pictures_for(PictureFlags given) const {
  if (!pictures) return given;
  if (given.resize.empty()) given.resize = pictures->resize;
  given.crop = given.crop || pictures->crop;
  given.no_antialias = given.no_antialias || pictures->no_antialias;
  if (given.scale.empty() && !given.offset) given.offset = pictures->offset;
  if (given.scale.empty()) given.scale = pictures->scale;
  return given;
}

}  // namespace weft::cli
