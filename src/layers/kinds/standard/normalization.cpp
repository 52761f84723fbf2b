#include <cmath>
#include <limits>

#include "layers/kinds/standard/common.h"
#include "weft/autodiff.h"
#include "weft/io.h"
#include "weft/ops/logic.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

/// The axes that a weight runs along, and so its shape as stored and as it broadcasts.
struct WeightAxes {
  Ints axes;
  Shape stored;
  /// Keras 2 and TF.js shape a weight by the axes as they are listed, and then read it as if they were sorted.
  Shape listed;
  Shape broadcast;

  WeightAxes(const Tensor& x, const Ints& chosen) : axes(sorted_axes(chosen, x.rank())) {
    for (const std::int64_t axis : axes) stored.push_back(x.shape()[axis]);
    for (const std::int64_t axis : chosen) listed.push_back(x.dim(static_cast<int>(axis)));
    if (!axes.empty()) broadcast = kept_shape(x.shape(), axes).drop_first(static_cast<int>(axes[0]));
  }
  Tensor read(const Parameter& parameter) const {
    const Parameter::State* state = Parameter::State::of(parameter);
    const Variable loaded = state != nullptr ? state->variable() : Variable();
    const Tensor value = parameter(loaded.defined() && loaded.shape() == listed ? listed : stored);
    return value.defined() ? reshape(value, broadcast) : value;
  }
};

struct ScaleAndOffset {
  Parameter gamma;
  Parameter beta;

  ScaleAndOffset(LayerSetup& setup, bool scale, bool center) {
    if (scale) gamma = setup.weight("gamma", "ones");
    if (center) beta = setup.weight("beta", "zeros");
  }
  explicit ScaleAndOffset(LayerSetup& setup)
      : ScaleAndOffset(setup, options_of(setup).get_bool("scale", true), options_of(setup).get_bool("center", true)) {}

  Tensor operator()(const Tensor& x, const WeightAxes& along) const {
    const Tensor scale = along.read(gamma);
    return add_if_defined(scale.defined() ? x * scale : x, along.read(beta));
  }
};

Ints other_axes(const Ints& axes, int rank) {
  Ints others;
  for (int axis = 0; axis < rank; ++axis) {
    if (!axes.contains(axis)) others.push_back(axis);
  }
  return others;
}

/// Of the elements where the mask, which broadcasts and may be undefined, is true. The axes stay.
Moments moments_where(const Tensor& mask, const Tensor& x, const Ints& axes) {
  if (!mask.defined()) return moments(x, axes, true);
  const Tensor count = maximum(sum(broadcast_to(cast(mask, DType::Float32), x.shape()), axes, true), 1.0F);
  const Tensor center = sum(where(mask, x, 0.0F), axes, true) / count;
  return {center, sum(square(where(mask, x - center, 0.0F)), axes, true) / count};
}

/// Batch renormalization corrects a batch's statistics toward running ones, by factors that have no gradient.
class Renormalization {
 public:
  explicit Renormalization(LayerSetup& setup)
      : moving_stddev_(setup.weight("moving_stddev", "ones", false)),
        mean_(setup.weight("renorm_mean", "zeros", false)),
        stddev_(setup.weight("renorm_stddev", "ones", false)),
        clipping_(options_of(setup)["renorm_clipping"]),
        decay_(1 - options_of(setup).get_number("renorm_momentum", 0.99)) {}

  void make_weights(const WeightAxes& along) const {
    for (const Parameter& weight : {moving_stddev_, mean_, stddev_}) along.read(weight);
  }

  /// Gives `x`, normalized and corrected. It moves its own statistics and `moving_variance`.
  Tensor train(const Tensor& x, const Moments& batch, const WeightAxes& along, const Parameter& moving_variance,
               double decay, float epsilon) const {
    constexpr double kUnbounded = std::numeric_limits<float>::max();
    const Tensor center = reshape(batch.mean, along.broadcast);
    const Tensor deviation = sqrt(reshape(batch.variance, along.broadcast) + epsilon);
    const Tensor usual = maximum(along.read(stddev_), std::sqrt(epsilon));
    const double most_shift = clipping_.get_number("dmax", kUnbounded);
    const Tensor ratio =
        clip_by_value(deviation / usual, clipping_.get_number("rmin", 0), clipping_.get_number("rmax", kUnbounded));
    const Tensor shift = clip_by_value((center - along.read(mean_)) / usual, -most_shift, most_shift);
    const auto track = [&](const Parameter& moving, const Tensor& seen, double rate) {
      Tensor value = reshape(along.read(moving) + (seen - along.read(moving)) * rate, along.stored);
      moving.assign(value);
      return value;
    };
    track(mean_, center, decay_);
    track(stddev_, deviation, decay_);
    moving_variance.assign(relu(square(track(moving_stddev_, deviation, decay)) - epsilon));
    return (x - center) / deviation * stop_gradient(ratio) + stop_gradient(shift);
  }

