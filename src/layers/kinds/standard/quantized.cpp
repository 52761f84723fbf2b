#include "layers/kinds/standard/quantized.h"

#include <charconv>
#include <numbers>

#include "weft/autodiff.h"
#include "weft/ops/indexing.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

/// `rounded`, with the gradient of `x`.
Tensor straight_through(const Tensor& x, const Tensor& rounded) {
  return stop_gradient(rounded) + (x - stop_gradient(x));
}

/// To the nearest float8_e4m3fn, in units of `scale`.
Tensor rounded_to_float8(const Tensor& x, const Tensor& scale) {
  constexpr double kLargest = 448;
  const Tensor units = clip_by_value(x / scale, -kLargest, kLargest);
  // Three bits follow the leading one, down to steps of 2^-9.
  const Tensor doublings = floor(log(maximum(abs(units) * 64.0F, 1.0F)) * std::numbers::log2e);
  const Tensor step = round(pow(2.0F, doublings)) * (1.0F / 512);
  return straight_through(x, round(units / step) * step * scale);
}

Tensor of_groups(const Tensor& values, const Tensor& groups, int axis) {
  return gather(values, cast(groups, DType::Int32), axis);
}

std::int64_t parts_of(std::int64_t count, std::int64_t size) {
  return size <= 0 ? 1 : count / size + (count % size != 0 ? 1 : 0);
}

/// The shape that the weight has been loaded in, if there is one.
Shape loaded_shape(const Parameter& parameter, const Shape& otherwise) {
  const Variable variable = Parameter::State::of(parameter)->variable();
  return variable.defined() ? variable.shape() : otherwise;
}

/// A kernel, from values that have its axes in this order.
Tensor in_kernel_order(const Tensor& values, const Shape& kernel, const Ints& order) {
  Shape sizes;
  Ints back = order;
  for (std::size_t i = 0; i < order.size(); ++i) {
    sizes.push_back(kernel[order[i]]);
    back[order[i]] = static_cast<std::int64_t>(i);
  }
  return transpose(reshape(values, sizes), back);
}

}  // namespace

QuantizationOptions::QuantizationOptions(const ConfigReader& config) {
  const std::string policy = config.get_string("quantization", "none");
  const std::vector<std::string_view> parts = split_name(policy);
  constexpr Choice<Quantization> kModes[] = {{"none", Quantization::None},       {"int8", Quantization::Int8},
                                             {"int4", Quantization::Int4},       {"float8", Quantization::Float8},
                                             {"ternary", Quantization::Ternary}, {"gptq", Quantization::Gptq},
                                             {"awq", Quantization::Awq}};
  const auto* const found =
      std::find_if(std::begin(kModes), std::end(kModes), [&](const auto& each) { return each.name == parts[0]; });
  if (found == std::end(kModes)) refuse_option("quantization", policy);
  mode = found->value;
  if (mode == Quantization::None) return;
  const auto number = [&](std::size_t i) {
    std::int32_t value = -1;
    if (i < parts.size()) std::from_chars(parts[i].data(), parts[i].data() + parts[i].size(), value);
    return value;
  };
  const Json& settings = config["quantization_config"]["config"];
  if (mode == Quantization::Int4) {
    group_size = settings.contains("block_size") ? settings.get_int("block_size", -1) : number(1);
    has_blocks_ = group_size > 0;
    codes_per_byte_ = 2;
  } else if (is_grouped()) {
    group_size = number(2);
    codes_per_byte_ = number(1) == 4 ? 2 : number(1) == 2 ? 4 : 1;
    return;
  } else if (mode == Quantization::Ternary) {
    codes_per_byte_ = 5;  // 3^5 = 243 values fit in a byte.
  }
  const Json& quantizer = settings["activation_quantizer"];
  if (quantizer.is_null() && (mode != Quantization::Int8 || !settings.is_null())) return;
  if (!quantizer.is_null() && quantizer["class_name"] != Json("AbsMaxQuantizer"))
    refuse_option("activation_quantizer", quantizer["class_name"]);
  const ConfigReader rounding(quantizer["config"]);
  input_range_ =
      rounding["value_range"].is_null() ? std::vector<double>{-127, 127} : rounding.get_numbers("value_range");
  require(input_range_.size() == 2, "the value_range of its activation_quantizer needs two numbers");
  input_epsilon_ = float_option(rounding, "epsilon", 1e-7);
}

