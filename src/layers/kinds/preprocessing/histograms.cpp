// Layers that spread the values of images over their range.
#include "layers/kinds/preprocessing/augmentation.h"
#include "ops/pixel_reader.h"
#include "weft/ops/creation.h"
#include "weft/ops/reduce.h"
#include "weft/ops/segment.h"

namespace weft::layer_impl {
namespace {

Tensor histogram_of(const Tensor& positions, const Shape& shape) {
  return reshape(unsorted_segment_sum(ones({positions.size()}), flatten(positions), shape.elements()), shape);
}

Tensor stretched_contrast(const Tensor& x, const FactorRange& range) {
  const Tensor low = min(x, {1, 2}, true), spread = max(x, {1, 2}, true) - low;
  return where(spread > 0.0F, range.clip(div_no_nan(x - low, spread) * (range.high - range.low) + range.low), x);
}

// Unlike the other augmentations, this and the next act in inference too.
LayerFunction define_auto_contrast(LayerSetup& setup, int) {
  // Keras takes axes 1 and 2 for the pixels in either format.
  options_of(setup).ignore("data_format bounding_box_format");
  return [range = value_range(options_of(setup))](LayerCall& call) {
    return Tensors{stretched_contrast(float_input(call, 4), range)};
  };
}

/// Each tile of each channel gets a table from its own clipped histogram, and a pixel blends the four nearest.
Tensor equalized_by_tiles(const Tensor& images, const Ints& grid, double clip_limit) {
  const Ints tile = {(images.dim(1) + grid[0] - 1) / grid[0], (images.dim(2) + grid[1] - 1) / grid[1]};
  const Tensor padded = mirror_pad(
      images, {{0, 0}, {0, tile[0] * grid[0] - images.dim(1)}, {0, tile[1] * grid[1] - images.dim(2)}, {0, 0}},
      MirrorMode::Symmetric);
  const Shape tables = {images.dim(0), grid[0], grid[1], images.dim(3), 256};
  const auto entry = [&](const Tensor& x, const Tensor& row, const Tensor& column) {
    const Tensor number = (prim::iota(tables[0], 0, 4) * grid[0] + row) * grid[1] + column;
    return (number * tables[3] + prim::iota(tables[3], 3, 4)) * 256 + cast(clip_by_value(x, 0, 255), DType::Int32);
  };
  const auto tile_of = [&](int axis) { return floor_div(prim::iota(padded.dim(axis), axis, 4), tile[axis - 1]); };
  Tensor counts = histogram_of(entry(padded, tile_of(1), tile_of(2)), tables);
  const auto pixels = static_cast<double>(tile[0] * tile[1]);
  if (clip_limit > 0) {
    const Tensor clipped = minimum(counts, clip_limit * pixels / 256);
    counts = clipped + sum(counts - clipped, -1, true) / 256.0F;
  }
  const Tensor below = cumsum(counts, -1), least = slice_axis(below, -1, 0, 1);
  const Tensor levels = flatten(clip_by_value(div_no_nan((below - least) * 255.0F, pixels - least), 0, 255));
  const auto among_tiles = [&](int axis) { return squeeze(pixel_positions(images, axis), 3) / tile[axis - 1] - 0.5F; };
  return image::blend_neighbours(among_tiles(1), among_tiles(2), [&](const Tensor& row, const Tensor& column) {
    const auto inside = [](const Tensor& at, std::int64_t count) {
      return expand_dims(cast(clip_by_value(at, 0, static_cast<double>(count - 1)), DType::Int32), 3);
    };
    return gather(levels, entry(images, inside(row, grid[0]), inside(column, grid[1])), 0, 0, OutOfRange::Zero);
  });
}

LayerFunction define_clahe(LayerSetup& setup, int) {
  const ConfigReader& config = options_of(setup);
  config.ignore("bounding_box_format");
  const Ints grid = spatial_option(config, "tile_grid_size", 2, 8);
  const double clip_limit = config.get_number("clip_limit", 4);
  return [=, range = value_range(config), channels_first = is_channels_first(config)](LayerCall& call) -> Tensors {
    const Tensor x = range.to_bytes(to_channels_last(float_input(call, 4), channels_first));
    const Tensor y = from_channels_last(range.from_bytes(equalized_by_tiles(x, grid, clip_limit)), channels_first);
    return {cast(y, call.input().dtype())};
  };
}

}  // namespace

RandomTransform auto_contrast(const ConfigReader& config) {
  return [range = value_range(config)](const Tensor& x, Noise&) { return stretched_contrast(x, range); };
}

// As in Keras, a channel has one histogram for the whole batch.
RandomTransform equalization(const ConfigReader& config) {
  return [bins = size_option(config, "bins", 256), range = value_range(config)](const Tensor& images, Noise&) {
    const Tensor x = range.to_bytes(images);
    const Tensor bin = cast(clip_by_value(x, 0, 255) * (bins - 1) / 255.0F, DType::Int32);
    const Tensor entries = bin + prim::iota(x.dim(3), 3, 4) * bins;
    const Tensor below = cumsum(histogram_of(entries, {x.dim(3), bins}), 1), all = slice_axis(below, 1, bins - 1);
    const Tensor least = min(where(below > 0.0F, below, all), 1, true);
    const Tensor levels = clip_by_value(round(div_no_nan((below - least) * 255.0F, all - least)), 0, 255);
    return where(flatten(all > least), range.from_bytes(gather(flatten(levels), entries, 0, 0, OutOfRange::Zero)),
                 images);
  };
}

std::span<const LayerClass> histogram_classes() {
  static constexpr LayerClass kClasses[] = {
      {"AutoContrast", define_auto_contrast},
      {"ContrastLimitedAdaptiveHistogramEqualization", define_clahe},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
