#include "weft/convert.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/model/files.h"
#include "cli/run/inputs.h"
#include "core/secrets.h"
#include "io/weights.h"
#include "layers/format/files.h"
#include "weft/engine.h"
#include "weft/graph_model.h"
#include "weft/layers/model.h"
#include "weft/ops.h"

namespace weft::cli {
namespace {

/// If the inputs' sizes cannot stay free, this fixes them to those of --shape or --input. It first tries to keep the
/// batch size free.
io::ModelArtifacts traced_graph(const Model& model, const CallArguments& sample) {
  std::vector<TensorInfo> inputs = model.inputs();
  const bool is_given = !sample.inputs.empty() || !sample.shapes.empty();
  try {
    return to_graph_model(model);
  } catch (const FreeSizeError& error) {
    if (!is_given) fail_data("{}. --shape NAME=SIZE,SIZE,... fixes them", error.what());
  }
  std::vector<TensorInfo> batches = inputs;
  for (const NamedTensor& given : read_or_generate_inputs(model, sample)) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].name != model.input_info(given.name).name) continue;
      const bool has_batch = given.value.rank() > 0 && (!inputs[i].shape || (*inputs[i].shape)[0] < 0);
      inputs[i].shape = given.value.shape();
      batches[i].shape = has_batch ? given.value.shape().with(0, -1) : given.value.shape();
    }
  }
  try {
    return to_graph_model(model, batches);
  } catch (const FreeSizeError&) {
    return to_graph_model(model, inputs);
  }
}

io::ModelArtifacts layers_for_tfjs(const LayersModel& model, const ConvertCommand& command) {
  std::string objections;
  try {
    return model.to_artifacts({.portable = !command.weft_only, .include_optimizer = !command.no_optimizer});
  } catch (const Error& error) {
    if (command.weft_only) throw;
    objections = error.what();
  }
  try {
    io::ModelArtifacts graph = traced_graph(model, command.sample);
    print_line("Writing a graph model, as {}", objections);
    return graph;
  } catch (const Error& error) {
    fail_data("{}\nand {}", objections, error.what());
  }
}

io::ModelArtifacts graph_for_tfjs(const GraphModel& model, const ConvertCommand& command) {
  const auto [lacking, wrong] = tfjs_objections(model);
  if ((lacking.empty() && wrong.empty()) || command.weft_only) return model.to_artifacts();
  try {
    io::ModelArtifacts rewritten = traced_graph(model, command.sample);
    if (!lacking.empty()) warn(fmt::format("TF.js lacks these ops, so the graph is written anew: {}", join(lacking)));
    if (!wrong.empty()) warn(fmt::format("TF.js gets these ops wrong, so the graph is written anew: {}", join(wrong)));
    return rewritten;
  } catch (const Error& error) {
    if (!wrong.empty()) fail_data("TF.js gets these ops wrong: {}. And {}", join(wrong), error.what());
    warn(fmt::format("TF.js lacks these ops, and needs tf.registerOp for each: {}", join(lacking)));
    return model.to_artifacts();
  }
}

io::ModelArtifacts converted(const Model& model, const ConvertCommand& command) {
  const auto* layers = dynamic_cast<const LayersModel*>(&model);
  const auto* graph = dynamic_cast<const GraphModel*>(&model);
  if (layers != nullptr && !command.graph) return layers_for_tfjs(*layers, command);
  if (graph != nullptr && !command.graph && model.overview().kind != "SavedModel")
    return graph_for_tfjs(*graph, command);
  return traced_graph(model, command.sample);
}

/// Tells the user how to call the converted graph. TF.js runs control flow and data-dependent shapes only
/// asynchronously.
void print_usage(const io::ModelArtifacts& artifacts) {
  const GraphModel graph(artifacts);
  const std::vector<OpCount> ops = graph.overview().ops;
  const bool needs_async = std::any_of(ops.begin(), ops.end(), [](const OpCount& op) {
    return op.name == "StatelessWhile" || op.name == "Switch" || op.name == "Where" || op.name == "ListDiff" ||
           op.name.starts_with("LookupTable") || op.name.starts_with("NonMaxSuppression") ||
           op.name.starts_with("TensorList");
  });
  std::vector<std::string> inputs;
  for (const TensorInfo& input : graph.inputs()) inputs.push_back(fmt::format("{} ({})", input.name, type_text(input)));
  print_line("Load it with tf.loadGraphModel, and call {} with {}", needs_async ? "predictAsync" : "predict",
             brief_list(inputs));
}

