// Pictures as the inputs and outputs of a model.
#pragma once

#include <optional>

#include "cli/options.h"
#include "weft/model.h"

namespace weft::cli {

/// The axes of a tensor that holds one picture, or a batch of them. -1 stands for any size.
struct PictureLayout {
  bool batched = true;
  bool channels_first = false;
  /// False for grey pictures with no axis for the one channel.
  bool has_channels = true;
  std::int64_t height = -1;
  std::int64_t width = -1;
  std::int64_t channels = -1;

  static std::optional<PictureLayout> of(const Shape& shape);
};

/// The picture in `bytes`, in the layout, size and type that `input` takes.
Tensor picture_input(std::string_view bytes, const std::string& file, const TensorInfo& input,
                     const PictureOptions& options);

/// The first picture in `output` as [height, width, channels] from 0 to 255, if it has such a shape.
/// `range` is empty, or holds the values that become 0 and 255.
std::optional<Tensor> output_picture(const Tensor& output, const std::vector<float>& range);

/// Draws what `output_picture` gave, small and in 24-bit colour.
void draw_in_terminal(const Tensor& picture);

}  // namespace weft::cli