 private:
  Parameter moving_stddev_, mean_, stddev_;
  Json clipping_;
  double decay_;
};

LayerFunction define_batch_normalization(LayerSetup& setup, int) {
  setup.keep_mask();
  const ConfigReader& config = options_of(setup);
  // `fit` reads "synchronized", which means nothing to one process.
  config.ignore("renorm_clipping renorm_momentum synchronized");
  const bool masked = config.get_bool("masked_statistics", false);
  const bool fusable = config.get_bool("fused_for_images", false);
  const Ints axes = config.get_ints("axis", -1);
  const float epsilon = float_option(config, "epsilon", 1e-3);
  const auto decay = static_cast<float>(1 - config.get_number("momentum", 0.99));
  const bool still_when_frozen = config.get_bool("moving_statistics_when_frozen", false);
  const ScaleAndOffset affine(setup);
  const Parameter moving_mean = setup.weight("moving_mean", "zeros", false);
  const Parameter moving_variance = setup.weight("moving_variance", "ones", false);
  std::optional<Renormalization> renormalization;
  if (config.get_bool("renorm", false)) renormalization.emplace(setup);
  return [=](LayerCall& call) -> Tensors {
    const Tensor x = float_input(call);
    WeightAxes along(x, axes);
    if (axes.size() > 1) along.stored = kept_shape(x.shape(), along.axes);
    Moments statistics{along.read(moving_mean), along.read(moving_variance)};
    if (renormalization) renormalization->make_weights(along);
    if (call.training && !call.shapes_only && (call.trainable || !still_when_frozen)) {
      // TensorFlow's fused kernel knows no mask, and tracks the variance with Bessel's correction.
      const bool fused = fusable && (x.rank() == 4 || x.rank() == 5) && axes.size() == 1 &&
                         (along.axes[0] == 1 || along.axes[0] == x.rank() - 1);
      const Tensor mask = masked && !fused && call.masks[0].defined() ? mask_for(call.masks[0], x.rank()) : Tensor();
      const Moments batch = moments_where(mask, x, other_axes(along.axes, x.rank()));
      const auto count = static_cast<double>(x.size()) / static_cast<double>(batch.mean.size());
      const auto track = [&](const Parameter& moving, Tensor& value, const Tensor& seen, double factor) {
        const Tensor current = reshape(seen, along.broadcast);
        moving.assign(reshape(value - (value - (factor == 1 ? current : current * factor)) * decay, along.stored));
        value = current;
      };
      track(moving_mean, statistics.mean, batch.mean, 1);
      if (renormalization)
        return {affine(renormalization->train(x, batch, along, moving_variance, decay, epsilon), along)};
      track(moving_variance, statistics.variance, batch.variance, fused && count > 1 ? count / (count - 1) : 1);
    }
    return {batch_norm(x, statistics.mean, statistics.variance, along.read(affine.beta), along.read(affine.gamma),
                       epsilon)};
  };
}

LayerFunction define_layer_normalization(LayerSetup& setup, int) {
  setup.keep_mask();
  const ConfigReader& config = options_of(setup);
  const Ints axes = config.get_ints("axis", -1);
  const float epsilon = float_option(config, "epsilon", 1e-3);
  const bool only_scales = config.get_bool("rms_scaling", false);
  config.ignore("scale center");  // They mean nothing beside "rms_scaling".
  const ScaleAndOffset affine = only_scales ? ScaleAndOffset(setup, true, false) : ScaleAndOffset(setup);
  return unary_layer([=](const Tensor& x) {
    const WeightAxes along(x, axes);
    return affine(
        only_scales ? x * rsqrt(moments(x, along.axes, true).variance + epsilon) : normalize(x, along.axes, epsilon),
        along);
  });
}

