// The ops that a TFLite model may hold.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "weft/tensor.h"

namespace weft::tflite {

class OpCall;

/// What an op sees of quantized tensors, and gives for them.
enum class Operands : std::uint8_t {
  /// Dequantized values. The results are quantized afterwards.
  Real,
  /// The op only picks and moves elements, so the stored integers pass through unchanged.
  Moved,
  /// Levels, as in quantization.h. The op rounds its results itself.
  Levels,
};

/// One of the four functions is set.
struct OpDef {
  using Unary = Tensor (*)(const Tensor&);
  using Binary = Tensor (*)(const Tensor&, const Tensor&);
  using Single = Tensor (*)(OpCall&);
  using General = Tensors (*)(OpCall&);

  constexpr OpDef(std::string_view op, Unary function, Operands kind = {})
      : name(op), operands(kind), unary(function) {}
  constexpr OpDef(std::string_view op, Binary function, Operands kind = {})
      : name(op), operands(kind), binary(function) {}
  constexpr OpDef(std::string_view op, Single function, Operands kind = {})
      : name(op), operands(kind), single(function) {}
  constexpr OpDef(std::string_view op, General function, Operands kind = {})
      : name(op), operands(kind), general(function) {}

  std::string_view name;
  Operands operands;
  Unary unary = nullptr;
  Binary binary = nullptr;
  Single single = nullptr;
  General general = nullptr;
};

using OpDefs = std::span<const OpDef>;

OpDefs array_ops();
OpDefs control_ops();
OpDefs detection_ops();
OpDefs indexing_ops();
OpDefs math_ops();
OpDefs mediapipe_ops();
OpDefs product_ops();
OpDefs recurrent_ops();
OpDefs window_ops();

/// Null if weft lacks it.
const OpDef* find_op(std::string_view name);

}  // namespace weft::tflite
