#include "core/primitive.h"

namespace weft {
namespace {

constexpr std::string_view kPrimNames[] = {
    "Input",         "Constant",       "Iota",      "Random",   "Unary",   "Binary",     "Compare",   "Select",  "Cast",
    "Reshape",       "Transpose",      "Broadcast", "Slice",    "Pad",     "Concat",     "Gather",    "Scatter", "TopK",
    "SearchSorted",  "Reduce",         "ArgReduce", "Scan",     "Softmax", "LogSoftmax", "Normalize", "MatMul",  "Conv",
    "ConvGradInput", "ConvGradFilter", "Pool",      "PoolGrad", "Resize",  "ResizeGrad", "Fft",       "Host"};
static_assert(std::size(kPrimNames) == static_cast<int>(Prim::Host) + 1);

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

std::string_view to_string(Prim prim) { return kPrimNames[static_cast<int>(prim)]; }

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
      return name_in(kPoolOpNames, op.as<PoolAttrs>().op) + name_in(kPrimNames, op.prim);
    case Prim::Conv:
      return op.as<ConvAttrs>().groups > 1 ? "GroupedConv" : "Conv";
    case Prim::Host:
      return op.as<HostAttrs>().kernel->name;
    default:
      return name_in(kPrimNames, op.prim);
  }
}

}  // namespace weft
