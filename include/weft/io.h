// Models and tensors as bytes: files, HTTP, memory and the model store.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/json.h"
#include "weft/tensor.h"

namespace weft::io {

struct Weight {
  std::string name = {};
  Tensor value = {};
  /// "optimizer" for an optimizer's state. Empty, or "model", for the model's own weights.
  std::string group = {};
};

/// The contents of a `model.json` and its shards. A field that the file lacks is null or empty.
struct ModelArtifacts {
  Json topology = {};
  std::vector<Weight> weights = {};
  /// "graph-model" or "layers-model".
  std::string format = {};
  std::string generated_by = {};
  std::string converted_by = {};
  Json signature = {};
  Json user_defined_metadata = {};
  Json model_initializer = {};
  Json initializer_signature = {};
  Json training_config = {};
};

/// How float32 weights are stored. Other types are never quantized.
/// `Int8` and `Int4` have a scale for each block of a column. TF.js does not read those two.
enum class Quantization : std::uint8_t { None, Float16, Uint8, Uint16, Int8, Int4 };

struct HttpOptions {
  /// Sent with each request to the host that the URL names, and to no other.
  std::vector<std::pair<std::string, std::string>> headers = {};
  /// Gives up when connecting takes this long, or no data arrives for this long.
  double timeout_seconds = 30;
  /// Further attempts at a download after a broken connection, a timeout, or a status of 408, 429 or 5xx. They wait
  /// as `Retry-After` says, if that is no longer than the timeout. An upload is sent once.
  int retries = 2;
};

/// Called with the fraction that is done, from 0 to 1.
using Progress = std::function<void(double)>;

struct LoadOptions {
  HttpOptions http = {};
  Progress on_progress = {};
  /// The folder or URL that holds the shards, if they are not beside the model file.
  std::string weight_path_prefix = {};
  /// Whether the model file may name shards outside its folder or on another host.
  bool allow_outside_shards = false;
  /// Leaves large weights in their files until they are needed, which takes less time and memory. If another program
  /// has rewritten a file in place by then, using its weights throws. Saving over them with weft is safe.
  bool map_files = false;
};

struct SaveOptions {
  Quantization quantization = Quantization::None;
  /// The largest shard. An upload by HTTP is always one.
  std::int64_t shard_bytes = std::int64_t{4} << 20;
  HttpOptions http = {};
  Progress on_progress = {};
};

struct ModelInfo {
  /// Such as "2025-01-31T12:00:00Z".
  std::string date_saved;
  std::int64_t topology_bytes = 0;
  std::int64_t weight_bytes = 0;
};

/// `url` is a `model.json` or its folder, or starts with file://, http://, https://, memory://, store:// or a
/// registered scheme.
ModelArtifacts load(std::string_view url, const LoadOptions& options = {});
/// A path names the folder, or a `.json` file in it. A save to a folder or the store is atomic: if it is interrupted,
/// the old model or the new one is there, whole. HTTP gets TF.js's multipart POST.
ModelInfo save(const ModelArtifacts& artifacts, std::string_view url, const SaveOptions& options = {});

/// Loads and saves the models of one URL scheme. Either function may be left out.
struct Handler {
  std::function<ModelArtifacts(std::string_view url, const LoadOptions&)> load = {};
  std::function<void(const ModelArtifacts&, std::string_view url, const SaveOptions&)> save = {};
};

/// From now on, URLs that start with "<scheme>://" go to `handler`. An empty handler unregisters the scheme.
void register_scheme(std::string_view scheme, Handler handler);

struct StoredModel {
  std::string url;
  ModelInfo info;
};

/// The models under store:// and memory://, sorted by URL. The store is the folder `WEFT_STORE`, or else weft/models
/// in the user's data folder.
std::vector<StoredModel> list_models();
/// Between any two URLs. Weights keep their bytes, and so their quantization, unless a registered scheme takes part.
ModelInfo copy_model(std::string_view from, std::string_view to);
/// Only a model under store:// or memory:// can be moved or removed.
ModelInfo move_model(std::string_view from, std::string_view to);
void remove_model(std::string_view url);

/// The weights that a manifest lists: the array in `weights_manifest.json`, or under "weightsManifest".
/// `manifest_url` is the file that holds it, beside which the shards lie.
std::vector<Weight> load_weights(const Json& manifest, std::string_view manifest_url, const LoadOptions& options = {});

/// TF.js's `weightSpecs` and `weightData`.
struct EncodedWeights {
  Json specs;
  std::string data;
};

EncodedWeights encode_weights(std::span<const Weight> weights, Quantization quantization = Quantization::None);
/// Copies what it needs out of `data`.
std::vector<Weight> decode_weights(const Json& specs, std::string_view data);
/// The fields of a parsed `model.json`, but for the weights.
ModelArtifacts artifacts_from_json(Json model_json);

/// The whole of a file, or of an http(s):// URL, within `limits().file_bytes`.
std::string read_bytes(std::string_view url, const HttpOptions& options = {});

/// NumPy's format. Numbers keep their type, and text becomes strings. Here and below, `dtype` converts numbers and
/// booleans to another type. A value that an integer type or bool cannot hold throws. Messages start with `source`.
Tensor decode_npy(std::string_view bytes, std::optional<DType> dtype = {}, std::string_view source = ".npy data");
std::string encode_npy(const Tensor& tensor);
/// A number, boolean or string, or equally long nested arrays of them. Integers give int32, or int64 if they need it.
Tensor tensor_from_json(const Json& values, std::optional<DType> dtype = {}, std::string_view source = "JSON tensor");
/// A complex number becomes a last axis of two.
Json tensor_to_json(const Tensor& tensor);
/// A `.npy` or `.json` file. Loading detects the format from the contents, and saving from the extension. JSON gets
/// `NaN`, `Infinity` and `-Infinity` as Python writes and reads them.
Tensor load_tensor(std::string_view url, std::optional<DType> dtype = {});
void save_tensor(const Tensor& tensor, std::string_view path);

}  // namespace weft::io
