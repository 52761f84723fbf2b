#include "weft/ops/conv.h"

#include "ops/arguments.h"
#include "ops/gradient_kernels.h"
#include "ops/primitives.h"
#include "ops/window.h"

namespace weft {
namespace {

enum class FilterKind : std::uint8_t { Dense, Depthwise };

/// One convolution, in the primitives' layout. Its three directions differ only in which tensor is unknown.
class Convolution {
 public:
  Convolution(std::string_view name, int spatial_axes, FilterKind kind, const Shape& input, const Shape& filter,
              const ConvOptions& options)
      : check_{name},
        layout_(check_, input, spatial_axes, options.data_format),
        input_(layout_.to_primitive(input)),
        given_filter_(filter),
        filter_(filter) {
    check_(filter.rank() == spatial_axes + 2, "the filter must have rank {}, got {}", spatial_axes + 2, filter);
    require_sizes(check_, filter);
    const std::int64_t channels = input_.back(), per_group = filter.dim(-2);
    if (kind == FilterKind::Depthwise) {
      check_(channels == per_group, "the input {} has {} channels but the filter {} takes {}", input, channels, filter,
             per_group);
      filter_ = filter.with(-2, 1).with(-1, checked_product(check_, channels, filter.back()));
    } else {
      check_(channels == per_group || (per_group > 0 && channels > 0 && channels % per_group == 0 &&
                                       filter.back() % (channels / per_group) == 0),
             "the input {} has {} channels but the filter {} takes {}", input, channels, filter, per_group);
    }
    if (spatial_axes == 1) filter_.insert(0, 1);
    const WindowPlacement placement = place_window(
        check_, input_, {spatial_axes, filter.drop_last(2), options.strides, options.dilations, options.padding});
    attrs_ = {placement.window, channels == 0 ? 1 : checked_int32(check_, channels / filter_.dim(-2))};
    output_ = placement.output.with(-1, filter_.back());
  }

  Tensor forward(const Tensor& x, const Tensor& filter) const {
    return layout_.from_primitive(apply(Prim::Conv, output_, image(x), weights(filter)));
  }
  Tensor input_gradient(const Tensor& dy, const Tensor& filter) const {
    return layout_.from_primitive(apply(Prim::ConvGradInput, input_, output(dy), weights(filter)));
  }
  Tensor filter_gradient(const Tensor& x, const Tensor& dy) const {
    return prim::reshape(apply(Prim::ConvGradFilter, filter_, image(x), output(dy)), given_filter_);
  }

 private:
  Tensor apply(Prim prim, const Shape& shape, const Tensor& a, const Tensor& b) const {
    const auto [first, second] = as_floats(check_, a, b);
    return record({prim, {shape, first.dtype()}, attrs_}, {first, second});
  }
  Tensor image(const Tensor& x) const { return layout_.to_primitive(as_float(check_, x)); }
  Tensor weights(const Tensor& filter) const { return prim::reshape(as_float(check_, filter), filter_); }
  Tensor output(const Tensor& dy) const {
    Tensor converted = image(dy);
    check_(converted.shape() == output_, "the convolution takes {} to {}, not to {} (all with channels last)", input_,
           output_, converted.shape());
    return converted;
  }

  Check check_;
  ImageLayout layout_;
  Shape input_, given_filter_, filter_, output_;
  ConvAttrs attrs_;
};

}  // namespace

Tensor conv1d(const Tensor& x, const Tensor& filter, const ConvOptions& options) {
  return Convolution("conv1d", 1, FilterKind::Dense, x.shape(), filter.shape(), options).forward(x, filter);
}

Tensor conv1d_transpose(const Tensor& x, const Tensor& filter, const Shape& output_shape, const ConvOptions& options) {
  return Convolution("conv1d_transpose", 1, FilterKind::Dense, output_shape, filter.shape(), options)
      .input_gradient(x, filter);
}

Tensor conv2d(const Tensor& x, const Tensor& filter, const ConvOptions& options) {
  return Convolution("conv2d", 2, FilterKind::Dense, x.shape(), filter.shape(), options).forward(x, filter);
}

Tensor conv2d_transpose(const Tensor& x, const Tensor& filter, const Shape& output_shape, const ConvOptions& options) {
  return Convolution("conv2d_transpose", 2, FilterKind::Dense, output_shape, filter.shape(), options)
      .input_gradient(x, filter);
}

Tensor conv2d_backprop_filter(const Tensor& x, const Tensor& dy, const Shape& filter_shape,
                              const ConvOptions& options) {
  return Convolution("conv2d_backprop_filter", 2, FilterKind::Dense, x.shape(), filter_shape, options)
      .filter_gradient(x, dy);
}

Tensor conv3d(const Tensor& x, const Tensor& filter, const ConvOptions& options) {
  return Convolution("conv3d", 3, FilterKind::Dense, x.shape(), filter.shape(), options).forward(x, filter);
}

Tensor conv3d_transpose(const Tensor& x, const Tensor& filter, const Shape& output_shape, const ConvOptions& options) {
  return Convolution("conv3d_transpose", 3, FilterKind::Dense, output_shape, filter.shape(), options)
      .input_gradient(x, filter);
}

Tensor conv3d_backprop_filter(const Tensor& x, const Tensor& dy, const Shape& filter_shape,
                              const ConvOptions& options) {
  return Convolution("conv3d_backprop_filter", 3, FilterKind::Dense, x.shape(), filter_shape, options)
      .filter_gradient(x, dy);
}

Tensor depthwise_conv2d(const Tensor& x, const Tensor& filter, const ConvOptions& options) {
  return Convolution("depthwise_conv2d", 2, FilterKind::Depthwise, x.shape(), filter.shape(), options)
      .forward(x, filter);
}

Tensor depthwise_conv2d_transpose(const Tensor& x, const Tensor& filter, const Shape& output_shape,
                                  const ConvOptions& options) {
  return Convolution("depthwise_conv2d_transpose", 2, FilterKind::Depthwise, output_shape, filter.shape(), options)
      .input_gradient(x, filter);
}

Tensor depthwise_conv2d_backprop_filter(const Tensor& x, const Tensor& dy, const Shape& filter_shape,
                                        const ConvOptions& options) {
  return Convolution("depthwise_conv2d_backprop_filter", 2, FilterKind::Depthwise, x.shape(), filter_shape, options)
      .filter_gradient(x, dy);
}

Tensor separable_conv2d(const Tensor& x, const Tensor& depthwise_filter, const Tensor& pointwise_filter,
                        const ConvOptions& options) {
  const Shape& pointwise = pointwise_filter.shape();
  const Check check{"separable_conv2d"};
  require_rank(check, "the depthwise filter", depthwise_filter, 4);
  const std::int64_t channels = checked_product(check, depthwise_filter.dim(2), depthwise_filter.dim(3));
  check(pointwise.rank() == 4 && pointwise.drop_last(1) == Shape{1, 1, channels},
        "the pointwise filter must be [1,1,{},outputs], got {}", channels, pointwise);
  return conv2d(depthwise_conv2d(x, depthwise_filter, options), pointwise_filter, {.data_format = options.data_format});
}

}  // namespace weft
