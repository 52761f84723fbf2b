#include "onnx/op_call.h"
#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

Tensor shape_op(OpCall& call) {
  const Shape& shape = call[0].shape();
  const auto position = [&](std::string_view name, std::int64_t otherwise) {
    const std::int64_t given = call.has_attr(name) ? call.int_attr(name) : otherwise;
    return static_cast<int>(std::clamp<std::int64_t>(given < 0 ? given + shape.rank() : given, 0, shape.rank()));
  };
  const int start = position("start", 0);
  return int64_tensor(shape.slice(start, std::max(start, position("end", shape.rank()))));
}

Tensor reshape_op(OpCall& call) {
  Shape shape = call.ints(1);
  for (int axis = 0; axis < shape.rank() && !call.bool_attr("allowzero"); ++axis) {
    if (shape[axis] == 0) shape[axis] = call[0].dim(axis);
  }
  return runner::reshape_allowing_empty(call[0], shape);
}

Tensor flatten_op(OpCall& call) {
  const Shape& shape = call[0].shape();
  const int axis = call.int_attr("axis") == shape.rank() ? shape.rank() : call.axis_attr("axis", shape.rank());
  return reshape(call[0], {shape.slice(0, axis).elements(), shape.drop_first(axis).elements()});
}

Tensor unsqueeze_op(OpCall& call) {
  const Ints given = call.ints_of("axes", 1);
  if (given.empty()) return call[0];
  const Ints axes = resolve_axes({}, given, call[0].rank() + static_cast<int>(given.size()));
  if (axes.size() != given.size()) fail("the axes {} are not distinct", given);
  Shape shape = call[0].shape();
  for (const std::int64_t axis : axes) shape.insert(axis, 1);
  return reshape(call[0], shape);
}

Tensor expand_op(OpCall& call) { return broadcast_to(call[0], broadcast_args(call[0].shape(), call.ints(1))); }

Tensor concat_op(OpCall& call) {
  Tensors parts = call.tensors();
  // PyTorch exports an empty cache with any sizes on its other axes.
  if (std::ranges::any_of(parts, [](const Tensor& part) { return part.size() > 0; })) {
    std::erase_if(parts, [](const Tensor& part) { return part.size() == 0; });
  }
  return concat(parts, call.small_attr("axis"));
}

Tensors split_op(OpCall& call) {
  const int axis = call.axis_attr("axis", call[0].rank());
  const std::int64_t count = call.output_count(), length = call[0].dim(axis);
  Ints sizes = call.ints_of("split", 1);
  if (call.has_attr("num_outputs")) {
    if (call.int_attr("num_outputs") != count || !sizes.empty())
      fail("num_outputs must be {}, and come without sizes", count);
    // The last parts take what is left.
    for (std::int64_t rest = length; std::ssize(sizes) < count; rest -= sizes.back()) {
      sizes.push_back(std::min(rest, (length + count - 1) / count));
    }
  }
  if (sizes.empty()) return split(call[0], count, axis);
  if (std::ssize(sizes) != count) fail("it has {} outputs for the sizes {}", count, sizes);
  return split_sizes(call[0], sizes, axis);
}

/// The given axes in their order, or else the first `count`.
Ints listed_axes(const Ints& given, std::size_t count, int rank) {
  Ints axes = given.empty() ? Ints::sequence(count) : given;
  if (axes.size() != count) fail("it needs {} axes, and has {}", count, axes);
  for (std::int64_t& axis : axes) axis = Check{}.axis(axis, rank);
  if (count > 0 && resolve_axes({}, axes, rank).size() != count) fail("the axes {} are not distinct", axes);
  return axes;
}

Tensor slice_op(OpCall& call) {
  const Tensor& x = call[0];
  const Ints starts = call.ints_of("starts", 1), ends = call.ints_of("ends", 2);
  const Ints steps = call.has(4) ? call.ints(4) : Ints::filled(starts.size(), 1);
  if (ends.size() != starts.size() || steps.size() != starts.size()) {
    fail("starts {}, ends {} and steps {} must have one length", starts, ends, steps);
  }
  const Ints axes = listed_axes(call.ints_of("axes", 3), starts.size(), x.rank());
  Ints begin = Ints::filled(x.rank(), 0), end = x.shape(), strides = Ints::filled(x.rank(), 1);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    // Going backwards from before the start gives the first entry, where Python gives none.
    begin[axes[i]] = std::max(starts[i], -x.shape()[axes[i]]);
    end[axes[i]] = ends[i];
    strides[axes[i]] = steps[i];
  }
  return strided_slice(x, begin, end, strides);
}

/// Takes off what negative amounts say, and makes those zero.
Tensor crop_by_amounts(Tensor x, Paddings& amounts) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    auto& [before, after] = amounts[axis];
    if (before >= 0 && after >= 0) continue;
    const std::int64_t size = x.dim(axis), first = std::min<std::int64_t>(before, 0),
                       last = std::min<std::int64_t>(after, 0);
    if (first < -size || last < -(size + first))
      fail("the pads [{},{}] remove more than axis {} of {} has", before, after, axis, x.shape());
    x = slice_axis(x, axis, -first, size + first + last);
    before -= first;
    after -= last;
  }
  return x;
}