Tensor QuantizationOptions::rounded_input(const Tensor& x, const Ints& axes) const {
  if (input_range_.empty()) return x;
  const Tensor scale = input_range_[1] / ((axes.empty() ? abs(x) : max(abs(x), axes, true)) + input_epsilon_);
  return straight_through(x, clip_by_value(round(x * scale), input_range_[0], input_range_[1]) / scale);
}

std::int64_t QuantizationOptions::packed_size(std::int64_t count) const { return parts_of(count, codes_per_byte_); }

Tensor QuantizationOptions::unpack(const Tensor& packed, std::int64_t count) const {
  if (codes_per_byte_ == 1) return packed;
  // Each byte is a number with that many digits, of which the lowest comes first.
  const std::int32_t base = mode == Quantization::Ternary ? 3 : 1 << (8 / codes_per_byte_);
  std::vector<std::int32_t> places = {1};
  while (std::ssize(places) < codes_per_byte_) places.push_back(places.back() * base);
  const Tensor bytes = mod(cast(expand_dims(packed, -1), DType::Int32), 256);
  Tensor codes = mod(floor_div(bytes, tensor(places)), base);
  if (mode == Quantization::Int4) codes = where(codes < 8, codes, codes - 16);
  if (mode == Quantization::Ternary) codes -= 1;
  return cast(slice_axis(reshape(codes, {packed.dim(0), -1}), 1, 0, count), DType::Float32);
}

ProductWeights::ProductWeights(LayerSetup& setup, const char* initializer, bool has_bias)
    : options_(options_of(setup)) {
  const Quantization mode = options_.mode;
  const bool bias_is_first = mode == Quantization::Gptq || mode == Quantization::Awq;
  if (has_bias && bias_is_first) bias_ = setup.weight("bias", "zeros");
  kernel_ = AdaptedWeight(setup, "kernel", initializer, mode == Quantization::None || mode == Quantization::Float8);
  if (has_bias && !bias_is_first) bias_ = setup.weight("bias", "zeros");
  if (mode == Quantization::None) return;
  const auto fixed = [&](const char* name, const char* start) { return setup.weight(name, start, false); };
  const Shape history = {1024};
  if (mode == Quantization::Float8) {
    input_scale_ = fixed("inputs_scale", "ones");
    unused_.emplace_back(fixed("inputs_amax_history", "zeros"), history);
  }
  scale_ = fixed("kernel_scale", "ones");
  if (mode == Quantization::Float8) {
    unused_.emplace_back(fixed("kernel_amax_history", "zeros"), history);
    unused_.emplace_back(fixed("outputs_grad_scale", "ones"), Shape{});
    unused_.emplace_back(fixed("outputs_grad_amax_history", "zeros"), history);
  }
  if (!options_.is_grouped()) return;
  zero_ = fixed("zero_point", "zeros");
  if (mode == Quantization::Awq) row_scales_ = fixed("awq_scales", "ones");
  groups_ = fixed("g_idx", "zeros");
}

Tensor ProductWeights::decoded(const Contraction& axes) const {
  const Shape& shape = axes.kernel;
  require(shape.elements() > 0, "a quantized kernel cannot be empty, and its inputs give it the shape {}", shape);
  Ints summed, free;
  std::int64_t batch = 1, rows = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!axes.shared.contains(axis)) (axes.kept.contains(axis) ? free : summed).push_back(axis);
    (axes.shared.contains(axis) ? batch : rows) *= free.contains(axis) ? 1 : shape[axis];
  }
  if (options_.mode == Quantization::Int8) {
    // Keras stores the scales in a shape that broadcasts over the output. Only their order matters here.
    const Tensor scales = scale_(loaded_shape(scale_, {shape.elements() / rows}));
    return kernel_.base()(shape) /
           in_kernel_order(scales, kept_shape(shape, axes.kept), Shape(axes.kept).append(summed));
  }
  const bool is_calibrated = options_.mode == Quantization::Gptq || options_.mode == Quantization::Awq;
  if (!is_calibrated) batch = 1;
  const Shape groups = {batch * parts_of(rows, options_.group_size), shape.elements() / (batch * rows)};
  const Tensor codes = options_.unpack(kernel_.base()({batch * rows, options_.packed_size(groups[1])}), groups[1]);
  if (options_.mode == Quantization::Ternary) return reshape(codes * scale_({}), shape);
  if (!options_.is_grouped()) return reshape(codes / scale_({groups[1]}), shape);
  const Tensor numbers = groups_({batch * rows});
  Tensor matrix = (codes - of_groups(zero_(groups), numbers, 0)) * of_groups(scale_(groups), numbers, 0);
  if (options_.mode == Quantization::Awq) matrix /= expand_dims(row_scales_({batch * rows}), 1);
  return is_calibrated ? in_kernel_order(matrix, shape, Shape(axes.shared).append(summed).append(free))
                       : reshape(matrix, shape);
}

