// Layers that make one tensor of several.
//
// A time step of the result is valid if it is valid in all inputs that have masks. With "union_of_masks" it is valid if
// it is in any input, and Multiply, Maximum and Minimum leave out the inputs in which it is not.
#include "layers/kinds/standard/common.h"
#include "weft/ops/creation.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

enum MergeKind { kMergeAdd, kMergeSubtract, kMergeAverage, kMergeMultiply, kMergeMaximum, kMergeMinimum };

Tensor merge_pair(MergeKind kind, const Tensor& a, const Tensor& b) {
  switch (kind) {
    case kMergeAdd:
    case kMergeAverage:
      return add(a, b);
    case kMergeSubtract:
      return sub(a, b);
    case kMergeMultiply:
      return mul(a, b);
    case kMergeMaximum:
      return maximum(a, b);
    case kMergeMinimum:
      return minimum(a, b);
  }
  __builtin_unreachable();
}

Tensor union_of(const Tensor& a, const Tensor& b) { return a.defined() && b.defined() ? logical_or(a, b) : Tensor(); }

// An input of lower rank gains axes after its batch axis.
Tensors aligned_inputs(const LayerCall& call) {
  int rank = 0;
  for (const Tensor& x : call.inputs) rank = std::max(rank, x.rank());
  Tensors inputs;
  for (Tensor x : call.inputs) {
    while (x.rank() > 0 && x.rank() < rank) x = expand_dims(x, 1);
    inputs.push_back(std::move(x));
  }
  return inputs;
}

LayerFunction define_merge(LayerSetup& setup, int kind) {
  return [kind, unite = options_of(setup).get_bool("union_of_masks", false)](LayerCall& call) -> Tensors {
    const std::size_t count = call.inputs.size();
    require(kind != kMergeSubtract || count == 2, "it takes two inputs, but was given {}", count);
    const Tensors inputs = aligned_inputs(call);
    const bool skips = unite && (kind == kMergeMultiply || kind == kMergeMaximum || kind == kMergeMinimum);
    Tensor y = inputs[0];
    Tensor mask = call.masks[0];
    for (std::size_t i = 1; i < count; ++i) {
      Tensor x = inputs[i];
      const bool multiplies = kind == kMergeMultiply;
      if (skips && call.masks[i].defined()) x = where(mask_for(call.masks[i], x.rank()), x, multiplies ? 1.0F : y);
      if (skips && mask.defined()) y = where(mask_for(mask, y.rank()), y, multiplies ? 1.0F : x);
      y = merge_pair(static_cast<MergeKind>(kind), y, x);
      mask = unite ? union_of(mask, call.masks[i]) : both_masks(mask, call.masks[i]);
    }
    if (skips && kind == kMergeMultiply && mask.defined()) y = where(mask_for(mask, y.rank()), y, 0.0F);
    call.output_masks = {mask};
    return {kind == kMergeAverage ? y * (1.0F / static_cast<float>(count)) : y};
  };
}

LayerFunction define_concatenate(LayerSetup& setup, int) {
  const std::int64_t chosen = options_of(setup).get_int("axis", -1);
  return [chosen, unite = options_of(setup).get_bool("union_of_masks", false)](LayerCall& call) -> Tensors {
    const int axis = require.axis(chosen, call.inputs[0].rank());
    Tensors inputs, masks;
    DType dtype = call.inputs[0].dtype();
    for (const Tensor& x : call.inputs) dtype = upcast_type(dtype, x.dtype());
    for (const Tensor& x : call.inputs) inputs.push_back(cast(x, dtype));
    const Tensor y = concat(inputs, axis);
    if (std::none_of(call.masks.begin(), call.masks.end(), [](const Tensor& mask) { return mask.defined(); }))
      return {y};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Tensor mask = call.masks[i].defined() ? call.masks[i] : Tensor(true);
      const Shape shape = mask.rank() == y.rank() ? mask.shape() : inputs[i].shape().with(-1, 1);
      masks.push_back(broadcast_to(mask_for(mask, y.rank()), shape));
    }
    call.output_masks = {(unite ? any : all)(concat(masks, axis), -1, false)};
    return {y};
  };
}

LayerFunction define_dot(LayerSetup& setup, int) {
  const Ints axes = options_of(setup).get_ints("axes");
  require(axes.size() == 1 || axes.size() == 2, "axes needs one or two entries, got {}", axes);
  const float least = float_option(options_of(setup), "epsilon", 1e-7);
  return [axes, least, normalized = options_of(setup).get_bool("normalize", false)](LayerCall& call) -> Tensors {
    require(call.inputs.size() == 2, "it takes two inputs, but was given {}", call.inputs.size());
    Shape shape = {call.inputs[0].dim(0)};
    Tensors rows;
    for (const std::size_t i : {0, 1}) {
      const int axis = require.axis(axes[i % axes.size()], call.inputs[i].rank());
      require(axis > 0, "it cannot sum over the batch axis");
      const Tensor x = move_axis(cast(call.inputs[i], DType::Float32), axis, -1);
      const Shape others = x.shape().slice(1, x.rank() - 1);
      shape = shape.append(others);
      rows.push_back(reshape(normalized ? l2_normalize(x, -1, least) : x, {x.dim(0), others.elements(), x.dim(-1)}));
    }
    return {reshape(matmul(rows[0], rows[1], false, true), shape.rank() == 1 ? shape.append(1) : shape)};
  };
}

// Inception-ResNet's residual connection.
LayerFunction define_scaled_sum(LayerSetup& setup, int) {
  return [scale = options_of(setup).get_number("scale")](LayerCall& call) -> Tensors {
    require(call.inputs.size() == 2, "it takes two inputs, but was given {}", call.inputs.size());
    return {call.inputs[0] + call.inputs[1] * scale};
  };
}

}  // namespace

std::span<const LayerClass> merge_classes() {
  static constexpr LayerClass kClasses[] = {
      {"Add", define_merge, kMergeAdd},         {"Subtract", define_merge, kMergeSubtract},
      {"Average", define_merge, kMergeAverage}, {"Multiply", define_merge, kMergeMultiply},
      {"Maximum", define_merge, kMergeMaximum}, {"Minimum", define_merge, kMergeMinimum},
      {"Concatenate", define_concatenate},      {"Dot", define_dot},
      {"CustomScaleLayer", define_scaled_sum},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
