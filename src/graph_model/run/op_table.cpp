#include "graph_model/run/op_table.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "graph_model/ops/support.h"
#include "graph_model/run/op_call.h"

namespace weft::tf {
namespace {

const std::unordered_map<std::string_view, BuiltinOp>& builtin_ops() {
  static const auto table = [] {
    std::unordered_map<std::string_view, BuiltinOp> ops(1024);
    const auto add = [&](OpGroup group, std::initializer_list<OpDefs> tables) {
      for (const OpDefs rows : tables) {
        for (const OpDef& op : rows) {
          for (std::string_view names = op.names; !names.empty();)
            ops[take_word(names)] = {.code = &op, .group = group};
        }
      }
    };
    add(OpGroup::Control, {control_ops()});
    add(OpGroup::Moving, {array_ops(), diagonal_ops(), list_ops(), table_ops(), variable_ops()});
    add(OpGroup::Computing, {audio_ops(),           convolution_ops(),  creation_ops(), ctc_ops(),
                             decoding_ops(),        detection_ops(),    example_ops(),  gradient_ops(),
                             image_ops(),           indexing_ops(),     math_ops(),     matrix_ops(),
                             normalization_ops(),   quantization_ops(), random_ops(),   reduction_ops(),
                             sparse_ops(),          special_ops(),      spectral_ops(), string_ops(),
                             text_conversion_ops(), type_ops()});
    return ops;
  }();
  return table;
}

struct OpRegistry {
  std::mutex mutex;
  RegisteredOps ops;
};

OpRegistry& op_registry() {
  static OpRegistry registry;
  return registry;
}

Json plain_value(const Attr& attr) {
  using Kind = Attr::Kind;
  if (attr.kind == Kind::Tensor) return attr.tensor.defined() ? io::tensor_to_json(attr.tensor) : Json();
  Json items = Json::array();
  for (const std::int64_t value : attr.ints) {
    if (attr.kind == Kind::Type) {
      const DataType type = data_type_from_number(value);
      items.push_back(dtype_for(type) ? to_string(*dtype_for(type)) : name_of(type));
    } else {
      items.push_back(attr.kind == Kind::Bool ? Json(value != 0) : Json(value));
    }
  }
  for (const float value : attr.floats) items.push_back(value);
  for (const std::string& value : attr.strings) items.push_back(value);
  for (const PartialShape& value : attr.shapes) items.push_back(value ? Json::ints(*value) : Json());
  return attr.is_list ? items : items[std::size_t{0}];
}

}  // namespace

BuiltinOp find_builtin_op(std::string_view name) {
  const auto found = builtin_ops().find(name);
  if (found == builtin_ops().end()) return {};
  return {found->second.code, find_signature(name), found->second.group};
}

BoundOp::BoundOp(const NodeDef& node) : BuiltinOp(find_builtin_op(node.op)) {
  if (code == nullptr) return;
  is_refused = !refusals_of(node, *this).empty();
  output_types = signature->output_types(node, true);
  for (std::size_t i = 0; i < node.attrs.size(); ++i) {
    const Attr& attr = node.attrs[i];
    const AttrSignature* known = signature->find(attr.name);
    const bool is_output_type =
        std::any_of(signature->outputs.begin(), signature->outputs.end(),
                    [&](const OutputSignature& output) { return output.type_attr == attr.name; });
    if (known == nullptr || known->is_inferred || is_output_type || known->is_default(attr)) continue;
    if (!is_harmless(node.op, attr.name)) must_read |= attribute_bit(i);
  }
}

RegisteredOps registered_ops() {
  const std::lock_guard lock(op_registry().mutex);
  return op_registry().ops;
}

Values call_registered_op(const GraphOp& op, OpCall& call) {
  Json attributes = Json::object();
  for (const Attr& attr : call.node().attrs) attributes.set(attr.name, plain_value(attr));
  const Tensors inputs = call.tensors();
  return values_of(op({.node = call.node().name, .inputs = inputs, .attributes = attributes}));
}

}  // namespace weft::tf

namespace weft {

void register_graph_op(std::string_view name, GraphOp op) {
  tf::OpRegistry& registry = tf::op_registry();
  const std::lock_guard lock(registry.mutex);
  auto ops = std::make_shared<std::map<std::string, GraphOp, std::less<>>>();
  if (registry.ops != nullptr) *ops = *registry.ops;
  ops->erase(std::string(name));
  if (op) ops->emplace(name, std::move(op));
  registry.ops = std::move(ops);
}

std::vector<std::string> graph_op_names() {
  std::vector<std::string> names;
  for (const auto& [name, op] : tf::builtin_ops()) names.emplace_back(name);
  if (const tf::RegisteredOps registered = tf::registered_ops()) {
    for (const auto& [name, op] : *registered) {
      if (tf::find_builtin_op(name).code == nullptr) names.push_back(name);
    }
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace weft
