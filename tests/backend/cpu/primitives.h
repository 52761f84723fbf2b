// Records primitives directly, so that the kernels are tested without the ops above them.
#pragma once

#include <cmath>
#include <limits>

#include "core/check.h"
#include "engine/record.h"
#include "support/harness.h"
#include "weft/compile.h"
#include "weft/engine.h"

namespace weft::test::raw {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

inline Tensor map(UnaryAttrs attrs, const Tensor& x) { return record({Prim::Unary, type_of(x), attrs}, {x}); }
inline Tensor map(UnaryOp op, const Tensor& x) { return map(UnaryAttrs{op}, x); }

inline Tensor zip(BinaryOp op, const Tensor& a, const Tensor& b) {
  return record({Prim::Binary, {Check{"zip"}.broadcast(a.shape(), b.shape()), a.dtype()}, op}, {a, b});
}
inline Tensor zip(CompareOp op, const Tensor& a, const Tensor& b) {
  return record({Prim::Compare, {Check{"zip"}.broadcast(a.shape(), b.shape()), DType::Bool}, op}, {a, b});
}

inline Tensor convert(const Tensor& x, DType dtype) { return record({Prim::Cast, {x.shape(), dtype}}, {x}); }

inline Tensor cut(const Tensor& x, const Ints& begin, const Shape& size) {
  return record({Prim::Slice, {size, x.dtype()}, SliceAttrs{begin, Ints::filled(size.size(), 1)}}, {x});
}

inline Tensor join(const Tensors& parts, int axis) {
  std::int64_t size = 0;
  for (const Tensor& part : parts) size += part.dim(axis);
  return record({Prim::Concat, {parts[0].shape().with(axis, size), parts[0].dtype()}, AxisAttrs{axis}}, parts);
}

/// Compares with the reference on one thread and on three, which share work unevenly.
inline void check(const std::function<Tensors(Inputs)>& function, Inputs inputs, double tolerance = 1e-5) {
  const KeepSettings keep;
  for (const int threads : {1, 3}) {
    Flags changed = flags();
    changed.threads = threads;
    set_flags(changed);
    expect_matches_reference(function, inputs, tolerance);
  }
}

inline void check(const Operation& op, Inputs inputs, double tolerance = 1e-5) {
  std::string text = name_of(op) + " -> " + to_string(op.type);
  for (const Tensor& input : inputs) text += " " + to_string(type_of(input));
  SCOPED_TRACE(text);
  check([&](Inputs in) { return Tensors{record(op, in)}; }, inputs, tolerance);
}

/// Whether the function's plan has a kernel whose name or description holds the text.
inline testing::AssertionResult plan_has(const CompiledFunction& function, Inputs inputs, std::string_view text) {
  const KeepSettings keep;
  set_backend("cpu");
  const std::string plan = function.describe(inputs);
  return testing::AssertionResult(plan.find(text) != std::string::npos) << plan;
}

/// Whole numbers in [-9, 9) if the dtype is int32.
inline Tensor sample(const Shape& shape, DType dtype = DType::Float32, int seed = 1) {
  const float limit = dtype == DType::Int32 ? 9 : 1;
  return random_tensor(shape, seed, -limit, limit, dtype);
}

}  // namespace weft::test::raw
