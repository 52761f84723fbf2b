// Kernels that make tensors or rearrange their elements.
#include <bit>
#include <cmath>

#include "capi/call.h"
#include "weft/ops/creation.h"
#include "weft/ops/random.h"
#include "weft/ops/shape.h"

namespace weft::capi {
namespace {

Results run_fill(const Call& c) {
  const Tensor value =
      c.is_text("value") ? bytes_tensor(c.text("value")) : scalar(c.number("value"), c.dtype("dtype", DType::Float32));
  return fill(c.ints("shape"), value);
}

Results run_one_hot(const Call& c) {
  return one_hot(
      c["indices"], c.size("depth"),
      {.on_value = c.number("onValue"), .off_value = c.number("offValue"), .dtype = c.dtype("dtype", DType::Int32)});
}

Results run_broadcast_args(const Call& c) {
  const Shape shape = broadcast_args(c.values("s0"), c.values("s1"));
  return tensor(std::vector<std::int32_t>(shape.begin(), shape.end()));
}

Results run_pad(const Call& c) {
  const double value = c.has("constantValue") ? c.number("constantValue") : 0;
  return pad(c["x"], c.pairs("paddings"), value == 0 ? Tensor() : scalar(value, c["x"].dtype()));
}

/// `reverse` takes an empty list for all axes, and TF.js for none.
Results run_reverse(const Call& c) {
  if (!c.has("dims")) return reverse(c["x"], {});
  for (const double axis : c.numbers("dims")) c.check()(axis == std::trunc(axis), "axis {} is not an integer", axis);
  return c.numbers("dims").empty() ? c["x"] : reverse(c["x"], c.ints("dims"));
}

Results run_pack(const Call& c) {
  const Tensors parts = c.tensors();
  for (const Tensor& part : parts) {
    c.check()(part.dtype() == parts[0].dtype(), "All tensors passed to stack must have matching dtypes, got {} and {}",
              parts[0].dtype(), part.dtype());
  }
  return stack(parts, c.integer("axis", 0));
}

Results run_strided_slice(const Call& c) {
  return strided_slice(c["x"], c.ints("begin"), c.ints("end"), c.ints("strides", {}),
                       {.begin = c.integer("beginMask", 0),
                        .end = c.integer("endMask", 0),
                        .ellipsis = c.integer("ellipsisMask", 0),
                        .new_axis = c.integer("newAxisMask", 0),
                        .shrink_axis = c.integer("shrinkAxisMask", 0)});
}

Results run_split(const Call& c) {
  const int axis = c.integer("axis", 0);
  return c.has("count") ? split(c["x"], c.size("count"), axis) : split_sizes(c["x"], c.ints("sizes"), axis);
}

constexpr Row kShapeRows[] = {
    {"Fill", "", "shape value dtype", run_fill},
    {"OnesLike", "x", "", [](const Call& c) -> Results { return ones_like(c["x"]); }},
    {"ZerosLike", "x", "", [](const Call& c) -> Results { return zeros_like(c["x"]); }},
    {"Range", "", "start stop step dtype",
     [](const Call& c) -> Results {
       return range(c.number("start"), c.number("stop"), c.number("step"), c.dtype("dtype", DType::Float32));
     }},
    {"LinSpace", "", "start stop num",
     [](const Call& c) -> Results { return linspace(c.number("start"), c.number("stop"), c.size("num")); }},
    {"OneHot", "indices", "depth onValue offValue dtype", run_one_hot},
    {"Diag", "x", "", [](const Call& c) -> Results { return diag(c["x"]); }},
    {"Multinomial", "logits", "numSamples seed normalized",
     [](const Call& c) -> Results {
       return multinomial(c["logits"], c.size("numSamples"), std::bit_cast<std::uint64_t>(c.number("seed")),
                          c.flag("normalized"));
     }},

    {"BatchToSpaceND", "x", "blockShape crops",
     [](const Call& c) -> Results { return batch_to_space_nd(c["x"], c.ints("blockShape"), c.pairs("crops")); }},
    {"SpaceToBatchND", "x", "blockShape paddings",
     [](const Call& c) -> Results { return space_to_batch_nd(c["x"], c.ints("blockShape"), c.pairs("paddings")); }},
    {"DepthToSpace", "x", "blockSize dataFormat",
     [](const Call& c) -> Results {
       return depth_to_space(c["x"], c.size("blockSize"),
                             c.choice<DataFormat>("dataFormat", {{"NHWC", DataFormat::ChannelsLast},
                                                                 {"NCHW", DataFormat::ChannelsFirst}}));
     }},
    {"BroadcastArgs", "s0 s1", "", run_broadcast_args},
    {"BroadcastTo", "x", "shape", [](const Call& c) -> Results { return broadcast_to(c["x"], c.ints("shape")); }},
    {"Concat", "*", "axis", [](const Call& c) -> Results { return concat(c.tensors(), c.integer("axis", 0)); }},
    {"ExpandDims", "input", "dim",
     [](const Call& c) -> Results { return expand_dims(c["input"], c.integer("dim", 0)); }},
    {"MirrorPad", "x", "paddings mode",
     [](const Call& c) -> Results {
       return mirror_pad(
           c["x"], c.pairs("paddings"),
           c.choice<MirrorMode>("mode", {{"reflect", MirrorMode::Reflect}, {"symmetric", MirrorMode::Symmetric}}));
     }},
    {"Pack", "*", "axis", run_pack},
    {"PadV2", "x", "paddings constantValue", run_pad},
    {"Reverse", "x", "dims", run_reverse},
    {"Slice", "x", "begin size",
     [](const Call& c) -> Results { return slice(c["x"], c.ints("begin"), c.ints("size", {})); }},
    {"SplitV", "x", "count sizes axis", run_split},
    {"StridedSlice", "x", "begin end strides beginMask endMask ellipsisMask newAxisMask shrinkAxisMask",
     run_strided_slice},
    {"Tile", "x", "reps", [](const Call& c) -> Results { return tile(c["x"], c.ints("reps")); }},
    {"Transpose", "x", "perm", [](const Call& c) -> Results { return transpose(c["x"], c.ints("perm", {})); }},
    {"Unpack", "value", "axis", [](const Call& c) -> Results { return unstack(c["value"], c.integer("axis", 0)); }},
};

}  // namespace

Rows shape_kernels() { return kShapeRows; }

}  // namespace weft::capi
