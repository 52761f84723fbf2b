#include "layers/kinds/standard/common.h"

#include <algorithm>
#include <limits>

#include "ops/index_check.h"
#include "weft/autodiff.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

void check_size(std::string_view key, std::int64_t size) {
  require(size > 0, "{} must be positive, got {}", key, size);
  require(size <= std::numeric_limits<std::int32_t>::max(), "{} is too large: {}", key, size);
}

}  // namespace

LayerFunction unary_layer(TensorMap function) {
  return [function = std::move(function)](LayerCall& call) { return Tensors{function(float_input(call))}; };
}

Tensor float_input(const LayerCall& call, int rank) {
  const Tensor& x = call.input();
  require(rank < 0 || x.rank() == rank, "it takes an input of rank {}, but got the shape {}", rank, x.shape());
  return cast(x, DType::Float32);
}

Tensor as_positions(const Tensor& x) {
  const bool may_wrap = x.dtype() == DType::Int64 || x.dtype() == DType::UInt32 || x.dtype() == DType::UInt64;
  return cast(may_wrap ? cast(x, DType::Float64) : x, DType::Int32);
}

Tensor keyword(const LayerCall& call, std::string_view name) {
  for (const NamedTensor& given : call.keywords) {
    if (given.name == name) return given.value;
  }
  return {};
}

float float_option(const ConfigReader& config, std::string_view key, double fallback) {
  return static_cast<float>(config.get_number(key, fallback));
}

std::int64_t size_option(const ConfigReader& config, std::string_view key, std::optional<std::int64_t> fallback) {
  const std::int64_t size = fallback ? config.get_int(key, *fallback) : config.get_int(key);
  check_size(key, size);
  return size;
}

Ints spatial_option(const ConfigReader& config, std::string_view key, int rank, const Ints& fallback) {
  const Ints sizes = fallback.empty() ? config.get_ints(key) : config.get_ints(key, fallback);
  require(sizes.size() == 1 || sizes.size() == rank, "{} needs 1 or {} entries, got {}", key, rank, sizes);
  for (const std::int64_t size : sizes) check_size(key, size);
  return sizes.size() == 1 ? Ints::filled(rank, sizes[0]) : sizes;
}

float rate_option(const ConfigReader& config, std::string_view key, bool allow_one) {
  const float rate = float_option(config, key, 0);
  require(rate >= 0 && (rate < 1 || (allow_one && rate == 1)), "{} must be at least 0 and below 1, got {}", key, rate);
  return rate;
}

std::size_t choice_position(const ConfigReader& config, std::string_view key, const std::vector<std::string>& names) {
  const std::string value = config.get_string(key, names[0]);
  const std::string wanted = name_key(value);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (name_key(names[i]) == wanted) return i;
  }
  fail("{} is {}, but must be one of {}", key, value, join_names(names));
}

bool takes_nearest_pixel(const ConfigReader& config) {
  return choice_option<bool>(config, "interpolation", {{"bilinear", false}, {"nearest", true}});
}

Padding::Mode padding_option(const ConfigReader& config) {
  return choice_option<Padding::Mode>(
      config, "padding", {{"valid", Padding::Valid}, {"same", Padding::Same}, {"causal", Padding::Causal}});
}

bool is_channels_first(const ConfigReader& config) {
  return choice_option<bool>(config, "data_format", {{"channels_last", false}, {"channels_first", true}});
}

Tensor to_channels_last(const Tensor& x, bool channels_first) { return channels_first ? move_axis(x, 1, -1) : x; }
Tensor from_channels_last(const Tensor& x, bool channels_first) { return channels_first ? move_axis(x, -1, 1) : x; }

Ints sorted_axes(const Ints& axes, int rank) {
  Ints sorted;
  for (const std::int64_t axis : axes) sorted.push_back(require.axis(axis, rank));
  std::sort(sorted.begin(), sorted.end());
  return sorted;
}

