#include <cmath>
#include <map>

#include "core/dtype_traits.h"
#include "graph_model/format/base64.h"
#include "graph_model/format/graph_json.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::tf {
namespace {

Json float_to_json(float value) {
  if (std::isfinite(value)) return value;
  return std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
}

/// The field of an AttrValue that holds this kind. An empty list has no kind, so any field will do for it.
const char* json_field_of(Attr::Kind kind) {
  switch (kind) {
    case Attr::Kind::Bool:
      return "b";
    case Attr::Kind::Type:
      return "type";
    case Attr::Kind::Float:
      return "f";
    case Attr::Kind::String:
      return "s";
    case Attr::Kind::Function:
      return "func";
    case Attr::Kind::Shape:
      return "shape";
    case Attr::Kind::Tensor:
      return "tensor";
    case Attr::Kind::Int:
    case Attr::Kind::None:
      break;
  }
  return "i";
}

Json attr_to_json(const Attr& attr) {
  using Kind = Attr::Kind;
  Json items = Json::array();
  if (attr.kind == Kind::Tensor) {
    items.push_back(Json::object({{"dtype", name_of(attr.type())}, {"tensorShape", shape_to_json(attr.shapes[0])}}));
  } else {
    for (const std::int64_t value : attr.ints) {
      items.push_back(attr.kind == Kind::Type   ? Json(name_of(data_type_from_number(value)))
                      : attr.kind == Kind::Bool ? Json(value != 0)
                                                : Json(std::to_string(value)));
    }
    for (const float value : attr.floats) items.push_back(float_to_json(value));
    for (const std::string& value : attr.strings) {
      items.push_back(attr.kind == Kind::Function ? Json::object({{"name", value}}) : Json(encode_base64(value)));
    }
    for (const PartialShape& value : attr.shapes) items.push_back(shape_to_json(value));
  }
  const char* field = json_field_of(attr.kind);
  if (attr.is_list) return Json::object({{"list", Json::object({{field, std::move(items)}})}});
  return items.size() == 0 ? Json::object() : Json::object({{field, items.items()[0]}});
}

/// TF.js loads only 32-bit weights, and the constant's node still says how wide it is.
Tensor narrowed_if_exact(const Tensor& x) {
  if (!is_extended(x.dtype())) return x;
  Tensor narrow = cast(x, is_integer(x.dtype()) ? DType::Int32 : DType::Float32);
  const Tensor keeps_value = logical_and(equal(cast(narrow, x.dtype()), x), equal(narrow < 0, x < 0));
  return all(logical_or(keeps_value, is_nan(narrow))).item<bool>() ? narrow : x;
}

/// Weights are found by the name of their node, so the constants of functions get names that no other has.
class GraphWriter {
 public:
  explicit GraphWriter(std::vector<io::Weight>& weights) : weights_(weights) {}

  Json nodes(const NodeList& list, const std::string& prefix) {
    Json result = Json::array();
    for (const NodeDef& node : list) {
      Json inputs = Json::array();
      for (const std::string& input : node.inputs) inputs.push_back(renamed(input, list, prefix));
      Json attrs = Json::object();
      for (const Attr& attr : node.attrs) {
        attrs.set(attr.name, attr_to_json(attr));
        if (node.op == "Const" && attr.tensor.defined())
          weights_.push_back({prefix + node.name, narrowed_if_exact(attr.tensor)});
      }
      result.push_back(Json::object({{"name", node.op == "Const" ? prefix + node.name : node.name},
                                     {"op", node.op},
                                     {"input", std::move(inputs)},
                                     {"attr", std::move(attrs)}}));
    }
    return result;
  }

  Json function(const FunctionDef& function) {
    const std::string prefix = function.name + "/";
    Json results = Json::object();
    for (const Parameter& result : function.results) {
      results.set(result.name, renamed(result.source, function.nodes, prefix));
    }
    Json control_results = Json::object();
    for (const std::string& node : function.control_results) control_results.set(node, node);
    return Json::object({{"signature", Json::object({{"name", function.name},
                                                     {"inputArg", parameters(function.arguments)},
                                                     {"outputArg", parameters(function.results)}})},
                         {"nodeDef", nodes(function.nodes, prefix)},
                         {"ret", std::move(results)},
                         {"controlRet", std::move(control_results)}});
  }

 private:
  static std::string renamed(std::string input, const NodeList& list, const std::string& prefix) {
    const OutputName name = parse_output_name(input);
    const int node = list.find(name.node);
    if (node >= 0 && list[node].op == "Const") input.insert(name.is_control ? 1 : 0, prefix);
    return input;
  }

  static Json parameters(const std::vector<Parameter>& list) {
    Json result = Json::array();
    for (const Parameter& item : list)
      result.push_back(Json::object({{"name", item.name}, {"type", name_of(item.type)}}));
    return result;
  }

  std::vector<io::Weight>& weights_;
};

}  // namespace

Json shape_to_json(const PartialShape& shape) {
  if (!shape) return Json::object({{"unknownRank", true}});
  Json dims = Json::array();
  for (const std::int64_t size : *shape) dims.push_back(Json::object({{"size", std::to_string(size)}}));
  return Json::object({{"dim", std::move(dims)}});
}

io::ModelArtifacts graph_to_artifacts(const GraphDef& graph) {
  io::ModelArtifacts artifacts{.format = "graph-model"};
  GraphWriter writer(artifacts.weights);
  artifacts.topology = Json::object({{"node", writer.nodes(graph.nodes, "")}});
  std::map<std::string_view, const FunctionDef*> sorted;
  for (const auto& [name, function] : graph.functions) sorted[name] = &function;
  Json functions = Json::array();
  for (const auto& [name, function] : sorted) functions.push_back(writer.function(*function));
  artifacts.topology.set("library", Json::object({{"function", std::move(functions)}}));
  artifacts.topology.set("versions", Json::object({{"producer", graph.producer}}));
  return artifacts;
}

}  // namespace weft::tf
