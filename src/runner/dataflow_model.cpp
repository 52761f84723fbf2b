#include "runner/dataflow_model.h"

#include "core/check.h"
#include "core/text.h"
#include "runner/executable.h"
#include "runner/tensor_values.h"
#include "weft/ops/math.h"

namespace weft::runner {
namespace {

constexpr std::size_t kMostEntries = 64;

std::vector<TensorInfo> infos_of(const std::vector<Port>& ports) {
  std::vector<TensorInfo> infos;
  for (const Port& port : ports) infos.push_back(port.info);
  return infos;
}

std::string names_of(const std::vector<Port>& ports) {
  std::vector<std::string> names;
  for (const Port& port : ports) names.push_back(port.info.name);
  return names.empty() ? "none" : join(names);
}

/// Such as "[batch,3,-1]".
std::string declared_shape(const Port& port) {
  std::vector<std::string> sizes;
  for (const std::int64_t size : *port.info.shape) {
    const bool is_named = sizes.size() < port.size_names.size() && !port.size_names[sizes.size()].empty();
    sizes.push_back(is_named ? port.size_names[sizes.size()] : std::to_string(size));
  }
  return "[" + join(sizes, ",") + "]";
}

void check_input(const NamedTensor& given, const Port* port) {
  const auto& [name, value] = given;
  if (!value.defined()) fail("input '{}' is an undefined tensor", name);
  if (port == nullptr) return;
  const DType dtype = port->info.dtype;
  if (!can_feed(value.dtype(), held_dtype(dtype))) fail("input '{}' takes {}, and got {}", name, dtype, value.dtype());
  if (!fits(value.shape(), port->info.shape)) {
    fail("input '{}' takes shape {}, and got {}", name, declared_shape(*port), value.shape());
  }
}

}  // namespace

struct DataflowModel::Endpoint {
  int value;
  /// Null for a value inside the graph.
  const Port* port;
};

/// One choice of inputs, outputs and branches.
struct DataflowModel::Entry {
  Entry(GraphProgram program, std::vector<const Port*> input_ports, std::vector<const Port*> output_ports)
      : inputs(std::move(input_ports)),
        outputs(std::move(output_ports)),
        executable(std::move(program), {},
                   {.convert_input = [this](std::size_t position, const Tensor& x) { return fed(position, x); },
                    .convert_output = [this](std::size_t position, const Tensor& x) { return given(position, x); }}) {}

  Tensor fed(std::size_t position, const Tensor& x) const {
    const Port* port = inputs[position];
    return port == nullptr ? x : fed_as(x, port->info.dtype, port->info.name);
  }

  Tensor given(std::size_t position, const Tensor& x) const {
    const Port* port = outputs[position];
    if (port == nullptr || x.dtype() == port->info.dtype) return x;
    if (x.dtype() != held_dtype(port->info.dtype)) {
      fail("output '{}' is declared as {}, and the graph gives {}", port->info.name, port->info.dtype, x.dtype());
    }
    return cast(x, port->info.dtype);
  }

  Tensors checked_values(const NamedTensors& named) const {
    Tensors values;
    values.reserve(named.size());
    for (const NamedTensor& input : named) {
      check_input(input, inputs[values.size()]);
      values.push_back(input.value);
    }
    return values;
  }

  std::vector<const Port*> inputs;
  std::vector<const Port*> outputs;
  Executable executable;
};

DataflowModel::DataflowModel(ModelDefinition definition) : definition_(std::move(definition)) {
  for (const Port& port : definition_.inputs) {
    if (definition_.graph.is_condition(port.value)) conditions_.push_back(&port);
  }
}

DataflowModel::~DataflowModel() = default;

void DataflowModel::require_runnable() const {
  const std::vector<std::string>& obstacles = definition_.overview.unsupported;
  if (!obstacles.empty())
    Check{definition_.source}.fail("the model needs what is unsupported: {}", join(obstacles, "; "));
}

std::vector<TensorInfo> DataflowModel::inputs() const { return infos_of(definition_.inputs); }
std::vector<TensorInfo> DataflowModel::outputs() const { return infos_of(definition_.outputs); }

TensorInfo DataflowModel::input_info(std::string_view name) const {
  const Port* port = find(name, true).port;
  return port != nullptr ? port->info : TensorInfo{.name = std::string(name)};
}

DataflowModel::Endpoint DataflowModel::find(std::string_view name, bool is_input) const {
  const std::vector<Port>& own = is_input ? definition_.inputs : definition_.outputs;
  for (const std::vector<Port>* ports : {&own, &definition_.optional_inputs}) {
    for (const Port& port : *ports) {
      if (port.info.name == name) return {port.value, &port};
    }
  }
  for (int value = 0; value < definition_.graph.value_count() && !name.empty(); ++value) {
    if (definition_.graph.name_of(value) == name) return {value, nullptr};
  }
  fail("the model has no {0} or value named '{1}'. Its {0}s are: {2}", is_input ? "input" : "output", name,
       names_of(own));
}

std::shared_ptr<const DataflowModel::Entry> DataflowModel::make_entry(const Key& key) const {
  require_runnable();
  const auto& [input_names, output_names, answers] = key;
  std::vector<int> values[2];
  std::vector<const Port*> ports[2];
  const auto add = [&](int side, const Endpoint& endpoint) {
    values[side].push_back(endpoint.value);
    ports[side].push_back(endpoint.port);
  };
  for (const std::string& name : input_names) add(0, find(name, true));
  for (const std::string& name : output_names) add(1, find(name, false));
  if (output_names.empty()) {
    for (const Port& port : definition_.outputs) add(1, {port.value, &port});
  }
  return std::make_shared<const Entry>(definition_.graph.schedule(values[0], values[1], answers), std::move(ports[0]),
                                       std::move(ports[1]));
}

std::shared_ptr<const DataflowModel::Entry> DataflowModel::entry(const NamedTensors& inputs,
                                                                 const std::vector<std::string>& outputs) const {
  Key key;
  auto& [input_names, output_names, answers] = key;
  output_names = outputs;
  for (const NamedTensor& input : inputs) {
    input_names.push_back(input.name);
    for (const Port* port : conditions_) {
      if (port->info.name != input.name) continue;
      check_input(input, port);
      if (input.value.size() != 1)
        fail("input '{}' must hold one value, and has shape {}", input.name, input.value.shape());
      answers[port->value] = cast(input.value, DType::Bool).item<bool>();
    }
  }
  const std::lock_guard lock(mutex_);
  if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
  std::shared_ptr<const Entry> made = make_entry(key);
  if (entries_.size() >= kMostEntries) entries_.clear();
  return entries_[std::move(key)] = std::move(made);
}

Tensors DataflowModel::predict(const Tensors& inputs) const {
  const std::vector<Port>& ports = definition_.inputs;
  if (inputs.size() != ports.size()) {
    fail("the model takes {} inputs ({}), and got {}", ports.size(), names_of(ports), inputs.size());
  }
  NamedTensors named;
  for (const Tensor& input : inputs) named.push_back({ports[named.size()].info.name, input});
  return execute(named);
}

Tensors DataflowModel::execute(const NamedTensors& inputs, const std::vector<std::string>& outputs) const {
  const auto found = entry(inputs, outputs);
  return found->executable.run(found->checked_values(inputs));
}

std::string DataflowModel::describe_plan(const NamedTensors& inputs, const std::vector<std::string>& outputs,
                                         PlanFormat format) const {
  const auto found = entry(inputs, outputs);
  return found->executable.describe(found->checked_values(inputs), format);
}

}  // namespace weft::runner
