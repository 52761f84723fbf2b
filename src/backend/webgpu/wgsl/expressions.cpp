#include "backend/webgpu/wgsl/expressions.h"

#include "backend/webgpu/wgsl/shader.h"
#include "core/check.h"

namespace weft::webgpu {
namespace {

// In these, {0} and {1} are the operands, or the operand and alpha; {2} is beta.
std::string_view float_unary(UnaryOp op) {
  // clang-format off
  switch (op) {
    case UnaryOp::Abs: return "abs({0})";
    case UnaryOp::Neg: return "-{0}";
    case UnaryOp::Sign: return "select(sign({0}), 0.0, is_nan({0}))";
    case UnaryOp::Square: return "{0} * {0}";
    case UnaryOp::Clamp: return "bounded({0}, {1}, {2})";
    case UnaryOp::Step: return "select(select({1}, 1.0, {0} > 0.0), {0}, is_nan({0}))";
    case UnaryOp::Ceil: return "ceil({0})";
    case UnaryOp::Floor: return "floor({0})";
    case UnaryOp::Round: return "round({0})";
    case UnaryOp::Reciprocal: return "1.0 / {0}";
    case UnaryOp::Sqrt: return "root({0})";
    case UnaryOp::Rsqrt: return "1.0 / root({0})";
    case UnaryOp::Exp: return "exponential({0})";
    case UnaryOp::Expm1: return "expm1({0})";
    case UnaryOp::Log: return "logarithm({0})";
    case UnaryOp::Log1p: return "log1p({0})";
    case UnaryOp::Sin: return "sine({0}, 0)";
    case UnaryOp::Cos: return "sine({0}, 1)";
    case UnaryOp::Tan: return "sine({0}, 0) / sine({0}, 1)";
    case UnaryOp::Asin: return "angle({0}, root((1.0 - {0}) * (1.0 + {0})))";
    case UnaryOp::Acos: return "angle(root((1.0 - {0}) * (1.0 + {0})), {0})";
    case UnaryOp::Atan: return "angle({0}, 1.0)";
    case UnaryOp::Sinh: return "0.5 * (expm1({0}) - expm1(-{0}))";
    case UnaryOp::Cosh: return "0.5 * (exponential({0}) + exponential(-{0}))";
    case UnaryOp::Tanh: return "hyperbolic_tangent({0})";
    case UnaryOp::Asinh: return "sign({0}) * select(log1p(abs({0}) + {0} * {0} / (1.0 + sqrt({0} * {0} + 1.0))), "
                                "logarithm(abs({0})) + 0.693147181, abs({0}) > 1e9)";
    case UnaryOp::Acosh: return "logarithm({0} + root({0} - 1.0) * root({0} + 1.0))";
    case UnaryOp::Atanh: return "0.5 * (log1p({0}) - log1p(-{0}))";
    case UnaryOp::Erf: return "erf({0})";
    case UnaryOp::Erfc: return "erfc({0})";
    case UnaryOp::Sigmoid: return "sigmoid({0})";
    case UnaryOp::Softplus: return "max({0}, 0.0) + log1p(exponential(-abs({0})))";
    case UnaryOp::Elu: return "select({1} * expm1({0}), {2} * {0}, {0} >= 0.0)";
    case UnaryOp::LeakyRelu: return "select({0}, {1} * {0}, {0} < 0.0)";
    case UnaryOp::HardSigmoid: return "bounded({1} * {0} + {2}, 0.0, 1.0)";
    case UnaryOp::HardSwish: return "{0} * saturate({0} * (1.0 / 6) + 0.5)";
    case UnaryOp::Swish: return "{0} * sigmoid({0})";
    case UnaryOp::Gelu: return "0.5 * {0} * erfc({0} * -0.707106781)";
    case UnaryOp::Not: break;
  }
  // clang-format on
  fail("Not does not take float32");
}

std::string_view int_unary(UnaryOp op) {
  // clang-format off
  switch (op) {
    case UnaryOp::Sign: return "sign({0})";
    case UnaryOp::Clamp: return "min(max({0}, to_int({1})), to_int({2}))";
    case UnaryOp::Step: return "select(to_int({1}), 1, {0} > 0)";
    case UnaryOp::Not: return "~{0}";
    default: return float_unary(op);
  }
  // clang-format on
}

std::string_view binary_pattern(BinaryOp op, bool floats) {
  // clang-format off
  switch (op) {
    case BinaryOp::Add: return "{0} + {1}";
    case BinaryOp::Sub: return "{0} - {1}";
    case BinaryOp::Mul: return "{0} * {1}";
    case BinaryOp::Div: return floats ? "divide({0}, {1})" : "int_div({0}, {1})";
    case BinaryOp::FloorDiv: return floats ? "floor(divide({0}, {1}))" : "int_floor_div({0}, {1})";
    case BinaryOp::Mod: return floats ? "float_mod({0}, {1})" : "int_mod({0}, {1})";
    case BinaryOp::Pow: return floats ? "float_pow({0}, {1})" : "int_pow({0}, {1})";
    case BinaryOp::Max: return floats ? "larger({0}, {1})" : "max({0}, {1})";
    case BinaryOp::Min: return floats ? "smaller({0}, {1})" : "min({0}, {1})";
    case BinaryOp::SquaredDifference: return "({0} - {1}) * ({0} - {1})";
    case BinaryOp::Atan2: return "angle({0}, {1})";
    case BinaryOp::Prelu: return "select({0}, {0} * {1}, {0} < 0.0)";
    case BinaryOp::And: return "{0} & {1}";
    case BinaryOp::Or: return "{0} | {1}";
    case BinaryOp::Xor: return "{0} ^ {1}";
    case BinaryOp::ShiftLeft: return "{0} << u32(clamp({1}, 0, 31))";
    default: return "{0} >> u32(clamp({1}, 0, 31))";
  }
  // clang-format on
}

std::string unary_expression(const UnaryAttrs& attrs, DType dtype, const std::string& x) {
  const std::string alpha = float_literal(attrs.alpha);
  const std::string beta = float_literal(attrs.beta);
  if (dtype != DType::Bool) {
    return fmt::format(fmt::runtime(dtype == DType::Int32 ? int_unary(attrs.op) : float_unary(attrs.op)), x, alpha,
                       beta);
  }
  if (attrs.op == UnaryOp::Not) return x + " ^ 1u";
  return "u32((" + unary_expression(attrs, DType::Float32, "f32(" + x + ")") + ") != 0.0)";
}

std::string compare_expression(CompareOp op, DType dtype, const std::string& a, const std::string& b) {
  constexpr std::string_view kOperators[] = {"==", "!=", "<", "<=", ">", ">="};
  const std::string test = fmt::format("({} {} {})", a, kOperators[static_cast<int>(op)], b);
  if (dtype != DType::Float32) return "u32" + test;
  return fmt::format("u32(select({}, {}, is_nan({}) || is_nan({})))", test, op == CompareOp::NotEqual, a, b);
}

std::string cast_expression(DType from, DType to, const std::string& x) {
  const bool floats = from == DType::Float32;
  if (to == DType::Bool) return floats ? "u32((bitcast<u32>(" + x + ") << 1u) != 0u)" : "u32(" + x + " != 0)";
  return (floats && to == DType::Int32 ? "to_int" : type_name(to)) + "(" + x + ")";
}

}  // namespace

std::string binary_expression(BinaryOp op, DType dtype, const std::string& a, const std::string& b) {
  if (dtype != DType::Bool) return fmt::format(fmt::runtime(binary_pattern(op, dtype == DType::Float32)), a, b);
  return "u32((" + binary_expression(op, DType::Int32, "i32(" + a + ")", "i32(" + b + ")") + ") != 0)";
}

std::string elementwise_expression(const Operation& op, DType operand_type, std::span<const std::string> operands) {
  // clang-format off
  switch (op.prim) {
    case Prim::Unary: return unary_expression(op.as<UnaryAttrs>(), operand_type, operands[0]);
    case Prim::Binary: return binary_expression(op.as<BinaryOp>(), operand_type, operands[0], operands[1]);
    case Prim::Compare: return compare_expression(op.as<CompareOp>(), operand_type, operands[0], operands[1]);
    case Prim::Select: return fmt::format("select({}, {}, {} != 0u)", operands[2], operands[1], operands[0]);
    default: return cast_expression(operand_type, op.dtype(), operands[0]);
  }
  // clang-format on
}

Walk::Walk(const Shape& shape, const Ints& steps) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    if (!sizes.empty() && strides.back() == steps[axis] * shape[axis]) {
      sizes.back() *= shape[axis];
      strides.back() = steps[axis];
    } else {
      sizes.push_back(shape[axis]);
      strides.push_back(steps[axis]);
    }
  }
}

std::string Walk::offset(const std::string& index) const {
  std::string sum;
  std::int64_t inner = 1;
  for (std::size_t axis = sizes.size(); axis-- > 0; inner *= sizes[axis]) {
    if (strides[axis] == 0) continue;
    sum += (sum.empty() ? "" : " + ") + index;
    if (inner != 1) sum += " / " + literal(inner);
    if (axis != 0) sum += " % " + literal(sizes[axis]);
    if (strides[axis] != 1) sum += " * " + literal(strides[axis]);
  }
  return sum.empty() ? "0u" : "(" + sum + ")";
}

}  // namespace weft::webgpu
