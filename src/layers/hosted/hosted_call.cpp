#include "layers/hosted/hosted_call.h"

#include <array>
#include <exception>
#include <set>
#include <span>

#include "engine/variable_state.h"
#include "layers/shapes.h"
#include "ops/index_check.h"
#include "train/logit_finder.h"

namespace weft::layer_impl {
namespace {

std::vector<TensorType> output_types_at(const Layer& layer, const Json& arguments,
                                        const std::vector<TensorType>& inputs, std::int64_t batch, std::int64_t size) {
  LayerCall call{.shapes_only = true};
  for (const auto& [shape, dtype] : inputs)
    call.inputs.push_back(placeholder(with_open_sizes(shape, batch, size), dtype));
  std::vector<TensorType> types;
  for (const Tensor& output : invoke_with(layer, arguments, call)) types.push_back(type_of(output));
  return types;
}

// Sizes that differ between two runs on different inputs depend on those inputs.
std::vector<TensorType> output_types_twice(const Layer& layer, const Json& arguments,
                                           const std::vector<TensorType>& inputs, std::int64_t size) {
  std::vector<TensorType> types = output_types_at(layer, arguments, inputs, 2, size);
  const std::vector<TensorType> others = output_types_at(layer, arguments, inputs, 3, size * 2);
  for (std::size_t i = 0; i < std::min(types.size(), others.size()); ++i)
    open_what_differs(types[i].shape, others[i].shape);
  return types;
}

std::vector<TensorType> open_output_types(const Layer& layer, const Json& arguments,
                                          const std::vector<TensorType>& inputs) {
  const PauseListeners pause;
  const bool has_volume = std::any_of(inputs.begin(), inputs.end(), [](const TensorType& type) {
    return std::count(type.shape.begin(), type.shape.end(), -1) > 3;
  });
  // Many strides divide these sizes. The smaller ones are for layers with so many channels that the larger ones exceed
  // the limit on a tensor's bytes.
  constexpr std::array<std::int64_t, 3> kSizes = {480, 48, 12};
  std::exception_ptr first_failure;
  for (const std::int64_t size : std::span(kSizes).subspan(has_volume ? 1 : 0)) {
    try {
      return output_types_twice(layer, arguments, inputs, size);
    } catch (const Error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

}  // namespace

HostedResults call_hosted(const Layer& layer, const Json& arguments, LayerCall call, const Tensors& weights) {
  const std::vector<Parameter::State*> parameters = parameters_of(layer);
  require(weights.size() == parameters.size(), "got {} of {} weights", weights.size(), parameters.size());
  VariableBindings bindings;
  for (std::size_t i = 0; i < weights.size(); ++i) bindings.bind(parameters[i]->variable(), weights[i]);
  const train::LogitFinder finder;
  const Tensors outputs = invoke_with(layer, arguments, call);

  HostedResults results;
  const auto add = [&](const Tensor& x) {
    if (!x.defined()) return Json();
    results.tensors.push_back(narrow(Check{layer.name()}, x));
    return Json(results.tensors.size() - 1);
  };
  Json described = Json::array(), losses = Json::array(), assigned = Json::array();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Json output = Json::object({{"value", add(outputs[i])}, {"mask", add(call.output_masks[i])}});
    if (const auto* origin = train::LogitFinder::origin_of(outputs[i]); origin != nullptr && call.wants_losses) {
      const bool is_softmax = origin->activation == train::LogitFinder::Activation::Softmax;
      output.set("logits", add(origin->logits)).set("activation", is_softmax ? "softmax" : "sigmoid");
      output.set("bare", !origin->hidden);
    }
    described.push_back(std::move(output));
  }
  for (const Tensor& loss : call.losses) losses.push_back(add(loss));
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const Tensor& now = *bindings.find(parameters[i]->variable());
    if (&Node::of(now) != &Node::of(weights[i])) assigned.push_back(Json::array({i, add(now)}));
  }
  results.layout = Json::object({{"outputs", std::move(described)},
                                 {"losses", std::move(losses)},
                                 {"assigned", std::move(assigned)},
                                 {"unmasked", state_of(layer).consumes_masks ? call.inputs.size() : 0}});
  return results;
}

std::vector<TensorType> hosted_output_types(const Layer& layer, const Json& arguments, std::vector<TensorType> inputs) {
  // Where the last axis is open, the weights may fix it.
  std::set<std::int64_t> sizes;
  Shape& first = inputs.at(0).shape;
  for (const Variable& weight : layer.weights()) {
    if (first.rank() > 1 && first.dim(-1) < 0) sizes.insert(weight.shape().begin(), weight.shape().end());
  }
  for (;; first = first.with(-1, sizes.extract(sizes.begin()).value())) {
    try {
      return open_output_types(layer, arguments, inputs);
    } catch (const Error&) {
      if (sizes.empty()) throw;
    }
  }
}

Json types_json(const std::vector<TensorType>& types) {
  Json list = Json::array();
  for (const auto& [shape, dtype] : types) {
    list.push_back(Json::object({{"shape", Json::ints(shape)}, {"dtype", to_string(dtype)}}));
  }
  return list;
}

std::string_view library_name(Library library) {
  return library == Library::Tfjs ? "tfjs" : library == Library::Keras2 ? "keras2" : "keras3";
}

}  // namespace weft::layer_impl
