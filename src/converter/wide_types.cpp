// TF.js has 32-bit numbers only. Ids, positions and masks of 64 bits lose nothing by that, but some arithmetic does.
#include "converter/lowering.h"
#include "core/check.h"
#include "core/numbers.h"

namespace weft::converter {
namespace {

bool is_small_constant(const GraphNode& node) {
  constexpr double kLargestFactor = 1 << 12;
  for (std::int64_t i = 0; i < node.type.elements(); ++i) {
    if (std::abs(number_at<double>(node.constant->data(), node.dtype(), i)) > kLargestFactor) return false;
  }
  return true;
}

/// Whether a float is clipped to bounds that int32 does not hold, as `saturate_cast` does for a wider type.
bool clips_past_int32(const GraphNode& node) {
  if (!node.is(UnaryOp::Clamp)) return false;
  const auto [op, low, high] = node.as<UnaryAttrs>();
  return (std::isfinite(low) && low < -0x1p31F) || (std::isfinite(high) && high > 0x1p31F);
}

}  // namespace

void require_narrow_arithmetic(const Graph& trace) {
  // Of each value: whether it still has the precision of a float64 input, and whether it may be a large integer.
  std::vector<bool> is_precise(trace.size()), is_large(trace.size());
  // Whether it depends on the inputs, and whether float32 would round it otherwise.
  std::vector<bool> is_data(trace.size()), is_inexact(trace.size());
  for (ValueId id = 0; id < trace.size(); ++id) {
    const GraphNode& node = trace[id];
    const auto count = [&](const std::vector<bool>& flags) {
      return std::count_if(node.inputs.begin(), node.inputs.end(), [&](ValueId input) { return flags[input]; });
    };
    is_precise[id] = node.dtype() == DType::Float64 && (node.is(Prim::Input) || count(is_precise) > 0);
    if (is_precise[id] && (node.is(Prim::Binary) || node.is(Prim::Unary) || node.is(Prim::MatMul)))
      fail("it computes with its inputs in float64, which TF.js lacks");
    is_data[id] = node.is(Prim::Input) || count(is_data) > 0;
    is_inexact[id] =
        node.dtype() == DType::Float64 && (count(is_inexact) > 0 || (is_data[id] && node.is(Prim::Binary)));
    if (count(is_inexact) > 0 && (node.is(UnaryOp::Floor) || node.is(UnaryOp::Ceil) || is_integer(node.dtype())))
      fail("it rounds what it has computed in float64, which TF.js lacks");
    if (!is_integer(node.dtype()) || element_bytes(node.dtype()) < 4) continue;
    if (node.is(Prim::Cast) && node.dtype() != DType::Int32 && clips_past_int32(trace[node.inputs[0]]))
      fail("it saturates a cast to {} past the range of int32, TF.js's widest", node.dtype());
    is_large[id] = node.is(Prim::Constant)                       ? !is_small_constant(node)
                   : node.is(Prim::Input) || node.is(Prim::Host) ? true
                   : node.is(Prim::Cast) ? is_large[node.inputs[0]] || is_floating(trace[node.inputs[0]].dtype())
                                         : count(is_large) > 0;
    const bool multiplies = node.is(BinaryOp::Mul) || node.is(Prim::MatMul);
    const bool grows = node.is(BinaryOp::Pow) || node.is(BinaryOp::ShiftLeft) || node.is(ReduceOp::Prod) ||
                       node.is(UnaryOp::Square) || node.is(BinaryOp::SquaredDifference);
    if (node.dtype() != DType::Int32 && count(is_large) > (multiplies ? 1 : 0) && (multiplies || grows))
      fail("it multiplies {} values, which could overflow int32, TF.js's widest", node.dtype());
  }
}

}  // namespace weft::converter