Shape kept_shape(const Shape& shape, const Ints& axes) {
  Shape kept = Ints::filled(shape.size(), 1);
  for (const std::int64_t axis : axes) kept[axis] = shape[axis];
  return kept;
}

Tensor mask_for(const Tensor& mask, int rank) {
  return mask.rank() >= rank ? mask : reshape(mask, mask.shape().append(Ints::filled(rank - mask.rank(), 1)));
}

Tensor time_step_mask(const LayerCall& call) {
  return call.arguments.get_bool("ignore_mask", false) ? Tensor() : call.masks[0];
}

Tensor both_masks(const Tensor& a, const Tensor& b) { return !a.defined() ? b : !b.defined() ? a : logical_and(a, b); }

Tensor mask_scores(const Tensor& scores, const Tensor& mask, bool additive) {
  constexpr float kNegligible = -1e9F;
  return additive ? scores + where(mask, 0.0F, kNegligible) : where(mask, scores, kNegligible);
}

Tensor extreme_with_shared_ties(Tensor (*reduce)(const Tensor&, const Ints&, bool), const Tensor& x, const Ints& axes,
                                bool keep_dims) {
  const Tensor y = reduce(x, axes, keep_dims), fixed = stop_gradient(y);
  const Tensor ties = maximum(sum(x == reduce(x, axes, true), axes, keep_dims), 1);
  return where(is_finite(y), fixed + (y - fixed) / ties, y);
}

std::string layer_subject(LayerSetup& setup) {
  return fmt::format("layer {} ({})", Layer::State::of(setup).name, Layer::State::of(setup).class_name);
}

IndexCheck::IndexCheck(LayerSetup& setup) : subject_(layer_subject(setup)) {}

Tensor IndexCheck::operator()(const Tensor& indices, std::int64_t limit, std::int64_t low) const {
  return in_range({subject_}, is_integer(indices.dtype()) ? indices : cast(indices, DType::Int32), limit, low);
}

void accept_arguments(LayerSetup& setup, std::string_view names) {
  Layer::State::of(setup).read_arguments = [names](const ConfigReader& arguments) { arguments.ignore(names); };
}

AdaptedWeight::AdaptedWeight(LayerSetup& setup, const std::string& name, const char* initializer, bool trainable)
    : rank_(options_of(setup).get_int("lora_rank", 0)) {
  const ConfigReader& config = options_of(setup);
  base_ = setup.weight(name, initializer, trainable && rank_ == 0);
  const double alpha = config.get_number("lora_alpha", static_cast<double>(rank_));
  if (rank_ == 0) return;
  check_size("lora_rank", rank_);
  scale_ = alpha / static_cast<double>(rank_);
  const auto adapter = [&](const char* suffix, const char* start) {
    const std::string key = "lora_" + name + suffix;
    Parameter factor = declare_weight(setup, config, key, {.name = key, .initializer = start, .is_adapter = true});
    Parameter::State::of(factor)->regularizer = config[name + "_regularizer"];
    return factor;
  };
  down_ = adapter("_a", "he_uniform");
  up_ = adapter("_b", "zeros");
}

Tensor AdaptedWeight::update(const Shape& shape) const {
  if (rank_ == 0) return {};
  const Tensor down = reshape(down_(shape.with(-1, rank_)), {-1, rank_});
  return reshape(matmul(down, up_({rank_, shape.dim(-1)})), shape) * scale_;
}

Tensor AdaptedWeight::operator()(const Shape& shape) const {
  const Tensor change = update(shape);
  return add_if_defined(base_(shape), change);
}

Bias::Bias(LayerSetup& setup) {
  if (options_of(setup).get_bool("use_bias", true)) bias_ = setup.weight("bias", "zeros");
}

Tensor Bias::operator()(const Tensor& x) const { return add_if_defined(x, bias_({x.dim(-1)})); }

Tensor add_if_defined(const Tensor& x, const Tensor& bias) { return bias.defined() ? x + bias : x; }

}  // namespace weft::layer_impl
