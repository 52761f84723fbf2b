#include "cli/model/pictures.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "cli/console.h"
#include "model_loader/pixel_range.h"
#include "weft/ops/creation.h"
#include "weft/ops/image.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::cli {
namespace {

bool is_channel_count(std::int64_t size) { return size >= 1 && size <= 4; }

/// Models give pictures from 0 to 1, from -1 to 1 or from 0 to 255, and overshoot a little. Anything else, such as a
/// depth or a class for each pixel, is stretched.
std::pair<float, float> likely_range(const Tensor& picture) {
  const float low = min(picture).item();
  const float high = max(picture).item();
  if (high <= 1.5F && low >= -0.5F) return {0, 1};
  if (high <= 1.5F && low >= -1.5F) return {-1, 1};
  if (high > 64 && high <= 383 && low >= -128) return {0, 255};
  return {low, high > low ? high : low + 1};
}

}  // namespace

std::optional<PictureLayout> PictureLayout::of(const Shape& shape) {
  const int rank = shape.rank();
  if (rank < 2 || rank > 4) return std::nullopt;
  const std::int64_t last = shape.back();
  if (rank > 2 && (is_channel_count(last) || (last < 0 && rank == 4 && !is_channel_count(shape[1])))) {
    return PictureLayout{.batched = rank == 4, .height = shape.dim(-3), .width = shape.dim(-2), .channels = last};
  }
  PictureLayout layout{.height = shape.dim(-2), .width = last};
  if (rank == 4) {
    if (!is_channel_count(shape[1])) return std::nullopt;
    layout.channels_first = true;
    layout.channels = shape[1];
  } else {
    if (layout.height == 1 || (rank == 2 && layout.height < 0)) return std::nullopt;  // A batch of vectors.
    layout.batched = rank == 3;
    layout.has_channels = false;
    layout.channels = 1;
  }
  return layout;
}

PictureFeed::PictureFeed(TensorInfo input, PictureFlags options, const std::string& source)
    : input_(std::move(input)), options_(std::move(options)) {
  const std::optional<PictureLayout> layout = input_.shape ? PictureLayout::of(*input_.shape) : PictureLayout{};
  if (!layout) fail_data("{}, but input '{}' takes {}", source, input_.name, type_text(input_));
  layout_ = *layout;
}

data::PictureOptions PictureFeed::preparation() const {
  const Shape size = options_.size().value_or(Shape{layout_.height, layout_.width});
  return {.height = std::max<std::int64_t>(size[0], 0),
          .width = std::max<std::int64_t>(size[1], 0),
          .channels = layout_.channels > 0 ? static_cast<int>(layout_.channels) : 3,
          .scale = options_.scale_value(),
          .offset = options_.offset.value_or(input_.dtype == DType::Int8 ? -128 : 0),
          .crop = options_.crop,
          .antialias = !options_.no_antialias};
}

Tensor PictureFeed::unscaled(std::string_view bytes, const std::string& file) const {
  data::PictureOptions form = preparation();
  form.scale = 1;
  form.offset = 0;
  return expand_dims(data::picture(bytes, form, file));
}

Tensor PictureFeed::scaled(const Tensor& pixels) const {
  const data::PictureOptions form = preparation();
  return arrange(pixels * form.scale + form.offset);
}

Tensor PictureFeed::arrange(Tensor pictures) const {
  if (input_.dtype == DType::Int8) pictures = clip_by_value(pictures, INT8_MIN, INT8_MAX);
  if (input_.dtype == DType::UInt8) pictures = clip_by_value(pictures, 0, UINT8_MAX);
  pictures = cast(is_floating(input_.dtype) ? pictures : round(pictures), input_.dtype);
  if (layout_.channels_first) pictures = transpose(pictures, {0, 3, 1, 2});
  if (!layout_.has_channels) pictures = squeeze(pictures, {3});
  return layout_.batched ? pictures : squeeze(pictures, {0});
}

void PictureFeed::choose_scale(const Model& model, const NamedTensors& inputs, std::size_t index,
                               const std::vector<std::string>& outputs) {
  if (!options_.scale.empty()) return;
  const bool takes_bytes = !is_floating(input_.dtype) || rescales_pixels(model, inputs, index, outputs);
  options_.scale = takes_bytes ? "1" : "1/255";
}

PictureFeed batch_feed(const Model& model, const PictureFlags& options, std::string_view option) {
  if (model.inputs().size() != 1) fail_usage("a model with several inputs needs --x and --y");
  const TensorInfo input = model.inputs()[0];
  PictureFeed feed(input, options, fmt::format("{} gives pictures", option));
  if (!feed.is_batched() || input.dtype == DType::String) {
    fail_data("{} gives batches of pixels, but input '{}' takes {}", option, input.name, type_text(input));
  }
  const data::PictureOptions form = feed.preparation();
  if (form.height == 0 || form.width == 0) {
    fail_usage("input '{}' takes pictures of any size, so {} needs --resize", input.name, option);
  }
  const std::int64_t batch = input.shape ? std::max<std::int64_t>((*input.shape)[0], 1) : 1;
  feed.choose_scale(model, {{input.name, feed.arrange(zeros({batch, form.height, form.width, form.channels}))}}, 0);
  return feed;
}

std::optional<Tensor> output_picture(const Tensor& output, const std::vector<float>& range) {
  const std::optional<PictureLayout> layout = PictureLayout::of(output.shape());
  const bool is_real = output.dtype() != DType::String && output.dtype() != DType::Complex64;
  if (!layout || !is_real || layout->height < 2 || layout->width < 2 || output.size() == 0) return std::nullopt;

  Tensor picture = cast(output, DType::Float32);
  if (layout->batched) picture = squeeze(slice_axis(picture, 0, 0, 1), {0});
  if (layout->channels_first) picture = transpose(picture, {1, 2, 0});
  if (!layout->has_channels) picture = expand_dims(picture, 2);
  const auto [low, high] = range.empty() ? likely_range(picture) : std::pair(range[0], range[1]);
  return (picture - low) * (255 / (high - low));
}

void draw_in_terminal(const Tensor& picture) {
  constexpr double kSide = 64;
  const double zoom = kSide / static_cast<double>(std::max(picture.dim(0), picture.dim(1)));
  // A character is two pixels: the upper half block, and its background.
  const std::int64_t lines = std::llround(std::max(1.0, zoom * picture.dim(0) / 2));
  const std::int64_t width = std::llround(std::max(1.0, zoom * picture.dim(1)));
  const Tensor small = cast(clip_by_value(image::resize_area(picture, {2 * lines, width}), 0, 255), DType::Int32);
  const auto color = [&, step = small.dim(2) >= 3 ? 1 : 0](std::int64_t y, std::int64_t x) {
    const std::int32_t* pixel = &small.data<std::int32_t>()[(y * width + x) * small.dim(2)];
    return fmt::format("2;{};{};{}", pixel[0], pixel[step], pixel[step + step]);
  };
  for (std::int64_t line = 0; line < lines; ++line) {
    for (std::int64_t x = 0; x < width; ++x) {
      std::printf("\x1b[38;%s;48;%sm\u2580", color(2 * line, x).c_str(), color(2 * line + 1, x).c_str());
    }
    std::puts("\x1b[0m");
  }
}

}  // namespace weft::cli
