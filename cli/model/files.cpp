#include "cli/model/files.h"

#include <filesystem>

#include "cli/console.h"
#include "io/url.h"
#include "layers/format/files.h"
#include "weft/graph_model.h"
#include "weft/layers/model.h"

namespace weft::cli {
namespace {

/// A folder stands for its model.json, if it has one.
std::filesystem::path file_behind(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path / "model.json", ignored) ? path / "model.json" : path;
}

std::shared_ptr<Model> load_signature(const ModelOptions& options) {
  if (!is_saved_model(options.url)) fail_usage("--signature is for SavedModels, and {} is not one", options.url);
  const GraphModel model = load_saved_model(*io::local_path(options.url), {.signature = options.signature});
  return std::make_shared<GraphModel>(model);
}

}  // namespace

bool is_saved_model(const std::string& url) {
  const std::filesystem::path path = io::local_path(url).value_or("");
  std::error_code ignored;
  return !path.empty() &&
         std::filesystem::exists(path.filename() == "saved_model.pb" ? path : path / "saved_model.pb", ignored);
}

std::int64_t batch_size_for(const Model& model, std::int64_t wanted) {
  const std::vector<TensorInfo> inputs = model.inputs();
  // The batch size that a layers model declares does not bind it.
  if (dynamic_cast<const LayersModel*>(&model) != nullptr || inputs.empty()) return wanted;
  const Shape shape = inputs[0].shape.value_or(Shape());
  return !shape.empty() && shape[0] > 0 ? shape[0] : wanted;
}

std::shared_ptr<Model> open_model(const ModelOptions& options, const io::LoadOptions& loading) {
  std::shared_ptr<Model> model = options.signature.empty() ? load_model(options.url, loading) : load_signature(options);
  if (options.weights.empty()) return model;
  const auto* layers = dynamic_cast<const LayersModel*>(model.get());
  if (layers == nullptr) fail_usage("--weights is for layers models, and {} is not one", options.url);
  // The headers may hold credentials for the model's host, so they are not sent to another.
  io::LoadOptions loading_weights = loading;
  if (!io::local_path(options.url) && io::origin_of(options.url) != io::origin_of(options.weights))
    loading_weights.http.headers.clear();
  layers->load_weights(options.weights, loading_weights);
  return model;
}

bool lacks_weights(const Model& model) {
  const auto* layers = dynamic_cast<const LayersModel*>(&model);
  return layers != nullptr && loaded_without_weights(*layers) && !layers->weights().empty();
}

void require_weights(const Model& model, const ModelOptions& options) {
  if (!lacks_weights(model)) return;
  fail_data("{} describes a model, but has no weights for it. Give them with --weights FILE, or train it", options.url);
}

bool is_same_place(const std::string& a, const std::string& b) {
  if (a.empty() || b.empty()) return false;
  if (!io::local_path(a) || !io::local_path(b)) return a == b && a.starts_with("store://");
  std::error_code ignored;
  return std::filesystem::equivalent(file_behind(*io::local_path(a)), file_behind(*io::local_path(b)), ignored);
}

void refuse_to_replace(const std::vector<std::string>& inputs, const std::string& output, std::string_view option) {
  for (const std::string& input : inputs) {
    if (is_same_place(input, output)) fail_usage("{} would replace {}, which this command reads", option, input);
  }
}

}  // namespace weft::cli
