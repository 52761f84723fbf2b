#include "io/packed_model.h"

#include <chrono>
#include <optional>

#include "core/check.h"
#include "io/atomic_file.h"
#include "io/http.h"
#include "io/json_text.h"
#include "io/manifest.h"
#include "io/url.h"
#include "platform/paths.h"

namespace weft::io {
namespace {

constexpr std::pair<std::string_view, std::string ModelArtifacts::*> kTextFields[] = {
    {"format", &ModelArtifacts::format},
    {"generatedBy", &ModelArtifacts::generated_by},
    {"convertedBy", &ModelArtifacts::converted_by},
};
constexpr std::pair<std::string_view, Json ModelArtifacts::*> kJsonFields[] = {
    {"modelTopology", &ModelArtifacts::topology},
    {"signature", &ModelArtifacts::signature},
    {"userDefinedMetadata", &ModelArtifacts::user_defined_metadata},
    {"modelInitializer", &ModelArtifacts::model_initializer},
    {"initializerSignature", &ModelArtifacts::initializer_signature},
    {"trainingConfig", &ModelArtifacts::training_config},
};

std::string find_model_file(std::string_view url) {
  const std::optional<std::string> path = local_path(url);
  if (!path) {
    const std::string file = hub_model_url(url);
    return without_query(file).ends_with('/') ? sibling(file, "model.json") : file;
  }
  if (platform::file_status(*path).kind != platform::FileKind::Folder) return *path;
  std::string file = platform::join_path(*path, "model.json");
  Check{*path}(platform::file_status(file).exists(), "this folder has no model.json");
  return file;
}

/// Files that people take for a model.json. A complaint about their JSON would not help.
void refuse_other_formats(std::string_view url) {
  constexpr std::string_view kKeras = "this takes a model.json, which `weft convert` makes from a Keras file";
  constexpr std::string_view kForeign = "weft does not read this format, but those of TF.js, TensorFlow and Keras";
  constexpr std::pair<std::string_view, std::string_view> kReasons[] = {
      {".keras", kKeras},         {".h5", kKeras},
      {".hdf5", kKeras},          {".bin", "this holds only weights; name the model.json beside it"},
      {".tflite", kForeign},      {".onnx", kForeign},
      {".pt", kForeign},          {".pth", kForeign},
      {".safetensors", kForeign},
  };
  for (const auto& [extension, reason] : kReasons) Check{url}(!has_extension(url, extension), "{}", reason);
}

/// A parsed model.json. No save changes its folder while this lives.
struct OpenModelFile {
  OpenModelFile(std::string_view model_url, const HttpOptions& http, BareArchitecture bare)
      : url(find_model_file(model_url)) {
    const Check check{without_query(url)};
    refuse_other_formats(check.subject);
    if (is_http(url)) {
      json = read_json(url, http);
    } else {
      lock.emplace(platform::folder_of(url), platform::FolderLock::Mode::Read);
      json = read_json(url);
    }
    // What Keras's own to_json() writes: a topology alone.
    if (json.contains("class_name") || json.contains("model_config")) {
      check(bare == BareArchitecture::Take,
            "this is an architecture without weights; add them with `weft convert --weights FILE`, or `--initialize`");
      Json topology = std::exchange(json, Json::object());
      json.set("modelTopology", std::move(topology));
    }
    if (!json.contains("modelTopology") && !json.contains("weightsManifest")) {
      check.fail("this is not a model: it has no \"modelTopology\" and no \"weightsManifest\", but {}", json.brief());
    }
  }

