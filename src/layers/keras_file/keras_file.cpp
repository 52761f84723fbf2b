#include "layers/keras_file/keras_file.h"

#include <algorithm>

#include "io/file.h"
#include "io/url.h"
#include "layers/keras_file/hdf5_process.h"
#include "layers/keras_file/zip.h"
#include "layers/layer_state.h"

namespace weft::layer_impl {
namespace {

bool is_training_state(std::string_view path) {
  const std::vector<std::string_view> parts = split_name(path, "/\\");
  return std::any_of(parts.begin(), parts.end(), [](std::string_view part) {
    const std::string key = name_key(part);
    return key == "optimizer" || key.ends_with("metrics") || key == "losstracker" || key == "seedgenerator";
  });
}

std::vector<io::Weight> weights_by_folder(Hdf5Process& file) {
  std::vector<io::Weight> weights;
  for (const std::string& path : file.datasets()) {
    if (!is_training_state(path)) weights.push_back({path, file.read(path)});
  }
  return weights;
}

// Keras splits a list that outgrows an attribute over several with numbers.
std::vector<std::string> long_list(Hdf5Process& file, const std::string& group, const std::string& name) {
  std::vector<std::string> values = file.strings(group, name);
  for (int part = 0;; ++part) {
    const std::vector<std::string> more = file.strings(group, name + std::to_string(part));
    if (more.empty()) return values;
    values.insert(values.end(), more.begin(), more.end());
  }
}

// The older layout: a group for each layer, which lists its weights by name.
std::vector<io::Weight> weights_by_layer(Hdf5Process& file, const std::string& root) {
  std::vector<io::Weight> weights;
  for (const std::string& layer : long_list(file, root, "layer_names")) {
    const std::string group = root + "/" + layer;
    for (const std::string& name : long_list(file, group, "weight_names")) {
      weights.push_back({layer + "/" + name.substr(0, name.rfind(':')), file.read(group + "/" + name)});
    }
  }
  return weights;
}

io::ModelArtifacts read_h5(std::string_view bytes) {
  Hdf5Process file(bytes);
  const auto text = [&](const char* name) {
    const std::vector<std::string> values = file.strings(".", name);
    return values.empty() ? std::string() : values[0];
  };
  io::ModelArtifacts artifacts{.format = "layers-model"};
  const std::string root = file.has_group("model_weights") ? "model_weights" : ".";
  artifacts.weights =
      long_list(file, root, "layer_names").empty() ? weights_by_folder(file) : weights_by_layer(file, root);
  if (const std::string config = text("model_config"); !config.empty()) {
    artifacts.topology.set("keras_version", text("keras_version"))
        .set("model_config", Json::parse(config, "model_config"));
  }
  if (const std::string config = text("training_config"); !config.empty() && !artifacts.topology.is_null()) {
    artifacts.topology.set("training_config", Json::parse(config, "training_config"));
  }
  return artifacts;
}

io::ModelArtifacts read_keras_parts(std::string_view config, std::string_view metadata, std::string_view weights) {
  Json model = Json::parse(config, "config.json");
  io::ModelArtifacts artifacts{.format = "layers-model"};
  artifacts.topology.set("keras_version", Json::parse(metadata, "metadata.json").get_string("keras_version"));
  if (Json training = model["compile_config"]; !training["optimizer"].is_null()) {
    training.set("optimizer_config", training["optimizer"]).erase("optimizer");
    artifacts.topology.set("training_config", std::move(training));
  }
  artifacts.topology.set("model_config", std::move(model));
  Hdf5Process file(weights);
  artifacts.weights = weights_by_folder(file);
  return artifacts;
}

io::ModelArtifacts read_keras_bytes(std::string_view bytes) {
  if (Hdf5Process::has_signature(bytes)) return read_h5(bytes);
  require(bytes.starts_with("PK"), "this is neither a zip archive nor an HDF5 file{}",
          bytes.empty() ? ": it is empty" : "");
  const std::initializer_list<std::string_view> names = {"config.json", "metadata.json", kKerasWeightsFile};
  const std::map<std::string, std::string> entries = read_zip(bytes, names);
  const auto entry = [&](std::string_view name) -> const std::string& {
    require(entries.contains(std::string(name)), "this is not a Keras model: the archive has no {}", name);
    return entries.at(std::string(name));
  };
  for (const std::string_view name : names) entry(name);
  return read_keras_parts(entry("config.json"), entry("metadata.json"), entry(kKerasWeightsFile));
}

}  // namespace

io::ModelArtifacts read_keras_file(std::string_view url, const io::LoadOptions& options) {
  const std::string_view source = io::without_query(url);
  const std::optional<std::string> folder = unpacked_keras_folder(url);
  const io::Bytes bytes =
      io::fetch(folder ? *folder + "/" + std::string(kKerasWeightsFile) : url, options.http, options.on_progress);
  io::refuse_placeholder(bytes.view, source);
  try {
    if (!folder) return read_keras_bytes(bytes.view);
    return read_keras_parts(io::read_bytes(*folder + "/config.json"), io::read_bytes(*folder + "/metadata.json"),
                            bytes.view);
  } catch (const Error& error) {
    Check{source}.fail("{}", error.what());
  }
}

}  // namespace weft::layer_impl
