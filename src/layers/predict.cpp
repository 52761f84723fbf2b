// Inference, through one compiled function for each choice of inputs and outputs.
#include <algorithm>

#include "engine/record.h"
#include "layers/text_nodes.h"
#include "weft/engine.h"
#include "weft/ops/shape.h"

namespace weft {
namespace layer_impl {
namespace {

struct Request {
  /// The positions, among the model's inputs, of `values`.
  std::vector<std::size_t> positions;
  Tensors values;
};

std::size_t input_position(const Network& network, std::string_view name) {
  std::vector<std::string> names;
  for (const std::size_t node : network.inputs) {
    if (network.nodes[node].layer.name() == name) return names.size();
    names.push_back(network.nodes[node].layer.name());
  }
  const std::vector<std::string>& keys = network.input_keys;
  if (const auto key = std::find(keys.begin(), keys.end(), name); key != keys.end()) return key - keys.begin();
  // Keras names a sequential model's input after its input layer, and TF.js after the layer that follows.
  if (network.sequential && network.nodes.size() > 1 && name == network.nodes[1].layer.name() + "_input") return 0;
  fail("the model has no input named {}; its inputs are {}", name, join_names(names));
}

Request request_of(const Network& network, const NamedTensors& inputs) {
  Request request;
  for (const NamedTensor& input : inputs) {
    const std::size_t position = input_position(network, input.name);
    require(std::count(request.positions.begin(), request.positions.end(), position) == 0, "input {} is given twice",
            input.name);
    request.positions.push_back(position);
    request.values.push_back(input.value);
  }
  return request;
}

Port output_named(const Network& network, const std::string& name) {
  for (std::size_t i = 0; i < network.output_keys.size(); ++i) {
    if (network.output_keys[i] == name) return network.outputs[i];
  }
  for (const Port& port : network.outputs) {
    if (network.nodes[port.node].layer.name() == name) return port;
  }
  const std::optional<Port> port = network.find_output(name);
  require(port.has_value(), "the model has no layer named {}; its outputs are {}", name,
          join_names(network.output_names()));
  return *port;
}

std::vector<Port> wanted_ports(const Network& network, const std::vector<std::string>& outputs) {
  std::vector<Port> wanted;
  for (const std::string& name : outputs) wanted.push_back(output_named(network, name));
  return wanted.empty() ? network.outputs : wanted;
}

/// One for each input of the model.
Tensors placed_inputs(const Network& network, const std::vector<std::size_t>& positions, const Tensors& values) {
  Tensors inputs(network.inputs.size());
  for (std::size_t i = 0; i < positions.size(); ++i) inputs[positions[i]] = values[i];
  return inputs;
}

/// Appends the results of the nodes that read text to the values. False if no plan can hold the other nodes.
bool prepare_for_plan(const Network& network, Request& request, const std::vector<std::string>& outputs) {
  if (network.text.nodes.empty()) return run_text_nodes(network, request.values, {}, false).fit_a_plan;
  Tensors inputs = placed_inputs(network, request.positions, request.values);
  const TextResults text = run_text_nodes(network, inputs, wanted_ports(network, outputs), false);
  if (!text.fit_a_plan) return false;
  for (std::size_t i = 0; i < request.values.size(); ++i) request.values[i] = inputs[request.positions[i]];
  request.values.insert(request.values.end(), text.values.begin(), text.values.end());
  return true;
}

CompiledFunction plan_for(const LayersModel::State& model, const Request& request,
                          const std::vector<std::string>& outputs) {
  const std::lock_guard lock(model.mutex);
  auto key = std::pair(request.positions, outputs);
  if (const auto found = model.plans.find(key); found != model.plans.end()) return found->second;

  const std::vector<Port> wanted = wanted_ports(network_of(model.layer), outputs);
  const CompiledFunction function([layer = model.layer, positions = request.positions, wanted](const Tensors& values) {
    const Network& graph = network_of(layer);
    const Tensors text_results(values.begin() + std::ssize(positions), values.end());
    return run_network(graph, {.inputs = placed_inputs(graph, positions, values)}, wanted, {}, text_results).outputs;
  });
  constexpr std::size_t kMostPlans = 64;
  if (model.plans.size() >= kMostPlans) model.plans.clear();
  model.plans.emplace(std::move(key), function);
  return function;
}

Tensors run_request(const LayersModel::State& model, Request request, const std::vector<std::string>& outputs) {
  const Network& network = network_of(model.layer);
  if (prepare_for_plan(network, request, outputs)) return plan_for(model, request, outputs)(request.values);
  const LayerCall call{.inputs = placed_inputs(network, request.positions, request.values)};
  Tensors results = run_network(network, call, wanted_ports(network, outputs)).outputs;
  if (std::none_of(results.begin(), results.end(), is_traced)) evaluate(results);
  return results;
}

}  // namespace
}  // namespace layer_impl

TensorInfo LayersModel::input_info(std::string_view name) const {
  const layer_impl::Network& network = layer_impl::network_of(state_->layer);
  return network.declared_input(layer_impl::input_position(network, name));
}

Tensors LayersModel::predict(const Tensors& inputs) const {
  const std::size_t count = layer_impl::network_of(state_->layer).inputs.size();
  Check{name()}(count > 0, "the model has no layers");
  Check{name()}(inputs.size() == count, "the model takes {} inputs, but was given {}", count, inputs.size());
  layer_impl::Request request{.values = inputs};
  for (std::size_t i = 0; i < count; ++i) request.positions.push_back(i);
  return layer_impl::run_request(*state_, std::move(request), {});
}

Tensor LayersModel::predict(const Tensor& input) const {
  const std::size_t count = layer_impl::network_of(state_->layer).outputs.size();
  Check{name()}(count <= 1, "the model has {} outputs, which predict({{x}}) gives", count);
  return predict(Tensors{input})[0];
}

Tensors LayersModel::predict(const Tensors& inputs, std::int64_t batch_size) const {
  const Check check{name()};
  check(batch_size > 0, "the batch size must be positive, got {}", batch_size);
  const std::int64_t samples = inputs.empty() ? 0 : inputs[0].dim(0);
  for (const Tensor& input : inputs) {
    check(input.dim(0) == samples, "one input has {} samples and another {}", samples, input.dim(0));
  }
  if (samples <= batch_size) return predict(inputs);
  weft::evaluate(inputs);
  std::vector<Tensors> parts;
  for (std::int64_t first = 0; first < samples; first += batch_size) {
    Tensors batch;
    for (const Tensor& input : inputs)
      batch.push_back(slice_axis(input, 0, first, std::min(batch_size, samples - first)));
    weft::evaluate(batch);
    const Tensors outputs = predict(batch);
    parts.resize(outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) parts[i].push_back(outputs[i]);
  }
  Tensors outputs;
  for (const Tensors& part : parts) outputs.push_back(concat(part));
  return outputs;
}

Tensors LayersModel::execute(const NamedTensors& inputs, const std::vector<std::string>& outputs) const {
  return layer_impl::run_request(*state_, layer_impl::request_of(layer_impl::network_of(state_->layer), inputs),
                                 outputs);
}

std::string LayersModel::describe_plan(const NamedTensors& inputs, const std::vector<std::string>& outputs,
                                       PlanFormat format) const {
  const layer_impl::Network& network = layer_impl::network_of(state_->layer);
  layer_impl::Request request = layer_impl::request_of(network, inputs);
  if (!layer_impl::prepare_for_plan(network, request, outputs))
    throw TraceError("the model works on strings amid its other layers, so it has no single plan");
  return layer_impl::plan_for(*state_, request, outputs).describe(request.values, format);
}

}  // namespace weft
