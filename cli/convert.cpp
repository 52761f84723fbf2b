#include "cli/commands.h"
#include "cli/console.h"
#include "cli/model_files.h"
#include "cli/model_inputs.h"
#include "cli/tfjs_ops.h"
#include "weft/engine.h"
#include "weft/graph_model.h"
#include "weft/layers/model.h"
#include "weft/ops.h"

namespace weft::cli {
namespace {

void warn_of_ops_that_tfjs_lacks(const Model& graph) {
  std::vector<std::string> lacking;
  for (const OpCount& op : graph.overview().ops) {
    if (kTfjsOps.find(" " + op.name + " ") == std::string_view::npos) lacking.push_back(op.name);
  }
  if (!lacking.empty()) warn(fmt::format("TF.js lacks these ops, and needs tf.registerOp for each: {}", join(lacking)));
}

void print_movement(const std::string& name, const Tensor& before, const Tensor& after) {
  if (after.shape() != before.shape())
    return print_line("  {}: its shape changed from {} to {}", name, to_string(before.shape()),
                      to_string(after.shape()));
  if (before.size() == 0 || before.dtype() == DType::String || before.dtype() == DType::Complex64) return;
  if (!is_floating(before.dtype())) {
    return print_line("  {}: {} of {} values changed", name,
                      sum(cast(before != after, DType::Int32)).item<std::int32_t>(), before.size());
  }
  const Tensor old = cast(before, DType::Float32), change = cast(after, DType::Float32) - old;
  print_line("  {}: by {:.2g}% of its length, and at most {:.3g} among values up to {:.3g}", name,
             100 * div_no_nan(norm(change), norm(old)).item<float>(), max(abs(change)).item<float>(),
             max(abs(old)).item<float>());
}

/// Runs what was saved, so that the figures are those of the file.
void report_movement(const Model& original, const std::string& saved, const CallArguments& call) {
  const NamedTensors inputs = read_or_invent_inputs(original, call);
  const Tensors before = original.execute(inputs, call.outputs),
                after = open_model({.url = saved})->execute(inputs, call.outputs);
  evaluate(before);
  evaluate(after);
  print_line("On {}, the outputs moved:",
             call.inputs.empty() ? "random inputs (--input gives real ones)" : "the given inputs");
  const std::vector<std::string> names = output_names(original, call);
  for (std::size_t i = 0; i < names.size(); ++i) print_movement(names[i], before[i], after[i]);
}

}  // namespace

void ConvertCommand::operator()() const {
  if (is_keras_file(out)) fail_usage("OUT is a folder, a .json file or a URL; weft does not write Keras files");
  if (quantize != "none" || no_optimizer || !model.weights.empty()) {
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
  const auto* layers = dynamic_cast<const LayersModel*>(loaded.get());
  const auto* graph = dynamic_cast<const GraphModel*>(loaded.get());
  if (layers == nullptr && graph == nullptr) {
    fail_data("{}: TF.js has no form for this kind of model ({})", model.url, loaded->overview().kind);
  }
  const io::ModelInfo saved =
      layers != nullptr ? layers->save(out, saving, {.portable = !weft_only, .include_optimizer = !no_optimizer})
                        : graph->save(out, saving);
  print_line("Saved {}: {} of topology and {} of weights", io::without_secrets(out), size_text(saved.topology_bytes),
             size_text(saved.weight_bytes));
  if (layers == nullptr && !weft_only) warn_of_ops_that_tfjs_lacks(*loaded);
  const bool has_blocks = quantize == "int8" || quantize == "int4";
  if (has_blocks && !weft_only)
    warn(fmt::format("TF.js does not read {} weights. It reads float16, uint8 and uint16", quantize));
  if (is_given) return report_movement(*loaded, out, sample);
  if (!has_blocks || is_upload) return;
  try {
    report_movement(*loaded, out, sample);
  } catch (const std::exception& error) {
    warn(fmt::format("the outputs were not compared, as made-up inputs do not suit the model; give --input. {}",
                     error.what()));
  }
}

}  // namespace weft::cli
