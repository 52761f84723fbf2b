// At a kink, each rule takes the side that TF.js takes. Activations are differentiated from their output where that
// is possible, so that their input need not be stored and they can fuse into the kernel before them.
#include <cmath>
#include <numbers>

#include "autodiff/rules.h"
#include "ops/primitives.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"

namespace weft::autodiff {
namespace {

constexpr double kErfSlope = 2 * std::numbers::inv_sqrtpi;
constexpr double kHalfSqrt2 = std::numbers::sqrt2 / 2;

Tensor only_where(const Tensor& condition, const Tensor& dy) { return where(condition, dy, 0.0f); }

Tensor clamp_grad(const Tensor& x, const Tensor& y, const Tensor& dy, float low, float high) {
  if (low == 0 && std::isinf(high)) return only_where(y > 0.0f, dy);
  const bool is_relu6 = low == 0 && high == 6;
  return only_where(logical_and(is_relu6 ? x > low : x >= low, x <= high), dy);
}

Tensor elu_grad(const Tensor& x, const Tensor& y, const Tensor& dy, float alpha, float beta) {
  if (alpha > 0 && beta > 0) return dy * where(y > 0.0f, beta, y + alpha);
  return dy * where(x > 0.0f, beta, y + alpha);
}

/// The gradient of one operand, before broadcasting is undone.
Tensor broadcast_binary_grad(const GradCall& call, bool first) {
  const Tensor& a = call.inputs[0];
  const Tensor& b = call.inputs[1];
  const Tensor& dy = call.dy;
  switch (call.op.as<BinaryOp>()) {
    case BinaryOp::Add:
      return dy;
    case BinaryOp::Sub:
      return first ? dy : -dy;
    case BinaryOp::Mul:
      return dy * (first ? b : a);
    case BinaryOp::Div:
      return first ? dy / b : -(dy / b) * call.y;
    case BinaryOp::Mod:
      return first ? dy : -dy * floor(a / b);
    case BinaryOp::Pow:
      // The replaced operands keep 0 * infinity, which is NaN, out of the cases whose gradient is 0.
      return first ? dy * b * pow(a, where(b == 0.0f, 1.0f, b - 1.0f)) : dy * call.y * log(where(a > 0.0f, a, 1.0f));
    case BinaryOp::Max:
      return only_where(first ? a >= b : a < b, dy);
    case BinaryOp::Min:
      return only_where(first ? a <= b : a > b, dy);
    case BinaryOp::SquaredDifference:
      return dy * (a - b) * (first ? 2.0f : -2.0f);
    case BinaryOp::Atan2:
      return dy * (first ? b : -a) / (square(a) + square(b));
    case BinaryOp::Prelu:
      return first ? where(a > 0.0f, dy, dy * b) : where(a > 0.0f, 0.0f, dy * a);
    default:
      return {};
  }
}

}  // namespace

Tensor unary_grad(const GradCall& call) {
  const auto [op, alpha, beta] = call.op.as<UnaryAttrs>();
  const Tensor& x = call.inputs[0];
  const Tensor& y = call.y;
  const Tensor& dy = call.dy;
  switch (op) {
    case UnaryOp::Abs:
      return dy * step(x, -1);
    case UnaryOp::Neg:
      return -dy;
    case UnaryOp::Square:
      return dy * (x * 2.0f);
    case UnaryOp::Clamp:
      return clamp_grad(x, y, dy, alpha, beta);
    case UnaryOp::Reciprocal:
      return -dy * square(y);
    case UnaryOp::Sqrt:
      return dy / (y * 2.0f);
    case UnaryOp::Rsqrt:
      return dy * (square(y) * y * -0.5f);
    case UnaryOp::Exp:
      return dy * y;
    case UnaryOp::Expm1:
      return dy * exp(x);
    case UnaryOp::Log:
      return dy / x;
    case UnaryOp::Log1p:
      return dy / (x + 1.0f);
    case UnaryOp::Sin:
      return dy * cos(x);
    case UnaryOp::Cos:
      return -dy * sin(x);
    case UnaryOp::Tan:
      return dy * (square(y) + 1.0f);
    case UnaryOp::Asin:
      return dy * rsqrt(1.0f - square(x));
    case UnaryOp::Acos:
      return -dy * rsqrt(1.0f - square(x));
    case UnaryOp::Atan:
      return dy / (square(x) + 1.0f);
    case UnaryOp::Sinh:
      return dy * cosh(x);
    case UnaryOp::Cosh:
      return dy * sinh(x);
    case UnaryOp::Tanh:
      return dy * (1.0f - square(y));
    case UnaryOp::Asinh:
      return dy * rsqrt(square(x) + 1.0f);
    case UnaryOp::Acosh:
      return dy * rsqrt(square(x) - 1.0f);
    case UnaryOp::Atanh:
      return dy / (1.0f - square(x));
    case UnaryOp::Erf:
      return dy * (exp(-square(x)) * kErfSlope);
    case UnaryOp::Erfc:
      return dy * (exp(-square(x)) * -kErfSlope);
    case UnaryOp::Sigmoid:
      return dy * (y * (1.0f - y));
    case UnaryOp::Softplus:
      return dy * sigmoid(x);
    case UnaryOp::Elu:
      return elu_grad(x, y, dy, alpha, beta);
    case UnaryOp::LeakyRelu:
      return where((alpha >= 0 ? y : x) > 0.0f, dy, dy * alpha);
    case UnaryOp::HardSigmoid:
      return only_where(abs(x * alpha + (beta - 0.5f)) <= 0.5f, dy * alpha);
    case UnaryOp::HardSwish:
      return where(x > 3.0f, dy, only_where(x > -3.0f, dy * (x * (1.0f / 3) + 0.5f)));
    case UnaryOp::Swish:
      return dy * (y + sigmoid(x) * (1.0f - y));
    case UnaryOp::Gelu:
      return dy * (erfc(x * -kHalfSqrt2) * 0.5f + x * exp(square(x) * -0.5f) * (kErfSlope * kHalfSqrt2 / 2));
    case UnaryOp::Sign:
    case UnaryOp::Step:
    case UnaryOp::Not:
    case UnaryOp::Ceil:
    case UnaryOp::Floor:
    case UnaryOp::Round:
      break;
  }
  return {};
}

Tensor binary_grad(const GradCall& call, int input) {
  const Tensor gradient = broadcast_binary_grad(call, input == 0);
  return gradient.defined() ? prim::sum_to(gradient, call.inputs[input].shape()) : Tensor();
}

}  // namespace weft::autodiff
