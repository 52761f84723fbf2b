#include "onnx/importer.h"

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/check.h"
#include "onnx/op_call.h"
#include "weft/limits.h"

namespace weft::onnx {
namespace {

using runner::Dataflow;
constexpr int kAbsent = Dataflow::kAbsent;

/// The model's graph, or a subgraph that runs as a program of its own.
struct ImportedGraph {
  int add_value(const std::string& name, DataType type = DataType::Undefined) {
    types.push_back(type);
    return flow.add_value(name);
  }
  DataType type_of(int value) const { return value == kAbsent ? DataType::Undefined : types[value]; }

  Dataflow flow;
  /// By value, where it is known.
  std::vector<DataType> types;
  /// What a subgraph reads of the graph around it: the values there, and the inputs that stand for them here.
  std::vector<int> outer_values;
  std::vector<int> captures;
  /// The inputs that every call of the model gives.
  std::unordered_set<int> fed;
};

/// The names of one graph or one call of a function.
struct NameScope {
  int declare(const std::string& name, DataType type = DataType::Undefined) {
    if (name.empty()) return kAbsent;
    const auto [entry, is_new] = values.emplace(name, target.add_value(name, type));
    if (!is_new) fail("the graph makes '{}' twice", name);
    return entry->second;
  }

  int resolve(const std::string& name) {
    if (name.empty()) return kAbsent;
    if (const auto found = values.find(name); found != values.end()) return found->second;
    if (outer == nullptr) fail("the graph reads '{}', which nothing makes", name);
    const int value = outer->resolve(name);
    if (&outer->target == &target || value == kAbsent) return value;
    target.outer_values.push_back(value);
    return target.captures.emplace_back(declare(name, outer->target.type_of(value)));
  }

  std::vector<int> resolve_all(const std::vector<std::string>& names) {
    std::vector<int> found;
    for (const std::string& name : names) found.push_back(resolve(name));
    return found;
  }

  NameScope inner(ImportedGraph& graph) { return {graph, opsets, arguments, this}; }

  ImportedGraph& target;
  const OpsetImports& opsets;
  /// In a function, the attributes of the call, and then the defaults.
  const std::vector<AttributePtr>* arguments = nullptr;
  NameScope* outer = nullptr;
  std::unordered_map<std::string_view, int> values = {};
};

std::string qualified_op(const NodeProto& node) { return node.domain.empty() ? node.op : node.domain + "." + node.op; }
std::string function_key(const NodeProto& node) { return qualified_op(node) + ":" + node.overload; }

AttributePtr attribute_named(const std::vector<AttributePtr>& attributes, std::string_view name) {
  const auto found = std::ranges::find_if(attributes, [&](const AttributePtr& own) { return own->name == name; });
  return found == attributes.end() ? nullptr : *found;
}

/// Each call of a function copies its nodes, so one that is larger than this counts as several.
constexpr std::int64_t kNodeBytes = 1024;

std::int64_t footprint_of(const std::string& text) {
  constexpr std::int64_t kOverhead = 32;
  return kOverhead + std::ssize(text);
}

std::int64_t footprint_of(const std::vector<std::string>& texts) {
  std::int64_t bytes = 0;
  for (const std::string& text : texts) bytes += footprint_of(text);
  return bytes;
}

std::int64_t cost_of(const NodeProto& node) {
  std::int64_t bytes = footprint_of(node.inputs) + footprint_of(node.outputs);
  for (const std::string* text : {&node.name, &node.domain, &node.op, &node.overload}) bytes += footprint_of(*text);
  for (const AttributePtr& attribute : node.attributes) bytes += footprint_of(attribute->name);
  return 1 + bytes / kNodeBytes;
}

class Importer {
 public:
  explicit Importer(const ModelProto& model) : model_(model) {
    for (const FunctionProto& function : model.functions) functions_[function_key(function.signature)] = &function;
  }

