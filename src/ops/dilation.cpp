#include "weft/ops/conv.h"

#include <limits>

#include "ops/arguments.h"
#include "ops/gradient_kernels.h"
#include "ops/primitives.h"
#include "ops/window.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft {
namespace {

/// Greyscale dilation, as a running maximum over one shifted copy of the image for each tap.
class Dilation {
 public:
  Dilation(std::string_view name, const Tensor& x, const Tensor& filter, const ConvOptions& options)
      : check_{name}, layout_(check_, x.shape(), 2, options.data_format), filter_(as_float(check_, filter)) {
    const Tensor image = layout_.to_primitive(as_float(check_, x));
    input_ = image.shape();
    check_(filter.rank() == 3 && filter.dim(2) == input_[3], "the filter must be [height,width,{}], got {}", input_[3],
           filter.shape());
    placement_ = place_window(check_, input_,
                              {2, filter.shape().drop_last(1), options.strides, options.dilations, options.padding});
    const Window& window = placement_.window;
    Paddings paddings(4);
    for (int axis = 0; axis < 2; ++axis) {
      const std::int64_t reach = (placement_.output[axis + 1] - 1) * window.stride[axis] +
                                 std::int64_t{window.size[axis] - 1} * window.dilation[axis] + 1;
      paddings[axis + 1] = {window.pad[axis], std::max<std::int64_t>(0, reach - window.pad[axis] - input_[axis + 1])};
    }
    padded_ = pad(image, paddings, std::numeric_limits<float>::lowest());
  }

  Tensor forward() const { return layout_.from_primitive(find_best().value); }

  Tensor input_gradient(const Tensor& dy) const {
    Tensors parts = share_out(dy);
    for (std::int64_t tap = 0; tap < taps(); ++tap)
      parts[tap] = prim::pad(parts[tap], 0.0F, padded_.shape(), {tap_begin(tap), steps()});
    const Window& window = placement_.window;
    return layout_.from_primitive(slice(add_n(parts), {0, window.pad[0], window.pad[1], 0}, input_));
  }

  Tensor filter_gradient(const Tensor& dy) const {
    Tensors parts = share_out(dy);
    for (Tensor& part : parts) part = sum(part, {0, 1, 2});
    return prim::reshape(stack(parts), filter_.shape());
  }

 private:
  struct Best {
    Tensor value, tap;
  };

  std::int64_t taps() const { return filter_.dim(0) * filter_.dim(1); }
  Ints steps() const { return {1, placement_.window.stride[0], placement_.window.stride[1], 1}; }
  Ints tap_begin(std::int64_t tap) const {
    const Window& window = placement_.window;
    return {0, tap / window.size[1] * window.dilation[0], tap % window.size[1] * window.dilation[1], 0};
  }

  Tensor candidate(std::int64_t tap) const {
    return prim::slice(padded_, placement_.output, {tap_begin(tap), steps()}) +
           slice(filter_, {tap / filter_.dim(1), tap % filter_.dim(1)}, {1, 1});
  }

  /// Of equal candidates, the first wins.
  Best find_best() const {
    Best best{candidate(0), 0};
    for (std::int64_t tap = 1; tap < taps(); ++tap) {
      const Tensor value = candidate(tap), better = value > best.value;
      best = {where(better, value, best.value), where(better, tap, best.tap)};
    }
    return best;
  }

  /// For each tap, `dy` where that tap won.
  Tensors share_out(const Tensor& dy) const {
    const Tensor gradient = layout_.to_primitive(as_float(check_, dy));
    check_(gradient.shape() == placement_.output, "dy must be {}, got {}", placement_.output, gradient.shape());
    const Tensor winners = find_best().tap;
    Tensors parts;
    for (std::int64_t tap = 0; tap < taps(); ++tap) parts.push_back(where(equal(winners, tap), gradient, 0.0F));
    return parts;
  }

  Check check_;
  ImageLayout layout_;
  Tensor filter_, padded_;
  Shape input_;
  WindowPlacement placement_;
};

}  // namespace

Tensor dilation2d(const Tensor& x, const Tensor& filter, const ConvOptions& options) {
  return Dilation("dilation2d", x, filter, options).forward();
}

Tensor dilation2d_backprop_input(const Tensor& x, const Tensor& filter, const Tensor& dy, const ConvOptions& options) {
  return Dilation("dilation2d_backprop_input", x, filter, options).input_gradient(dy);
}

Tensor dilation2d_backprop_filter(const Tensor& x, const Tensor& filter, const Tensor& dy, const ConvOptions& options) {
  return Dilation("dilation2d_backprop_filter", x, filter, options).filter_gradient(dy);
}

}  // namespace weft
