#include <cfloat>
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
  if (bits < 1 || bits > 62) fail("num_bits must be from 1 to 62, and is {}", bits);
  return static_cast<int>(bits);
}

/// The range moves so that zero is one of the levels.
Tensor fake_quantize(OpCall& call, const Tensor& low, const Tensor& high) {
  const double first = call.bool_attr("narrow_range") ? 1 : 0;
  const double last = std::ldexp(1.0, quantized_bits(call.int_attr("num_bits"))) - 1;
  const Tensor scale = (high - low) / (last - first);
  const Tensor zero = floor(clip_by_value(first - low / scale, first, last) + 0.5);
  const Tensor moved_low = (first - zero) * scale;
  const Tensor clamped = maximum(minimum(call[0], (last - zero) * scale), moved_low);
  const Tensor inverse = (last - first) / (high - low);
  // TensorFlow's FakeQuantWithMinMaxVars divides by the scale, and the other forms multiply by its inverse. The two
  // round ties differently.
  const Tensor steps =
      call.is("FakeQuantWithMinMaxVars") ? (clamped - moved_low) / scale : (clamped - moved_low) * inverse;
  const Tensor levels = floor(steps - floor(0.5 - moved_low * inverse) + 0.5);
  return where(logical_and(equal(low, 0.0F), equal(high, 0.0F)), 0.0F, levels * scale);
}

Tensor quantize_and_dequantize_op(OpCall& call) {
  const Tensor& x = call[0];
  const int bits = quantized_bits(call.is("QuantizeAndDequantizeV3") ? call.integer(3) : call.int_attr("num_bits"));
  const bool is_signed = call.bool_attr("signed_input");
  const double last = std::ldexp(1.0, is_signed ? bits - 1 : bits) - 1;
  const bool is_narrow = call.bool_attr("narrow_range");
  const double first = !is_signed ? 0 : is_narrow ? -last : -last - 1;

  const int axis = call.small_attr("axis");
  Ints others = Ints::sequence(x.rank());
  if (axis != -1) others.erase(Check{}.axis(axis, x.rank()));
  const bool given = call.bool_attr("range_given");
  const auto bound = [&](int input, Tensor (*extreme)(const Tensor&, const Ints&, bool)) {
    if (given)
      return axis == -1 ? call[input] : with_trailing_ones(call[input], x.rank() - Check{}.axis(axis, x.rank()));
    return others.empty() ? x : extreme(x, others, true);
  };
  const Tensor low = bound(1, min);
  const Tensor high = bound(2, max);

  // The side that needs the coarser step sets it for both.
  const double no_bound = x.dtype() == DType::Float64 ? DBL_MAX : FLT_MAX;
  const Tensor low_scale = where(low * first > 0.0F, first / low, no_bound),
               high_scale = where(high * last > 0.0F, last / high, no_bound);
  const Tensor low_decides = low_scale < high_scale;
  const Tensor step = where(low_decides, low / first, high / last);
  const Tensor clamped =
      given ? maximum(minimum(x, where(low_decides, last * step, high)), where(low_decides, low, first * step)) : x;
  const Tensor scaled = clamped * minimum(low_scale, high_scale);
  const bool half_up = call.choice_attr("round_mode", {"HALF_TO_EVEN", "HALF_UP"}) == "HALF_UP";
  return (half_up ? floor(scaled + 0.5) : round(scaled)) * step;
}

Tensor dequantize_op(OpCall& call) {
  const DataType type = call.type_attr("T");
  const double steps = std::ldexp(1.0, 8 * stored_size(type)) - 1;
  const double first = type == DataType::Quint8 || type == DataType::Quint16 ? 0 : -(steps + 1) / 2;
  const int axis = call.small_attr("axis");
  const int rank = axis == -1 ? 0 : call[0].rank() - Check{}.axis(axis, call[0].rank());
  const Tensor low = with_trailing_ones(call[1], rank), high = with_trailing_ones(call[2], rank);
  const double narrowing = call.bool_attr("narrow_range") ? 1 : 0;
  const Tensor levels = cast(call[0], DType::Float32);
  const std::string_view mode = call.choice_attr("mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"});
  if (mode == "SCALED") {
    const Tensor scale = high / (first + steps);
    return levels * (first == 0 ? scale : maximum(scale, low / (first + narrowing)));
  }
  const Tensor scale = (high - low) / steps;
  return (levels - first) * scale +
         (mode == "MIN_COMBINED" ? low : where(equal(low, high), low, round(low / scale) * scale));
}

}  // namespace

OpDefs quantization_ops() {
  static constexpr OpDef kOps[] = {
      {"Dequantize", dequantize_op},
      {"FakeQuantWithMinMaxArgs",
       +[](OpCall& call) { return fake_quantize(call, call.float_attr("min"), call.float_attr("max")); }},
      {"FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel",
       +[](OpCall& call) { return fake_quantize(call, call[1], call[2]); }},
      {"QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4", quantize_and_dequantize_op},
  };
  return kOps;
}

}  // namespace weft::tf
