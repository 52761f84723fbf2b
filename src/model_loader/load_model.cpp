// Tells the model formats apart.
#include "core/check.h"
#include "graph_model/model_source.h"
#include "layers/format/load.h"
#include "weft/graph_model.h"
#include "weft/layers/model.h"
#include "weft/model.h"

namespace weft {
namespace {

/// Older files have no "format", so the topology decides.
bool holds_graph(const io::ModelArtifacts& artifacts) {
  return artifacts.topology.contains("node") || artifacts.format == "graph-model";
}

}  // namespace

std::shared_ptr<Model> load_model(std::string_view url, const io::LoadOptions& options) {
  if (tf::protobuf_file(url)) return std::make_shared<GraphModel>(load_graph_model(url, options));
  io::ModelArtifacts artifacts = load_layers_artifacts(url, options);
  return layer_impl::naming_file(url, [&]() -> std::shared_ptr<Model> {
    if (artifacts.topology.is_null()) fail("the file has weights, but no \"modelTopology\"");
    if (holds_graph(artifacts)) return std::make_shared<GraphModel>(std::move(artifacts));
    return std::make_shared<LayersModel>(load_layers_model(std::move(artifacts)));
  });
}

ModelOverview inspect_model(std::string_view url, const io::LoadOptions& options) {
  if (tf::protobuf_file(url)) return load_graph_model(url, options).overview();
  io::ModelArtifacts artifacts = load_layers_artifacts(url, options);
  return layer_impl::naming_file(url, [&] {
    return holds_graph(artifacts) ? GraphModel(std::move(artifacts)).overview() : layer_impl::inspect(artifacts);
  });
}

}  // namespace weft
