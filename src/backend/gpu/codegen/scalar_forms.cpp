#include "backend/gpu/codegen/scalar_forms.h"

#include <unordered_set>

#include "backend/gpu/codegen/kernel_source.h"

namespace weft::gpu {
namespace {

// In these, {0} and {1} are the operands, or the operand and alpha; {2} is beta.
std::string_view float_unary(UnaryOp op) {
  // clang-format off
  switch (op) {
    case UnaryOp::Abs: return "abs({0})";
    case UnaryOp::Neg: return "-{0}";
    case UnaryOp::Sign: return "select(select(select(0.0f, -1.0f, {0} < 0.0f), 1.0f, {0} > 0.0f), 0.0f, is_nan({0}))";
    case UnaryOp::Square: return "times({0}, {0})";
    case UnaryOp::Clamp: return "clamped({0}, {1}, {2})";
    case UnaryOp::Step: return "select(select({1}, 1.0f, {0} > 0.0f), {0}, is_nan({0}))";
    case UnaryOp::Ceil: return "ceil({0})";
    case UnaryOp::Floor: return "floor({0})";
    case UnaryOp::Round: return "rintf({0})";
    case UnaryOp::Reciprocal: return "1.0f / {0}";
    case UnaryOp::Sqrt: return "sqrtf({0})";
    case UnaryOp::Rsqrt: return "rsqrtf({0})";
    case UnaryOp::Exp: return "expf({0})";
    case UnaryOp::Expm1: return "expm1f({0})";
    case UnaryOp::Log: return "logf({0})";
    case UnaryOp::Log1p: return "log1pf({0})";
    case UnaryOp::Sin: return "sinf({0})";
    case UnaryOp::Cos: return "cosf({0})";
    case UnaryOp::Tan: return "tanf({0})";
    case UnaryOp::Asin: return "asinf({0})";
    case UnaryOp::Acos: return "acosf({0})";
    case UnaryOp::Atan: return "atanf({0})";
    case UnaryOp::Sinh: return "sinhf({0})";
    case UnaryOp::Cosh: return "coshf({0})";
    case UnaryOp::Tanh: return "tanhf({0})";
    case UnaryOp::Asinh: return "asinhf({0})";
    case UnaryOp::Acosh: return "acoshf({0})";
    case UnaryOp::Atanh: return "atanhf({0})";
    case UnaryOp::Erf: return "erff({0})";
    case UnaryOp::Erfc: return "erfcf({0})";
    case UnaryOp::Sigmoid: return "sigmoid({0})";
    case UnaryOp::Softplus: return "max({0}, 0.0f) + log1pf(expf(-abs({0})))";
    case UnaryOp::Elu: return "select({1} * expm1f({0}), {2} * {0}, {0} >= 0.0f)";
    case UnaryOp::LeakyRelu: return "select({0}, {1} * {0}, {0} < 0.0f)";
    case UnaryOp::HardSigmoid: return "clamped(fma({1}, {0}, {2}), 0.0f, 1.0f)";
    case UnaryOp::HardSwish: return "{0} * min(max(fma({0}, 1.0f / 6.0f, 0.5f), 0.0f), 1.0f)";
    case UnaryOp::Swish: return "{0} * sigmoid({0})";
    case UnaryOp::Gelu: return "gelu({0})";
    case UnaryOp::Not: break;
  }
  // clang-format on
  fail("Not does not take float32");
}

// int32 wraps around, which C promises only of unsigned numbers.
std::string_view int_unary(UnaryOp op) {
  // clang-format off
  switch (op) {
    case UnaryOp::Abs: return "select({0}, i32(0u - u32({0})), {0} < 0)";
    case UnaryOp::Neg: return "i32(0u - u32({0}))";
    case UnaryOp::Sign: return "i32({0} > 0) - i32({0} < 0)";
    case UnaryOp::Square: return "i32(u32({0}) * u32({0}))";
    case UnaryOp::Clamp: return "min(max({0}, to_int({1})), to_int({2}))";
    case UnaryOp::Step: return "select(to_int({1}), 1, {0} > 0)";
    case UnaryOp::Not: return "~{0}";
    default: fail("internal error: a function of floats is given int32");
  }
  // clang-format on
}

std::string_view binary_form(BinaryOp op, bool floats) {
  // clang-format off
  switch (op) {
    case BinaryOp::Add: return floats ? "{0} + {1}" : "i32(u32({0}) + u32({1}))";
    case BinaryOp::Sub: return floats ? "{0} - {1}" : "i32(u32({0}) - u32({1}))";
    case BinaryOp::Mul: return floats ? "times({0}, {1})" : "i32(u32({0}) * u32({1}))";
    case BinaryOp::Div: return floats ? "divide({0}, {1})" : "int_div({0}, {1})";
    case BinaryOp::FloorDiv: return floats ? "floor_divide({0}, {1})" : "int_floor_div({0}, {1})";
    case BinaryOp::Mod: return floats ? "float_mod({0}, {1})" : "int_mod({0}, {1})";
    case BinaryOp::Pow: return floats ? "powf({0}, {1})" : "int_pow({0}, {1})";
    case BinaryOp::Max: return floats ? "larger({0}, {1})" : "max({0}, {1})";
    case BinaryOp::Min: return floats ? "smaller({0}, {1})" : "min({0}, {1})";
    case BinaryOp::SquaredDifference:
      return floats ? "times({0} - {1}, {0} - {1})" : "i32((u32({0}) - u32({1})) * (u32({0}) - u32({1})))";
    case BinaryOp::Atan2: return "atan2f({0}, {1})";
    case BinaryOp::Prelu: return "select({0}, {0} * {1}, {0} < 0.0f)";
    case BinaryOp::And: return "{0} & {1}";
    case BinaryOp::Or: return "{0} | {1}";
    case BinaryOp::Xor: return "{0} ^ {1}";
    case BinaryOp::ShiftLeft: return "i32(u32({0}) << u32(min(max({1}, 0), 31)))";
    case BinaryOp::ShiftRight: return "{0} >> u32(min(max({1}, 0), 31))";
  }
  // clang-format on
  __builtin_unreachable();
}

std::string unary_expression(const UnaryAttrs& attrs, DType dtype, const std::string& x) {
  if (dtype != DType::Bool) {
    return fmt::format(fmt::runtime(dtype == DType::Int32 ? int_unary(attrs.op) : float_unary(attrs.op)), x,
                       float_literal(attrs.alpha), float_literal(attrs.beta));
  }
  if (attrs.op == UnaryOp::Not) return "flag(!bool(" + x + "))";
  return "flag((" + unary_expression(attrs, DType::Float32, "f32(" + x + ")") + ") != 0.0f)";
}

bool holds_floats(DType dtype) { return dtype != DType::Int32 && dtype != DType::Bool; }

std::string_view compare_operator(CompareOp op) {
  // clang-format off
  switch (op) {
    case CompareOp::Equal: return "==";
    case CompareOp::NotEqual: return "!=";
    case CompareOp::Less: return "<";
    case CompareOp::LessEqual: return "<=";
    case CompareOp::Greater: return ">";
    case CompareOp::GreaterEqual: return ">=";
  }
  // clang-format on
  __builtin_unreachable();
}

std::string compare_expression(CompareOp op, DType dtype, const std::string& a, const std::string& b) {
  const std::string test = fmt::format("({} {} {})", a, compare_operator(op), b);
  if (!holds_floats(dtype)) return "flag" + test;
  return fmt::format("flag(compared({}, {}, {}, {}))", test, a, b, op == CompareOp::NotEqual);
}

std::string cast_expression(DType from, DType to, const std::string& x) {
  if (to != DType::Bool) return (holds_floats(from) && to == DType::Int32 ? "to_int" : type_name(to)) + "(" + x + ")";
  return holds_floats(from) ? "flag((bitcast<u32>(" + x + ") << 1u) != 0u)" : "flag(bool(" + x + "))";
}

constexpr std::string_view kSharedFunctions[] = {
    // The formulas of core/sampling.h. The angle is shifted into [-pi, pi), where a GPU's cosine is most accurate.
    R"(random_normal(key: vec4<i32>, i: u32, bound: f32) -> f32 {
  for (var draw: u32 = 0u; ; draw += 2u) {
    let radius: f32 = sqrt(max(0.0f, -2.0f * log(random_uniform(key, i, draw) + 5.9604644775390625e-8f)));
    let value: f32 = -radius * cos(6.283185307f * (random_uniform(key, i, draw + 1u) - 0.5f));
    if (abs(value) <= bound) { return value; }
  }
})",
    R"(random_uniform(key: vec4<i32>, i: u32, draw: u32) -> f32 {
  let bits: u32 = mix_bits(mix_bits(mix_bits(i + u32(key[0])) ^ u32(key[1])) + u32(key[2]) + draw * 0x9e3779b9u);
  return f32((bits ^ u32(key[3])) >> 8u) * 5.9604644775390625e-8f;
})",
    R"(mix_bits(x: u32) -> u32 {
  let a: u32 = (x ^ (x >> 16u)) * 0x7feb352du;
  let b: u32 = (a ^ (a >> 15u)) * 0x846ca68bu;
  return b ^ (b >> 16u);
})",
    R"(float_mod(a: f32, b: f32) -> f32 {
  let rest: f32 = fmodf(a, b);
  return select(rest, rest + b, rest != 0.0f && (rest < 0.0f) != (b < 0.0f));
})",
    R"(int_floor_div(a: i32, b: i32) -> i32 { return int_div(a, b) - i32(int_mod(a, b) != 0 && (a < 0) != (b < 0)); })",
    R"(int_mod(a: i32, b: i32) -> i32 {
  let rest: i32 = i32(u32(a) - u32(int_div(a, b)) * u32(b));
  return select(rest + select(0, b, rest != 0 && (rest < 0) != (b < 0)), 0, b == 0);
})",
    R"(int_div(a: i32, b: i32) -> i32 {
  if (b == 0 || b == -1) { return i32(u32(a) * u32(b)); }
  return a / b;
})",
    R"(int_pow(a: i32, b: i32) -> i32 {
  if (b < 0) { return select(0, select(a, 1, (b & 1) == 0), a == 1 || a == -1); }
  var result: u32 = 1u;
  var base: u32 = u32(a);
  for (var rest: i32 = b; rest > 0; rest >>= 1u) {
    if ((rest & 1) != 0) { result *= base; }
    base *= base;
  }
  return i32(result);
})",
};

}  // namespace

