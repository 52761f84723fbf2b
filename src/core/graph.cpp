#include "core/graph.h"

#include <cmath>

namespace weft {

ValueId Graph::add(Operation op, std::vector<ValueId> operands) {
  nodes.push_back({std::move(op), std::move(operands)});
  return size() - 1;
}

ValueId Graph::add_input(TensorType type) { return inputs.emplace_back(add({Prim::Input, std::move(type)}, {})); }

ValueId Graph::add_constant(TensorType type, BufferPtr value) {
  nodes.push_back({{Prim::Constant, std::move(type)}, {}, std::move(value)});
  return size() - 1;
}

std::vector<int> Graph::use_counts() const {
  std::vector<int> counts(nodes.size());
  for (const GraphNode& node : nodes) {
    for (const ValueId input : node.inputs) ++counts[input];
  }
  for (const ValueId output : outputs) ++counts[output];
  return counts;
}

double Graph::flops(ValueId id) const {
  const GraphNode& node = (*this)[id];
  const auto count = [](const Shape& shape) { return static_cast<double>(shape.elements()); };
  const auto operand = [&](int i) -> const Shape& { return (*this)[node.inputs[i]].shape(); };
  const auto convolution = [&](const Shape& y, const Shape& filter) {
    return 2 * count(y) * count(filter.drop_last(1));
  };
  const auto taps = [&] {
    const std::array<int, 3>& size = node.as<PoolAttrs>().window.size;
    return static_cast<double>(size[0]) * size[1] * size[2];
  };
  switch (node.prim) {
    case Prim::MatMul:
      return 2 * count(node.shape()) *
             static_cast<double>(operand(0).dim(node.as<MatMulAttrs>().transpose_a ? -2 : -1));
    case Prim::Conv:
      return convolution(node.shape(), operand(1));
    case Prim::ConvGradInput:
      return convolution(operand(0), operand(1));
    case Prim::ConvGradFilter:
      return convolution(operand(1), node.shape());
    case Prim::Pool:
      return count(node.shape()) * taps();
    case Prim::PoolGrad:
      return count(operand(0)) * taps();
    case Prim::Fft:
      return 2.5 * count(node.shape()) * std::log2(static_cast<double>(node.shape()[1]));
    case Prim::Reduce:
    case Prim::ArgReduce:
    case Prim::Scan:
      return count(operand(0));
    case Prim::Softmax:
    case Prim::LogSoftmax:
    case Prim::Normalize:
      return 5 * count(node.shape());
    default:
      return node.is_elementwise() ? count(node.shape()) : 0;
  }
}

}  // namespace weft
