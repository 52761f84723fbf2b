// Tells the model formats apart.
#include <algorithm>

#include "core/check.h"
#include "graph_model/model_source.h"
#include "layers/format/files.h"
#include "layers/format/load.h"
#include "onnx/onnx_model.h"
#include "runner/dataflow_model.h"
#include "tflite/tflite_model.h"
#include "weft/graph_model.h"
#include "weft/layers/model.h"
#include "weft/model.h"

namespace weft {
namespace {

/// Older files have no "format", so the topology decides.
bool holds_graph(const io::ModelArtifacts& artifacts) {
  return artifacts.topology.contains("node") || artifacts.format == "graph-model";
}

using LoadOptions = io::LoadOptions;

std::shared_ptr<Model> load_artifacts_model(std::string_view url, const LoadOptions& options) {
  io::ModelArtifacts artifacts = load_layers_artifacts(url, options);
  return layer_impl::naming_file(url, [&]() -> std::shared_ptr<Model> {
    if (artifacts.topology.is_null()) fail("the file has weights, but no \"modelTopology\"");
    if (holds_graph(artifacts)) return std::make_shared<GraphModel>(std::move(artifacts));
    return std::make_shared<LayersModel>(load_layers_model(std::move(artifacts)));
  });
}

ModelOverview inspect_artifacts_model(std::string_view url, const LoadOptions& options) {
  io::ModelArtifacts artifacts = load_layers_artifacts(url, options);
  return layer_impl::naming_file(url, [&] {
    return holds_graph(artifacts) ? GraphModel(std::move(artifacts)).overview() : layer_impl::inspect(artifacts);
  });
}

struct ModelFormat {
  bool (*matches)(std::string_view url);
  std::shared_ptr<Model> (*load)(std::string_view url, const LoadOptions& options);
  ModelOverview (*inspect)(std::string_view url, const LoadOptions& options);
};

/// For a format that is read into a `DataflowModel`. `Read` also accepts unsupported ops, so that `inspect` can list
/// them.
template <std::shared_ptr<runner::DataflowModel> (*Read)(std::string_view, const LoadOptions&)>
constexpr ModelFormat dataflow_format(bool (*matches)(std::string_view)) {
  return {matches,
          [](std::string_view url, const LoadOptions& options) -> std::shared_ptr<Model> {
            const std::shared_ptr<runner::DataflowModel> model = Read(url, options);
            model->require_runnable();
            return model;
          },
          [](std::string_view url, const LoadOptions& options) { return Read(url, options)->overview(); }};
}

/// The first that matches is taken.
constexpr ModelFormat kModelFormats[] = {
    dataflow_format<onnx::read_model>(onnx::is_model_url),
    dataflow_format<tflite::read_model>(tflite::is_model_url),
    {[](std::string_view url) { return tf::protobuf_file(url).has_value(); },
     [](std::string_view url, const LoadOptions& options) -> std::shared_ptr<Model> {
       return std::make_shared<GraphModel>(load_graph_model(url, options));
     },
     [](std::string_view url, const LoadOptions& options) { return load_graph_model(url, options).overview(); }},
    {[](std::string_view) { return true; }, load_artifacts_model, inspect_artifacts_model},
};

const ModelFormat& format_of(std::string_view url) {
  return *std::ranges::find_if(kModelFormats, [&](const ModelFormat& format) { return format.matches(url); });
}

}  // namespace

std::shared_ptr<Model> load_model(std::string_view url, const io::LoadOptions& options) {
  return format_of(url).load(url, options);
}

ModelOverview inspect_model(std::string_view url, const io::LoadOptions& options) {
  return format_of(url).inspect(url, options);
}

}  // namespace weft
