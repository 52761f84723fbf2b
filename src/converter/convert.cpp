#include "weft/convert.h"

#include "converter/comparison.h"
#include "converter/lowering.h"
#include "converter/recorder.h"
#include "core/check.h"
#include "engine/record.h"
#include "graph_model/format/graph_json.h"
#include "layers/network.h"

namespace weft {
namespace converter {
namespace {

/// From this version on, a Placeholder with an empty shape is a scalar.
constexpr std::int64_t kGraphVersion = 27;

struct Function {
  const CompiledFunction::Body& body;
  const std::vector<TensorInfo>& inputs;
  const std::vector<std::string>& output_names;
};

Json signature_entry(const Value& value) {
  Json dims = Json::array();
  for (const Size& size : value.shape)
    dims.push_back(Json::object({{"size", std::to_string(size.is_fixed() ? size[0] : -1)}}));
  return Json::object({{"name", value.node + ":0"},
                       {"dtype", tf::name_of(type_attr("", value.dtype).type())},
                       {"tensorShape", Json::object({{"dim", std::move(dims)}})}});
}

io::ModelArtifacts write_graph(const Function& function, const std::vector<Graph>& graphs) {
  Traces traces;
  for (const Graph& graph : graphs) traces.push_back(&graph);
  const Graph& first = graphs[0];
  require_narrow_arithmetic(first);
  ModelParts parts;
  Builder builder(parts);
  Json inputs_json = Json::object(), outputs_json = Json::object();
  Values inputs;
  for (const TensorInfo& input : function.inputs) {
    if (input.dtype == DType::Complex64) fail("input {} is complex", input.name);
    const Sizes shape = TracedNode{traces, first.inputs[inputs.size()]}.shape();
    inputs.push_back(builder.placeholder(input.name, tfjs_dtype(input.dtype), shape));
    inputs_json.set(input.name, signature_entry(inputs.back()));
  }
  Values outputs = lower(builder, traces, inputs, first.outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    std::string key = function.output_names[i];
    if (first[first.outputs[i]].dtype() == DType::Complex64) fail("output {} is complex", key);
    for (int number = 1; outputs_json.contains(key); ++number)
      key = fmt::format("{}_{}", function.output_names[i], number);
    outputs[i] = builder.named(key, outputs[i]);
    outputs_json.set(key, signature_entry(outputs[i]));
  }
  io::ModelArtifacts artifacts =
      tf::graph_to_artifacts({tf::NodeList(builder.finish(outputs)), std::move(parts.functions), kGraphVersion});
  artifacts.generated_by = artifacts.converted_by = "weft";
  artifacts.signature = Json::object({{"inputs", std::move(inputs_json)}, {"outputs", std::move(outputs_json)}});
  if (!parts.initializer.empty()) {
    io::ModelArtifacts tables = tf::graph_to_artifacts({tf::NodeList(std::move(parts.initializer)), {}, kGraphVersion});
    artifacts.model_initializer = std::move(tables.topology);
    artifacts.weights.insert(artifacts.weights.end(), tables.weights.begin(), tables.weights.end());
  }
  return artifacts;
}

bool draws_random_numbers(const Graph& graph) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(),
                     [](const GraphNode& node) { return node.is(Prim::Random); });
}

/// Empty if the function does not take these sizes. `objection` then says why.
std::vector<Graph> record_all(const Function& function, const SampleSet& samples, std::string& objection) {
  std::vector<Graph> graphs;
  const auto record = [&](const Sample& sample) {
    try {
      graphs.push_back(record_function(function.body, sample));
      return true;
    } catch (const TraceError&) {
      throw;
    } catch (const Error& error) {
      if (objection.empty()) objection = error.what();
      return false;
    }
  };
  // The first call may compute things that the later ones find ready.
  if (!record(samples.traced[0])) return {};
  graphs.clear();
  if (!std::all_of(samples.traced.begin(), samples.traced.end(), record)) return {};
  std::for_each(samples.large.begin(), samples.large.end(), record);
  if (graphs[0].outputs.size() != function.output_names.size())
    fail("it has {} outputs, and names for {}", graphs[0].outputs.size(), function.output_names.size());
  return graphs;
}

io::ModelArtifacts convert_function(const Function& function) {
  const PauseListeners unseen;
  std::string refusal, size_objection;
  const std::vector<SampleSet> sets = sample_sets(function.inputs);
  for (const SampleSet& samples : sets) {
    const std::vector<Graph> graphs = record_all(function, samples, refusal);
    if (graphs.empty()) continue;
    std::optional<io::ModelArtifacts> artifacts;
    try {
      artifacts = write_graph(function, graphs);
    } catch (const SizeError& error) {
      size_objection = error.what();
      break;
    }
    const GraphModel converted(*artifacts);
    for (std::size_t i = 0; i < samples.checked.size() && size_objection.empty(); ++i)
      size_objection = difference(function.body, converted, samples.checked[i], draws_random_numbers(graphs[0]));
    if (size_objection.empty()) return std::move(*artifacts);
    break;
  }
  const std::string& reason = size_objection.empty() ? refusal : size_objection;
  if (sets[0].traced.size() == 1) fail("{}", reason);
  throw FreeSizeError(reason);
}

}  // namespace
}  // namespace converter

io::ModelArtifacts to_graph_model(const std::function<Tensors(const Tensors&)>& function,
                                  const std::vector<TensorInfo>& inputs, const std::vector<std::string>& output_names) {
  try {
    return converter::convert_function({function, inputs, output_names});
  } catch (const FreeSizeError& error) {
    throw FreeSizeError(fmt::format("the model has no TF.js graph with free sizes: {}", error.what()));
  } catch (const Error& error) {
    fail("the model has no TF.js graph: {}", error.what());
  }
}

io::ModelArtifacts to_graph_model(const Model& model, const std::vector<TensorInfo>& inputs) {
  std::vector<TensorInfo> taken = model.inputs();
  std::vector<std::string> output_names;
  for (const TensorInfo& output : model.outputs()) output_names.push_back(output.name);
  Json metadata;
  if (const auto* layers = dynamic_cast<const LayersModel*>(&model)) {
    const layer_impl::Network& network = layer_impl::network_of(LayersModel::State::of(*layers).layer);
    for (std::size_t i = 0; i < taken.size(); ++i) {
      taken[i] = network.known_input(i);
      if (!network.input_keys.empty()) taken[i].name = network.input_keys[i];
      // A declared batch size does not bind a layers model.
      if (taken[i].shape && !taken[i].shape->empty()) (*taken[i].shape)[0] = -1;
    }
    metadata = layers->user_defined_metadata();
  } else if (const auto* graph = dynamic_cast<const GraphModel*>(&model)) {
    metadata = graph->user_defined_metadata();
    // TF.js would prefer this to the new one.
    if (metadata.contains("signature")) metadata.erase("signature");
  }
  Check{"to_graph_model"}(inputs.empty() || inputs.size() == taken.size(),
                          "the model takes {} inputs, but {} are given", taken.size(), inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) taken[i].shape = inputs[i].shape;
  io::ModelArtifacts artifacts =
      to_graph_model([&](const Tensors& values) { return model.predict(values); }, taken, output_names);
  artifacts.user_defined_metadata = std::move(metadata);
  return artifacts;
}

}  // namespace weft
