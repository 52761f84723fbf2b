#include "weft/ops/image.h"

#include <cmath>
#include <optional>

#include "ops/arguments.h"
#include "ops/gradient_kernels.h"
#include "ops/primitives.h"
#include "ops/window.h"
#include "weft/ops/indexing.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::image {
namespace {

/// The images as a batch, and the shape that they are resized to.
struct Resizing {
  Resizing(const Check& check, const Tensor& images, const Ints& size, const ResizeOptions& options)
      : layout(check, images.shape(), 2), input(layout.to_primitive(as_real(check, images))) {
    check(size.size() == 2 && size[0] > 0 && size[1] > 0, "the size must be a positive height and width, got {}", size);
    check(input.dim(1) > 0 && input.dim(2) > 0, "images {} have no pixels", images.shape());
    check(!(options.align_corners && options.half_pixel_centers),
          "align_corners and half_pixel_centers exclude each other");
    shape = {input.dim(0), checked_int32(check, size[0]), checked_int32(check, size[1]), input.dim(3)};
  }

  ImageLayout layout;
  Tensor input;
  Shape shape;
};

Tensor resize_primitive(const Check& check, Prim prim, ResizeMode mode, const Tensor& images, const Ints& size,
                        const ResizeOptions& options) {
  const Resizing resizing(check, images, size, options);
  const ResizeAttrs attrs{mode, options.align_corners, options.half_pixel_centers, options.float32_positions};
  return resizing.layout.from_primitive(record({prim, {resizing.shape}, attrs}, {as_float32(check, resizing.input)}));
}

float resize_scale(std::int64_t from, std::int64_t to, bool align_corners) {
  const std::int64_t ends = align_corners && from > 1 && to > 1 ? 1 : 0;
  return static_cast<float>(from - ends) / static_cast<float>(to - ends);
}

/// Along one axis, output i is a weighted mean of the `taps` inputs from `first(i)` on. Those past an edge repeat it.
/// One that has no weight is not read, so that a NaN stays within the windows that hold it.
template <class First, class Weight>
Tensor resample_axis(const Tensor& x, int axis, std::int64_t size, std::int64_t taps, First first, Weight weight) {
  const auto source = [&](std::int64_t i) { return first(i / taps) + i % taps; };
  const Tensor positions = generate<std::int32_t>({size, taps}, [&](std::int64_t i) {
    return weight(i / taps, source(i)) ? std::clamp<std::int64_t>(source(i), 0, x.dim(axis) - 1) : -1;
  });
  const Tensor weights = generate<float>(Shape{size, taps}.append(Ints::filled(3 - axis, 1)),
                                         [&](std::int64_t i) { return weight(i / taps, source(i)).value_or(0); });
  return sum(gather(x, positions, axis, 0, OutOfRange::Zero) * (weights / sum(weights, 1, true)), axis + 1);
}

double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return ((distance - 5) * distance + 8) * distance * a - 4 * a;
}

/// TensorFlow's conventions: positions are rounded to 1/1024, and half-pixel centres choose Keys's kernel, which
/// also leaves out the taps past an edge.
Tensor bicubic_axis(const Tensor& x, int axis, std::int64_t size, const ResizeOptions& options) {
  const std::int64_t length = x.dim(axis);
  const float scale = resize_scale(length, size, options.align_corners), shift = options.half_pixel_centers ? 0.5F : 0;
  const auto centre = [&](std::int64_t i) { return (static_cast<float>(i) + shift) * scale - shift; };
  const auto first = [&](std::int64_t i) { return static_cast<std::int64_t>(std::floor(centre(i))) - 1; };
  return resample_axis(x, axis, size, 4, first, [&](std::int64_t i, std::int64_t source) -> std::optional<double> {
    const double distance = std::abs(std::rint(centre(i) * 1024.0) / 1024 - static_cast<double>(source));
    if (!options.half_pixel_centers) return cubic_weight(distance, -0.75);
    return source < 0 || source >= length ? 0.0 : cubic_weight(distance, -0.5);
  });
}

Tensor area_axis(const Tensor& x, int axis, std::int64_t size, bool align_corners) {
  const float scale = resize_scale(x.dim(axis), size, align_corners);
  const auto edge = [&](std::int64_t i) { return static_cast<double>(static_cast<float>(i) * scale); };
  const auto first = [&](std::int64_t i) { return static_cast<std::int64_t>(edge(i)); };
  const auto taps = static_cast<std::int64_t>(std::ceil(scale)) + (scale == std::ceil(scale) ? 0 : 1);
  return resample_axis(x, axis, size, taps, first, [&](std::int64_t i, std::int64_t source) {
    const auto start = static_cast<double>(source);
    const double share = std::min(edge(i + 1), start + 1) - std::max(edge(i), start);
    return share > 0 ? std::optional(share) : std::nullopt;
  });
}

}  // namespace

Tensor resize_bilinear(const Tensor& images, const Ints& size, const ResizeOptions& options) {
  return resize_primitive({"resize_bilinear"}, Prim::Resize, ResizeMode::Bilinear, images, size, options);
}

Tensor resize_nearest_neighbor(const Tensor& images, const Ints& size, const ResizeOptions& options) {
  const Check check{"resize_nearest_neighbor"};
  if (images.dtype() == DType::Float32)
    return resize_primitive(check, Prim::Resize, ResizeMode::Nearest, images, size, options);
  // Large integers would not survive float32, so the numbers of the rows and columns are resized instead.
  const Resizing resizing(check, images, size, options);
  Tensor resized = resizing.input;
  for (const int axis : {1, 2}) {
    const Tensor numbers = resize_primitive(check, Prim::Resize, ResizeMode::Nearest,
                                            prim::iota(resized.dim(axis), 0, 3), {size[axis - 1], 1}, options);
    resized = gather(resized, cast(flatten(numbers), DType::Int32), axis, 0, OutOfRange::Zero);
  }
  return resizing.layout.from_primitive(resized);
}

Tensor resize_bicubic(const Tensor& images, const Ints& size, const ResizeOptions& options) {
  const Resizing resizing({"resize_bicubic"}, images, size, options);
  const Tensor rows = bicubic_axis(resizing.input, 1, size[0], options);
  return resizing.layout.from_primitive(bicubic_axis(rows, 2, size[1], options));
}

Tensor resize_area(const Tensor& images, const Ints& size, bool align_corners) {
  const Resizing resizing({"resize_area"}, images, size, {});
  const Tensor rows = area_axis(resizing.input, 1, size[0], align_corners);
  return resizing.layout.from_primitive(area_axis(rows, 2, size[1], align_corners));
}

Tensor resize_bilinear_grad(const Tensor& dy, const Ints& input_size, const ResizeOptions& options) {
  return resize_primitive({"resize_bilinear_grad"}, Prim::ResizeGrad, ResizeMode::Bilinear, dy, input_size, options);
}

Tensor resize_nearest_neighbor_grad(const Tensor& dy, const Ints& input_size, const ResizeOptions& options) {
  return resize_primitive({"resize_nearest_neighbor_grad"}, Prim::ResizeGrad, ResizeMode::Nearest, dy, input_size,
                          options);
}

}  // namespace weft::image
