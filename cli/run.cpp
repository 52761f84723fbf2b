#include <cmath>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/model_inputs.h"
#include "weft/engine.h"
#include "weft/ops/math.h"

namespace weft::cli {
namespace {

std::string statistics_text(const Tensor& tensor) {
  if (tensor.size() < 2 || tensor.dtype() == DType::String || tensor.dtype() == DType::Complex64) return "";
  const Tensor floats = cast(tensor, DType::Float32);
  float low = INFINITY;
  float high = -INFINITY;
  double sum = 0;
  for (const float value : floats.data()) {
    low = std::fmin(low, value);
    high = std::fmax(high, value);
    sum += value;
  }
  return fmt::format("  min {:.6g}  max {:.6g}  mean {:.6g}", low, high, sum / static_cast<double>(tensor.size()));
}

void save_outputs(const Tensors& outputs, const std::string& folder) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const bool text = outputs[i].dtype() == DType::String;
    io::save_tensor(outputs[i], fmt::format("{}/{}.{}", folder, i, text ? "json" : "npy"));
  }
}

}  // namespace

void RunCommand::operator()() const {
  const auto loaded = load_model(model.url, model.load_options());
  const Tensors outputs = loaded->execute(read_inputs(*loaded, call), call.outputs);
  evaluate(outputs);

  if (!out_dir.empty()) return save_outputs(outputs, out_dir);
  const std::vector<std::string> names = output_names(*loaded, call);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    print_line("{}: {}{}\n{}", names[i], type_text(outputs[i]), statistics_text(outputs[i]), to_string(outputs[i]));
  }
}

}  // namespace weft::cli