Tensor ProductWeights::multiply(const LayerCall& call, const Tensor& x, const Contraction& axes,
                                const Product& product) const {
  if (options_.mode == Quantization::None) return product(x, kernel_(axes.kernel));
  if (options_.mode == Quantization::Float8) {
    if (call.training && call.trainable && !call.shapes_only)
      throw Unsupported("weft cannot train in float8, where each step changes the scales; freeze the layer");
    for (const auto& [weight, shape] : unused_) weight(loaded_shape(weight, shape));
    return product(rounded_to_float8(x, input_scale_({})), rounded_to_float8(kernel_(axes.kernel), scale_({})));
  }
  const Tensor y = product(options_.rounded_input(x, axes.of_input), decoded(axes));
  const Tensor update = kernel_.update(axes.kernel);
  return update.defined() ? y + product(x, update) : y;
}

Tensor ProductWeights::bias(const Shape& shape) const {
  const Tensor value = bias_(shape);
  return value.defined() && options_.mode == Quantization::Float8 ? cast(cast(value, DType::BFloat16), DType::Float32)
                                                                  : value;
}

TableWeights::TableWeights(LayerSetup& setup, const Shape& shape, bool has_reverse_table)
    : options_(options_of(setup)),
      shape_(shape),
      table_(setup, "embeddings", "random_uniform", options_.mode == Quantization::None) {
  const bool is_plain = options_.mode == Quantization::None;
  if (!is_plain && options_.mode != Quantization::Int8 && options_.mode != Quantization::Int4)
    refuse_option("quantization", setup.config()["quantization"]);
  const auto coded = [&](const Parameter& codes, const std::string& name) {
    Coded weights{codes};
    if (!is_plain) weights.scale = setup.weight(name + "_scale", "ones", false);
    if (options_.is_grouped()) weights.zero = setup.weight(name + "_zero", "zeros", false);
    return weights;
  };
  forward_ = coded(table_.base(), "embeddings");
  if (options_.is_grouped()) groups_ = setup.weight("g_idx", "zeros", false);
  if (!has_reverse_table) return;
  const Initializer start = Initializer::from_json(Parameter::State::of(table_.base())->initializer);
  reverse_ = coded(setup.weight("reverse_embeddings", start, is_plain), "reverse_embeddings");
}

Tensor TableWeights::decoded(const Coded& weights, bool is_transposed) const {
  const auto read = [&](const Parameter& weight, std::int64_t columns) {
    return is_transposed ? transpose(weight({columns, shape_[0]})) : weight({shape_[0], columns});
  };
  Tensor codes = options_.unpack(read(weights.codes, options_.packed_size(shape_[1])), shape_[1]);
  if (options_.mode == Quantization::None) return codes;
  if (!options_.is_grouped()) return codes / expand_dims(weights.scale({shape_[0]}), 1);
  const std::int64_t groups = parts_of(shape_[1], options_.group_size);
  const Tensor numbers = groups_({shape_[1]});
  return (codes - of_groups(read(weights.zero, groups), numbers, 1)) *
         of_groups(read(weights.scale, groups), numbers, 1);
}

Tensor TableWeights::table() const {
  if (reverse_) decoded(*reverse_, true);  // Makes its weights, which a save needs even if nothing reads them.
  const Tensor update = table_.update(shape_);
  return add_if_defined(decoded(forward_, false), update);
}

Tensor TableWeights::reverse(const Tensor& x) const {
  const Tensor rows = decoded(forward_, false), update = table_.update(shape_);
  const Tensor y = matmul(options_.rounded_input(x, -1), reverse_ ? decoded(*reverse_, true) : rows, false, true);
  return update.defined() && !reverse_ ? y + matmul(x, update, false, true) : y;
}

}  // namespace weft::layer_impl
