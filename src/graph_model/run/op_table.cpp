#include "graph_model/run/op_table.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "graph_model/run/op_call.h"
#include "weft/limits.h"

namespace weft::tf {
namespace {

std::string_view take_word(std::string_view& words) {
  const std::string_view word = words.substr(0, words.find(' '));
  words.remove_prefix(std::min(words.size(), word.size() + 1));
  return word;
}

const std::unordered_map<std::string_view, const OpDef*>& builtin_ops() {
  static const auto table = [] {
    std::unordered_map<std::string_view, const OpDef*> ops(1024);
    for (const OpDefs group :
         {array_ops(),         audio_ops(),        control_ops(),  convolution_ops(), creation_ops(),
          ctc_ops(),           detection_ops(),    diagonal_ops(), example_ops(),     gradient_ops(),
          image_ops(),         indexing_ops(),     list_ops(),     math_ops(),        matrix_ops(),
          normalization_ops(), quantization_ops(), random_ops(),   reduction_ops(),   sparse_ops(),
          special_ops(),       spectral_ops(),     string_ops(),   table_ops(),       text_conversion_ops(),
          type_ops(),          variable_ops()}) {
      for (const OpDef& op : group) {
        for (std::string_view names = op.names; !names.empty();) ops.emplace(take_word(names), &op);
      }
    }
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

const OpDef* find_builtin_op(std::string_view name) {
  const auto found = builtin_ops().find(name);
  return found == builtin_ops().end() ? nullptr : found->second;
}

int output_position(const NodeDef& node, const OutputName& name) {
  const OpDef* op = name.argument.empty() ? nullptr : find_builtin_op(node.op);
  if (op == nullptr || op->outputs.empty()) return name.index;
  std::int64_t position = name.index;
  for (std::string_view outputs = op->outputs; !outputs.empty() && position <= limits().model_nodes;) {
    const std::string_view output = take_word(outputs);
    const std::size_t star = output.find('*');
    if (output.substr(0, star) == name.argument) return static_cast<int>(position);
    const Attr* count = star == std::string_view::npos ? nullptr : node.attr(output.substr(star + 1));
    position += count == nullptr || count->ints.empty() ? 1 : std::clamp<std::int64_t>(count->ints[0], 0, 1 << 20);
  }
  fail("node '{}' ({}) has no output '{}:{}'", node.name, node.op, name.argument, name.index);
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
      if (tf::find_builtin_op(name) == nullptr) names.push_back(name);
    }
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace weft
