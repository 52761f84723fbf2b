#include "ops/arguments.h"
#include "runner/tensor_values.h"
#include "tflite/ops/op_call.h"
#include "tflite/ops/quantization.h"
#include "weft/ops.h"

namespace weft::tflite {
namespace {

Tensor size_vector(const Ints& sizes) {
  return generate<std::int64_t>({std::ssize(sizes)}, [&](std::int64_t i) { return sizes[i]; });
}

/// Unlike the other ops that move elements, CONCATENATION requantizes each input to the output's scale.
Tensor concatenation_op(OpCall& call) {
  const TensorDef& output = call.output_def();
  Tensors parts;
  for (int i = 0; i < call.count(); ++i) {
    const bool differs = output.is_quantized() && call.input_def(i).quantization != output.quantization;
    parts.push_back(differs ? levels_from_real(call.real(i), output) : call[i]);
  }
  const Tensor whole = concat(parts, call.int_option("axis"));
  return call.flag("fused_activation_function") ? call.activated_levels(whole) : whole;
}

Tensor reshape_op(OpCall& call) {
  const Ints listed = call.ints_option("new_shape");
  if (call.has(1) && call[1].rank() == 1) return reshape(call[0], call.ints(1));
  // Old converters write a scalar's shape as [0].
  return reshape(call[0], listed == Ints{0} ? Ints() : listed);
}

Tensor strided_slice_op(OpCall& call) {
  const Ints begin = call.ints(1);
  Ints end = call.ints(2);
  if (call.flag("offset")) {
    for (std::size_t i = 0; i < std::min(begin.size(), end.size()); ++i) end[i] = checked_sum({}, end[i], begin[i]);
  }
  return strided_slice(call[0], begin, end, call.ints(3),
                       {call.int_option("begin_mask"), call.int_option("end_mask"), call.int_option("ellipsis_mask"),
                        call.int_option("new_axis_mask"), call.int_option("shrink_axis_mask")});
}

Tensor pad_op(OpCall& call) { return pad(call[0], call.paddings(1), call.has(2) ? reshape(call[2], {}) : Tensor()); }

Tensor mirror_pad_op(OpCall& call) {
  constexpr int kReflect = 0, kSymmetric = 1;
  const int mode = call.int_option("mode");
  if (mode != kReflect && mode != kSymmetric) fail("mode {} is neither REFLECT nor SYMMETRIC", mode);
  return mirror_pad(call[0], call.paddings(1), mode == kReflect ? MirrorMode::Reflect : MirrorMode::Symmetric);
}

Tensor reverse_op(OpCall& call) {
  const Ints axes = call.ints(1);
  return axes.empty() ? call[0] : reverse(call[0], axes);
}

Tensor range_op(OpCall& call) {
  return runner::with_arithmetic_of(call[0].dtype(), [&]<class T>(T) {
    const auto read = [&](int input) {
      return std::is_integral_v<T> ? static_cast<T>(call.integer(input)) : static_cast<T>(call.number(input));
    };
    const T delta = read(2);
    T next = read(0);
    // Floats are summed step by step, as TFLite sums them.
    return generate<T>({runner::range_length(next, read(1), delta)},
                       [&](std::int64_t i) { return i == 0 ? next : next += delta; });
  });
}

Tensor select_op(OpCall& call) {
  Tensor condition = call[0];
  const int rank = call[1].rank();
  if (call.is("SELECT") && condition.rank() == 1 && rank > 1) {
    condition = reshape(condition, condition.shape().append(Ints::filled(rank - 1, 1)));
  }
  return where(condition, call[1], call[2]);
}

Tensor zeros_like_op(OpCall& call) { return zeros(call.levels(0).shape(), call.output_def().dtype); }

}  // namespace

OpDefs array_ops() {
  using enum Operands;
  static constexpr OpDef kOps[] = {
      {"BATCH_TO_SPACE_ND", +[](OpCall& call) { return batch_to_space_nd(call[0], call.ints(1), call.paddings(2)); },
       Moved},
      {"BROADCAST_ARGS", +[](OpCall& call) { return size_vector(broadcast_args(call.ints(0), call.ints(1))); }},
      {"BROADCAST_TO", +[](OpCall& call) { return broadcast_to(call[0], call.ints(1)); }, Moved},
      {"CONCATENATION", concatenation_op, Moved},
      // The reader has made the constant dense.
      {"DENSIFY", +[](const Tensor& x) { return x; }, Moved},
      {"DEPTH_TO_SPACE", +[](OpCall& call) { return depth_to_space(call[0], call.int_option("block_size")); }, Moved},
      {"EXPAND_DIMS", +[](OpCall& call) { return expand_dims(call[0], call.axis(1)); }, Moved},
      {"FILL", +[](OpCall& call) { return fill(call.ints(0), call[1]); }, Moved},
      {"MATRIX_DIAG", +[](const Tensor& x) { return linalg::matrix_diag(x); }, Moved},
      {"MATRIX_SET_DIAG", +[](const Tensor& x, const Tensor& diagonal) { return linalg::matrix_set_diag(x, diagonal); },
       Moved},
      {"MIRROR_PAD", mirror_pad_op, Moved},
      {"PACK", +[](OpCall& call) { return stack(call.tensors(), call.int_option("axis")); }, Moved},
      {"PAD", pad_op, Moved},
      {"PADV2", pad_op, Moved},
      {"RANGE", range_op},
      {"RANK", +[](OpCall& call) { return Tensor(call.levels(0).rank()); }},
      {"RESHAPE", reshape_op, Moved},
      {"REVERSE_V2", reverse_op, Moved},
      {"SELECT", select_op, Moved},
      {"SELECT_V2", select_op, Moved},
      {"SHAPE", +[](OpCall& call) { return size_vector(call.levels(0).shape()); }},
      {"SLICE", +[](OpCall& call) { return slice(call[0], call.ints(1), call.ints(2)); }, Moved},
      {"SPACE_TO_BATCH_ND", +[](OpCall& call) { return space_to_batch_nd(call[0], call.ints(1), call.paddings(2)); },
       Moved},
      {"SPACE_TO_DEPTH", +[](OpCall& call) { return space_to_depth(call[0], call.int_option("block_size")); }, Moved},
      {"SPLIT", +[](OpCall& call) { return split(call[1], call.output_count(), call.axis(0)); }, Moved},
      {"SPLIT_V", +[](OpCall& call) { return split_sizes(call[0], call.ints(1), call.axis(2)); }, Moved},
      {"SQUEEZE", +[](OpCall& call) { return squeeze(call[0], call.ints_option("squeeze_dims")); }, Moved},
      {"STRIDED_SLICE", strided_slice_op, Moved},
      {"TILE", +[](OpCall& call) { return tile(call[0], call.ints(1)); }, Moved},
      {"TRANSPOSE", +[](OpCall& call) { return transpose(call[0], call.ints(1)); }, Moved},
      {"UNPACK", +[](OpCall& call) { return unstack(call[0], call.int_option("axis")); }, Moved},
      {"ZEROS_LIKE", zeros_like_op},
  };
  return kOps;
}

}  // namespace weft::tflite
