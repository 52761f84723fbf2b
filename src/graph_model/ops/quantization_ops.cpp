#include <cmath>
#include <limits>

#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::tf {
namespace {

int quantized_bits(std::int64_t bits) {
  if (bits < 1 || bits > 32) fail("num_bits must be from 1 to 32, and is {}", bits);
  return static_cast<int>(bits);
}

/// The range moves so that zero is one of the levels.
Tensor fake_quantize(OpCall& call, const Tensor& low, const Tensor& high) {
  const double first = call.bool_attr("narrow_range") ? 1 : 0;
  const double last = std::ldexp(1.0, quantized_bits(call.int_attr("num_bits", 8))) - 1;
  const Tensor scale = (high - low) / (last - first);
  const Tensor zero = floor(clip_by_value(first - low / scale, first, last) + 0.5);
  const Tensor moved_low = (first - zero) * scale;
  const Tensor clamped = maximum(minimum(call[0], (last - zero) * scale), moved_low);
  const Tensor levels = floor((clamped - moved_low) * ((last - first) / (high - low)) + 0.5);
  return where(equal(low, high), 0.0F, levels * scale + moved_low);
}

Tensor quantize_and_dequantize_op(OpCall& call) {
  const Tensor& x = call[0];
  const int bits = quantized_bits(call.is("QuantizeAndDequantizeV3") ? call.integer(3) : call.int_attr("num_bits", 8));
  const bool is_signed = call.bool_attr("signed_input", true);
  const double last = std::ldexp(1.0, is_signed ? bits - 1 : bits) - 1;
  const double first = !is_signed ? 0 : call.bool_attr("narrow_range") ? -last : -last - 1;

  const int axis = call.small_attr("axis", -1);
  Ints others = Ints::sequence(x.rank());
  if (axis != -1) others.erase(Check{}.axis(axis, x.rank()));
  const bool given = call.bool_attr("range_given", call.is("QuantizeAndDequantizeV3"));
  const auto bound = [&](int input, Tensor (*extreme)(const Tensor&, const Ints&, bool)) {
    if (given)
      return axis == -1 ? call[input] : with_trailing_ones(call[input], x.rank() - Check{}.axis(axis, x.rank()));
    return others.empty() ? x : extreme(x, others, true);
  };
  const Tensor low = bound(1, min);
  const Tensor high = bound(2, max);

  // The side that needs the coarser step sets it for both.
  constexpr float kNoBound = std::numeric_limits<float>::max();
  const Tensor scale =
      minimum(where(low * first > 0.0F, first / low, kNoBound), where(high > 0.0F, last / high, kNoBound));
  const Tensor scaled = clip_by_value(x * scale, first, last);
  const bool half_up = call.choice_attr("round_mode", {"HALF_TO_EVEN", "HALF_UP"}) == 1;
  return (half_up ? floor(scaled + 0.5) : round(scaled)) / scale;
}

Tensor dequantize_op(OpCall& call) {
  const DataType type = call.type_attr("T");
  const double steps = std::ldexp(1.0, bit_width(type)) - 1;
  const double first = type == DataType::Quint8 || type == DataType::Quint16 ? 0 : -(steps + 1) / 2;
  const int axis = call.small_attr("axis", -1);
  const int rank = axis == -1 ? 0 : call[0].rank() - Check{}.axis(axis, call[0].rank());
  const Tensor low = with_trailing_ones(call[1], rank), high = with_trailing_ones(call[2], rank);
  const int mode = call.choice_attr("mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"});
  if (mode == 2) {
    const Tensor scale = high / (first + steps);
    return call[0] * (first == 0 ? scale : maximum(scale, low / (first + (call.bool_attr("narrow_range") ? 1 : 0))));
  }
  const Tensor scale = (high - low) / steps;
  return (call[0] - first) * scale + (mode == 0 ? low : where(equal(low, high), low, round(low / scale) * scale));
}

}  // namespace

OpDefs quantization_ops() {
  static constexpr OpDef kOps[] = {
      {"Dequantize", dequantize_op},
      {"FakeQuantWithMinMaxArgs",
       +[](OpCall& call) { return fake_quantize(call, call.float_attr("min", -6.0F), call.float_attr("max", 6.0F)); }},
      {"FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel",
       +[](OpCall& call) { return fake_quantize(call, call[1], call[2]); }},
      {"QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4", quantize_and_dequantize_op},
  };
  return kOps;
}

}  // namespace weft::tf
