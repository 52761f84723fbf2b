// Resizing and cropping, which UpSampling2D, the preprocessing layers and `keras.ops.image` share.
#include <algorithm>

#include "layers/kinds/standard/common.h"
#include "ops/resampling.h"
#include "weft/ops/creation.h"
#include "weft/ops/image.h"
#include "weft/ops/logic.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

struct ResizeMethod {
  std::string_view name;
  /// Unused by "nearest" and "area". "bilinear" and "bicubic" use it only to antialias.
  image::SamplingKernel filter;
};

constexpr ResizeMethod kResizeMethods[] = {
    {"nearest", image::SamplingKernel::Box},       {"area", image::SamplingKernel::Box},
    {"bilinear", image::SamplingKernel::Triangle}, {"bicubic", image::SamplingKernel::KeysCubic},
    {"lanczos3", image::SamplingKernel::Lanczos3}, {"lanczos5", image::SamplingKernel::Lanczos5},
    {"gaussian", image::SamplingKernel::Gaussian}, {"mitchellcubic", image::SamplingKernel::MitchellCubic},
};

image::SamplingKernel filter_of_method(std::string_view name) {
  for (const ResizeMethod& method : kResizeMethods) {
    if (method.name == name) return method.filter;
  }
  refuse_option("interpolation", name);
}

}  // namespace

std::string interpolation_option(const ConfigReader& config, std::string_view fallback) {
  std::string name = config.get_string("interpolation", fallback);
  filter_of_method(name);
  return name;
}

Tensor resize_images(const Tensor& images, const Ints& size, std::string_view interpolation, bool half_pixel_centers,
                     bool align_corners, bool antialias) {
  const image::ResizeOptions options{align_corners, half_pixel_centers};
  if (interpolation == "nearest") return image::resize_nearest_neighbor(images, size, options);
  if (interpolation == "area") return image::resize_area(images, size, align_corners);
  if (interpolation == "bilinear" && !antialias) return image::resize_bilinear(images, size, options);
  if (interpolation == "bicubic" && !antialias) return image::resize_bicubic(images, size, options);
  require(images.rank() == 4 && size.size() == 2, "it cannot resize {} to {}", images.shape(), size);
  const float shift[] = {0, 0}, scale[] = {static_cast<float>(size[0]) / static_cast<float>(images.dim(1)),
                                           static_cast<float>(size[1]) / static_cast<float>(images.dim(2))};
  return image::scale_and_translate(cast(images, DType::Float32), size, scale, shift, filter_of_method(interpolation),
                                    antialias);
}

Tensor pad_to_aspect(const Tensor& images, const Ints& size, float fill_value) {
  const std::int64_t rows = std::max<std::int64_t>(images.dim(2) * size[0] / size[1] - images.dim(1), 0) / 2;
  const std::int64_t columns = std::max<std::int64_t>(images.dim(1) * size[1] / size[0] - images.dim(2), 0) / 2;
  return pad(images, {{0, 0}, {rows, rows}, {columns, columns}, {0, 0}}, cast(fill_value, images.dtype()));
}

Tensor crop_to_aspect(const Tensor& images, const Ints& size) {
  const auto fit = [](std::int64_t wanted, std::int64_t whole) {
    return std::min(std::max<std::int64_t>(wanted, 1), whole);
  };
  return central_window(images, fit(images.dim(2) * size[0] / size[1], images.dim(1)),
                        fit(images.dim(1) * size[1] / size[0], images.dim(2)));
}

Tensor central_window(const Tensor& images, std::int64_t height, std::int64_t width) {
  return slice(images, {0, (images.dim(1) - height) / 2, (images.dim(2) - width) / 2}, {-1, height, width});
}

}  // namespace weft::layer_impl
