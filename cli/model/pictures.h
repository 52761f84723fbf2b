// Pictures as the inputs and outputs of a model.
#pragma once

#include <optional>

#include "cli/options.h"
#include "weft/data.h"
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

/// Turns pictures into the tensor for one input of a model. `train` and `run` share it, so that they prepare pixels
/// alike.
class PictureFeed {
 public:
  /// Throws if the input takes no pictures, and names `source`.
  PictureFeed(TensorInfo input, PictureFlags options, const std::string& source);

  bool is_batched() const { return layout_.batched; }
  /// After `choose_scale`, these include the scale.
  const PictureFlags& options() const { return options_; }
  data::PictureOptions preparation() const;
  /// A picture from 0 to 255, in a batch of one. `scaled` turns it into the model's input after `choose_scale`.
  Tensor unscaled(std::string_view bytes, const std::string& file) const;
  Tensor scaled(const Tensor& pixels) const;
  /// Takes a batch of what `preparation` gives to the input's layout and type.
  Tensor arrange(Tensor pictures) const;
  /// Chooses the scale, unless the options name one. `inputs[index]` is a sample for this input.
  void choose_scale(const Model& model, const NamedTensors& inputs, std::size_t index,
                    const std::vector<std::string>& outputs = {});

 private:
  TensorInfo input_;
  PictureFlags options_;
  PictureLayout layout_;
};

/// For batches of pictures of one size, which the flag `option` supplies. The scale is already chosen.
PictureFeed batch_feed(const Model& model, const PictureFlags& options, std::string_view option);

/// The first picture in `output` as [height, width, channels] from 0 to 255, if it has such a shape.
/// `range` is empty, or holds the values that become 0 and 255.
std::optional<Tensor> output_picture(const Tensor& output, const std::vector<float>& range);

/// Draws what `output_picture` gave, small and in 24-bit colour.
void draw_in_terminal(const Tensor& picture);

}  // namespace weft::cli
