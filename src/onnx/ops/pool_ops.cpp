#include "core/rounding.h"
#include "onnx/ops/window_geometry.h"
#include "ops/arguments.h"
#include "ops/primitives.h"
#include "ops/window.h"
#include "weft/ops.h"

namespace weft::onnx {
namespace {

/// Its results have the channels last.
class WindowPool {
 public:
  explicit WindowPool(const OpCall& call) : geometry_(call, spatial_sizes(call[0]), call.ints_attr("kernel_shape")) {
    geometry_.pad_automatically(call);
    output_ = geometry_.positions(call.bool_attr("ceil_mode"));
    Paddings reached = geometry_.pads;
    for (int axis = 0; axis < geometry_.axes(); ++axis) {
      const std::int64_t end = start(axis, output_[axis] - 1) + geometry_.extent(axis);
      reached[axis].second = std::max<std::int64_t>(end - geometry_.input[axis], 0);
    }
    options_ = {geometry_.size, geometry_.strides, reached, geometry_.dilations};
  }

  Tensor largest(const Tensor& x) const {
    return std::array{max_pool1d, max_pool, max_pool3d}[geometry_.axes() - 1](channels_last(x), options_);
  }
  Tensor average(const Tensor& x) const {
    return std::array{avg_pool1d, avg_pool, avg_pool3d}[geometry_.axes() - 1](channels_last(x), options_);
  }
  Tensor total(const Tensor& x) const { return average(x) * taps_within(false, x.dtype()); }
  Tensor average_with_padding(const Tensor& x) const {
    if (geometry_.pads == Paddings(geometry_.axes())) return average(x);
    return average(x) * (taps_within(false, x.dtype()) / taps_within(true, x.dtype()));
  }

  /// The row-major position of each maximum in its plane.
  Tensor positions_of_largest(const Tensor& x) const {
    const Check check{};
    const ImageLayout layout(check, x.shape(), geometry_.axes());
    const Tensor image = layout.to_primitive(as_float(check, channels_last(x)));
    const auto [window, shape] =
        place_window(check, image.shape(),
                     {geometry_.axes(), options_.window, options_.strides, options_.dilations, options_.padding});
    return layout.from_primitive(
        record({Prim::Pool, {shape, DType::Int32}, PoolAttrs{PoolOp::ArgMax, window}}, {image}));
  }

 private:
  std::int64_t start(int axis, std::int64_t position) const {
    return position * geometry_.strides[axis] - geometry_.pads[axis].first;
  }

  /// For each window, how many of its taps lie in the input, or in that and the stated padding.
  Tensor taps_within(bool padding, DType dtype) const {
    Tensor counts = 1.0F;
    for (int axis = 0; axis < geometry_.axes(); ++axis) {
      const auto [before, after] = padding ? geometry_.pads[axis] : Paddings::value_type{};
      const std::int64_t low = -before, high = geometry_.input[axis] + after;
      counts *=
          generate<float>(Shape{output_[axis]}.append(Ints::filled(geometry_.axes() - axis, 1)), [&](std::int64_t i) {
            const auto taps_below = [&](std::int64_t bound) {
              return std::min(ceil_div(std::max<std::int64_t>(bound - start(axis, i), 0), geometry_.dilations[axis]),
                              geometry_.size[axis]);
            };
            return taps_below(high) - taps_below(low);
          });
    }
    return cast(counts, dtype);
  }

  WindowGeometry geometry_;
  Ints output_;
  PoolOptions options_;
};

Tensor column_major_positions(Tensor positions, const Shape& sizes) {
  Tensor result = 0;
  for (int axis = sizes.rank() - 1; axis >= 0; --axis) {
    result = result * sizes[axis] + positions % sizes[axis];
    positions = positions / sizes[axis];
  }
  return result;
}

Tensors max_pool_op(OpCall& call) {
  const Tensor& x = call[0];
  const WindowPool pool(call);
  const Tensor largest = channels_first(pool.largest(x));
  if (!call.wants(1)) return {largest};
  const Shape plane = spatial_sizes(x);
  Tensor positions = channels_first(pool.positions_of_largest(x));
  if (call.bool_attr("storage_order")) positions = column_major_positions(positions, plane);
  checked_int32({}, x.size());
  const Tensor planes = prim::iota(x.dim(0), 0, x.rank()) * x.dim(1) + prim::iota(x.dim(1), 1, x.rank());
  return {largest, cast(planes * plane.elements() + positions, DType::Int64)};
}

Tensor average_pool_op(OpCall& call) {
  const WindowPool pool(call);
  return channels_first(call.bool_attr("count_include_pad") ? pool.average_with_padding(call[0])
                                                            : pool.average(call[0]));
}

template <class Sum>
Tensor lp_norm_by(const OpCall& call, const Sum& sum_of) {
  const int p = call.small_attr("p");
  if (p < 1) fail("p must be positive, and is {}", p);
  return p == 2 ? sqrt(sum_of(square(call[0]))) : pow(sum_of(pow(abs(call[0]), p)), 1.0 / p);
}

Tensor lp_pool_op(OpCall& call) {
  return lp_norm_by(call, [&](const Tensor& powers) { return channels_first(WindowPool(call).total(powers)); });
}

Tensor global_lp_pool_op(OpCall& call) {
  return lp_norm_by(call, [](const Tensor& powers) { return sum(powers, axes_after_channels(powers), true); });
}

Tensor max_unpool_op(OpCall& call) {
  const Tensor& x = call[0];
  const WindowGeometry geometry(call, spatial_sizes(x), call.ints_attr("kernel_shape"));
  Shape shape = x.shape();
  for (int axis = 0; axis < geometry.axes(); ++axis) {
    const auto [before, after] = geometry.pads[axis];
    shape[axis + 2] = (geometry.input[axis] - 1) * geometry.strides[axis] + geometry.size[axis] - before - after;
  }
  if (call.has(2) && call.ints(2) != shape) {
    fail(
        "an output_shape of {} is not supported: the windows cover {}, and runtimes differ in which the indices "
        "address",
        call.ints(2), shape);
  }
  const Tensor indices = flatten(ensure_shape(call[1], x.shape()));
  return reshape(tensor_scatter_update(zeros({shape.elements()}, x.dtype()), indices, flatten(x)), shape);
}

}  // namespace

OpDefs pool_ops() {
#define WEFT_POOL_ATTRIBUTES \
  "auto_pad=NOTSET|SAME_UPPER|SAME_LOWER|VALID ceil_mode=0 dilations kernel_shape! pads strides "
  static constexpr OpDef kOps[] = {
      {"AveragePool", {1}, 1, WEFT_POOL_ATTRIBUTES "count_include_pad=0", average_pool_op},
      {"GlobalAveragePool", {1}, 1, "", +[](const Tensor& x) { return mean(x, axes_after_channels(x), true); }},
      {"GlobalLpPool", {2}, 1, "p=2", global_lp_pool_op},
      {"GlobalMaxPool", {1}, 1, "", +[](const Tensor& x) { return max(x, axes_after_channels(x), true); }},
      {"LpPool", {2}, 1, WEFT_POOL_ATTRIBUTES "p=2", lp_pool_op},
      {"MaxPool", {1}, 1, WEFT_POOL_ATTRIBUTES "storage_order=0|1", max_pool_op},
      {"MaxUnpool", {9}, 3, "kernel_shape! pads strides", max_unpool_op},
  };
#undef WEFT_POOL_ATTRIBUTES
  return kOps;
}

}  // namespace weft::onnx
