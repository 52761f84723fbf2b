#include "layers/format/keras_writer.h"

#include "engine/record.h"
#include "io/json_text.h"
#include "io/url.h"
#include "keras_reader/protocol.h"
#include "layers/format/files.h"
#include "layers/format/keras_file.h"
#include "layers/shapes.h"

namespace weft {
namespace layer_impl {
namespace {

std::string hdf5_file_of(const NamedTensors& datasets) {
  std::string request;
  const auto number = [&](std::int64_t value) { request.append(reinterpret_cast<const char*>(&value), sizeof value); };
  const auto text = [&](std::string_view bytes) {
    number(std::ssize(bytes));
    request += bytes;
  };
  for (const auto& [path, value] : datasets) {
    text(path);
    number(static_cast<std::int64_t>(value.dtype()));
    number(value.rank());
    for (const std::int64_t size : value.shape()) number(size);
    const HostBytes values = buffer_of(value)->read_once();
    text({values.as<char>(), type_of(value).bytes()});
  }
  return ask_keras_writer(request);
}

std::string weights_file(const LayersModel::State& model, Json& config) {
  NamedTensors datasets = keras_datasets(model.layer);
  if (config["compile_config"].contains("optimizer")) {
    for (NamedTensor& dataset : keras_optimizer_datasets(model, config)) datasets.push_back(std::move(dataset));
  }
  return hdf5_file_of(datasets);
}

std::string keras_file_of(const LayersModel::State& model, bool is_archive, bool include_optimizer) {
  ensure_built(model.layer);
  Json config = is_archive ? keras_config(model) : Json::parse(model.keras_source.get_string("config", "{}"));
  if (!include_optimizer) config.erase("compile_config");
  std::string weights = weights_file(model, config);
  if (!is_archive) return weights;
  const std::string version = model.origin == Library::Keras3 ? model.keras_source.get_string("version") : "3.0.0";
  return stored_zip({{"metadata.json", Json::object({{"keras_version", version}}).dump()},
                     {"config.json", io::dump_json(config, io::NonFinite::Python)},
                     {keras_reader::kWeightsFile, weights}});
}

}  // namespace
}  // namespace layer_impl

std::string encode_keras_file(const LayersModel& model, std::string_view name, bool include_optimizer) {
  const Check check{name};
  const bool is_archive = io::has_extension(name, ".keras");
  check(is_archive || io::has_extension(name, ".weights.h5"), "of Keras's files, weft writes *.keras and *.weights.h5");
  try {
    return layer_impl::keras_file_of(LayersModel::State::of(model), is_archive, include_optimizer);
  } catch (const Error& error) {
    check.fail("{}", error.what());
  }
}

}  // namespace weft