void print_output_change(const std::string& name, const Tensor& before, const Tensor& after) {
  if (after.shape() != before.shape())
    return print_line("  {}: its shape changed from {} to {}", name, to_string(before.shape()),
                      to_string(after.shape()));
  if (before.size() == 0 || before.dtype() == DType::String || before.dtype() == DType::Complex64) return;
  if (!is_floating(before.dtype())) {
    return print_line("  {}: {} of {} values changed", name,
                      sum(cast(before != cast(after, before.dtype()), DType::Int32)).item<std::int32_t>(),
                      before.size());
  }
  const Tensor old = cast(before, DType::Float32), change = cast(after, DType::Float32) - old;
  print_line("  {}: by {:.2g}% of its length, and at most {:.3g} among values up to {:.3g}", name,
             100 * div_no_nan(norm(change), norm(old)).item<float>(), max(abs(change)).item<float>(),
             max(abs(old)).item<float>());
}

/// Runs what was saved, so that the figures are those of the file.
void report_output_changes(const Model& original, const std::string& saved, const CallArguments& call) {
  const NamedTensors inputs = read_or_generate_inputs(original, call);
  const std::shared_ptr<Model> copy = open_model({.url = saved});
  NamedTensors narrowed;
  for (const auto& [name, value] : inputs) {
    const std::string own = original.input_info(name).name;
    narrowed.push_back({own, cast(value, copy->input_info(own).dtype)});
  }
  const Tensors before = original.execute(inputs, call.outputs), after = copy->execute(narrowed, call.outputs);
  evaluate(before);
  evaluate(after);
  print_line("On {}, the outputs moved:",
             call.inputs.empty() ? "random inputs (--input gives real ones)" : "the given inputs");
  const std::vector<std::string> names = output_names(original, call);
  for (std::size_t i = 0; i < names.size(); ++i) print_output_change(names[i], before[i], after[i]);
}

}  // namespace

void ConvertCommand::operator()() const {
  if (is_keras_file(out) && (quantize != "none" || graph))
    fail_usage("--quantize and --graph are not for Keras's files");
  if (is_keras_file(out) || quantize != "none" || no_optimizer || !model.weights.empty()) {
    refuse_to_replace({model.url, model.weights}, out, "OUT");
  }
  const bool is_given = !sample.inputs.empty() || !sample.shapes.empty(),
             is_upload = out.starts_with("http://") || out.starts_with("https://");
  if (is_given && is_upload) fail_usage("outputs cannot be compared with those of a model that is uploaded");
  const io::SaveOptions saving{.quantization = io::parse_quantization(quantize), .shard_bytes = shard_bytes};

  const std::shared_ptr<Model> loaded = open_model(model);
  if (!initialize && lacks_weights(*loaded)) {
    fail_data("{} has no weights. Give them with --weights FILE, or add --initialize for untrained ones", model.url);
  }
  if (is_keras_file(out)) {
    const auto* layers = dynamic_cast<const LayersModel*>(loaded.get());
    if (layers == nullptr)
      fail_data("{}: Keras has no file for this kind of model ({})", model.url, loaded->overview().kind);
    const io::ModelInfo saved = layers->save(out, {}, {.include_optimizer = !no_optimizer});
    return print_line("Saved {}: {}", out, size_text(saved.weight_bytes));
  }
  const io::ModelArtifacts artifacts = converted(*loaded, *this);
  const bool is_traced = artifacts.format == "graph-model" && artifacts.converted_by == "weft";
  if (is_traced) refuse_to_replace({model.url}, out, "OUT");
  const io::ModelInfo saved = io::save(artifacts, out, saving);
  print_line("Saved {}: {} of topology and {} of weights", without_secrets(out), size_text(saved.topology_bytes),
             size_text(saved.weight_bytes));
  if (is_traced) print_usage(artifacts);
  const bool has_blocks = quantize == "int8" || quantize == "int4";
  if (has_blocks && !weft_only)
    warn(fmt::format("TF.js does not read {} weights. It reads float16, uint8 and uint16", quantize));
  if (is_given) return report_output_changes(*loaded, out, sample);
  if (!has_blocks || is_upload) return;
  try {
    report_output_changes(*loaded, out, sample);
  } catch (const std::exception& error) {
    warn(fmt::format("the outputs were not compared, as made-up inputs do not suit the model; give --input. {}",
                     error.what()));
  }
}

}  // namespace weft::cli
