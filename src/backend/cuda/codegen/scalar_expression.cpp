#include "backend/cuda/codegen/source.h"

namespace weft::cuda {
namespace {

// In the order of UnaryOp. {0} is x, {1} alpha and {2} beta.
constexpr const char* kUnaryForms[] = {
    "magnitude({0})",
    "negated({0})",
    "{0} > 0 ? 1 : {0} < 0 ? -1 : 0",
    "times({0}, {0})",
    "clamped({0}, {1}, {2})",
    "{0} != {0} ? {0} : {0} > 0 ? 1 : {1}",
    "inverted({0})",
    "ceilf({0})",
    "floorf({0})",
    "rintf({0})",
    "1 / {0}",
    "sqrtf({0})",
    "rsqrtf({0})",
    "expf({0})",
    "expm1f({0})",
    "logf({0})",
    "log1pf({0})",
    "sinf({0})",
    "cosf({0})",
    "tanf({0})",
    "asinf({0})",
    "acosf({0})",
    "atanf({0})",
    "sinhf({0})",
    "coshf({0})",
    "tanhf({0})",
    "asinhf({0})",
    "acoshf({0})",
    "atanhf({0})",
    "erff({0})",
    "erfcf({0})",
    "sigmoid({0})",
    "({0} > 0 ? {0} : 0) + log1pf(expf(-fabsf({0})))",
    "{0} >= 0 ? {2} * {0} : {1} * expm1f({0})",
    "{0} < 0 ? {1} * {0} : {0}",
    "clamped(fmaf({1}, {0}, {2}), 0, 1)",
    "{0} * clamped(fmaf({0}, 1.0f / 6, 0.5f), 0, 1)",
    "{0} * sigmoid({0})",
    "{0} * fmaf(erff({0} * 0.70710678118654752f), 0.5f, 0.5f)",
};
static_assert(std::size(kUnaryForms) == static_cast<std::size_t>(UnaryOp::Gelu) + 1);

constexpr const char* kBinaryForms[] = {
    "plus({0}, {1})",
    "minus({0}, {1})",
    "times({0}, {1})",
    "quotient({0}, {1})",
    "floor_quotient({0}, {1})",
    "modulo({0}, {1})",
    "power({0}, {1})",
    "larger({0}, {1})",
    "smaller({0}, {1})",
    "times(minus({0}, {1}), minus({0}, {1}))",
    "atan2f({0}, {1})",
    "{0} < 0 ? {0} * {1} : {0}",
    "{0} & {1}",
    "{0} | {1}",
    "{0} ^ {1}",
    "u32({0}) << min(max({1}, 0), 31)",
    "{0} >> min(max({1}, 0), 31)",
};
static_assert(std::size(kBinaryForms) == static_cast<std::size_t>(BinaryOp::ShiftRight) + 1);

constexpr const char* kComparisons[] = {"==", "!=", "<", "<=", ">", ">="};

}  // namespace

std::string scalar_expression(const GraphNode& node, const std::vector<std::string>& operands) {
  const std::string& x = operands[0];
  switch (node.prim) {
    case Prim::Unary: {
      const auto [op, alpha, beta] = node.as<UnaryAttrs>();
      return fmt::format(fmt::runtime(kUnaryForms[static_cast<int>(op)]), x, float_literal(alpha), float_literal(beta));
    }
    case Prim::Binary:
      return fmt::format(fmt::runtime(kBinaryForms[static_cast<int>(node.as<BinaryOp>())]), x, operands[1]);
    case Prim::Compare:
      return fmt::format("{} {} {}", x, kComparisons[static_cast<int>(node.as<CompareOp>())], operands[1]);
    case Prim::Select:
      return fmt::format("{} ? {} : {}", x, operands[1], operands[2]);
    default:
      return node.dtype() == DType::Int32 ? "to_int(" + x + ")" : node.dtype() == DType::Bool ? x + " != 0" : x;
  }
}

}  // namespace weft::cuda
