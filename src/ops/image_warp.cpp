#include "weft/ops/image.h"

#include <cmath>

#include "ops/arguments.h"
#include "ops/pixel_reader.h"
#include "ops/primitives.h"
#include "ops/window.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"

namespace weft::image {
namespace {

Tensor addressable_batch(const Check& check, const ImageLayout& layout, const Tensor& images) {
  Tensor batch = layout.to_primitive(as_real(check, images));
  checked_int32(check, batch.shape().drop_last(1).elements());
  return batch;
}

void require_size(const Check& check, const Ints& size) {
  check(size.size() == 2 && size[0] > 0 && size[1] > 0, "the size must be a positive height and width, got {}", size);
}

Tensor coordinates(std::int64_t count, int axis) { return cast(prim::iota(count, axis, 3), DType::Float32); }

/// Column `column` of a matrix, as [rows, 1, 1].
Tensor parameter_column(const Tensor& matrix, int column) { return expand_dims(slice_axis(matrix, 1, column, 1), -1); }

/// `count` evenly spaced coordinates between two edges of each box. Dividing last keeps those at the edges exact.
Tensor crop_coordinates(const Tensor& boxes, int axis, std::int64_t size, std::int64_t count) {
  const Tensor from = parameter_column(boxes, axis - 1) * (size - 1),
               to = parameter_column(boxes, axis + 1) * (size - 1);
  if (count == 1) return (from + to) * 0.5F;
  const Tensor steps = coordinates(count, axis);
  return (from * ((count - 1) - steps) + to * steps) / (count - 1);
}

Tensor fold_into_image(const Tensor& coordinate, std::int64_t size, FillMode mode) {
  if (mode == FillMode::Constant) return coordinate;
  Tensor folded = coordinate;
  if (size > 1 && mode == FillMode::Reflect) {
    // As TensorFlow does, a coordinate that lies within one size before the image is mirrored about -1/2.
    const Tensor phase = truncate_mod(coordinate, 2 * size);
    folded = where(coordinate < 0, where(phase < -size, phase + 2 * size, -phase - 1),
                   where(phase >= size, 2 * size - 1 - phase, phase));
  } else if (size > 1 && mode == FillMode::Wrap) {
    const Tensor turns = floor(abs(coordinate) / (size - 1));
    folded = where(coordinate < 0, coordinate + (turns + 1) * size,
                   where(coordinate > size - 1, coordinate - turns * size, coordinate));
  }
  return clip_by_value(folded, 0, static_cast<double>(std::max<std::int64_t>(size - 1, 0)));
}

}  // namespace

Tensor crop_and_resize(const Tensor& images, const Tensor& boxes, const Tensor& box_indices, const Ints& crop_size,
                       Interpolation method, float extrapolation_value) {
  const Check check{"crop_and_resize"};
  const Tensor batch = as_float32(check, addressable_batch(check, {check, images.shape(), 2}, images));
  check(boxes.rank() == 2 && boxes.dim(1) == 4, "boxes must be [n,4], got {}", boxes.shape());
  require_indices(check, "box indices", box_indices, 1);
  check(box_indices.size() == boxes.dim(0), "got {} box indices for {} boxes", box_indices.size(), boxes.dim(0));
  require_size(check, crop_size);

  const Tensor numbers = clip_by_value(box_indices, -1, static_cast<double>(batch.dim(0)));
  const PixelReader reader{batch, prim::reshape(numbers, {boxes.dim(0), 1, 1})};
  const Tensor y = crop_coordinates(as_float32(check, boxes), 1, batch.dim(1), crop_size[0]);
  const Tensor x = crop_coordinates(as_float32(check, boxes), 2, batch.dim(2), crop_size[1]);
  return where(expand_dims(reader.contains(y, x), -1), reader.sample(y, x, method), extrapolation_value);
}

Tensor transform(const Tensor& images, const Tensor& transforms, const TransformOptions& options) {
  const Check check{"transform"};
  const ImageLayout layout(check, images.shape(), 2);
  const Tensor batch = addressable_batch(check, layout, images);
  check(
      transforms.rank() == 2 && transforms.dim(1) == 8 && (transforms.dim(0) == 1 || transforms.dim(0) == batch.dim(0)),
      "transforms must be [1,8] or [{},8], got {}", batch.dim(0), transforms.shape());
  const Ints size = options.output_size.empty() ? batch.shape().slice(1, 3) : options.output_size;
  require_size(check, size);

  const Tensor rows = coordinates(size[0], 1), columns = coordinates(size[1], 2);
  const auto linear = [&](int first) {
    return parameter_column(transforms, first) * columns + parameter_column(transforms, first + 1) * rows;
  };
  const Tensor k = linear(6) + 1.0F;
  const auto source = [&](int first, std::int64_t length) {
    const Tensor coordinate = div_no_nan(linear(first) + parameter_column(transforms, first + 2), k);
    // Where k is 0 the point lies at infinity, so it takes the fill value.
    const Tensor folded = where(equal(k, 0.0F), -2.0F, fold_into_image(coordinate, length, options.fill_mode));
    const bool rounds_out = options.round_away_from_zero && options.interpolation == Interpolation::Nearest;
    return rounds_out ? where(equal(folded, -0.5F), -1.0F, folded) : folded;
  };
  const PixelReader reader{batch, prim::iota(batch.dim(0), 0, 3), options.fill_value};
  const Tensor warped = reader.sample(source(3, batch.dim(1)), source(0, batch.dim(2)), options.interpolation);
  return layout.from_primitive(cast(warped, images.dtype()));
}

Tensor rotate_with_offset(const Tensor& images, double radians, const Tensor& fill_value, double center_x,
                          double center_y) {
  const Check check{"rotate_with_offset"};
  const ImageLayout layout(check, images.shape(), 2);
  const Tensor batch = addressable_batch(check, layout, images);
  check(fill_value.size() == 1 || fill_value.size() == batch.dim(3), "got {} fill values for {} channels",
        fill_value.size(), batch.dim(3));
  const std::int64_t width = batch.dim(2);
  const double x0 = center_x * static_cast<double>(width), y0 = center_y * static_cast<double>(batch.dim(1));
  // In double precision, since float32 would move the pixels that lie halfway between two others.
  const auto source = [&](double origin, double per_x, double per_y) {
    return generate<float>({1, batch.dim(1), width}, [&](std::int64_t i) {
      const std::int64_t row = i / width, column = i % width;
      return std::floor((static_cast<double>(column) - x0) * per_x + (static_cast<double>(row) - y0) * per_y + origin +
                        0.5);
    });
  };
  const double sine = std::sin(radians), cosine = std::cos(radians);
  const PixelReader reader{batch, prim::iota(batch.dim(0), 0, 3), cast(flatten(fill_value), images.dtype())};
  return layout.from_primitive(reader.at(source(y0, sine, cosine), source(x0, cosine, -sine)));
}

Tensor flip_left_right(const Tensor& images) {
  require_min_rank({"flip_left_right"}, "images", images, 3);
  return reverse(images, -2);
}

}  // namespace weft::image