std::string binary_expression(BinaryOp op, DType dtype, const std::string& a, const std::string& b) {
  if (dtype != DType::Bool) return fmt::format(fmt::runtime(binary_form(op, holds_floats(dtype))), a, b);
  return "flag(bool(" + binary_expression(op, DType::Int32, "i32(" + a + ")", "i32(" + b + ")") + "))";
}

std::string scalar_expression(const Operation& op, DType operand_type, std::span<const std::string> operands) {
  // clang-format off
  switch (op.prim) {
    case Prim::Unary: return unary_expression(op.as<UnaryAttrs>(), operand_type, operands[0]);
    case Prim::Binary: return binary_expression(op.as<BinaryOp>(), operand_type, operands[0], operands[1]);
    case Prim::Compare: return compare_expression(op.as<CompareOp>(), operand_type, operands[0], operands[1]);
    case Prim::Select: return fmt::format("select({}, {}, bool({}))", operands[2], operands[1], operands[0]);
    default: return cast_expression(operand_type, op.dtype(), operands[0]);
  }
  // clang-format on
}

std::string scatter_expression(ScatterOp op, DType dtype) {
  if (op == ScatterOp::Assign) return "update";
  const BinaryOp extreme = op == ScatterOp::Max ? BinaryOp::Max : BinaryOp::Min;
  const BinaryOp combined = op == ScatterOp::Add ? BinaryOp::Add : op == ScatterOp::Mul ? BinaryOp::Mul : extreme;
  return binary_expression(combined, dtype, "total", "update");
}

std::string functions_called_by(std::string_view source, std::span<const std::string_view> library) {
  // One pass finds every name before a bracket. A search for each function would be most of a kernel's printing.
  std::unordered_set<std::string_view> called;
  const auto note_calls = [&](std::string_view text) {
    const char *name = text.data(), *const end = name + text.size();
    for (const char* at = name; at != end; ++at) {
      const char c = *at;
      if (c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z')) continue;
      if (c == '(' && at != name) called.emplace(name, at - name);
      name = at + 1;
    }
  };
  note_calls(source);
  std::string functions;
  for (const std::string_view function : library) {
    if (!called.contains(function.substr(0, function.find('(')))) continue;
    note_calls(function);
    functions.insert(0, fmt::format("fn {}\n", function));
  }
  return functions;
}

std::span<const std::string_view> shared_functions() { return kSharedFunctions; }

}  // namespace weft::gpu
