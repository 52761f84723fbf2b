#include "converter/model_parts.h"

#include "converter/builder.h"
#include "converter/fusion.h"
#include "core/check.h"
#include "graph_model/format/graph_json.h"

namespace weft::converter {
namespace {

/// From this version on, a Placeholder with an empty shape is a scalar.
constexpr std::int64_t kGraphVersion = 27;

Json signature_json(const std::vector<Signatures::Entry>& entries) {
  Json json = Json::object();
  for (const auto& [key, node, shape, dtype] : entries) {
    json.set(key, Json::object({{"name", node + ":0"},
                                {"dtype", tf::name_of(type_attr("", tfjs_dtype(dtype)).type())},
                                {"tensorShape", tf::shape_to_json(shape)}}));
  }
  return json;
}

}  // namespace

std::string ModelParts::claim(std::string wanted) {
  // These two mark an output and a control input.
  std::replace(wanted.begin(), wanted.end(), ':', '_');
  std::replace(wanted.begin(), wanted.end(), '^', '_');
  std::string name = wanted;
  for (std::size_t number = names.size(); !names.insert(name).second; ++number)
    name = fmt::format("{}_{}", wanted, number);
  return name;
}

tf::NodeDef add_table(ModelParts& parts, const Value& keys, const Value& values) {
  // The nodes of this name in the graph and in the initializer are one table.
  tf::NodeDef table{parts.claim("table"),
                    "HashTableV2",
                    {},
                    {type_attr("key_dtype", keys.dtype), type_attr("value_dtype", values.dtype)}};
  Builder filler(parts);
  const Value filled = filler.add("LookupTableImportV2", {{table.name}, keys, values}, DType::Int32, {});
  parts.initializer.push_back(table);
  for (tf::NodeDef& node : filler.finish({filled})) parts.initializer.push_back(std::move(node));
  return table;
}

std::vector<tf::NodeDef> nodes_needed_for(std::vector<tf::NodeDef> nodes, std::vector<std::string> roots) {
  std::unordered_map<std::string_view, const tf::NodeDef*> unseen;
  for (const tf::NodeDef& node : nodes) unseen.emplace(node.name, &node);
  while (!roots.empty()) {
    const auto found = unseen.extract(tf::parse_output_name(roots.back()).node);
    roots.pop_back();
    if (!found.empty()) roots.insert(roots.end(), found.mapped()->inputs.begin(), found.mapped()->inputs.end());
  }
  std::vector<bool> needed;
  for (const tf::NodeDef& node : nodes) needed.push_back(node.op == "Placeholder" || !unseen.contains(node.name));
  std::vector<tf::NodeDef> kept;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (needed[i]) kept.push_back(std::move(nodes[i]));
  }
  return kept;
}

io::ModelArtifacts graph_artifacts(std::vector<tf::NodeDef> nodes, ModelParts parts, const Signatures& signatures) {
  fuse_products(nodes, parts);
  std::vector<std::string> roots;
  for (const Signatures::Entry& output : signatures.outputs) roots.push_back(output.node);
  nodes = nodes_needed_for(std::move(nodes), std::move(roots));
  io::ModelArtifacts artifacts =
      tf::graph_to_artifacts({tf::NodeList(std::move(nodes)), std::move(parts.functions), kGraphVersion});
  artifacts.generated_by = artifacts.converted_by = "weft";
  artifacts.signature =
      Json::object({{"inputs", signature_json(signatures.inputs)}, {"outputs", signature_json(signatures.outputs)}});
  if (!parts.initializer.empty()) {
    io::ModelArtifacts tables = tf::graph_to_artifacts({tf::NodeList(std::move(parts.initializer)), {}, kGraphVersion});
    artifacts.model_initializer = std::move(tables.topology);
    artifacts.weights.insert(artifacts.weights.end(), tables.weights.begin(), tables.weights.end());
  }
  return artifacts;
}

}  // namespace weft::converter
