// Convolution, pooling and resizing. Each gradient runs the loops of its forward op, and accumulates the other way.
#include <cmath>
#include <limits>

#include "backend/reference/kernels.h"
#include "core/sampling.h"

namespace weft::reference {
namespace {

struct WindowTap {
  std::int64_t tap;    // Its row-major position in the window.
  std::int64_t pixel;  // The input position that it reads, counted over the whole batch.
};

// Calls `visit(output pixel, the taps that lie inside x)`.
template <class F>
void for_each_window(const Window& window, const Shape& x, const Shape& y, F visit) {
  const int rank = x.rank() - 2;
  const std::int64_t pixels = y.drop_last(1).elements();
  const Ints y_strides = contiguous_strides(y.drop_last(1));
  std::vector<WindowTap> taps;
  std::vector<WindowTap> longer;
  for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
    taps = {{0, pixel / y_strides[0]}};
    for (int axis = 0; axis < rank; ++axis) {
      const std::int64_t start = pixel / y_strides[axis + 1] % y[axis + 1] * window.stride[axis] - window.pad[axis];
      const std::int64_t dilation = window.dilation[axis];
      const std::int64_t first_inside = start < 0 ? (dilation - 1 - start) / dilation : 0;
      longer.clear();
      for (const WindowTap& partial : taps) {
        for (std::int64_t t = first_inside; t < window.size[axis]; ++t) {
          const std::int64_t at = start + t * dilation;
          if (at >= x[axis + 1]) break;
          longer.push_back({partial.tap * window.size[axis] + t, partial.pixel * x[axis + 1] + at});
        }
      }
      taps.swap(longer);
    }
    visit(pixel, taps);
  }
}

void store_totals(const Call& call, const std::vector<double>& totals) {
  cast_numbers(totals.data(), DType::Float64, call.output, call.op.dtype(), std::ssize(totals));
}

std::vector<double> doubles_of(const ArrayView& array) {
  std::vector<double> values(array.type->elements());
  cast_numbers(array.data, array.type->dtype, values.data(), DType::Float64, std::ssize(values));
  return values;
}

}  // namespace

void convolution(const Call& call) {
  // Of x, the filter and y, two are given and the third is the sum of their products.
  const Prim prim = call.op.prim;
  const Shape& first_shape = call.inputs[0].shape();
  const Shape& second_shape = call.inputs[1].shape();
  const Shape& x = prim == Prim::ConvGradInput ? call.op.shape() : first_shape;
  const Shape& filter = prim == Prim::ConvGradFilter ? call.op.shape() : second_shape;
  const Shape& y = prim == Prim::Conv ? call.op.shape() : prim == Prim::ConvGradInput ? first_shape : second_shape;
  const ConvAttrs& attrs = call.op.as<ConvAttrs>();
  const std::int64_t inputs = x.back();
  const std::int64_t outputs = y.back();
  const std::int64_t group_inputs = filter.dim(-2);
  const std::vector<double> first = doubles_of(call.inputs[0]);
  const std::vector<double> second = doubles_of(call.inputs[1]);
  std::vector<double> totals(call.op.type.elements());
  double* total = totals.data();
  for_each_window(attrs.window, x, y, [&](std::int64_t pixel, const std::vector<WindowTap>& taps) {
    for (const WindowTap& tap : taps) {
      for (std::int64_t o = 0; o < outputs; ++o) {
        const std::int64_t at_y = pixel * outputs + o;
        std::int64_t at_x = tap.pixel * inputs + o / (outputs / attrs.groups) * group_inputs;
        std::int64_t at_filter = tap.tap * group_inputs * outputs + o;
        for (std::int64_t c = 0; c < group_inputs; ++c, ++at_x, at_filter += outputs) {
          if (prim == Prim::Conv) {
            total[at_y] += first[at_x] * second[at_filter];
          } else if (prim == Prim::ConvGradInput) {
            total[at_x] += first[at_y] * second[at_filter];
          } else {
            total[at_filter] += first[at_x] * second[at_y];
          }
        }
      }
    }
  });
  store_totals(call, totals);
}

