#include <cmath>
#include <numbers>

#include "converter/tfjs_ops.h"
#include "core/check.h"
#include "core/numbers.h"

namespace weft::converter {
namespace {

Sizes joint_shape(const Values& operands) {
  Sizes shape;
  for (const Value& operand : operands) {
    if (operand.shape.size() > shape.size()) shape.insert(shape.begin(), operand.shape.size() - shape.size(), 1);
    auto size = shape.rbegin();
    for (auto own = operand.shape.rbegin(); own != operand.shape.rend(); ++own, ++size) {
      if (*own != 1) *size = *own;
    }
  }
  return shape;
}

/// Applies an op to a tensor and a number.
Value with(Builder& graph, const char* op, const Value& x, double operand) {
  return apply(graph, op, {x, number(operand, x.dtype)});
}

Value scaled(Builder& graph, const Value& x, double scale) { return scale == 1 ? x : with(graph, "Mul", x, scale); }

Value clamped(Builder& graph, Value x, float low, float high) {
  if (low == 0 && high == 6 && x.dtype == DType::Float32) return apply(graph, "Relu6", {x});
  if (low == 0 && x.dtype == DType::Float32) {
    x = apply(graph, "Relu", {x});
  } else if (!std::isinf(low)) {
    x = with(graph, "Maximum", x, low);
  }
  return std::isinf(high) ? x : with(graph, "Minimum", x, high);
}

Value hard_sigmoid(Builder& graph, const Value& x, double slope, double offset) {
  return clamped(graph, with(graph, "AddV2", scaled(graph, x, slope), offset), 0, 1);
}

// TF.js's Abs is exact only for floats.
Value magnitude(Builder& graph, const Value& x) {
  return x.dtype == DType::Float32 ? apply(graph, "Abs", {x}) : apply(graph, "Maximum", {x, apply(graph, "Neg", {x})});
}

// TF.js fails on a BitwiseAnd in a graph, so this splits the numbers into bits and multiplies those.
Value common_bits(Builder& graph, const Value& a, const Value& b) {
  std::vector<std::int32_t> powers = {1};
  while (powers.size() < 31) powers.push_back(powers.back() * 2);
  const Value places = constant(tensor(powers));
  const auto bits = [&](const Value& x) {
    Sizes shape = x.shape;
    shape.emplace_back(1);
    return with(graph, "FloorMod", apply(graph, "FloorDiv", {reshape(graph, x, shape), places}), 2);
  };
  const Value terms = apply(graph, "Mul", {apply(graph, "Mul", {bits(a), places}), bits(b)});
  const Value low = reshape(graph, reduce(graph, ReduceOp::Sum, terms, terms.rank() - 1), joint_shape({a, b}));
  const Value are_negative = compare(graph, CompareOp::Less, apply(graph, "Maximum", {a, b}), number(0, a.dtype));
  return select(graph, are_negative, with(graph, "AddV2", low, INT32_MIN), low);
}

Value logical(Builder& graph, BinaryOp op, const Value& a, const Value& b) {
  if (op == BinaryOp::And || op == BinaryOp::Min || op == BinaryOp::Mul) return apply(graph, "LogicalAnd", {a, b});
  return apply(graph, op == BinaryOp::Xor || op == BinaryOp::Sub ? "NotEqual" : "LogicalOr", {a, b});
}

Value power_of_two(Builder& graph, const Value& count, int most) {
  return apply(graph, "Pow", {number(2, DType::Int32), clamped(graph, count, 0, static_cast<float>(most))});
}

/// Keeps so many significant bits (Veltkamp's splitting). `least` is the smallest normal magnitude.
Value rounded_to_bits(Builder& graph, const Value& x, int bits, double least, double overflow) {
  const Value split = scaled(graph, x, std::ldexp(1.0, 24 - bits) + 1);
  const Value normal = apply(graph, "Sub", {split, apply(graph, "Sub", {split, x})});
  const double unit = std::ldexp(least, 1 - bits);
  const Value tiny = scaled(graph, apply(graph, "Round", {scaled(graph, x, 1 / unit)}), unit);
  const auto is_below = [&](double bound) {
    return compare(graph, CompareOp::Less, magnitude(graph, x), number(bound, x.dtype));
  };
  return select(graph, is_below(overflow), select(graph, is_below(least), tiny, normal), scaled(graph, x, INFINITY));
}

}  // namespace

Value apply(Builder& graph, const char* op, const Values& operands) {
  return graph.add(op, operands, operands.back().dtype, joint_shape(operands));
}

Value unary(Builder& graph, const UnaryAttrs& attrs, const Value& x) {
  const auto is_positive = [&] { return compare(graph, CompareOp::Greater, x, number(0, x.dtype)); };
  const auto times_x = [&](const Value& factor) { return apply(graph, "Mul", {x, factor}); };
  const auto [op, alpha, beta] = attrs;
  switch (op) {
    case UnaryOp::Abs:
      return magnitude(graph, x);
    case UnaryOp::Square:
      return times_x(x);
    case UnaryOp::Clamp:
      return clamped(graph, x, alpha, beta);
    case UnaryOp::Step:
      return select(graph, is_positive(), number(1, x.dtype), number(alpha, x.dtype));
    case UnaryOp::Not:
      return x.dtype == DType::Bool ? apply(graph, "LogicalNot", {x}) : apply(graph, "Sub", {number(-1, x.dtype), x});
    case UnaryOp::Erfc:
      return apply(graph, "Sub", {number(1, x.dtype), apply(graph, "Erf", {x})});
    case UnaryOp::Elu:
      if (alpha == beta) return scaled(graph, apply(graph, "Elu", {x}), alpha);
      return select(graph, is_positive(), scaled(graph, x, beta), scaled(graph, apply(graph, "Expm1", {x}), alpha));
    case UnaryOp::LeakyRelu:
      return graph.add("LeakyRelu", {x}, x.dtype, x.shape, {float_attr("alpha", alpha)});
    case UnaryOp::HardSigmoid:
      return hard_sigmoid(graph, x, alpha, beta);
    case UnaryOp::HardSwish:
      return times_x(hard_sigmoid(graph, x, 1.0 / 6, 0.5));
    case UnaryOp::Swish:
      return times_x(apply(graph, "Sigmoid", {x}));
    case UnaryOp::Gelu: {
      const Value erf = apply(graph, "Erf", {scaled(graph, x, 1 / std::numbers::sqrt2)});
      return times_x(with(graph, "AddV2", scaled(graph, erf, 0.5), 0.5));
    }
    default:
      // The others have TensorFlow's names.
      return apply(graph, name_of({Prim::Unary, {}, attrs}).c_str(), {x});
  }
}

Value binary(Builder& graph, BinaryOp op, const Value& a, const Value& b) {
  if (a.dtype == DType::Bool) return logical(graph, op, a, b);
  const bool is_float = a.dtype == DType::Float32;
  const auto both = [&](const char* name) { return apply(graph, name, {a, b}); };
  switch (op) {
    case BinaryOp::Add:
      return both("AddV2");
    case BinaryOp::Sub:
      return both("Sub");
    case BinaryOp::Mul:
      return both("Mul");
    case BinaryOp::Div: {
      if (is_float) return both("RealDiv");
      // TF.js rounds a quotient of integers down, and not towards zero.
      const Value sign = apply(graph, "Mul", {apply(graph, "Sign", {a}), apply(graph, "Sign", {b})});
      return apply(graph, "Mul", {apply(graph, "FloorDiv", {magnitude(graph, a), magnitude(graph, b)}), sign});
    }
    case BinaryOp::FloorDiv:
      return is_float ? apply(graph, "Floor", {both("RealDiv")}) : both("FloorDiv");
    case BinaryOp::Mod:
      return both("FloorMod");
    case BinaryOp::Pow:
      return both("Pow");
    case BinaryOp::Max:
      return both("Maximum");
    case BinaryOp::Min:
      return both("Minimum");
    case BinaryOp::SquaredDifference:
      return both("SquaredDifference");
    case BinaryOp::Atan2:
      return both("Atan2");
    case BinaryOp::Prelu:
      return both("Prelu");
    case BinaryOp::And:
      return common_bits(graph, a, b);
    case BinaryOp::Or:
    case BinaryOp::Xor: {
      const Value common = common_bits(graph, a, b), only_a = apply(graph, "Sub", {a, common});
      return apply(graph, "AddV2", {only_a, op == BinaryOp::Or ? b : apply(graph, "Sub", {b, common})});
    }
    case BinaryOp::ShiftLeft:
      return apply(graph, "Mul", {a, power_of_two(graph, b, 31)});
    case BinaryOp::ShiftRight: {
      // In two steps, as int32 does not hold the 31st power.
      const Value first = apply(graph, "FloorDiv", {a, power_of_two(graph, b, 30)});
      return apply(graph, "FloorDiv", {first, power_of_two(graph, with(graph, "Sub", b, 30), 1)});
    }
  }
  __builtin_unreachable();
}

Value wrapped_quotient(Builder& graph, const Value& wrapped, const Value& rough, const Value& divisor) {
  const auto remainder = [&](const Value& quotient) {
    return apply(graph, "Sub", {wrapped, apply(graph, "Mul", {quotient, divisor})});
  };
  const Value ratio = apply(graph, "RealDiv", {rough, convert(graph, divisor, DType::Float32)});
  const Value estimate = convert(graph, ratio, DType::Int32);
  // The true remainder of the estimate fits in int32, so it is exact although both of its terms may have wrapped.
  const Value down = apply(graph, "AddV2", {estimate, apply(graph, "FloorDiv", {remainder(estimate), divisor})});
  const Value zero = number(0, DType::Int32);
  const Value rounds_up =
      apply(graph, "LogicalAnd",
            {compare(graph, CompareOp::Less, down, zero), compare(graph, CompareOp::NotEqual, remainder(down), zero)});
  return select(graph, rounds_up, with(graph, "AddV2", down, 1), down);
}

Value compare(Builder& graph, CompareOp op, const Value& a, const Value& b) {
  return graph.add(name_of({Prim::Compare, {}, op}), {a, b}, DType::Bool, joint_shape({a, b}));
}

Value select(Builder& graph, const Value& condition, const Value& a, const Value& b) {
  if (a.dtype == DType::String) fail("TF.js cannot choose between strings");
  return apply(graph, "SelectV2", {condition, a, b});
}

Value convert(Builder& graph, const Value& x, DType dtype) {
  if (x.dtype == dtype) return x;
  return graph.add("Cast", {x}, dtype, x.shape, {type_attr("SrcT", x.dtype), type_attr("DstT", dtype)});
}

Value within_type(Builder& graph, const Value& x, DType dtype) {
  if (dtype == DType::Float16) return rounded_to_bits(graph, x, 11, 0x1p-14, 65520);
  if (dtype == DType::BFloat16) return rounded_to_bits(graph, x, 8, 0x1p-100, 0x1p110);
  if (!is_integer(dtype) || element_bytes(dtype) >= 4) return x;
  const auto lowest = static_cast<double>(lowest_of(dtype)),
             count = static_cast<double>(highest_of(dtype)) + 1 - lowest;
  if (lowest == 0) return with(graph, "FloorMod", x, count);
  return with(graph, "AddV2", with(graph, "FloorMod", with(graph, "Sub", x, lowest), count), lowest);
}

}  // namespace weft::converter