LayerFunction define_group_normalization(LayerSetup& setup, int) {
  setup.keep_mask();
  const ConfigReader& config = options_of(setup);
  const std::int64_t groups = config.get_int("groups", 32);
  const std::int64_t channel_axis = config.get_int("axis", -1);
  const float epsilon = float_option(config, "epsilon", 1e-3);
  const bool masked = config.get_bool("masked_statistics", false);
  return [=, affine = ScaleAndOffset(setup)](LayerCall& call) -> Tensors {
    const Tensor x = float_input(call);
    const int axis = require.axis(channel_axis, x.rank());
    const std::int64_t count = groups == -1 ? x.dim(axis) : groups;
    require(axis > 0 && count > 0 && x.dim(axis) % count == 0, "axis {} of {} cannot form {} groups", channel_axis,
            x.shape(), groups);
    Shape grouped = x.shape().with(axis, x.dim(axis) / count);
    grouped.insert(axis, count);
    const Ints axes = other_axes({0, axis}, grouped.rank());
    Tensor y = reshape(x, grouped);
    if (masked && call.masks[0].defined()) {
      const auto [center, variance] = moments_where(reshape(broadcast_to(call.masks[0], x.shape()), grouped), y, axes);
      y = (y - center) * rsqrt(variance + epsilon);
    } else {
      y = normalize(y, axes, epsilon);
    }
    return {affine(reshape(y, x.shape()), WeightAxes(x, axis))};
  };
}

LayerFunction define_rms_normalization(LayerSetup& setup, int) {
  const Ints axes = options_of(setup).get_ints("axis", -1);
  const float epsilon = float_option(options_of(setup), "epsilon", 1e-6);
  return unary_layer([=, scale = setup.weight("scale", "ones")](const Tensor& x) {
    const WeightAxes along(x, axes);
    return x * rsqrt(mean(square(x), along.axes, true) + epsilon) * along.read(scale);
  });
}

LayerFunction define_unit_normalization(LayerSetup& setup, int) {
  setup.keep_mask();
  const ConfigReader& config = options_of(setup);
  const Ints axes = config.is_none("axis") ? Ints() : config.get_ints("axis", -1);
  return unary_layer(
      [axes, least = float_option(config, "epsilon", 1e-12)](const Tensor& x) { return l2_normalize(x, axes, least); });
}

// Standardizes with statistics that are in the config, or else are weights.
LayerFunction define_standardization(LayerSetup& setup, int) {
  setup.keep_mask();
  const ConfigReader& config = options_of(setup);
  const Ints axes = config.is_none("axis") ? Ints() : config.get_ints("axis", -1);
  const bool invert = config.get_bool("invert", false);
  const DType dtype = float_type_of(config.json());
  Moments fixed;
  Parameter mean_weight, variance_weight, count;
  if (config["mean"].is_null()) {
    mean_weight = setup.weight("mean", "zeros", false);
    variance_weight = setup.weight("variance", "ones", false);
    count = setup.weight("count", "zeros", false);
    Parameter::State::of(mean_weight)->dtype = Parameter::State::of(variance_weight)->dtype = dtype;
  } else {
    fixed = {io::tensor_from_json(config["mean"], dtype), io::tensor_from_json(config.at("variance"), dtype)};
  }
  return [=](LayerCall& call) {
    const Tensor x = cast(call.input(), dtype);
    const WeightAxes along(x, axes);
    const auto statistic = [&](const Tensor& given, const Parameter& weight) {
      if (!given.defined()) return along.read(weight);
      if (given.size() == 1) return reshape(given, {});
      return reshape(given.size() < along.stored.elements() ? broadcast_to(given, along.stored) : given,
                     along.broadcast);
    };
    count({});  // Unused, but part of a saved model.
    const Tensor center = statistic(fixed.mean, mean_weight);
    const Tensor deviation = maximum(sqrt(statistic(fixed.variance, variance_weight)), 1e-7F);
    return Tensors{invert ? x * deviation + center : (x - center) / deviation};
  };
}

}  // namespace

std::span<const LayerClass> normalization_classes() {
  static constexpr LayerClass kClasses[] = {
      {"BatchNormalization", define_batch_normalization}, {"LayerNormalization", define_layer_normalization},
      {"GroupNormalization", define_group_normalization}, {"RMSNormalization", define_rms_normalization},
      {"UnitNormalization", define_unit_normalization},   {"Normalization", define_standardization},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
