#include "backend/cpu/gemm/output_stage.h"

#include <cmath>
#include <optional>

namespace weft::cpu {
namespace {

/// The distance between rows, if a load reads a matrix whose columns are the last axis. 0 means one row for all.
std::optional<Index> matrix_row_stride(const plan::Load& load, const Shape& shape) {
  if (load.dtype != DType::Float32 || (shape.back() > 1 && load.strides.back() != 1)) return std::nullopt;
  std::optional<Index> stride;
  Index rows = 1;
  for (int axis = shape.rank() - 2; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    if (!stride) stride = load.strides[axis];
    if (load.strides[axis] != *stride * rows) return std::nullopt;
    rows *= shape[axis];
  }
  return stride.value_or(0);
}

}  // namespace

Target Output::in_scratch(float* data, Index stride, Index row, Index column) const {
  Target block = target;
  block.data = data;
  block.stride = 0;
  block = offset_target(block, row, column);
  block.data = data;
  block.stride = stride;
  return block;
}

OutputStage::OutputStage(const KernelSpec& spec, bool in_registers) {
  const plan::Region& region = spec.step.region;
  plan::Operand held{plan::Operand::Anchor, 0};
  for (int i = 0; in_registers && i < static_cast<int>(region.code.size()); ++i) {
    const plan::Operand result{plan::Operand::Instruction, i};
    if (Epilogue::can_resume(region, result) && absorb(spec, region.code[i], held)) held = result;
  }
  rest_ = Epilogue(spec, held);
}

bool OutputStage::absorb(const KernelSpec& spec, const plan::Instruction& instruction, plan::Operand held) {
  const GraphNode& node = spec.graph()[instruction.node];
  const std::vector<plan::Operand>& operands = instruction.operands;
  const bool activated = settings_.activation != FusedActivation::None;
  if (node.is(Prim::Unary)) return operands[0] == held && !activated && absorb_activation(node.as<UnaryAttrs>());

  const bool adds = node.is(BinaryOp::Add);
  const bool scales = node.is(BinaryOp::Mul);
  if (!adds && !scales && !node.is(BinaryOp::Prelu)) return false;
  const bool swapped = (adds || scales) && operands[1] == held;
  const plan::Operand other = operands[swapped ? 0 : 1];
  if (operands[swapped ? 1 : 0] != held || other.kind != plan::Operand::Load) return false;
  const plan::Load& load = spec.step.region.loads[other.index];
  if (scales && activated) return absorb_scale(spec.graph()[load.value]);
  const std::optional<Index> stride = matrix_row_stride(load, spec.step.region.shape);
  if (!stride) return false;

  const Source source{spec.operand_count() + other.index, load.offset};
  const bool is_summed_only = !activated && addend_.input < 0;
  if (scales) {
    if (!is_summed_only || scale_.input >= 0 || *stride != 0) return false;
    scale_ = source;
  } else if (adds && scale_.input >= 0 && shift_.input < 0 && is_summed_only && *stride == 0) {
    shift_ = source;
  } else if (!adds) {
    if (activated || *stride != 0) return false;
    settings_.activation = FusedActivation::Prelu;
    slopes_ = source;
  } else if (*stride == 0 && bias_.input < 0 && scale_.input < 0 && !activated) {
    bias_ = source;
  } else {
    if (addend_.input >= 0) return false;
    addend_ = source;
    settings_.addend_stride = *stride;
    settings_.add_after_activation = activated;
  }
  return true;
}

/// Takes a positive scalar factor after a hard swish into that activation. Models that stored the constant 1/6 in
/// float16 have one, as the rounded constant is not quite a sixth.
bool OutputStage::absorb_scale(const GraphNode& factor) {
  if (settings_.activation != FusedActivation::HardSwish || settings_.add_after_activation ||
      !factor.is(Prim::Constant) || factor.type.elements() != 1)
    return false;
  const float top = settings_.high * *factor.constant->data<float>();
  if (!std::isnormal(top) || top < 0) return false;
  settings_.high = top;
  return true;
}

bool OutputStage::absorb_activation(const UnaryAttrs& unary) {
  switch (unary.op) {
    case UnaryOp::Clamp:
      settings_.activation =
          std::isinf(unary.beta) && unary.beta > 0 ? FusedActivation::LowerBound : FusedActivation::Clamp;
      break;
    case UnaryOp::LeakyRelu:
      settings_.activation = FusedActivation::Leaky;
      break;
    case UnaryOp::HardSwish:
      settings_.activation = FusedActivation::HardSwish;
      settings_.high = 1;
      return true;
    default:
      return false;
  }
  settings_.low = unary.alpha;
  settings_.high = unary.beta;
  return true;
}

Output OutputStage::bind(const void* const* inputs, float* data, Index stride) const {
  Target target = settings_;
  target.data = data;
  target.stride = stride;
  target.bias = bias_.in(inputs);
  target.scale = scale_.in(inputs);
  target.shift = shift_.in(inputs);
  target.addend = addend_.in(inputs);
  target.slopes = slopes_.in(inputs);
  return {target, &rest_, inputs};
}

}  // namespace weft::cpu
