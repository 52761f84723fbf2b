#include "layers/shapes.h"

#include "engine/record.h"
#include "weft/ops/creation.h"

namespace weft::layer_impl {
namespace {

Tensors inputs_with_sizes(const Network& network, std::int64_t batch, std::int64_t size) {
  Tensors inputs;
  for (std::size_t i = 0; i < network.inputs.size(); ++i) {
    const TensorInfo info = network.known_input(i);
    require(info.shape.has_value(),
            "the shape of input {} is not known: start the model with layers::input, or call it", info.name);
    inputs.push_back(placeholder(with_open_sizes(*info.shape, batch, size), info.dtype));
  }
  return inputs;
}

std::vector<NodeShapes> trace_with_sizes(const Network& network, std::int64_t batch, std::int64_t size) {
  const LayerCall call{.inputs = inputs_with_sizes(network, batch, size), .shapes_only = true};
  std::vector<Port> all;
  for (std::size_t i = 0; i < network.nodes.size(); ++i) all.push_back({i});
  all.insert(all.end(), network.outputs.begin(), network.outputs.end());
  std::vector<NodeShapes> nodes(network.nodes.size());
  run_network(network, call, all, [&](std::size_t node, const LayerCall&, const Tensors& outputs) {
    for (const Tensor& output : outputs) nodes[node].outputs.push_back(type_of(output));
  });
  return nodes;
}

// Sizes that differ between two runs on different inputs depend on those inputs.
std::vector<NodeShapes> trace_twice(const Network& network, std::int64_t size) {
  std::vector<NodeShapes> nodes = trace_with_sizes(network, 2, size);
  const std::vector<NodeShapes> others = trace_with_sizes(network, 3, size * 2);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (std::size_t j = 0; j < std::min(nodes[i].outputs.size(), others[i].outputs.size()); ++j) {
      open_what_differs(nodes[i].outputs[j].shape, others[i].outputs[j].shape);
    }
  }
  return nodes;
}

int most_open_axes(const Network& network) {
  int most = 0;
  for (std::size_t i = 0; i < network.inputs.size(); ++i) {
    const Shape shape = network.known_input(i).shape.value_or(Shape{});
    if (!shape.empty()) most = std::max(most, static_cast<int>(std::count(shape.begin() + 1, shape.end(), -1)));
  }
  return most;
}

// The size that an open axis is traced with.
// It is large enough for deep stacks of strides, and divisible by them. Volumes get less, to stay within the limits.
std::int64_t trial_size(const Network& network) { return most_open_axes(network) < 3 ? 256 : 32; }

}  // namespace

Tensor placeholder(const Shape& shape, DType dtype) {
  const TensorType type{.shape = shape, .dtype = dtype};
  type.bytes();  // Layers count on the sizes of a tensor being within the limit.
  if (dtype == DType::String) return zeros(shape, dtype);  // Ops on strings run at once.
  Tensor tensor = Node::pending({.prim = Prim::Input, .type = type}, {});
  Node::of(tensor).trace = 1;
  return tensor;
}

Shape with_open_sizes(Shape shape, std::int64_t batch, std::int64_t size) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0) shape[axis] = axis == 0 ? batch : size;
  }
  return shape;
}

void open_what_differs(Shape& shape, const Shape& other) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis >= other.size() || shape[axis] != other[axis]) shape[axis] = -1;
  }
}

bool knows_inputs(const Network& network) { return !network.inputs.empty() && network.known_input(0).shape; }

std::vector<NodeShapes> trace_shapes(const Network& network) {
  const PauseListeners pause;
  return trace_twice(network, trial_size(network));
}

Tensors placeholder_inputs(const Network& network) { return inputs_with_sizes(network, 2, trial_size(network)); }

std::vector<NodeShapes> try_trace_shapes(const Network& network) {
  if (!knows_inputs(network)) return {};
  // The arguments of an "Op" layer may fix the batch size, so such a model may fail on the sizes that are tried.
  const bool has_ops = std::any_of(network.layers.begin(), network.layers.end(),
                                   [](const Layer& layer) { return layer.class_name() == "Op"; });
  if (most_open_axes(network) == 0 && !has_ops) return trace_shapes(network);
  try {
    return trace_shapes(network);
  } catch (const Unsupported&) {
    throw;
  } catch (const Error&) {
    return {};  // The layers may yet take the sizes that they will really be given.
  }
}

std::string trace_failure(const Network& network) {
  if (!knows_inputs(network)) return {};
  const PauseListeners pause;
  std::string failure;
  for (const std::int64_t batch : {2, 1}) {
    try {
      trace_with_sizes(network, batch, trial_size(network));
      return {};
    } catch (const TraceError& error) {
      return error.what();
    } catch (const Error& error) {
      failure = fmt::format("with a batch of {}: {}", batch, error.what());
    }
  }
  return most_open_axes(network) == 0 ? failure : "";
}

void ensure_built(const Layer& model) {
  for (const Parameter::State* parameter : parameters_of(model)) {
    if (parameter->variable().defined()) continue;
    if (knows_inputs(network_of(model))) trace_shapes(network_of(model));
    return;
  }
}

}  // namespace weft::layer_impl
