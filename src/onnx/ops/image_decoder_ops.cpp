#include "onnx/op_call.h"
#include "weft/image_io.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

Tensor image_decoder_op(OpCall& call) {
  const std::span<const std::uint8_t> bytes = call[0].data<std::uint8_t>();
  const std::string_view format = call.string_attr("pixel_format");
  const Tensor pixels =
      io::decode_image({reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                       {.channels = format == "Grayscale" ? 1 : 3, .expand_animations = false}, "the picture");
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
