#include "graph_model/interface.h"

#include <algorithm>

#include "core/check.h"
#include "graph_model/ops/conversions.h"
#include "graph_model/run/scheduler.h"

namespace weft::tf {
namespace {

bool is_placeholder_op(const NodeDef& node) { return node.op.starts_with("Placeholder"); }

bool op_is_one_of(const NodeDef& node, std::initializer_list<std::string_view> ops) {
  return std::find(ops.begin(), ops.end(), node.op) != ops.end();
}

/// Invalid if the node does not say, as with an op that is not built in.
DataType type_of_output(const NodeDef& node, std::string_view output) {
  const OpSignature* signature = find_signature(node.op);
  if (signature == nullptr) return node.attr("T") != nullptr ? node.attr("T")->type() : DataType::Invalid;
  const std::vector<DataType> types = signature->output_types(node, false);
  const int position = parse_output_name(output).index;
  return position < std::ssize(types) ? types[position] : DataType::Invalid;
}

std::vector<SignatureEntry> default_inputs(const NodeList& nodes) {
  std::vector<SignatureEntry> required;
  std::vector<SignatureEntry> optional;
  for (const NodeDef& node : nodes) {
    if (!is_placeholder_op(node)) continue;
    (node.op == "PlaceholderWithDefault" ? optional : required).push_back({.key = node.name, .node = node.name});
  }
  return required.empty() ? optional : required;
}

std::vector<SignatureEntry> default_outputs(const NodeList& nodes) {
  std::vector<SignatureEntry> computed;
  std::vector<SignatureEntry> given;
  for (const NodeDef* node : unread_nodes(nodes)) {
    if (op_is_one_of(*node, {"NoOp", "Assert"})) continue;
    (node->op == "Const" || is_placeholder_op(*node) ? given : computed)
        .push_back({.key = node->name, .node = node->name});
  }
  if (!computed.empty()) return computed;
  // A cycle leaves no node unread, and scheduling all of them names one that is on it.
  std::vector<std::string> names;
  for (const NodeDef& node : nodes) names.push_back(node.name);
  schedule(nodes, {}, {}, names);
  return given;
}

}  // namespace

std::vector<const NodeDef*> unread_nodes(const NodeList& nodes) {
  std::vector<bool> is_read(nodes.size());
  for (const NodeDef& node : nodes) {
    for (const std::string& input : node.inputs) {
      if (const int source = nodes.find(parse_output_name(input).node); source >= 0) is_read[source] = true;
    }
  }
  std::vector<const NodeDef*> unread;
  for (int i = 0; i < nodes.size(); ++i) {
    if (!is_read[i]) unread.push_back(&nodes[i]);
  }
  return unread;
}

void Interface::Input::check(const Tensor& value) const {
  if (!value.defined()) fail("input '{}' is an undefined tensor", info.name);
  if (!is_placeholder) return;
  if (!can_feed(value.dtype(), info.dtype))
    fail("input '{}' takes {}, and got {}", info.name, info.dtype, value.dtype());
  if (!fits(value.shape(), info.shape)) {
    fail("input '{}' takes shape {}, and got {}", info.name, *info.shape, value.shape());
  }
}

Interface::Interface(const GraphDef& graph, Signature signature) : graph_(graph) {
  // Converters drop the placeholders that nothing reads, and leave them in the signature.
  for (SignatureEntry& entry : signature.inputs) {
    if (node_named(entry.node) == nullptr) continue;
    (entry.resource_id ? resource_inputs_ : signature_.inputs).push_back(std::move(entry));
  }
  if (signature.inputs.empty() && !signature.is_complete) signature_.inputs = default_inputs(graph.nodes);
  signature_.outputs = signature.outputs.empty() ? default_outputs(graph.nodes) : std::move(signature.outputs);
}

const NodeDef* Interface::node_named(std::string_view name) const {
  const OutputName parsed = parse_output_name(name);
  const int index = parsed.is_control ? -1 : graph_.nodes.find(parsed.node);
  return index < 0 ? nullptr : &graph_.nodes[index];
}

PartialShape Interface::declared_shape(const NodeDef& node) const {
  const Attr* attr = is_placeholder_op(node) ? node.attr("shape") : nullptr;
  if (attr == nullptr || attr->shapes.empty()) return std::nullopt;
  // Up to this version, an unknown shape was written as a scalar's.
  constexpr std::int64_t kLastAmbiguousProducer = 21;
  const bool ambiguous = graph_.producer <= kLastAmbiguousProducer && attr->shapes[0] == Shape{};
  return ambiguous ? std::nullopt : attr->shapes[0];
}

TensorInfo Interface::describe(const SignatureEntry& entry) const {
  TensorInfo info{.name = entry.key, .shape = entry.shape, .dtype = dtype_for(entry.type).value_or(DType::Float32)};
  if (const NodeDef* node = node_named(entry.node)) {
    if (!info.shape) info.shape = declared_shape(*node);
    if (!dtype_for(entry.type) || is_placeholder_op(*node)) {
      info.dtype = dtype_for(type_of_output(*node, entry.node)).value_or(info.dtype);
    }
  }
  return info;
}

const SignatureEntry* Interface::find_entry(const std::vector<SignatureEntry>& entries, std::string_view name,
                                            std::string_view role) const {
  for (const SignatureEntry& entry : entries) {
    if (entry.key == name) return &entry;
  }
  if (node_named(name) != nullptr) return nullptr;
  std::vector<std::string> keys;
  for (const SignatureEntry& entry : entries) keys.push_back(entry.key);
  fail("the model has no {0} or node named '{1}'. Its {0}s are: {2}", role, name, keys.empty() ? "none" : join(keys));
}

Interface::Input Interface::find_input(std::string_view name) const {
  const SignatureEntry* entry = find_entry(inputs(), name, "input");
  const std::string_view output = entry != nullptr ? entry->node : name;
  const NodeDef* const found = node_named(output);
  if (found == nullptr) fail("input '{}' cannot be fed: a node's name may not start with ^ or end in an index", name);
  const NodeDef& node = *found;
  const DataType type = type_of_output(node, output);
  // The signature may be narrower than the placeholder, which has the last word.
  return {.node = std::string(output),
          .info = {.name = std::string(name),
                   .shape = declared_shape(node),
                   .dtype = dtype_for(type).value_or(DType::Float32)},
          .type = type,
          .is_placeholder = is_placeholder_op(node)};
}

std::string Interface::find_output(std::string_view name) const {
  const SignatureEntry* entry = find_entry(outputs(), name, "output");
  return entry != nullptr ? entry->node : std::string(name);
}

}  // namespace weft::tf