void pool(const Call& call) {
  const bool forward = call.op.is(Prim::Pool);
  const PoolAttrs& attrs = call.op.as<PoolAttrs>();
  const ArrayView& x = call.inputs[forward ? 0 : 1];
  const std::vector<double> values = doubles_of(x);
  const std::vector<double> dy = forward ? std::vector<double>() : doubles_of(call.inputs[0]);
  const std::int64_t channels = x.shape().back();
  const std::int64_t image_pixels = x.shape().slice(1, x.shape().rank() - 1).elements();
  std::vector<double> totals(call.op.type.elements());
  const auto average = [&](std::int64_t at_y, std::int64_t c, const std::vector<WindowTap>& taps) {
    for (const WindowTap& tap : taps) {
      const std::int64_t at_x = tap.pixel * channels + c;
      totals[forward ? at_y : at_x] += (forward ? values[at_x] : dy[at_y]) / static_cast<double>(taps.size());
    }
  };
  const auto maximum = [&](std::int64_t at_y, std::int64_t c, const std::vector<WindowTap>& taps) {
    std::int64_t best = -1;
    double largest = -std::numeric_limits<double>::infinity();
    for (const WindowTap& tap : taps) {
      const double value = values[tap.pixel * channels + c];
      if (best < 0) best = tap.pixel;
      if (value > largest) {
        best = tap.pixel;
        largest = value;
      }
    }
    if (!forward) {
      if (best >= 0) totals[best * channels + c] += dy[at_y];
    } else if (attrs.op == PoolOp::Max) {
      totals[at_y] = largest;
    } else {
      totals[at_y] = static_cast<double>(best < 0 ? -1 : best % image_pixels);
    }
  };
  const Shape& y = forward ? call.op.shape() : call.inputs[0].shape();
  for_each_window(attrs.window, x.shape(), y, [&](std::int64_t pixel, const std::vector<WindowTap>& taps) {
    for (std::int64_t c = 0; c < channels; ++c) {
      if (attrs.op == PoolOp::Average) {
        average(pixel * channels + c, c, taps);
      } else {
        maximum(pixel * channels + c, c, taps);
      }
    }
  });
  store_totals(call, totals);
}

void resize(const Call& call) {
  const bool forward = call.op.is(Prim::Resize);
  const Shape& x = forward ? call.inputs[0].shape() : call.op.shape();
  const Shape& y = forward ? call.op.shape() : call.inputs[0].shape();
  const ResizeAttrs& attrs = call.op.as<ResizeAttrs>();
  const float* given = call.inputs[0].as<float>();
  const std::int64_t channels = x[3];
  std::vector<double> totals(call.op.type.elements());
  for (std::int64_t pixel = 0; pixel < y[0] * y[1] * y[2]; ++pixel) {
    const ResizeTap row = resize_tap(attrs, pixel / y[2] % y[1], x[1], y[1]);
    const ResizeTap column = resize_tap(attrs, pixel % y[2], x[2], y[2]);
    for (int corner = 0; corner < 4; ++corner) {
      const bool below = corner >= 2;
      const bool right = corner % 2 == 1;
      const double weight = (below ? row.weight : 1.0 - row.weight) * (right ? column.weight : 1.0 - column.weight);
      if (weight == 0) continue;
      const std::int64_t source =
          (pixel / (y[1] * y[2]) * x[1] + (below ? row.high : row.low)) * x[2] + (right ? column.high : column.low);
      for (std::int64_t c = 0; c < channels; ++c) {
        totals[(forward ? pixel : source) * channels + c] += weight * given[(forward ? source : pixel) * channels + c];
      }
    }
  }
  store_totals(call, totals);
}

}  // namespace weft::reference
