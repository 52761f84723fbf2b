// The instructions that fused regions are made of. Each does one op to a small block.
#pragma once

#include <cstdint>

#include "core/primitive.h"

namespace weft::cpu {

/// No target has more 32-bit lanes than this.
inline constexpr int kMaxLanes = 16;

/// A block of 32-bit lanes: floats, the bits of int32s, or bools as int32 0 and 1.
struct LaneBlock {
  float* data;
  std::int64_t row_stride;
  /// All ones; or zero for a block of one value, of which `data` then holds `kMaxLanes` copies.
  std::int64_t column_mask;
};

struct OpParameters {
  int code = 0;  ///< The UnaryOp or BinaryOp.
  float alpha = 0;
  float beta = 0;
};

/// `out` may be one of the operands.
struct OpCall {
  LaneBlock out;
  LaneBlock in[3];
  std::int64_t rows;
  std::int64_t columns;
  OpParameters parameters;
};

using OpFunction = void (*)(const OpCall& call);

/// new_weights = weights * kept - first * scale / (sqrt(second) + epsilon), with the moments as they are after the
/// step.
struct AdamUpdate {
  /// after = before * decay + term * rate. The terms are the gradient and its square.
  struct Moment {
    const float* before;
    float* after;
    float decay, rate;
  };

  const float* gradient;
  Moment first, second;
  const float* weights;
  float* new_weights;
  float kept, scale, epsilon;
};

struct LstmRow {
  /// Positions in `inputs` and in `results`, which both start with the four gates.
  enum Gate : int { kInputGate, kForgetGate, kCandidate, kOutputGate };
  static constexpr int kOldCell = 4, kInputs = 5;
  static constexpr int kNewCell = 4, kNewCellTanh = 5, kNewState = 6, kResults = 7;

  /// The gates are given before their activations.
  const float* inputs[kInputs];
  /// The gates are stored after their activations. Null for a result that is not wanted.
  float* results[kResults];
};

/// Each lookup takes the operands' dtype, and gives null for an op that has no vector form.
struct VectorOps {
  OpFunction (*unary)(UnaryOp op, DType dtype);
  OpFunction (*binary)(BinaryOp op, DType dtype);
  OpFunction (*compare)(CompareOp op, DType dtype);
  OpFunction (*cast)(DType from, DType to);
  OpFunction select;
  OpFunction copy;
  /// a * b + c, rounded twice, as the two ops would.
  OpFunction multiply_add;
  /// a to the power `alpha`, a small whole number.
  OpFunction whole_power;

  /// Dense bools to lanes, and back. `widen` may write up to a whole vector past `count`.
  void (*widen)(const std::uint8_t* from, float* to, std::int64_t count);
  void (*narrow)(const float* from, std::uint8_t* to, std::int64_t count);
  /// Elements [first, first + count) of Random.
  void (*random)(Distribution distribution, const std::uint32_t* key, std::uint32_t first, std::int64_t count,
                 float* to);
  void (*adam)(const AdamUpdate& update, std::int64_t begin, std::int64_t end);
  void (*lstm)(const LstmRow& row, std::int64_t units);
};

}  // namespace weft::cpu
