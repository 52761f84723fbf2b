#include "onnx/op_call.h"
#include "weft/image_io.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

Tensor image_decoder_op(OpCall& call) {
  const std::span<const std::uint8_t> bytes = call[0].data<std::uint8_t>();
  const std::string_view format = call.string_attr("pixel_format");
  const Tensor pixels = io::decode_image({reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                                         {.channels = 3, .expand_animations = false}, "the picture");
  if (format == "Grayscale") {
    // ONNX weighs the decoded colours by ITU-R 601, which after clipping is not always a JPEG's own luma.
    const Tensor weighted = sum(pixels * tensor({19595, 38470, 7471}), -1, true);
    return cast((weighted + 32768) / 65536, DType::UInt8);
  }
  return cast(format == "BGR" ? reverse(pixels, -1) : pixels, DType::UInt8);
}

}  // namespace

OpDefs image_decoder_ops() {
  static constexpr OpDef kOps[] = {
      {"ImageDecoder", {20}, 1, "pixel_format=RGB|BGR|Grayscale", image_decoder_op},
  };
  return kOps;
}

}  // namespace weft::onnx
