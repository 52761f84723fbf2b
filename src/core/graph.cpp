#include "core/graph.h"

#include <algorithm>
#include <cmath>

namespace weft {

ValueId Graph::add(Operation op, std::vector<ValueId> operands) {
  nodes.push_back({std::move(op), std::move(operands)});
  return size() - 1;
}

ValueId Graph::add(GraphNode node) {
  nodes.push_back(std::move(node));
  return size() - 1;
}

ValueId Graph::add_input(TensorType type) { return inputs.emplace_back(add({Prim::Input, std::move(type)}, {})); }

ValueId Graph::add_constant(TensorType type, BufferPtr value) {
  nodes.push_back({{Prim::Constant, std::move(type)}, {}, std::move(value)});
  return size() - 1;
}

void Graph::freeze_input(std::size_t position, BufferPtr value) {
  const ValueId id = inputs[position];
  inputs[position] = add((*this)[id], {});
  (*this)[id].prim = Prim::Constant;
  (*this)[id].constant = std::move(value);
}

Graph Graph::cone_of(const std::vector<ValueId>& values, std::vector<std::size_t>& positions) const {
  std::vector<bool> needed(nodes.size());
  for (const ValueId id : values) needed[id] = true;
  for (ValueId id = size(); id-- > 0;) {
    if (!needed[id]) continue;
    for (const ValueId input : (*this)[id].inputs) needed[input] = true;
  }
  Graph cone;
  std::vector<ValueId> renamed(nodes.size());
  for (ValueId id = 0; id < size(); ++id) {
    if (!needed[id]) continue;
    renamed[id] = cone.add((*this)[id]);
    for (ValueId& input : cone.nodes.back().inputs) input = renamed[input];
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!needed[inputs[i]]) continue;
    cone.inputs.push_back(renamed[inputs[i]]);
    positions.push_back(i);
  }
  for (const ValueId id : values) cone.outputs.push_back(renamed[id]);
  return cone;
}

bool Graph::touches_extended(ValueId id) const {
  const auto is_so = [&](ValueId value) { return is_extended((*this)[value].dtype()); };
  return is_so(id) || std::any_of((*this)[id].inputs.begin(), (*this)[id].inputs.end(), is_so);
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
    case Prim::IntegerMatMul:
    case Prim::QuantizedMatMul:
      return 2 * count(node.shape()) * static_cast<double>(operand(0).back());
    case Prim::Attention:
      return 2 * count(node.shape().drop_last(1)) *
             static_cast<double>(operand(1).dim(-2) * (operand(1).back() + operand(2).back()));
    case Prim::AttentionGrad:
      return 2 * count((*this)[node.inputs.back()].shape().drop_last(1)) *
             static_cast<double>(operand(1).dim(-2) * (3 * operand(1).back() + 2 * operand(2).back()));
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
    case Prim::Loop: {
      const LoopAttrs& loop = node.as<LoopAttrs>();
      double step = 0;
      for (ValueId inner = 0; inner < loop.body->size(); ++inner) step += loop.body->flops(inner);
      return step * static_cast<double>(loop.steps);
    }
    case Prim::Fft:
      return 2.5 * count(node.shape()) * std::log2(static_cast<double>(node.shape()[1]));
    case Prim::Reduce:
    case Prim::ArgReduce:
    case Prim::Scan:
      return count(operand(0));
    case Prim::Softmax:
    case Prim::LogSoftmax:
    case Prim::Normalize:
    case Prim::RmsNormalize:
      return 5 * count(node.shape());
    default:
      return node.is_elementwise() ? count(node.shape()) : 0;
  }
}

}  // namespace weft
