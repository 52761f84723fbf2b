#include "graph_model/format/graph_def.h"

#include <charconv>

#include "core/check.h"
#include "weft/limits.h"

namespace weft::tf {
namespace {

bool lacks_values(const Attr& value) { return !value.tensor.defined() && dtype_for(value.type()); }

Tensor zeros_for(const Attr& value) { return tensor_from_fields({.type = value.type(), .shape = *value.shapes[0]}); }

}  // namespace

void Attr::set_tensor(TensorFields fields) {
  kind = Kind::Tensor;
  ints = {static_cast<std::int64_t>(fields.type)};
  shapes = {fields.shape};
  if (dtype_for(fields.type) && fields.has_values()) tensor = tensor_from_fields(std::move(fields));
}

const Attr* NodeDef::attr(std::string_view attr_name) const {
  for (const Attr& candidate : attrs) {
    if (candidate.name == attr_name) return &candidate;
  }
  return nullptr;
}

NodeList::NodeList(std::vector<NodeDef> nodes) : nodes_(std::move(nodes)) {
  if (nodes_.size() > limits().model_nodes) {
    fail("the graph has {} nodes, over the limit of {} (limits().model_nodes)", nodes_.size(), limits().model_nodes);
  }
  index_.reserve(nodes_.size());
  for (int i = 0; i < size(); ++i) {
    if (!index_.emplace(nodes_[i].name, i).second) fail("two nodes are named '{}'", nodes_[i].name);
  }
}

int NodeList::find(std::string_view name) const {
  const auto found = index_.find(name);
  return found == index_.end() ? -1 : found->second;
}

std::vector<std::pair<const NodeDef*, Attr*>> NodeList::constants() {
  std::vector<std::pair<const NodeDef*, Attr*>> found;
  for (NodeDef& node : nodes_) {
    if (node.op != "Const") continue;
    auto value = std::find_if(node.attrs.begin(), node.attrs.end(), [](const Attr& a) { return a.name == "value"; });
    // TF.js goes by the weight alone, so graphs that were written for it may leave the attribute out.
    if (value == node.attrs.end()) value = node.attrs.insert(value, {.name = "value"});
    found.emplace_back(&node, &*value);
  }
  return found;
}

void FunctionDef::set_source(std::string_view result, std::string source) {
  const auto found = std::find_if(results.begin(), results.end(), [&](const Parameter& p) { return p.name == result; });
  if (found == results.end()) fail("function '{}' returns '{}', which its signature lacks", name, result);
  found->source = std::move(source);
}

std::vector<std::pair<const NodeDef*, Attr*>> GraphDef::constants() {
  auto found = nodes.constants();
  for (auto& [name, function] : functions) {
    const auto more = function.nodes.constants();
    found.insert(found.end(), more.begin(), more.end());
  }
  return found;
}

OutputName parse_output_name(std::string_view text) {
  if (text.starts_with('^')) return {.node = text.substr(1), .is_control = true};
  const std::size_t first = text.find(':');
  if (first == std::string_view::npos) return {.node = text};
  const std::size_t last = text.rfind(':');
  OutputName name{.node = text.substr(0, first)};
  if (last > first) name.argument = text.substr(first + 1, last - first - 1);
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + last + 1, end, name.index);
  if (parsed.ec != std::errc() || parsed.ptr != end || name.index < 0) return {.node = text};
  return name;
}

void bind_weights(GraphDef& graph, const std::vector<io::Weight>& weights) {
  std::unordered_map<std::string_view, const Tensor*> by_name;
  by_name.reserve(weights.size());
  for (const io::Weight& weight : weights) by_name[weight.name] = &weight.value;
  for (const auto& [node, value] : graph.constants()) {
    if (value->tensor.defined()) continue;
    if (const auto found = by_name.find(node->name); found != by_name.end()) {
      value->tensor = *found->second;
    } else if (value->kind == Attr::Kind::Tensor && lacks_values(*value)) {
      if (value->shapes[0]->elements() > 0) fail("the weights manifest has no entry for constant '{}'", node->name);
      value->tensor = zeros_for(*value);
    }
  }
}

void bind_zeros(GraphDef& graph) {
  for (const auto& [node, value] : graph.constants()) {
    if (value->kind == Attr::Kind::Tensor && lacks_values(*value)) value->tensor = zeros_for(*value);
  }
}

}  // namespace weft::tf
