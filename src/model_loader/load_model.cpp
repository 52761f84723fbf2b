// Tells the model formats apart.
#include "core/check.h"
#include "io/url.h"
#include "weft/graph_model.h"
#include "weft/layers/model.h"
#include "weft/model.h"

namespace weft {
namespace {

/// Older files have no "format", so the topology decides.
bool holds_graph(const io::ModelArtifacts& artifacts) {
  return artifacts.topology.contains("node") || artifacts.format == "graph-model";
}

/// Artifacts do not know their file, which messages must name.
template <class Action>
auto in_model_file(std::string_view url, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    Check{io::without_query(url)}.fail("{}", error.what());
  }
}

}  // namespace

std::shared_ptr<Model> load_model(std::string_view url, const io::LoadOptions& options) {
  if (GraphModel::is_protobuf(url)) return std::make_shared<GraphModel>(GraphModel::load(url, options));
  io::ModelArtifacts artifacts = read_layers_artifacts(url, options);
  return in_model_file(url, [&]() -> std::shared_ptr<Model> {
    if (artifacts.topology.is_null()) fail("the file has weights, but no \"modelTopology\"");
    if (holds_graph(artifacts)) return std::make_shared<GraphModel>(std::move(artifacts));
    return std::make_shared<LayersModel>(load_layers_model(std::move(artifacts)));
  });
}

ModelSummary inspect_model(std::string_view url, const io::LoadOptions& options) {
  if (GraphModel::is_protobuf(url)) return GraphModel::load(url, options).overview();
  io::ModelArtifacts artifacts = read_layers_artifacts(url, options);
  return in_model_file(url, [&] {
    return holds_graph(artifacts) ? GraphModel(std::move(artifacts)).overview() : inspect_layers_model(artifacts);
  });
}

}  // namespace weft
