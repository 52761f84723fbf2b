#include "layers/kinds/standard/common.h"
#include "ops/arguments.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/pool.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

LayerFunction define_window_pool(LayerSetup& setup, int rank, Tensor (*pool)(const Tensor&, const PoolOptions&)) {
  const ConfigReader& config = options_of(setup);
  const Ints window = spatial_option(config, "pool_size", rank, 2);
  const PoolOptions options{window, spatial_option(config, "strides", rank, window), padding_option(config)};
  return [=, channels_first = is_channels_first(config)](LayerCall& call) -> Tensors {
    const Tensor x = to_channels_last(float_input(call, rank + 2), channels_first);
    return {from_channels_last(pool(x, options), channels_first)};
  };
}

LayerFunction define_max_pool(LayerSetup& setup, int rank) {
  return define_window_pool(setup, rank, rank == 1 ? max_pool1d : rank == 2 ? max_pool : max_pool3d);
}

LayerFunction define_average_pool(LayerSetup& setup, int rank) {
  return define_window_pool(setup, rank, rank == 1 ? avg_pool1d : rank == 2 ? avg_pool : avg_pool3d);
}

LayerFunction define_global_pool(LayerSetup& setup, int rank, Tensor (*reduce)(const Tensor&, const Ints&, bool)) {
  const ConfigReader& config = options_of(setup);
  const bool channels_first = is_channels_first(config);
  Ints axes;
  for (int i = 0; i < rank; ++i) axes.push_back(i + (channels_first ? 2 : 1));
  const bool keep_dims = config.get_bool("keepdims", false);
  const bool shares = config.get_bool("ties_share_gradient", false);
  return [=, skip_masked = config.get_bool("skip_masked", false)](LayerCall& call) -> Tensors {
    const Tensor x = float_input(call, rank + 2);
    if (shares && may_be_differentiated(call)) return {extreme_with_shared_ties(reduce, x, axes, keep_dims)};
    if (!skip_masked || !call.masks[0].defined()) return {reduce(x, axes, keep_dims)};
    const Tensor weights = expand_dims(cast(call.masks[0], DType::Float32), channels_first ? 1 : 2);
    return {sum(x * weights, axes, keep_dims) / sum(weights, axes, keep_dims)};
  };
}

LayerFunction define_global_max(LayerSetup& setup, int rank) { return define_global_pool(setup, rank, max); }
LayerFunction define_global_average(LayerSetup& setup, int rank) { return define_global_pool(setup, rank, mean); }

/// Window i covers [floor(i * length / count), ceil((i + 1) * length / count)).
Tensor pool_axis_adaptively(const Tensor& x, int axis, std::int64_t count, bool takes_max) {
  const std::int64_t length = x.dim(axis);
  require(length > 0 && count > 0, "it cannot pool axis {} of {} to the size {}", axis, x.shape(), count);
  if (length % count == 0) {
    Shape shape = x.shape().with(axis, length / count);
    shape.insert(axis, count);
    return (takes_max ? max : mean)(reshape(x, shape), axis + 1, false);
  }
  const std::int64_t widest = length / count + 2;
  const auto first = [&](std::int64_t i) { return i * length / count; };
  const auto end = [&](std::int64_t i) { return ((i + 1) * length + count - 1) / count; };
  // A shorter window repeats its last entry for a maximum, and reads zeros for a mean.
  const Tensor positions = generate<std::int32_t>({count, widest}, [&](std::int64_t i) {
    const std::int64_t window = i / widest, position = first(window) + i % widest;
    return position < end(window) ? position : takes_max ? end(window) - 1 : -1;
  });
  const Tensor windows = gather(x, positions, axis, 0, OutOfRange::Zero);
  if (takes_max) {
    // The gradient of `max` would reach a position once for each time that its window repeats it.
    const Tensor best = expand_dims(arg_max(windows, axis + 1), axis + 1);
    return squeeze(take_along_axis(windows, best, axis + 1, OutOfRange::Zero), axis + 1);
  }
  const Tensor sums = sum(windows, axis + 1);
  return sums / generate<float>(kept_shape(sums.shape(), axis), [&](std::int64_t i) { return end(i) - first(i); });
}

LayerFunction define_adaptive_pool(LayerSetup& setup, int rank, bool takes_max) {
  const Ints size = spatial_option(options_of(setup), "output_size", rank);
  return [=, channels_first = is_channels_first(options_of(setup))](LayerCall& call) -> Tensors {
    const Tensor x = to_channels_last(float_input(call, rank + 2), channels_first);
    return {from_channels_last(adaptive_pool(x, size, takes_max), channels_first)};
  };
}

LayerFunction define_adaptive_max(LayerSetup& setup, int rank) { return define_adaptive_pool(setup, rank, true); }
LayerFunction define_adaptive_average(LayerSetup& setup, int rank) { return define_adaptive_pool(setup, rank, false); }

}  // namespace

Tensor adaptive_pool(const Tensor& x, const Ints& size, bool takes_max) {
  Tensor y = x;
  for (int axis = 1; axis <= static_cast<int>(size.size()); ++axis)
    y = pool_axis_adaptively(y, axis, size[axis - 1], takes_max);
  return y;
}

std::span<const LayerClass> pooling_classes() {
  static constexpr LayerClass kClasses[] = {
      {"MaxPooling1D", define_max_pool, 1},
      {"MaxPooling2D", define_max_pool, 2},
      {"MaxPooling3D", define_max_pool, 3},
      {"AveragePooling1D", define_average_pool, 1},
      {"AveragePooling2D", define_average_pool, 2},
      {"AveragePooling3D", define_average_pool, 3},
      {"GlobalMaxPooling1D", define_global_max, 1},
      {"GlobalMaxPooling2D", define_global_max, 2},
      {"GlobalMaxPooling3D", define_global_max, 3},
      {"GlobalAveragePooling1D", define_global_average, 1},
      {"GlobalAveragePooling2D", define_global_average, 2},
      {"GlobalAveragePooling3D", define_global_average, 3},
      {"AdaptiveMaxPooling1D", define_adaptive_max, 1},
      {"AdaptiveMaxPooling2D", define_adaptive_max, 2},
      {"AdaptiveMaxPooling3D", define_adaptive_max, 3},
      {"AdaptiveAveragePooling1D", define_adaptive_average, 1},
      {"AdaptiveAveragePooling2D", define_adaptive_average, 2},
      {"AdaptiveAveragePooling3D", define_adaptive_average, 3},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