  runner::ModelDefinition run() {
    ImportedGraph main;
    NameScope scope{main, model_.opsets};
    runner::ModelDefinition result{.metadata = model_.metadata};
    add_initializers(model_.graph, scope);
    for (const ValueInfo& input : model_.graph.inputs) {
      const auto weight = scope.values.find(input.name);
      if (weight != scope.values.end() && main.flow.is_made(weight->second)) {
        if (exact_dtype(input.type)) result.optional_inputs.push_back(port(input, weight->second, "input"));
        continue;
      }
      result.inputs.push_back(port(input, scope.declare(input.name, input.type), "input"));
      main.fed.insert(result.inputs.back().value);
    }
    add_nodes(model_.graph.nodes, scope);
    for (const ValueInfo& output : model_.graph.outputs) {
      result.outputs.push_back(port(output, scope.resolve(output.name), "output"));
    }
    result.graph = std::move(main.flow);
    result.overview = {.kind = "ONNX model", .generated_by = model_.producer, .parameters = parameters_};
    for (const auto& [op, count] : op_counts_) result.overview.ops.push_back({op, count});
    result.overview.unsupported.assign(obstacles_.begin(), obstacles_.end());
    return result;
  }

 private:
  runner::Port port(const ValueInfo& info, int value, std::string_view role) {
    if (value == kAbsent) fail("an {} has no name", role);
    const std::optional<DType> dtype = exact_dtype(info.type);
    if (!info.container.empty()) {
      obstacles_.insert(fmt::format("{} '{}': it is {}, and not a tensor", role, info.name, info.container));
    } else if (!dtype) {
      obstacles_.insert(fmt::format("{} '{}': its type is {}", role, info.name, name_of(info.type)));
    }
    return {{info.name, info.shape, dtype.value_or(DType::Float32)}, value, info.size_names};
  }

  void add_constant(const TensorProto& constant, int value, ImportedGraph& target) {
    if (value == kAbsent) return;
    if (!constant.value.defined()) obstacles_.insert(fmt::format("weights of type {}", name_of(constant.type)));
    parameters_ += constant.value.defined() ? constant.value.size() : 0;
    target.types[value] = constant.type;
    target.flow.add_node(runner::constant_operator(target.flow.name_of(value), constant.value), {}, {value});
  }

  void add_initializers(const GraphProto& graph, NameScope& scope) {
    for (const auto* infos : {&graph.inputs, &graph.outputs}) {
      for (const ValueInfo& info : *infos)
        count_nodes(1 + (footprint_of(info.name) + footprint_of(info.size_names)) / kNodeBytes);
    }
    for (const TensorProto& weight : graph.initializers) {
      count_nodes(1 + footprint_of(weight.name) / kNodeBytes);
      add_constant(weight, scope.declare(weight.name), scope.target);
    }
  }

  /// Functions that each call the next twice would otherwise fill all memory, from a file of a few lines.
  void count_nodes(std::int64_t count) {
    if ((nodes_ += count) > limits().model_nodes)
      fail("the model has more than {} nodes (limits().model_nodes)", limits().model_nodes);
  }

  void add_nodes(const std::vector<NodeProto>& nodes, NameScope& scope) {
    if (++depth_ > limits().nesting)
      fail("functions and graphs nest deeper than {} (limits().nesting)", limits().nesting);
    for (const NodeProto& node : nodes) {
      count_nodes(cost_of(node));
      for (const std::string& output : node.outputs) scope.declare(output);
    }
    for (const NodeProto& node : nodes) add_node(node, scope);
    --depth_;
  }

  /// The node's attributes, with those of the function's call in place of references.
  std::vector<AttributePtr> resolved_attributes(const NodeProto& node, const NameScope& scope) {
    std::vector<AttributePtr> attributes;
    for (const AttributePtr& attribute : node.attributes) {
      if (attribute->reference.empty()) {
        attributes.push_back(attribute);
        continue;
      }
      if (scope.arguments == nullptr) fail("node '{}' refers to an attribute outside any function", node.name);
      if (const AttributePtr given = attribute_named(*scope.arguments, attribute->reference)) {
        count_nodes((footprint_of(given->strings) + 8 * (std::ssize(given->ints) + std::ssize(given->floats))) /
                    kNodeBytes);
        Attribute renamed = *given;
        renamed.name = attribute->name;
        attributes.push_back(std::make_shared<const Attribute>(std::move(renamed)));
      }
    }
    return attributes;
  }

