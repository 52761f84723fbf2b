#include "core/primitive.h"

#include <atomic>

namespace weft {
namespace {

constexpr std::string_view kUnaryOpNames[] = {
    "Abs",        "Neg",     "Sign",     "Square", "Clamp",     "Step",        "Not",       "Ceil",  "Floor", "Round",
    "Reciprocal", "Sqrt",    "Rsqrt",    "Exp",    "Expm1",     "Log",         "Log1p",     "Sin",   "Cos",   "Tan",
    "Asin",       "Acos",    "Atan",     "Sinh",   "Cosh",      "Tanh",        "Asinh",     "Acosh", "Atanh", "Erf",
    "Erfc",       "Sigmoid", "Softplus", "Elu",    "LeakyRelu", "HardSigmoid", "HardSwish", "Swish", "Gelu"};
static_assert(std::size(kUnaryOpNames) == static_cast<int>(UnaryOp::Gelu) + 1);

constexpr std::string_view kBinaryOpNames[] = {
    "Add",   "Sub",   "Mul", "Div", "FloorDiv", "Mod",       "Pow",       "Max", "Min", "SquaredDifference",
    "Atan2", "Prelu", "And", "Or",  "Xor",      "ShiftLeft", "ShiftRight"};
static_assert(std::size(kBinaryOpNames) == static_cast<int>(BinaryOp::ShiftRight) + 1);

constexpr std::string_view kCompareOpNames[] = {"Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"};
static_assert(std::size(kCompareOpNames) == static_cast<int>(CompareOp::GreaterEqual) + 1);

constexpr std::string_view kReduceOpNames[] = {"Sum", "Prod", "Max", "Min", "Mean"};
static_assert(std::size(kReduceOpNames) == static_cast<int>(ReduceOp::Mean) + 1);

constexpr std::string_view kPoolOpNames[] = {"Max", "Avg", "ArgMax"};

template <class Enum>
std::string name_in(const std::string_view* names, Enum value) {
  return std::string(names[static_cast<int>(value)]);
}

}  // namespace

std::int64_t HostKernel::next_id() {
  static std::atomic<std::int64_t> so_far = 0;
  return ++so_far;
}

std::string name_of(const Operation& op) {
  switch (op.prim) {
    case Prim::Unary:
      return name_in(kUnaryOpNames, op.as<UnaryAttrs>().op);
    case Prim::Binary:
      return name_in(kBinaryOpNames, op.as<BinaryOp>());
    case Prim::Compare:
      return name_in(kCompareOpNames, op.as<CompareOp>());
    case Prim::Reduce:
      return "Reduce" + name_in(kReduceOpNames, op.as<ReduceAttrs>().op);
    case Prim::ArgReduce:
      return "Arg" + name_in(kReduceOpNames, op.as<ArgReduceAttrs>().op);
    case Prim::Pool:
    case Prim::PoolGrad:
      return name_in(kPoolOpNames, op.as<PoolAttrs>().op) + std::string(traits_of(op.prim).name);
    case Prim::Conv:
      return op.as<ConvAttrs>().groups > 1 ? "GroupedConv" : "Conv";
    case Prim::Host:
      return op.as<HostAttrs>().kernel->name;
    default:
      return std::string(traits_of(op.prim).name);
  }
}

}  // namespace weft