/// Fills the padding of one axis with entries of that axis.
Tensor pad_from_entries(const Tensor& x, int axis, std::int64_t before, std::int64_t after, std::string_view mode) {
  const std::int64_t size = x.dim(axis);
  if (size == 0) fail("axis {} of {} is empty, so it has nothing to pad with", axis, x.shape());
  if (mode == "reflect" && before < size && after < size) {
    Paddings amounts(x.rank());
    amounts[axis] = {before, after};
    return mirror_pad(x, amounts, MirrorMode::Reflect);
  }
  if (mode == "edge") {
    const auto repeated = [&](std::int64_t index, std::int64_t count) {
      return broadcast_to(slice_axis(x, axis, index, 1), x.shape().with(axis, count));
    };
    return concat({repeated(0, before), x, repeated(size - 1, after)}, axis);
  }
  const std::int64_t period = mode == "wrap" ? size : std::max<std::int64_t>(2 * size - 2, 1);
  const auto source = [&](std::int64_t position) {
    const std::int64_t phase = ((position - before) % period + period) % period;
    return phase < size ? phase : period - phase;
  };
  return gather(x, generate<std::int32_t>({checked_sum({}, size, checked_sum({}, before, after))}, source), axis);
}

Tensor pad_op(OpCall& call) {
  const int rank = call[0].rank();
  const Ints pads = call.ints_of("pads", 1), given_axes = call.ints_of("axes", 3);
  const Ints axes = listed_axes(given_axes, call.has(3) ? given_axes.size() : rank, rank);
  if (pads.size() != 2 * axes.size()) fail("pads {} must have two entries for each of {} axes", pads, axes.size());
  Paddings amounts(rank);
  for (std::size_t i = 0; i < axes.size(); ++i) amounts[axes[i]] = {pads[i], pads[i + axes.size()]};
  Tensor x = crop_by_amounts(call[0], amounts);
  const std::string_view mode = call.string_attr("mode");
  if (mode == "constant") {
    return pad(x, amounts,
               call.has_attr("value")              ? Tensor(call.float_attr("value"))
               : call.has(2) && call[2].size() > 0 ? call[2]
                                                   : Tensor());
  }
  for (int axis = rank - 1; axis >= 0; --axis) {
    const auto [before, after] = amounts[axis];
    if (before > 0 || after > 0) x = pad_from_entries(x, axis, before, after, mode);
  }
  return x;
}

Tensor center_crop_pad_op(OpCall& call) {
  const Shape sizes = call.ints(1);
  require_sizes({}, sizes);
  const Ints axes = listed_axes(call.ints_attr("axes"), sizes.size(), call[0].rank());
  Paddings amounts(call[0].rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t change = sizes[i] - call[0].shape()[axes[i]];
    amounts[axes[i]] = {change / 2, change - change / 2};
  }
  const Tensor cropped = crop_by_amounts(call[0], amounts);
  return pad(cropped, amounts);
}

Tensor trilu_op(OpCall& call) {
  const Tensor& x = call[0];
  const std::int64_t k = std::clamp(call.has(1) ? call.integer(1) : 0, -x.dim(-2), x.dim(-1));
  const Tensor diagonals = prim::iota(x.dim(-1), 1, 2) - prim::iota(x.dim(-2), 0, 2);
  return where(call.bool_attr("upper") ? diagonals >= k : diagonals <= k, x, zeros({}, x.dtype()));
}

}  // namespace

OpDefs shape_ops() {
  static constexpr OpDef kOps[] = {
      {"CenterCropPad", {18}, 2, "axes", center_crop_pad_op},
      {"Concat", {4}, kManyInputs, "axis!", concat_op},
      {"Expand", {8}, 2, "", expand_op},
      {"Flatten", {1}, 1, "axis=1", flatten_op},
      {"Pad", {2, 10}, 1, "pads! mode=constant|reflect|edge value=0", pad_op},
      {"Pad", {11}, 4, "mode=constant|reflect|edge|wrap", pad_op},
      {"Reshape", {5}, 2, "allowzero=0", reshape_op},
      {"Shape", {1}, 1, "start end", shape_op},
      {"Size", {1}, 1, "", +[](const Tensor& x) { return int64_tensor(x.size(), {}); }},
      {"Slice", {1, 9}, 1, "starts! ends! axes", slice_op},
      {"Slice", {10}, 5, "", slice_op},
      {"Split", {2, 12}, 1, "axis=0 split", split_op},
      {"Split", {13}, 2, "axis=0 num_outputs", split_op},
      {"Squeeze", {1, 12}, 1, "axes", +[](OpCall& call) { return squeeze(call[0], call.ints_attr("axes")); }},
      {"Squeeze", {13}, 2, "", +[](OpCall& call) { return squeeze(call[0], call.has(1) ? call.ints(1) : Ints()); }},
      {"Tile", {6}, 2, "", +[](OpCall& call) { return tile(call[0], call.ints(1)); }},
      {"Transpose", {1}, 1, "perm", +[](OpCall& call) { return transpose(call[0], call.ints_attr("perm")); }},
      {"Trilu", {14}, 2, "upper=1", trilu_op},
      {"Unsqueeze", {1, 12}, 1, "axes!", unsqueeze_op},
      {"Unsqueeze", {13}, 2, "", unsqueeze_op},
  };
  return kOps;
}

}  // namespace weft::onnx
