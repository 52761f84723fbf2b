#include "weft/convert.h"

#include "converter/comparison.h"
#include "converter/freezing.h"
#include "converter/lowering.h"
#include "converter/recorder.h"
#include "core/check.h"
#include "engine/record.h"
#include "layers/network.h"
#include "plan/constants.h"
#include "plan/rewriter.h"

namespace weft {
namespace converter {
namespace {

struct Function {
  const CompiledFunction::Body& body;
  const std::vector<TensorInfo>& inputs;
  const std::vector<std::string>& output_names;
};

io::ModelArtifacts write_graph(const Function& function, const std::vector<Graph>& graphs) {
  Traces traces;
  for (const Graph& graph : graphs) traces.push_back(&graph);
  const Graph& first = graphs[0];
  require_narrow_arithmetic(first);
  ModelParts parts;
  Builder builder(parts);
  Signatures signatures;
  Values inputs;
  for (const TensorInfo& input : function.inputs) {
    if (input.dtype == DType::Complex64) fail("input {} is complex", input.name);
    const Sizes shape = TracedNode{traces, first.inputs[inputs.size()]}.shape();
    inputs.push_back(builder.placeholder(input.name, tfjs_dtype(input.dtype), shape));
    signatures.inputs.push_back({input.name, inputs.back().node, declared_shape(shape), input.dtype});
  }
  Values outputs = lower(builder, traces, inputs, first.outputs);
  std::unordered_set<std::string> keys;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    std::string key = function.output_names[i];
    if (first[first.outputs[i]].dtype() == DType::Complex64) fail("output {} is complex", key);
    for (int number = 1; !keys.insert(key).second; ++number)
      key = fmt::format("{}_{}", function.output_names[i], number);
    outputs[i] = builder.named(key, outputs[i]);
    signatures.outputs.push_back({key, outputs[i].node, declared_shape(outputs[i].shape), outputs[i].dtype});
  }
  return graph_artifacts(builder.finish(outputs), std::move(parts), signatures);
}

/// An op on a channels-first image has a transpose on each side, and most of those cancel.
io::ModelArtifacts write_tidy_graph(const Function& function, const std::vector<Graph>& graphs) {
  if (!plan::has_channels_first_images(graphs[0])) return write_graph(function, graphs);
  std::vector<Graph> tidy = graphs;
  for (Graph& graph : tidy) {
    plan::Rewriter::rewrite(graph, plan::channels_first_rules(), {});
    plan::remove_dead_nodes(graph);
  }
  try {
    return write_graph(function, tidy);
  } catch (const SizeError&) {
    return write_graph(function, graphs);  // A rule has applied at only some sizes.
  }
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
      artifacts = write_tidy_graph(function, graphs);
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

io::ModelArtifacts checked_frozen_graph(const GraphModel& model) {
  io::ModelArtifacts artifacts = frozen_graph(model);
  const GraphModel frozen(artifacts);
  const std::vector<TensorInfo> inputs = model.inputs();
  if (std::any_of(inputs.begin(), inputs.end(), [](const TensorInfo& input) { return !input.shape; })) return artifacts;
  const std::vector<OpCount> ops = frozen.overview().ops;
  const bool is_random = std::any_of(ops.begin(), ops.end(), [](const OpCount& op) {
    return op.name.starts_with("Random") || op.name == "TruncatedNormal" || op.name == "Multinomial";
  });
  const std::vector<SampleSet> sets = sample_sets(inputs);
  for (const Sample& sample : sets[0].checked) {
    const std::string objection =
        difference([&](const Tensors& x) { return model.predict(x); }, frozen, sample, is_random);
    if (!objection.empty()) fail("{}", objection);
  }
  return artifacts;
}

/// A TensorFlow graph that cannot be traced may still keep its own ops.
io::ModelArtifacts convert_model(const Model& model, const std::vector<TensorInfo>& inputs) {
  std::vector<std::string> output_names;
  for (const TensorInfo& output : model.outputs()) output_names.push_back(output.name);
  try {
    return to_graph_model([&](const Tensors& values) { return model.predict(values); }, inputs, output_names);
  } catch (const Error& untraced) {
    const auto* graph = dynamic_cast<const GraphModel*>(&model);
    const bool has_free_sizes = dynamic_cast<const FreeSizeError*>(&untraced) != nullptr;
    if (graph == nullptr || (!has_free_sizes && dynamic_cast<const TraceError*>(&untraced) == nullptr)) throw;
    try {
      return checked_frozen_graph(*graph);
    } catch (const Error& unfrozen) {
      const std::string both = fmt::format("{}. Nor can it keep its own ops: {}", untraced.what(), unfrozen.what());
      if (has_free_sizes) throw FreeSizeError(both);
      throw Error(both);
    }
  }
}

/// A declared batch size does not bind a layers model, unless its ops need that size.
io::ModelArtifacts convert_for_any_batch(const Model& model, const std::vector<TensorInfo>& declared) {
  std::vector<TensorInfo> inputs = declared;
  bool has_freed = false;
  for (TensorInfo& input : inputs) {
    if (input.shape && !input.shape->empty()) has_freed |= std::exchange((*input.shape)[0], -1) >= 0;
  }
  try {
    return convert_model(model, inputs);
  } catch (const FreeSizeError&) {
    if (!has_freed) throw;
    return convert_model(model, declared);
  }
}

}  // namespace
}  // namespace converter

io::ModelArtifacts to_graph_model(const std::function<Tensors(const Tensors&)>& function,
                                  const std::vector<TensorInfo>& inputs, const std::vector<std::string>& output_names) {
  try {
    return converter::convert_function({function, inputs, output_names});
  } catch (const FreeSizeError& error) {
    throw FreeSizeError(fmt::format("the model has no TF.js graph with free sizes: {}", error.what()));
  } catch (const TraceError& error) {
    throw TraceError(fmt::format("the model has no TF.js graph: {}", error.what()));
  } catch (const Error& error) {
    fail("the model has no TF.js graph: {}", error.what());
  }
}

io::ModelArtifacts to_graph_model(const Model& model, const std::vector<TensorInfo>& inputs) {
  std::vector<TensorInfo> taken = model.inputs();
  Json metadata;
  const auto* layers = dynamic_cast<const LayersModel*>(&model);
  if (layers != nullptr) {
    const layer_impl::Network& network = layer_impl::network_of(LayersModel::State::of(*layers).layer);
    for (std::size_t i = 0; i < taken.size(); ++i) {
      taken[i] = network.known_input(i);
      if (!network.input_keys.empty()) taken[i].name = network.input_keys[i];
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
  io::ModelArtifacts artifacts = layers != nullptr && inputs.empty() ? converter::convert_for_any_batch(model, taken)
                                                                     : converter::convert_model(model, taken);
  artifacts.user_defined_metadata = std::move(metadata);
  return artifacts;
}

}  // namespace weft