  /// Returns its outputs.
  std::vector<int> add_body(const GraphProto& graph, NameScope& scope) {
    add_initializers(graph, scope);
    add_nodes(graph.nodes, scope);
    std::vector<int> outputs;
    for (const ValueInfo& output : graph.outputs) outputs.push_back(scope.resolve(output.name));
    return outputs;
  }

  void add_node(const NodeProto& node, NameScope& scope) {
    ImportedGraph& target = scope.target;
    std::vector<int> inputs = scope.resolve_all(node.inputs), outputs = scope.resolve_all(node.outputs);
    const std::vector<AttributePtr> attributes = resolved_attributes(node, scope);
    const auto function = functions_.empty() ? functions_.end() : functions_.find(function_key(node));
    if (function != functions_.end()) return add_call(*function->second, node, attributes, inputs, outputs, scope);

    BoundNode bound = bind(node, attributes, inputs, outputs, scope);
    const AttributePtr value = bound.op == "Constant" && attributes.size() == 1 ? attributes[0] : nullptr;
    if (value != nullptr && value->tensor && outputs.size() == 1)
      return add_constant(*value->tensor, outputs[0], target);
    if (bound.op == "If" && inputs.size() == 1 && target.fed.contains(inputs[0]) &&
        add_choices(attributes, inputs[0], outputs, scope)) {
      return;
    }
    if (!outputs.empty() && outputs[0] != kAbsent) target.types[outputs[0]] = result_type(bound);
    for (const AttributePtr& attribute : attributes) {
      if (attribute->graph != nullptr) bound.subgraphs.push_back(subgraph(*attribute, inputs, scope));
    }
    target.flow.add_node(make_operator(std::move(bound)), std::move(inputs), std::move(outputs));
  }

  BoundNode bind(const NodeProto& node, const std::vector<AttributePtr>& attributes, const std::vector<int>& inputs,
                 const std::vector<int>& outputs, const NameScope& scope) {
    BoundNode bound{.name = node.name, .op = qualified_op(node)};
    ++op_counts_[bound.op];
    // Optimisers add ops of other domains, and not always the domains to the list.
    bound.opset = node.domain.empty() ? 0 : 1;
    for (const OpsetImports* opsets : {&model_.opsets, &scope.opsets}) {
      if (const auto found = opsets->find(node.domain); found != opsets->end()) {
        bound.opset = static_cast<int>(std::clamp<std::int64_t>(found->second, 0, INT32_MAX));
      }
    }
    if (node.domain.empty() && bound.opset > kLatestOpset) {
      obstacles_.insert(fmt::format("opset {}: the newest that weft knows is {}", bound.opset, kLatestOpset));
      bound.opset = kLatestOpset;
    }
    for (const int input : inputs) bound.input_types.push_back(scope.target.type_of(input));
    for (const int output : outputs) bound.has_output.push_back(output != kAbsent);
    std::vector<std::string> found;
    bind_to_row(bound, attributes, found);
    obstacles_.insert(found.begin(), found.end());
    return bound;
  }

  static DataType result_type(const BoundNode& node) {
    if (node.op == "Identity" && !node.input_types.empty()) return node.input_types[0];
    if (node.op == "CastLike" && node.input_types.size() == 2) return node.input_types[1];
    const AttributePtr to = attribute_named(node.attributes, "to");
    return to != nullptr && !to->ints.empty() ? data_type_from_number(to->ints[0]) : DataType::Undefined;
  }

