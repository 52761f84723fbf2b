// Images and boxes.
#include "ops/gradient_kernels.h"
#include "ops/rows.h"

namespace weft::test {
namespace {

TEST(Image, Resizes) {
  expect_rows({
      {kImage,
       OP(image::resize_bilinear(a, {2, 2}), image::resize_bilinear(a, {2, 4}, {.align_corners = true}),
          image::resize_bilinear(a, {1, 4}, {.half_pixel_centers = true})),
       "[1, 2.5, 5.5, 7]@1x2x2x1; [1, 1.66667, 2.33333, 3, 7, 7.66667, 8.33333, 9]@1x2x4x1; [4, 4.625, 5.375, "
       "6]@1x1x4x1"},
      {kImage,
       OP(image::resize_nearest_neighbor(a, {2, 2}), image::resize_nearest_neighbor(a, {2, 4}, {.align_corners = true}),
          image::resize_nearest_neighbor(a, {1, 4}, {.half_pixel_centers = true})),
       "[1.0, 2, 4, 5]@1x2x2x1; [1.0, 2, 2, 3, 7, 8, 8, 9]@1x2x4x1; [4.0, 5, 5, 6]@1x1x4x1"},
      {kImage, OP(image::resize_area(a, {1, 2}), image::resize_bicubic(a, {2, 2}, {.align_corners = true})),
       "[4.33333, 5.66667]@1x1x2x1; [1.0, 3, 7, 9]@1x2x2x1"},
      {"[1.0, 2, 3, 4]@2x1x2x1", OP(image::resize_nearest_neighbor_grad(a, {1, 1})), "[3.0, 7]@2x1x1x1"},
      {kImage + "; [[0.25, 0, 0.75, 1.5]]; [0]",
       OP(image::crop_and_resize(a, b, c, {2, 3}, image::Interpolation::Bilinear, -1)),
       "[2.5, 4, -1, 5.5, 7, -1]@1x2x3x1"},
      {kImage + "; [[1.0, 0.1, 0, 0.9]]; [0]",
       OP(image::crop_and_resize(a, b, c, {2, 2}, image::Interpolation::Nearest)), "[7.0, 9, 1, 3]@1x2x2x1"},
      {kImage, OP(image::resize_bilinear(a, {0, 2})), "!resize_bilinear"},
  });
}

TEST(Image, Transforms) {
  expect_rows({
      {kImage + "; [[1.0, 0.2, -1.6, 0, 1, 0.3, 0.1, 0]]",
       OP(image::transform(a, b, {image::Interpolation::Bilinear, image::FillMode::Constant, 9, {2, 3}})),
       "[9, 5.73554, 2.08333, 9, 6.16529, 4.75]@1x2x3x1"},
      {kImage + "; [[1.0, 0.2, -1.6, 0, 1, 0.3, 0.1, 0]]",
       OP(image::transform(a, b, {image::Interpolation::Bilinear, image::FillMode::Reflect, 9, {2, 3}})),
       "[2.5, 1.81818, 2.08333, 5.3, 4.54545, 4.75]@1x2x3x1"},
      {kImage + "; [[1.0, 0.2, -1.6, 0, 1, 0.3, 0.1, 0]]",
       OP(image::transform(a, b, {image::Interpolation::Bilinear, image::FillMode::Wrap, 9, {2, 3}})),
       "[3.3, 3.81818, 2.08333, 6.5, 6.54545, 4.75]@1x2x3x1"},
      {kImage + "; [[1.0, 0.2, -1.6, 0, 1, 0.3, 0.1, 0]]",
       OP(image::transform(a, b, {image::Interpolation::Bilinear, image::FillMode::Nearest, 9, {2, 3}})),
       "[1.9, 1.81818, 2.08333, 4.9, 4.54545, 4.75]@1x2x3x1"},
      {kImage, OP(image::rotate_with_offset(a, 0.7, -1), image::flip_left_right(a)),
       "[-1.0, 3, -1, 2, 5, 6, 4, 8, 9]@1x3x3x1; [3.0, 2, 1, 6, 5, 4, 9, 8, 7]@1x3x3x1"},
      {"[1.0, 2]@1x2x1; [10.0, 20, 90]@1x1x3", OP(image::grayscale_to_rgb(a), image::rgb_to_grayscale(b)),
       "[1.0, 1, 1, 2, 2, 2]@1x2x3; [24.989]@1x1x1"},
      {"[10, 20, 60, 70, 200]@1x5x1", OP(image::threshold(a), image::threshold(a, image::ThresholdMethod::Otsu, true)),
       "[0, 0, 0, 0, 255]@1x5x1; [255, 255, 255, 255, 0]@1x5x1"},
  });
}

TEST(Image, SuppressesBoxes) {
  expect_rows({
      {kBoxes, OP(image::non_max_suppression(a, b, {3}), image::non_max_suppression(a, b, {3, 0.95F, 0.5F})),
       "[1, 2]; [1, 0]"},
      {kBoxes, OP(both(image::non_max_suppression_with_score(a, b, {3, 1, 0, 0.5F}))),
       "[1, 0, 2]; [0.9, 0.355886, 0.3]"},
      {kBoxes, OP(both(image::non_max_suppression_padded(a, b, {3}))), "[1, 2, 0]; 2"},
      {"[[0.0, 0, 1]]; [1.0]", OP(image::non_max_suppression(a, b, {3})), "!non_max_suppression"},
  });
}

}  // namespace
}  // namespace weft::test
