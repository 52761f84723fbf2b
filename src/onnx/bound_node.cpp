#include "onnx/bound_node.h"

#include <algorithm>

#include "onnx/op_call.h"

namespace weft::onnx {
namespace {

class NodeOperator final : public runner::Operator {
 public:
  explicit NodeOperator(BoundNode node) : node_(std::move(node)) {}

  Values run(runner::Interpreter& interpreter, Values& inputs) const override {
    OpCall call(node_, inputs, interpreter);
    const OpFunction& code = node_.def->code;
    if (code.general != nullptr) return code.general(call);
    if (code.several != nullptr) return runner::values_of(code.several(call));
    Values results;
    results.emplace_back(code.single != nullptr  ? code.single(call)
                         : code.unary != nullptr ? code.unary(call[0])
                                                 : code.binary(call[0], call[1]));
    return results;
  }

  std::string_view name() const override { return node_.name; }
  std::string_view type() const override { return node_.op; }

  void add_to(Fingerprint& fingerprint) const override {
    runner::add_text(fingerprint, node_.op);
    fingerprint.add(node_.opset).add(std::ssize(node_.has_output)).add(std::ssize(node_.attributes));
    for (const bool is_there : node_.has_output) fingerprint.add(is_there);
    for (const DataType type : node_.input_types) fingerprint.add(static_cast<std::int64_t>(type));
    if (!node_.subgraphs.empty()) fingerprint.add(reinterpret_cast<std::intptr_t>(this));
    for (const AttributePtr& attribute : node_.attributes) {
      runner::add_text(fingerprint, attribute->name);
      fingerprint.add(std::ssize(attribute->ints)).add(attribute->ints).add(std::ssize(attribute->strings));
      fingerprint.add_bytes(attribute->floats.data(), std::span(attribute->floats).size_bytes());
      for (const std::string& text : attribute->strings) runner::add_text(fingerprint, text);
      if (attribute->tensor && attribute->tensor->value.defined())
        runner::add_tensor(fingerprint, attribute->tensor->value);
    }
  }

 private:
  const BoundNode node_;
};

std::string first_value_as_text(const Attribute& attribute) {
  if (!attribute.strings.empty()) return attribute.strings[0].substr(0, 40);
  if (!attribute.ints.empty()) return std::to_string(attribute.ints[0]);
  return attribute.floats.empty() ? "" : fmt::format("{}", attribute.floats[0]);
}

/// Empty if the rule accepts the value.
std::string refusal_of(const AttributeRule& rule, const Attribute& attribute) {
  if (attribute.tensor && !attribute.tensor->value.defined()) {
    return fmt::format("attribute '{}' has the unsupported type {}", rule.name, name_of(attribute.tensor->type));
  }
  const DataType type = data_type_from_number(attribute.ints.empty() ? 0 : attribute.ints[0]);
  if (rule.is_type && !exact_dtype(type)) {
    return fmt::format("attribute '{}' names the unsupported type {}", rule.name, name_of(type));
  }
  if (rule.choices.empty() || std::ranges::count(rule.choices, first_value_as_text(attribute)) > 0) return "";
  return fmt::format("attribute '{}' has the unsupported value '{}'", rule.name, first_value_as_text(attribute));
}

}  // namespace

void bind_to_row(BoundNode& node, const std::vector<AttributePtr>& given, std::vector<std::string>& obstacles) {
  const std::span<const OpRow> rows = rows_of_op(node.op);
  const auto row = std::ranges::find_if(rows, [&](const OpRow& candidate) {
    return candidate.def->opsets.first <= node.opset && node.opset <= candidate.def->opsets.last;
  });
  if (row == rows.end()) {
    obstacles.push_back(rows.empty() ? node.op : fmt::format("{} in opset {}", node.op, node.opset));
    return;
  }
  node.def = row->def;
  const auto refuse = [&](std::string_view reason) { obstacles.push_back(fmt::format("{}: {}", node.op, reason)); };
  if (std::ssize(node.input_types) > node.def->most_inputs) {
    refuse(fmt::format("more than {} inputs are not supported", node.def->most_inputs));
  }
  for (const AttributePtr& attribute : given) {
    // ONNX keeps such names for notes that change nothing.
    if (attribute->name.starts_with("__") ||
        std::ranges::count(row->attributes, attribute->name, &AttributeRule::name) > 0)
      continue;
    refuse(fmt::format("attribute '{}' is not supported", attribute->name));
  }
  for (const AttributeRule& rule : row->attributes) {
    const auto found = std::ranges::find_if(given, [&](const AttributePtr& own) { return own->name == rule.name; });
    if (found != given.end()) {
      if (const std::string reason = refusal_of(rule, **found); !reason.empty()) refuse(reason);
      node.attributes.push_back(*found);
    } else if (rule.is_required) {
      refuse(fmt::format("attribute '{}' is missing", rule.name));
    } else if (rule.default_value != nullptr) {
      node.attributes.push_back(rule.default_value);
    }
  }
}

runner::OperatorPtr make_operator(BoundNode node) { return std::make_shared<NodeOperator>(std::move(node)); }

}  // namespace weft::onnx