  /// Adds what the graph reads from around it to `inputs`.
  Subgraph subgraph(const Attribute& attribute, std::vector<int>& inputs, NameScope& outer) {
    ImportedGraph graph;
    NameScope scope = outer.inner(graph);
    std::vector<int> taken;
    for (const ValueInfo& input : attribute.graph->inputs) {
      if (input.name.empty()) fail("an input of graph '{}' has no name", attribute.name);
      taken.push_back(scope.declare(input.name, input.type));
    }
    Subgraph result{.attribute = attribute.name,
                    .input_count = static_cast<int>(taken.size()),
                    .first_capture = static_cast<int>(inputs.size()),
                    .outputs = attribute.graph->outputs};
    const std::vector<int> outputs = add_body(*attribute.graph, scope);
    taken.insert(taken.end(), graph.captures.begin(), graph.captures.end());
    inputs.insert(inputs.end(), graph.outer_values.begin(), graph.outer_values.end());
    result.program = graph.flow.schedule(taken, outputs);
    return result;
  }

  /// An If on an input of the model, as a merged decoder has, becomes part of the graph around it. Each branch is then
  /// one plan, and can be cut into stages.
  bool add_choices(const std::vector<AttributePtr>& attributes, int condition, const std::vector<int>& outputs,
                   NameScope& outer) {
    const AttributePtr branches[] = {attribute_named(attributes, "then_branch"),
                                     attribute_named(attributes, "else_branch")};
    for (const AttributePtr& branch : branches) {
      if (branch == nullptr || branch->graph == nullptr || !branch->graph->inputs.empty() ||
          branch->graph->outputs.size() != outputs.size()) {
        return false;
      }
    }
    std::vector<std::vector<int>> results;
    for (const AttributePtr& branch : branches) {
      NameScope scope = outer.inner(outer.target);
      results.push_back(add_body(*branch->graph, scope));
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] != kAbsent) outer.target.flow.add_choice(condition, results[0][i], results[1][i], outputs[i]);
    }
    return true;
  }

  void add_call(const FunctionProto& function, const NodeProto& node, std::vector<AttributePtr> arguments,
                const std::vector<int>& inputs, const std::vector<int>& outputs, NameScope& caller) {
    const NodeProto& signature = function.signature;
    if (inputs.size() > signature.inputs.size() || outputs.size() > signature.outputs.size()) {
      fail("node '{}' has more inputs or outputs than function '{}'", node.name, signature.op);
    }
    count_nodes(cost_of(signature));
    for (const AttributePtr& given : arguments) {
      const bool is_known = std::ranges::count(function.attribute_names, given->name) > 0 ||
                            attribute_named(signature.attributes, given->name) != nullptr;
      if (!is_known || given->graph != nullptr) {
        obstacles_.insert(fmt::format("{}: attribute '{}' is not supported", qualified_op(node), given->name));
      }
    }
    arguments.insert(arguments.end(), signature.attributes.begin(), signature.attributes.end());
    ImportedGraph& target = caller.target;
    NameScope scope{target, function.opsets, &arguments};
    for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
      scope.values[signature.inputs[i]] = i < inputs.size() ? inputs[i] : kAbsent;
    }
    add_nodes(function.nodes, scope);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] == kAbsent) continue;
      const int result = scope.resolve(signature.outputs[i]);
      target.types[outputs[i]] = target.type_of(result);
      target.flow.add_node(make_operator({.name = node.name,
                                          .op = "Identity",
                                          .def = rows_of_op("Identity")[0].def,
                                          .input_types = {DataType::Undefined}}),
                           {result}, {outputs[i]});
    }
  }

  const ModelProto& model_;
  std::unordered_map<std::string, const FunctionProto*> functions_;
  std::set<std::string> obstacles_;
  std::map<std::string, std::int64_t> op_counts_;
  std::int64_t parameters_ = 0;
  std::int64_t nodes_ = 0;
  int depth_ = 0;
};

}  // namespace

runner::ModelDefinition import_model(const ModelProto& model) { return Importer(model).run(); }

}  // namespace weft::onnx
