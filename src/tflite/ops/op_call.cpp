#include "tflite/ops/op_call.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runner/tensor_values.h"
#include "tflite/format/flexbuffer.h"
#include "tflite/ops/quantization.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"

namespace weft::tflite {
namespace {

struct Bounds {
  float low;
  float high;
};

// In the schema's order: none, RELU, RELU_N1_TO_1 and RELU6. TANH follows them.
constexpr Bounds kActivationBounds[] = {{-INFINITY, INFINITY}, {0, INFINITY}, {-1, 1}, {0, 6}};
constexpr int kFusedTanh = 4;

Bounds bounds_of_activation(int code) {
  if (code < 0 || code >= std::ssize(kActivationBounds)) fail("fused activation {} is not supported", code);
  return kActivationBounds[code];
}

int whole_option(std::string_view name, double value) {
  if (!(std::abs(value) <= INT32_MAX) || value != std::floor(value))
    fail("option {} must be an int32, and is {}", name, value);
  return static_cast<int>(value);
}

std::int64_t shared_zero_point(const TensorDef& tensor) {
  if (!tensor.is_quantized()) return 0;
  const std::vector<std::int64_t>& points = tensor.quantization.zero_points;
  if (std::ranges::count(points, points[0]) != std::ssize(points)) fail("'{}' has several zero points", tensor.name);
  return points[0];
}

}  // namespace

runner::Values OpCall::run() {
  const OpDef& op = node_.op;
  const Tensors results = op.unary != nullptr    ? Tensors{op.unary((*this)[0])}
                          : op.binary != nullptr ? Tensors{op.binary((*this)[0], (*this)[1])}
                          : op.single != nullptr ? Tensors{op.single(*this)}
                                                 : op.general(*this);
  for (const Option& option : *options_) {
    if (option.is_default || std::ranges::find(read_, &option) != read_.end()) continue;
    fail("option {} is not supported", option.name);
  }
  if (std::ssize(results) != output_count())
    fail("it gives {} results, and has {} outputs", results.size(), output_count());
  runner::Values values;
  for (int i = 0; i < output_count(); ++i) values.emplace_back(finished(results[i], output_def(i)));
  return values;
}

Tensor OpCall::finished(const Tensor& result, const TensorDef& tensor) const {
  const Operands operands = node_.op.operands;
  if (!tensor.is_quantized()) {
    const Tensor typed = cast(result, tensor.computing_dtype());
    return operands == Operands::Moved || tensor.dtype != DType::Float16 ? typed
                                                                         : runner::rounded_to(typed, tensor.dtype);
  }
  if (result.dtype() != DType::Float32) return levels_from_stored(cast(result, tensor.dtype), tensor);
  return operands == Operands::Real ? levels_from_real(result, tensor) : result;
}

const TensorDef& OpCall::input_def(int input) const {
  if (!has(input)) fail("input {} is missing", input);
  return node_.graph.tensors[def().inputs[input]];
}

const TensorDef& OpCall::output_def(int output) const {
  if (output >= output_count()) fail("output {} is missing", output);
  return node_.graph.tensors[def().outputs[output]];
}

const Tensor& OpCall::levels(int input) const {
  input_def(input);
  return inputs_[input].tensor;
}

Tensor OpCall::real(int input) const { return real_from_levels(levels(input), input_def(input)); }

Tensor OpCall::operator[](int input) const {
  const Operands operands = node_.op.operands;
  if (operands == Operands::Real) return real(input);
  if (operands == Operands::Levels || !input_def(input).is_quantized() ||
      input_def(input).quantization == output_def().quantization) {
    return levels(input);
  }
  const std::int64_t shift = shared_zero_point(input_def(input)) - shared_zero_point(output_def());
  return shift == 0 ? levels(input) : levels(input) + static_cast<float>(shift);
}

Tensors OpCall::tensors() const {
  Tensors all;
  for (int input = 0; input < count(); ++input) all.push_back((*this)[input]);
  return all;
}

Ints OpCall::ints(int input) const {
  if (!is_integer(levels(input).dtype())) fail("input {} must hold integers, and is {}", input, input_def(input).dtype);
  return runner::integers_of(levels(input));
}

std::int64_t OpCall::integer(int input) const {
  if (levels(input).size() != 1) fail("input {} must hold one value, and has shape {}", input, levels(input).shape());
  return ints(input)[0];
}

int OpCall::axis(int input) const {
  return static_cast<int>(std::clamp<std::int64_t>(integer(input), INT32_MIN, INT32_MAX));
}

double OpCall::number(int input) const {
  if (levels(input).size() != 1) fail("input {} must hold one value, and has shape {}", input, levels(input).shape());
  return runner::reals_of(real(input))[0];
}

Paddings OpCall::paddings(int input) const {
  const Ints flat = ints(input);
  if (flat.size() % 2 != 0) fail("input {} must hold pairs, and has shape {}", input, levels(input).shape());
  Paddings pairs;
  for (std::size_t i = 0; i < flat.size(); i += 2) pairs.emplace_back(flat[i], flat[i + 1]);
  return pairs;
}

const Option* OpCall::find_option(std::string_view name) {
  const auto found = std::ranges::find(*options_, name, &Option::name);
  return found != options_->end() ? read_.emplace_back(&*found) : nullptr;
}

std::vector<double> OpCall::list_option(std::string_view name) {
  const Option* option = find_option(name);
  return option != nullptr ? option->numbers : std::vector<double>();
}

Ints OpCall::ints_option(std::string_view name) {
  Ints values;
  for (const double value : list_option(name)) values.push_back(whole_option(name, value));
  return values;
}

int OpCall::int_option(std::string_view name, int fallback) {
  const Ints values = ints_option(name);
  if (values.size() > 1) fail("option {} must be one number, and is {}", name, values);
  return values.empty() ? fallback : static_cast<int>(values[0]);
}

float OpCall::float_option(std::string_view name) {
  const std::vector<double> values = list_option(name);
  if (values.size() > 1) fail("option {} must be one number, and is a list of {}", name, values.size());
  return values.empty() ? 0 : static_cast<float>(values[0]);
}

const runner::GraphProgram& OpCall::subgraph(std::string_view option) {
  find_option(option);
  const auto found = node_.subgraphs.find(option);
  if (found == node_.subgraphs.end()) fail("option {} is missing", option);
  return *found->second;
}

void OpCall::unpack_custom_map() {
  custom_options_ = read_flexbuffer_map(def().custom_options);
  // Options that start with an underscore are notes for the converter, so an op need not read them.
  for (Option& option : custom_options_) option.is_default = option.name.starts_with('_');
  options_ = &custom_options_;
}

void OpCall::unpack_custom_struct(std::initializer_list<std::string_view> fields) {
  std::string_view bytes = def().custom_options;
  for (const std::string_view name : fields) {
    std::int32_t value = 0;
    if (bytes.size() < sizeof value) fail("its options end before {}", name);
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
    custom_options_.push_back({std::string(name), {static_cast<double>(value)}, value == 0});
  }
  options_ = &custom_options_;
}

Tensor OpCall::activated(const Tensor& x) {
  const int code = int_option("fused_activation_function");
  if (code == kFusedTanh) return tanh(x);
  const auto [low, high] = bounds_of_activation(code);
  return code == 0 ? x : clip_by_value(x, low, high);
}

Tensor OpCall::activated_levels(const Tensor& steps) {
  if (!output_def().is_quantized()) return activated(steps);
  const auto [low, high] = bounds_of_activation(int_option("fused_activation_function"));
  return nearest_levels(steps, output_def(), low, high);
}

}  // namespace weft::tflite
