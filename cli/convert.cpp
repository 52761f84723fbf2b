#include "cli/commands.h"
#include "cli/console.h"
#include "cli/model_files.h"
#include "cli/tfjs_ops.h"
#include "weft/graph_model.h"
#include "weft/layers/model.h"

namespace weft::cli {
namespace {

void warn_of_ops_that_tfjs_lacks(const Model& graph) {
  std::vector<std::string> lacking;
  for (const OpCount& op : graph.overview().ops) {
    if (kTfjsOps.find(" " + op.name + " ") == std::string_view::npos) lacking.push_back(op.name);
  }
  if (!lacking.empty()) warn(fmt::format("TF.js lacks these ops, and needs tf.registerOp for each: {}", join(lacking)));
}

}  // namespace

void ConvertCommand::operator()() const {
  if (is_keras_file(out)) fail_usage("OUT is a folder, a .json file or a URL; weft does not write Keras files");
  if (quantize != "none" || no_optimizer || !model.weights.empty()) {
    refuse_to_replace({model.url, model.weights}, out, "OUT");
  }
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
}

}  // namespace weft::cli
