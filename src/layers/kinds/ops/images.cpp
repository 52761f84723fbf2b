// The functions of `keras.ops.image`, and those that cut images into patches.
#include <cmath>

#include "layers/kinds/ops/tables.h"
#include "ops/hsv.h"
#include "ops/matrix_solvers.h"
#include "ops/resampling.h"
#include "weft/ops.h"

namespace weft::layer_impl {
namespace {

/// The argument as a channels-last batch, with this many spatial axes.
Tensor image_batch(Args a, const Tensor& x, int spatial = 2) {
  require(x.rank() == spatial + 1 || x.rank() == spatial + 2, "it takes an image or a batch, got the shape {}",
          x.shape());
  return to_channels_last(x.rank() == spatial + 1 ? expand_dims(x) : x, has_channels_first(a));
}

/// Gives a result the form of the first argument.
Tensor like_input(Args a, const Tensor& batch) {
  const Tensor y = from_channels_last(batch, has_channels_first(a));
  return a.x().rank() < y.rank() ? squeeze(y, 0) : y;
}

Tensor grayscale_op(Args a) {
  const Tensor x = image_batch(a, a.x());
  return x.dim(-1) == 1 ? a.x() : like_input(a, cast(image::rgb_to_grayscale(as_real(x)), x.dtype()));
}

Tensor hsv_to_rgb_op(Args a) {
  const Tensors hsv = image::three_channels(image_batch(a, a.x()));
  return like_input(a, image::from_hsv(hsv[0], hsv[1] * hsv[2], hsv[2]));
}

/// Adds margins, or takes them away. Any of them may follow from the target size.
Tensor margins_op(Args a, bool adds) {
  const Tensor x = image_batch(a, a.x());
  Paddings margins(4);
  for (const auto& [axis, first, second, target] :
       {std::tuple(1, "top", "bottom", "target_height"), std::tuple(2, "left", "right", "target_width")}) {
    const std::int64_t total = (a.integer(target, 0) - x.dim(axis)) * (adds ? 1 : -1);
    const std::int64_t before = a.has(first) ? a.integer(first, 0) : total - a.integer(second, 0);
    margins[axis] = {before, a.has(target) && !(adds && a.has(second)) ? total - before : a.integer(second, 0)};
  }
  if (adds) return like_input(a, pad(x, margins));
  const auto kept = [&](int axis) {
    return std::max<std::int64_t>(x.dim(axis) - margins[axis].first - margins[axis].second, 0);
  };
  return like_input(a, slice(x, {0, margins[1].first, margins[2].first}, {-1, kept(1), kept(2)}));
}

Tensor projective_warp(Args a, const Tensor& transforms) {
  const Json config = Json::object({{"interpolation", a.get("interpolation")}, {"fill_mode", a.get("fill_mode")}});
  const ConfigReader options(config);
  const bool nearest = takes_nearest_pixel(options);
  using image::FillMode;
  const auto fill_mode = choice_option<FillMode>(options, "fill_mode",
                                                 {{"constant", FillMode::Constant},
                                                  {"reflect", FillMode::Reflect},
                                                  {"wrap", FillMode::Wrap},
                                                  {"nearest", FillMode::Nearest}});
  const Tensor y =
      image::transform(cast(image_batch(a, a.x()), DType::Float32), reshape(cast(transforms, DType::Float32), {-1, 8}),
                       {.interpolation = nearest ? image::Interpolation::Nearest : image::Interpolation::Bilinear,
                        .fill_mode = fill_mode,
                        .fill_value = static_cast<float>(a.number("fill_value", 0)),
                        .round_away_from_zero = true});
  return like_input(a, cast(y, a.x().dtype()));
}

// Each of the four corners gives two equations for the transform that takes it from its end to its start.
Tensor perspective_op(Args a) {
  const Tensor start = reshape(as_real(a.y()), {-1, 4, 2}), end = reshape(as_real(a.tensor("end_points")), {-1, 4, 2});
  const Tensor affine = pad(end, {{0, 0}, {0, 0}, {0, 1}}, 1.0F), none = zeros_like(affine);
  const Tensors from = split(start, 2, -1);
  const Tensor equations =
      concat({concat({affine, none, -from[0] * end}, -1), concat({none, affine, -from[1] * end}, -1)}, 1);
  return projective_warp(a, linalg::solve(equations, concat(from, 1)));
}

/// An int32 position, brought into [0, size).
Tensor within_edges(const Tensor& position, std::int64_t size, const std::string& mode) {
  if (mode == "wrap") return position % size;
  if (mode == "reflect") return minimum(position % (2 * size), (-1 - position) % (2 * size));
  if (mode == "mirror" && size > 1) return minimum(position % (2 * size - 2), -position % (2 * size - 2));
  if (mode != "mirror" && mode != "constant" && mode != "nearest") refuse_option("fill_mode", mode);
  return minimum(maximum(position, 0), size - 1);
}

Tensor map_coordinates_op(Args a) {
  const Tensor x = a.x();
  const Tensors coordinates = unstack(as_real(a.y()));
  const int order = a.integer("order", 0);
  if (order != 0 && order != 1) refuse_option("order", order);
  require(std::ssize(coordinates) == x.rank() && x.rank() <= 8, "{} coordinates cannot index {}", coordinates.size(),
          x.shape());
  const std::string mode = a.text("fill_mode", "constant");
  Tensor total = 0.0F;
  // Each bit picks the lower or the upper neighbour along one axis.
  for (int corner = 0; corner < 1 << (order * x.rank()); ++corner) {
    Tensor offset = 0, weight = 1.0F, inside = true;
    for (int axis = 0; axis < x.rank(); ++axis) {
      const Tensor place = order == 0 ? round(coordinates[axis]) : floor(coordinates[axis]) + (corner >> axis & 1);
      if (order == 1) weight *= 1 - abs(place - coordinates[axis]);
      if (mode == "constant") inside = logical_and(inside, logical_and(place >= 0, place < x.dim(axis)));
      offset = offset * x.dim(axis) + within_edges(cast(place, DType::Int32), x.dim(axis), mode);
    }
    total +=
        where(inside, gather(flatten(as_real(x)), offset, 0, 0, OutOfRange::Zero), a.number("fill_value", 0)) * weight;
  }
  return cast(is_integer(x.dtype()) ? round(total) : total, x.dtype());
}

Tensor scale_and_translate_op(Args a) {
  const std::string method = a.text("method", "");
  const auto kernel = method.ends_with("linear") || method == "triangle" ? image::SamplingKernel::Triangle
                      : method.ends_with("cubic")                        ? image::SamplingKernel::KeysCubic
                      : method == "lanczos3"                             ? image::SamplingKernel::Lanczos3
                                                                         : image::SamplingKernel::Lanczos5;
  if (kernel == image::SamplingKernel::Lanczos5 && method != "lanczos5") refuse_option("method", method);
  const Ints axes = a.ints("spatial_dims"), shape = a.ints("output_shape");
  const std::vector<float> scales = cast(a.tensor("scale"), DType::Float32).to_vector();
  const std::vector<float> shifts = cast(a.tensor("translation"), DType::Float32).to_vector();
  Tensor x = cast(a.x(), DType::Float32);
  require(scales.size() == axes.size() && shifts.size() == axes.size() && shape.size() == x.shape().size(),
          "it needs a scale and a translation for each of the axes {}, and a shape like {}", axes, x.shape());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int axis = require.axis(axes[i], x.rank());
    const Tensor rows = reshape(x, {x.shape().slice(0, axis).elements(), x.dim(axis), 1, -1});
    const float scale[] = {scales[i], 1}, shift[] = {shifts[i], 0};
    x = reshape(image::scale_and_translate(rows, {shape[axis], 1}, scale, shift, kernel, a.number("antialias", 1) != 0),
                x.shape().with(axis, shape[axis]));
  }
  return is_integer(a.x().dtype()) ? cast(minimum(maximum(round(x), min(a.x())), max(a.x())), a.x().dtype()) : x;
}

/// Filters each channel with a Gaussian, of these sizes and deviations for the height and the width.
Tensor gaussian_filter(const Tensor& images, const Ints& sizes, const Tensor& deviations, Padding::Mode padding) {
  const Tensors sigma = unstack(broadcast_to(cast(deviations, DType::Float32), {2}));
  const auto profile = [&](int axis) {
    return softmax(square((numbers_below(sizes[axis]) - static_cast<float>(sizes[axis] - 1) / 2) / sigma[axis]) *
                   -0.5F);
  };
  const Tensor filter = mask_for(outer_product(profile(0), profile(1)), 4);
  return depthwise_conv2d(as_real(images), tile(filter, {1, 1, images.dim(-1), 1}), {.padding = padding});
}

Tensor blur_op(Args a) {
  return like_input(a, gaussian_filter(image_batch(a, a.x()), sizes_argument(a, "kernel_size", 2, 3),
                                       a.has("sigma") ? a.tensor("sigma") : 1.0F, Padding::Same));
}

Tensor sobel_op(Args a) {
  const Tensor x = as_real(image_batch(a, a.x()));
  const Tensor down = outer_product(tensor({-1.0F, 0.0F, 1.0F}), tensor({1.0F, 2.0F, 1.0F}));
  const Tensor filter = tile(expand_dims(stack({down, transpose(down)}, -1), 2), {1, 1, x.dim(-1), 1});
  const Tensor edges = depthwise_conv2d(mirror_pad(x, {{0, 0}, {1, 1}, {1, 1}, {0, 0}}, MirrorMode::Reflect), filter);
  return move_axis(reshape(edges, x.shape().append(2)), 3, has_channels_first(a) ? 1 : 3);
}

Tensor ssim_op(Args a) {
  const auto local_mean = [&](In x) {
    return gaussian_filter(x, sizes_argument(a, "filter_size", 2, 11), a.number("filter_sigma", 1.5), Padding::Valid);
  };
  const Tensor x = as_real(image_batch(a, a.x())), y = as_real(image_batch(a, a.y()));
  const double c1 = std::pow(a.number("k1", 0.01) * a.number("max_val", 1), 2);
  const double c2 = std::pow(a.number("k2", 0.03) * a.number("max_val", 1), 2);
  const Tensor of_x = local_mean(x), of_y = local_mean(y), product = of_x * of_y * 2,
               squares = square(of_x) + square(of_y);
  const Tensor structure = (local_mean(x * y) * 2 - product + c2) / (local_mean(square(x) + square(y)) - squares + c2);
  const Tensor similarity = mean((product + c1) / (squares + c1) * structure, {1, 2, 3});
  return a.x().rank() == 3 ? squeeze(similarity, 0) : similarity;
}

/// The windows along each spatial axis of images of this size. An empty `margins` stands for the padding "same".
Tensors patch_positions(const Ints& extent, const Ints& size, const Ints& strides, const Ints& dilations,
                        const Ints& margins) {
  Tensors positions;
  for (std::size_t i = 0; i < size.size(); ++i) {
    const std::int64_t span = (size[i] - 1) * dilations[i] + 1,
                       margin = margins.empty() ? 0 : margins[i % margins.size()];
    const std::int64_t count =
        (extent[i] + (margins.empty() ? 0 : 2 * margin - span + 1) + strides[i] - 1) / strides[i];
    const std::int64_t excess = std::max<std::int64_t>((count - 1) * strides[i] + span - extent[i], 0);
    positions.push_back(
        window_positions(count, size[i], strides[i], dilations[i], margins.empty() ? -(excess / 2) : -margin));
  }
  return positions;
}

/// [batch, extent..., channels] to [batch, windows..., size..., channels].
Tensor cut_patches(Tensor x, const Tensors& positions) {
  const auto rank = static_cast<int>(positions.size());
  for (int i = rank; i-- > 0;) x = move_axis(gather(x, positions[i], i + 1, 0, OutOfRange::Zero), i + 2, rank + 1);
  return x;
}

/// Its transpose, which adds up where patches overlap.
Tensor join_patches(Tensor x, const Tensors& positions, const Ints& extent) {
  const auto rank = static_cast<int>(positions.size());
  for (int i = 0; i < rank; ++i) x = overlap_add(move_axis(x, rank + 1, i + 2), i + 1, positions[i], extent[i]);
  return x;
}

Tensors image_patch_positions(Args a, const Ints& extent) {
  const auto rank = static_cast<int>(extent.size());
  const Ints size = sizes_argument(a, "size", rank);
  return patch_positions(extent, size, sizes_argument(a, "strides", rank, size),
                         sizes_argument(a, "dilation_rate", rank, 1),
                         padding_argument(a) == Padding::Same ? Ints() : Ints(0));
}

Tensor extract_patches_op(Args a) {
  const int rank = a.ints("size").size() == 3 ? 3 : 2;
  const Tensor x = image_batch(a, a.x(), rank);
  const Tensor patches = cut_patches(x, image_patch_positions(a, x.shape().slice(1, rank + 1)));
  const Shape& shape = patches.shape();
  return like_input(a, reshape(patches, shape.slice(0, rank + 1).append(shape.drop_first(rank + 1).elements())));
}

Tensor reconstruct_patches_op(Args a) {
  const int rank = a.ints("size").size() == 3 ? 3 : 2;
  const Tensor x = image_batch(a, a.x(), rank);
  const Shape size = sizes_argument(a, "size", rank), strides = sizes_argument(a, "strides", rank, size);
  Ints extent = size;
  for (int i = 0; i < rank; ++i) extent[i] += (x.dim(i + 1) - 1) * strides[i];
  extent = sizes_argument(a, "output_size", rank, extent);
  const Tensors positions = image_patch_positions(a, extent);
  const Tensor patches = reshape(as_real(x), x.shape().drop_last(1).append(size).append(x.dim(-1) / size.elements()));
  Tensor images = join_patches(patches, positions, extent);
  if (a.text("reduction", "mean") == "mean")
    images /= maximum(join_patches(ones(patches.shape().with(0, 1).with(-1, 1)), positions, extent), 1);
  return like_input(a, cast(is_floating(x.dtype()) ? images : round(images), x.dtype()));
}

// `unfold` and `fold` have PyTorch's layouts: [batch, channels, height, width] and [batch, channels * size...,
// windows].
Tensors fold_positions(Args a, const Ints& extent) {
  return patch_positions(extent, sizes_argument(a, "kernel_size", 2), sizes_argument(a, "stride", 2, 1),
                         sizes_argument(a, "dilation", 2, 1), a.has("padding") ? a.ints("padding") : Ints(0));
}

Tensor unfold_op(Args a) {
  require(a.x().rank() == 4, "it takes a batch of images, got the shape {}", a.x().shape());
  const Tensor patches = cut_patches(to_channels_last(a.x(), true), fold_positions(a, a.x().shape().drop_first(2)));
  return reshape(transpose(patches, {0, 5, 3, 4, 1, 2}), {patches.dim(0), -1, patches.dim(1) * patches.dim(2)});
}

Tensor fold_op(Args a) {
  const Ints extent = sizes_argument(a, "output_size", 2);
  const Tensors at = fold_positions(a, extent);
  const Tensor patches = reshape(a.x(), {a.x().dim(0), -1, at[0].dim(1), at[1].dim(1), at[0].dim(0), at[1].dim(0)});
  return from_channels_last(join_patches(transpose(patches, {0, 4, 5, 2, 3, 1}), at, extent), true);
}

const OneOutputOp kImageOps[] = {
    {"rgbtograyscale", grayscale_op, "images data_format"},
    {"rgbtohsv", [](Args a) { return like_input(a, concat(image::to_hsv(image_batch(a, a.x())), -1)); },
     "images data_format"},
    {"hsvtorgb", hsv_to_rgb_op, "images data_format"},
    {"padimages", [](Args a) { return margins_op(a, true); },
     "images top|top_padding left|left_padding bottom|bottom_padding right|right_padding target_height target_width "
     "data_format"},
    {"cropimages", [](Args a) { return margins_op(a, false); },
     "images top|top_cropping left|left_cropping bottom|bottom_cropping right|right_cropping target_height "
     "target_width data_format"},

    {"affinetransform", [](Args a) { return projective_warp(a, a.y()); },
     "images transform interpolation fill_mode fill_value data_format"},
    {"perspectivetransform", perspective_op,
     "images start_points end_points interpolation fill_value data_format fill_mode"},
    {"mapcoordinates", map_coordinates_op, "inputs coordinates order fill_mode fill_value"},
    {"scaleandtranslate", scale_and_translate_op,
     "images output_shape scale translation spatial_dims method antialias"},

    {"gaussianblur", blur_op, "images kernel_size sigma data_format"},
    {"sobeledges", sobel_op, "images data_format"},
    {"ssim", ssim_op, "image1 image2 max_val filter_size filter_sigma k1 k2 data_format"},

    {"extractpatches", extract_patches_op, "images size strides dilation_rate padding data_format"},
    {"reconstructpatches", reconstruct_patches_op,
     "patches size output_size strides padding data_format reduction dilation_rate"},
    {"unfold", unfold_op, "x kernel_size dilation padding stride"},
    {"fold", fold_op, "x output_size kernel_size dilation padding stride"},
};

}  // namespace

OpTable image_ops() { return {kImageOps}; }

Tensor resize_op(Args a) {
  const Ints size = a.ints("size");
  require(size.size() == 2 && size[0] > 0 && size[1] > 0, "size needs a height and a width, got {}", size);
  Tensor x = image_batch(a, a.x());
  if (a.flag("crop_to_aspect_ratio")) x = crop_to_aspect(x, size);
  if (a.flag("pad_to_aspect_ratio")) x = pad_to_aspect(x, size, static_cast<float>(a.number("fill_value", 0)));
  const Json config = Json::object({{"interpolation", a.get("method")}});
  const std::string method = interpolation_option(ConfigReader(config), "bilinear");
  return like_input(a, resize_images(x, size, method, true, false, a.flag("antialias")));
}

}  // namespace weft::layer_impl
