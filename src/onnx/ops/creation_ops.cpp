#include <bit>

#include "onnx/op_call.h"
#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/random.h"

namespace weft::onnx {
namespace {

/// The importer has made a weight of any constant that is a tensor.
Tensor constant_op(OpCall& call) {
  if (call.has_attr("value_int")) return int64_tensor(call.int_attr("value_int"), {});
  if (call.has_attr("value_ints")) return int64_tensor(call.ints_attr("value_ints"));
  if (call.has_attr("value_float")) return tensor({call.float_attr("value_float")}, {});
  if (call.has_attr("value_floats")) return tensor(call.list_attr("value_floats").floats);
  if (call.has_attr("value_string")) return tensor({std::string(call.string_attr("value_string"))}, {});
  if (call.has_attr("value_strings")) return tensor(call.list_attr("value_strings").strings);
  fail("it needs exactly one value");
}

Tensor constant_of_shape_op(OpCall& call) {
  return call.has_attr("value") ? fill(call.ints(0), call.tensor_attr("value")) : zeros(call.ints(0));
}

/// The attribute's type, or else that of the first input.
DType created_dtype(const OpCall& call) {
  return call.has_attr("dtype") ? *dtype_for(call.type_attr("dtype")) : call[0].dtype();
}

Tensor eye_like_op(OpCall& call) {
  const Shape& shape = of_rank(call[0], 2, "the input").shape();
  const std::int64_t k = std::clamp(call.int_attr("k"), -shape[0], shape[1]);
  return cast(equal(prim::iota(shape[1], 1, 2) - prim::iota(shape[0], 0, 2), k), created_dtype(call));
}

Tensor range_op(OpCall& call) {
  const DType dtype = call[0].dtype();
  return runner::with_arithmetic_of(dtype, [&]<class T>(T) {
    const auto read = [&](int input) { return cast(call.scalar(input), dtype_of<T>).template item<T>(); };
    const T start = read(0), delta = read(2);
    // Integers are summed as unsigned, where an intermediate overflow wraps harmlessly.
    using Sum = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
    const auto element = [&](std::int64_t i) {
      return static_cast<Sum>(start) + static_cast<Sum>(i) * static_cast<Sum>(delta);
    };
    return cast(generate<T>({runner::range_length(start, read(1), delta)}, element), dtype);
  });
}

/// A seed gives the same values on every run, as in ONNX's reference implementation. Dropout's is an integer, and the
/// other ops' a float.
Seed seed_attr(const OpCall& call) {
  if (!call.has_attr("seed")) return {};
  return call.is("Dropout") ? call.int_attr("seed") : std::bit_cast<std::uint32_t>(call.float_attr("seed"));
}

Shape created_shape(const OpCall& call) { return call.count() > 0 ? call[0].shape() : Shape(call.ints_attr("shape")); }

Tensor random_normal_op(OpCall& call) {
  const float mean = call.float_attr("mean"), scale = call.float_attr("scale");
  return cast(random_normal(created_shape(call), mean, scale, seed_attr(call)), created_dtype(call));
}

Tensor random_uniform_op(OpCall& call) {
  const float low = call.float_attr("low"), high = call.float_attr("high");
  return cast(random_uniform(created_shape(call), low, high, seed_attr(call)), created_dtype(call));
}

Tensor bernoulli_op(OpCall& call) {
  return cast(random_uniform(call[0].shape(), 0, 1, seed_attr(call)) < call[0], created_dtype(call));
}

Tensor multinomial_op(OpCall& call) {
  return cast(multinomial(of_rank(call[0], 2, "the input"), call.int_attr("sample_size"), seed_attr(call)),
              created_dtype(call));
}

Tensors dropout_op(OpCall& call) {
  enum : std::uint8_t { Data, Ratio, TrainingMode };
  const Tensor& x = call[Data];
  const double ratio = !call.has(TrainingMode) || call.integer(TrainingMode) == 0 ? 0
                       : call.has(Ratio)                                          ? call.number(Ratio)
                                                                                  : 0.5;
  if (ratio == 0) return {x, call.wants(1) ? ones(x.shape(), call.opset() < 10 ? x.dtype() : DType::Bool) : Tensor()};
  if (!(ratio > 0 && ratio < 1)) fail("the ratio must be in [0, 1), and is {}", ratio);
  const Tensor kept = random_uniform(x.shape(), 0, 1, seed_attr(call)) >= ratio;
  return {where(kept, x / (1 - ratio), 0.0F), kept};
}

}  // namespace

OpDefs creation_ops() {
  static constexpr OpDef kOps[] = {
      {"Bernoulli", {15}, 1, "dtype:type seed", bernoulli_op},
      {"Constant",
       {1},
       0,
       "value sparse_value value_int value_ints value_float value_floats value_string value_strings",
       constant_op},
      {"ConstantOfShape", {9}, 1, "value", constant_of_shape_op},
      // Before opset 12 it never trains, so the ratio does not count.
      {"Dropout", {7, 11}, 1, "ratio", dropout_op},
      {"Dropout", {12}, 3, "seed", dropout_op},
      {"EyeLike", {9}, 1, "dtype:type k=0", eye_like_op},
      {"Multinomial", {7}, 1, "dtype:type=6 sample_size=1 seed", multinomial_op},
      {"RandomNormal", {1}, 0, "shape! dtype:type=1 mean=0 scale=1 seed", random_normal_op},
      {"RandomNormalLike", {1}, 1, "dtype:type mean=0 scale=1 seed", random_normal_op},
      {"RandomUniform", {1}, 0, "shape! dtype:type=1 low=0 high=1 seed", random_uniform_op},
      {"RandomUniformLike", {1}, 1, "dtype:type low=0 high=1 seed", random_uniform_op},
      {"Range", {11}, 3, "stash_type=1|10|16", range_op},
  };
  return kOps;
}

}  // namespace weft::onnx