  std::string url;
  std::optional<platform::FolderLock> lock;
  Json json;
};

}  // namespace

ModelArtifacts artifacts_from_json(Json model_json) {
  ModelArtifacts artifacts;
  for (const auto& [key, field] : kTextFields) {
    if (model_json[key].is_string()) artifacts.*field = model_json[key].as_string();
  }
  for (const auto& [key, field] : kJsonFields) {
    if (Json* value = model_json.find(key)) artifacts.*field = std::move(*value);
  }
  return artifacts;
}

std::string PackedModel::document(const std::vector<std::string>& shard_names) const {
  Json json = fields;
  // JSON has no NaN. In metadata it becomes null, as in JavaScript. In a layer's options null would mean the default,
  // so there it is written as `NaN`, although TF.js then refuses the file.
  if (Json* records = json.find("userDefinedMetadata")) *records = Json::parse(records->dump());
  json.set("weightsManifest",
           Json::array({Json::object({{"paths", Json::strings(shard_names)}, {"weights", weights.specs}})}));
  return dump_json(json, NonFinite::KeepNan);
}

Json fields_of(const ModelArtifacts& artifacts) {
  Json fields = Json::object();
  for (const auto& [key, field] : kTextFields) {
    if (!(artifacts.*field).empty()) fields.set(key, artifacts.*field);
  }
  for (const auto& [key, field] : kJsonFields) {
    if (!(artifacts.*field).is_null()) fields.set(key, artifacts.*field);
  }
  return fields;
}

PackedModel pack(const ModelArtifacts& artifacts, Quantization quantization) {
  // The small constants of a graph that weft has written include options, such as means and the edges of bins.
  const bool has_options = artifacts.format == "graph-model" && artifacts.converted_by == "weft";
  return {.fields = fields_of(artifacts),
          .weights = encode_weights(artifacts.weights, quantization, has_options ? 256 : 0)};
}

ModelArtifacts unpack(const PackedModel& model) {
  ModelArtifacts artifacts = artifacts_from_json(model.fields);
  artifacts.weights = decode_weights(model.weights.specs, model.weights.data);
  return artifacts;
}

ModelFile read_model_file(std::string_view url, const LoadOptions& options, BareArchitecture bare) {
  OpenModelFile file(url, options.http, bare);
  std::vector<Weight> weights = load_weights(file.json["weightsManifest"], file.url, options);
  return {std::move(file.json), std::move(weights)};
}

ModelArtifacts read_artifacts(std::string_view url, const LoadOptions& options) {
  ModelFile file = read_model_file(url, options, BareArchitecture::Take);
  ModelArtifacts artifacts = artifacts_from_json(std::move(file.json));
  artifacts.weights = std::move(file.weights);
  return artifacts;
}

PackedModel read_packed(std::string_view url, BareArchitecture bare) {
  OpenModelFile file(url, {}, bare);
  EncodedWeights weights{.specs = Json::array()};
  visit_manifest(file.json["weightsManifest"], file.url, {},
                 [&](const Json& json, const std::vector<WeightSpec>& specs, ShardStream& stream) {
                   for (const Json& spec : json.items()) weights.specs.push_back(spec);
                   copy_weight_bytes(specs, stream, weights.data);
                 });
  file.json.erase("weightsManifest");
  return {.fields = std::move(file.json), .weights = std::move(weights)};
}

ModelInfo upload(const PackedModel& model, std::string_view url, const SaveOptions& options) {
  const std::string document = model.document({"./model.weights.bin"});
  const FormFile files[] = {
      {.name = "model.json", .content_type = "application/json", .bytes = document},
      {.name = "model.weights.bin", .content_type = "application/octet-stream", .bytes = model.weights.data},
  };
  double reported = 0;
  HttpClient(url, options.http).post(url, files, [&](double fraction) {
    if (options.on_progress && fraction > reported && fraction < 1) options.on_progress(reported = fraction);
  });
  return model_info(std::time(nullptr), document.size(), model.weights.data.size());
}

ModelInfo model_info(std::time_t saved, std::size_t topology_bytes, std::size_t weight_bytes) {
  using namespace std::chrono;
  const sys_seconds moment{seconds(saved)};
  const year_month_day date(floor<days>(moment));
  const hh_mm_ss time(moment - floor<days>(moment));
  return {.date_saved =
              fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", int{date.year()}, unsigned{date.month()},
                          unsigned{date.day()}, time.hours().count(), time.minutes().count(), time.seconds().count()),
          .topology_bytes = static_cast<std::int64_t>(topology_bytes),
          .weight_bytes = static_cast<std::int64_t>(weight_bytes)};
}

}  // namespace weft::io
