#include "cli/commands.h"
#include "cli/console.h"
#include "weft/graph_model.h"
#include "weft/layers/model.h"

namespace weft::cli {

void ConvertCommand::operator()() const {
  if (is_keras_file(out)) fail_usage("OUT is a folder, a .json file or a URL; weft does not write Keras files");
  const io::LoadOptions loading = model.load_options();
  const io::SaveOptions saving{.quantization = io::parse_quantization(quantize), .shard_bytes = shard_bytes};

  const std::shared_ptr<Model> loaded = load_model(model.url, loading);
  const auto* layers = dynamic_cast<const LayersModel*>(loaded.get());
  const io::ModelInfo saved =
      layers != nullptr ? layers->save(out, saving, {.portable = !weft_only, .include_optimizer = !no_optimizer})
                        : dynamic_cast<const GraphModel&>(*loaded).save(out, saving);
  print_line("Saved {}: {} of topology and {} of weights", out, size_text(saved.topology_bytes),
             size_text(saved.weight_bytes));
}

}  // namespace weft::cli
