// Where TF.js 4.22 lacks one of TensorFlow's ops, or silently computes something else.
#include "converter/objections.h"

#include <set>

#include "converter/known_ops.h"
#include "core/check.h"
#include "graph_model/internals.h"

namespace weft {
namespace converter {
namespace {

using tf::DataType;

class NodeOptions {
 public:
  explicit NodeOptions(const tf::NodeDef& node) : node_(node) {}

  std::string text(std::string_view name) const {
    const tf::Attr* attr = node_.attr(name);
    return attr != nullptr && !attr->strings.empty() ? attr->strings[0] : "";
  }
  /// Of a number, or of a list.
  std::int64_t largest(std::string_view name, std::int64_t otherwise) const {
    const tf::Attr* attr = node_.attr(name);
    return attr != nullptr && !attr->ints.empty() ? *std::max_element(attr->ints.begin(), attr->ints.end()) : otherwise;
  }
  DataType type(std::string_view name) const { return tf::data_type_from_number(largest(name, 0)); }
  bool has_capitals(std::initializer_list<std::string_view> names) const {
    return std::any_of(names.begin(), names.end(), [&](std::string_view name) {
      return text(name).find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") != std::string::npos;
    });
  }

 private:
  const tf::NodeDef& node_;
};

/// What about the node makes TF.js compute something else. Null if nothing is known to.
const char* misreading_of(const tf::NodeDef& node) {
  const NodeOptions options(node);
  const std::string& op = node.op;
  const DataType type = options.type("T"), cast_to = options.type("DstT");
  const bool of_integers = type == DataType::Int32 || type == DataType::Int64;
  const bool is_plain_conv =
      op.ends_with("Conv2D") && options.largest("strides", 1) == 1 && options.largest("dilations", 1) == 1;
  if (options.text("data_format").starts_with("NC") && op != "DepthToSpace" && !is_plain_conv)
    return "with channels first";
  if (op.starts_with("FusedBatchNorm") && options.largest("is_training", 0) != 0) return "in training";
  if (op == "Conv2DBackpropInput" && options.largest("dilations", 1) > 1) return "with dilation";
  if (op.ends_with("Pool3D") && options.text("padding") == "SAME" &&
      options.largest("strides", 1) > options.largest("ksize", 1))
    return "with gaps between its windows";
  if (op == "MaxPool" && options.text("padding") == "EXPLICIT") return "with explicit padding";
  if (op == "OneHot" && options.largest("axis", -1) != -1) return "along another axis than the last";
  if (op == "Einsum" && options.text("equation").find("...") != std::string::npos) return "with an ellipsis";
  if ((op == "Div" || op == "Mod" || op == "Mean") && of_integers) return "of integers";
  if (op == "FloorDiv" && type == DataType::Float) return "of floats";
  if (op == "BitwiseAnd") return "on which it fails";
  if (op == "FakeQuantWithMinMaxVars") return "which it skips";
  for (const DataType unknown :
       {DataType::Int16, DataType::Uint16, DataType::Uint32, DataType::Uint64, DataType::Bfloat16}) {
    if (cast_to == unknown) return "to a type that it lacks";
  }
  if (op == "StaticRegexReplace" && options.text("rewrite").find_first_of("\\$") != std::string::npos)
    return "with groups";
  if (options.has_capitals({"pattern", "rewrite", "separator", "left_pad", "right_pad"})) return "with capital letters";
  return nullptr;
}

}  // namespace

TfjsObjections objections_to(const std::vector<const tf::NodeDef*>& nodes) {
  std::set<std::string> lacking, wrong;
  for (const tf::NodeDef* node : nodes) {
    if (kTfjsOps.find(" " + node->op + " ") == std::string_view::npos) {
      lacking.insert(node->op);
    } else if (const char* misreading = misreading_of(*node)) {
      wrong.insert(fmt::format("{} {}", node->op, misreading));
    }
  }
  return {{lacking.begin(), lacking.end()}, {wrong.begin(), wrong.end()}};
}

}  // namespace converter

TfjsObjections tfjs_objections(const GraphModel& model) {
  const std::vector<const tf::NodeDef*> nodes = GraphInternals::nodes_of(model);
  TfjsObjections objections = converter::objections_to(nodes);
  const auto has = [&](std::string_view suffix) {
    return std::any_of(nodes.begin(), nodes.end(), [&](const tf::NodeDef* node) { return node->op.ends_with(suffix); });
  };
  // TF.js frees what a function has put in a list when that function ends.
  if (has("While") && (has("TensorListSetItem") || has("TensorListPushBack")))
    objections.wrong.emplace_back("While with a TensorList");
  return objections;
}

}  // namespace weft
