// weft's primitives, written with TF.js's ops. An op that TF.js gets wrong for some arguments is composed from others.
#pragma once

#include "converter/builder.h"
#include "core/primitive.h"

namespace weft::converter {

// Elementwise. Operands broadcast.

/// An op whose result has the type of its last operand.
Value apply(Builder& graph, const char* op, const Values& operands);
Value unary(Builder& graph, const UnaryAttrs& attrs, const Value& x);
Value binary(Builder& graph, BinaryOp op, const Value& a, const Value& b);
/// Divides an integer that may have wrapped around int32. `rough` is its true value as a float.
Value wrapped_quotient(Builder& graph, const Value& wrapped, const Value& rough, const Value& divisor);
Value compare(Builder& graph, CompareOp op, const Value& a, const Value& b);
Value select(Builder& graph, const Value& condition, const Value& a, const Value& b);
Value convert(Builder& graph, const Value& x, DType dtype);
/// Wraps or rounds a result, as a type of under 32 bits does.
Value within_type(Builder& graph, const Value& x, DType dtype);

// Movement.

Value iota(Builder& graph, const Size& count);
Value reshape(Builder& graph, const Value& x, const Sizes& shape);
Value transpose(Builder& graph, const Value& x, const Ints& permutation);
Value broadcast(Builder& graph, const Value& x, const Sizes& shape);
Value reverse(Builder& graph, const Value& x, const Ints& axes);
/// Empty `steps` are all 1.
Value slice(Builder& graph, const Value& x, Sizes begin, const Sizes& shape, Ints steps = {});
Value slice_axis(Builder& graph, const Value& x, int axis, const Size& begin, const Size& count);
/// As `Prim::Pad`, but what would land outside is cut off.
Value pad(Builder& graph, const Value& x, const Value& fill, Sizes begin, const Sizes& shape, Ints steps = {});
Value concat(Builder& graph, const Values& parts, int axis);

// Indexing, reductions and products.

Value gather(Builder& graph, const Value& x, const Value& indices);
/// From a vector, within which the indices lie.
Value gather_strings(Builder& graph, const Value& x, const Value& indices);
Value scatter(Builder& graph, ScatterOp op, const Value& base, const Value& indices, const Value& updates);
Value reduce(Builder& graph, ReduceOp op, const Value& x, const Ints& axes);
Value normalize(Builder& graph, const Value& x, float epsilon);
Value matmul(Builder& graph, const MatMulAttrs& attrs, Value a, Value b, const Sizes& shape);
Value fft(Builder& graph, const Value& pairs, bool inverse);

// Windows.

struct FreeWindow {
  /// Its padding does not count.
  Window window;
  /// Before each spatial axis.
  Sizes pads;
};

Value convolve(Builder& graph, const FreeWindow& window, int groups, const Value& x, const Value& filter,
               const Sizes& shape);
Value convolve_transposed(Builder& graph, const FreeWindow& window, int groups, const Value& x, const Value& filter,
                          const Sizes& shape);
Value pool(Builder& graph, PoolOp op, const FreeWindow& window, const Value& x, const Sizes& shape);
Value resize(Builder& graph, const ResizeAttrs& attrs, const Value& x, const Sizes& shape);

}  // namespace weft::converter
