// Tells the model formats apart.
#include "core/check.h"
#include "io/url.h"
#include "weft/graph_model.h"
#include "weft/layers/model.h"

namespace weft {
namespace {

bool is_layers_model(const io::ModelArtifacts& artifacts) {
  return artifacts.topology.contains("model_config") || artifacts.topology.contains("class_name");
}

template <class Use>
auto using_artifacts(std::string_view url, const io::LoadOptions& options, const Use& use) {
  io::ModelArtifacts artifacts = read_layers_artifacts(url, options);
  try {
    return use(std::move(artifacts));
  } catch (const Error& error) {
    Check{io::without_query(url)}.fail("{}", error.what());
  }
}

}  // namespace

std::shared_ptr<Model> load_model(std::string_view url, const io::LoadOptions& options) {
  if (GraphModel::is_protobuf(url)) return std::make_shared<GraphModel>(GraphModel::load(url, options));
  return using_artifacts(url, options, [](io::ModelArtifacts artifacts) -> std::shared_ptr<Model> {
    if (!is_layers_model(artifacts)) return std::make_shared<GraphModel>(std::move(artifacts));
    return std::make_shared<LayersModel>(load_layers_model(std::move(artifacts)));
  });
}

ModelSummary inspect_model(std::string_view url, const io::LoadOptions& options) {
  if (GraphModel::is_protobuf(url)) return GraphModel::load(url, options).overview();
  return using_artifacts(url, options, [](io::ModelArtifacts artifacts) {
    return is_layers_model(artifacts) ? inspect_layers_model(artifacts) : GraphModel(std::move(artifacts)).overview();
  });
}

}  // namespace weft
