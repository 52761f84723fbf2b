// All that would stop a model from running, where loading it gives only the first.
#include <algorithm>

#include "layers/format/imported_topology.h"
#include "layers/format/load.h"
#include "layers/format/topology.h"
#include "layers/registry.h"
#include "layers/shapes.h"

namespace weft::layer_impl {
namespace {

template <class Action>
void note_failure(std::vector<std::string>& obstacles, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    obstacles.emplace_back(error.what());
  }
}

/// Makes each layer on its own. The classes that weft lacks are listed already.
void try_each_layer(const Json& description, std::vector<std::string>& obstacles) {
  if (describes_model(description)) {
    for (const Json& layer : described_layers(description)) try_each_layer(layer, obstacles);
    return;
  }
  const std::string& class_name = description.get_string("class_name");
  const Json& config = description["config"];
  if (class_name == "Op" ? !has_op(config.get_string("function")) : !find_definition(class_name)) return;
  if (const Json& inner = config["layer"]; inner.contains("class_name")) {
    const std::size_t before = obstacles.size();
    try_each_layer(inner, obstacles);
    if (obstacles.size() > before || describes_model(inner) || !find_definition(inner.get_string("class_name"))) return;
  }
  note_failure(obstacles, [&] {
    const Layer layer = read_layer(description);
    for (const Json& node : description["inbound_nodes"].items()) {
      note_failure(obstacles, [&] { check_arguments(layer, node[std::size_t{0}][kReferenceArguments]); });
    }
  });
}

}  // namespace

ModelOverview inspect(const io::ModelArtifacts& artifacts) {
  ModelOverview summary{.kind = "layers model"};
  try {
    const ImportedTopology topology(artifacts.topology, artifacts.generated_by);
    summary = count_described_classes(topology);
    try_each_layer(topology.description, summary.unsupported);
    if (summary.unsupported.empty()) summary.unsupported = load_layers_model(artifacts).overview().unsupported;
  } catch (const Unsupported& error) {
    summary.unsupported.emplace_back(error.what());
  }
  for (const io::Weight& weight : artifacts.weights)
    summary.parameters += weight.group == "optimizer" ? 0 : weight.value.size();
  return summary;
}

}  // namespace weft::layer_impl
