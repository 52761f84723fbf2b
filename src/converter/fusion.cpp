#include "converter/fusion.h"

#include "converter/builder.h"
#include "weft/ops.h"

namespace weft::converter {
namespace {

/// A node with constant weights, and what has been folded into it so far.
struct FusedProduct {
  tf::NodeDef node;
  const char* fused_op;
  Tensor weights;
  /// Of the output's channels among the weights' axes.
  Shape channels;
  Tensor bias;
  std::string activation;
  /// What the weights wait for, within a loop.
  std::vector<std::string> controls;
  int rank;
};

class Fuser {
 public:
  Fuser(std::vector<tf::NodeDef>& nodes, ModelParts& parts) : nodes_(nodes), parts_(parts) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      index_[nodes[i].name] = i;
      for (const std::string& input : nodes[i].inputs) {
        Readers& readers = readers_[std::string(tf::parse_output_name(input).node)];
        readers = {readers.count + 1, i};
      }
    }
  }

  void run() {
    for (std::size_t i = 0, count = nodes_.size(); i < count; ++i) {
      std::optional<FusedProduct> product = product_at(nodes_[i]);
      std::size_t last = i;
      for (; product && product->activation.empty(); last = readers_[nodes_[last].name].last) {
        const Readers readers = readers_[nodes_[last].name];
        if (readers.count != 1 || !absorb(*product, nodes_[last].name, nodes_[readers.last])) break;
      }
      if (last != i) replace(last, std::move(*product));
    }
  }

 private:
  struct Readers {
    int count = 0;
    std::size_t last = 0;
  };

  /// Undefined unless it is a float32 constant.
  Tensor constant_named(const std::string& name) const {
    const auto found = index_.find(name);
    if (found == index_.end() || nodes_[found->second].op != "Const") return {};
    const Tensor& value = nodes_[found->second].attr("value")->tensor;
    return value.defined() && value.dtype() == DType::Float32 ? value : Tensor();
  }

  std::optional<FusedProduct> product_at(const tf::NodeDef& node) {
    const Tensor weights = node.inputs.size() == 2 ? constant_named(node.inputs[1]) : Tensor();
    // Folding would copy weights that others read too.
    if (!weights.defined() || readers_[node.inputs[1]].count != 1) return std::nullopt;
    const tf::Attr *format = node.attr("data_format"), *transposed = node.attr("transpose_b");
    if (format != nullptr && format->strings != std::vector<std::string>{"NHWC"}) return std::nullopt;
    FusedProduct product{
        .node = node, .weights = weights, .controls = nodes_[index_[node.inputs[1]]].inputs, .rank = weights.rank()};
    if (node.op == "MatMul" && weights.rank() == 2) {
      product.fused_op = "_FusedMatMul";
      const bool is_transposed = transposed != nullptr && transposed->ints == std::vector<std::int64_t>{1};
      product.channels = is_transposed ? Shape{weights.dim(0), 1} : Shape{weights.dim(1)};
    } else if ((node.op == "Conv2D" || node.op == "DepthwiseConv2dNative") && weights.rank() == 4) {
      product.fused_op = node.op == "Conv2D" ? "_FusedConv2D" : "FusedDepthwiseConv2dNative";
      product.channels = weights.shape().drop_first(node.op == "Conv2D" ? 3 : 2);
    } else {
      return std::nullopt;
    }
    product.bias = zeros({product.channels.elements()});
    return product;
  }

  /// Whether it could take over the work of `next`, which reads `source`.
  bool absorb(FusedProduct& product, const std::string& source, const tf::NodeDef& next) const {
    const std::string& op = next.op;
    if ((op == "Relu" || op == "Relu6") && next.inputs == std::vector{source}) {
      product.activation = op;
      return true;
    }
    if (next.inputs.size() != 2) return false;
    const bool leads = next.inputs[0] == source;
    const Tensor operand = constant_named(next.inputs[leads ? 1 : 0]);
    if (!operand.defined() || operand.rank() > product.rank || !all(is_finite(operand)).item<bool>()) return false;
    if (operand.size() != 1 && (operand.size() != product.bias.size() || operand.dim(-1) != operand.size()))
      return false;
    const Tensor each = broadcast_to(flatten(operand), product.bias.shape());
    if (op == "AddV2" || op == "BiasAdd" || (op == "Sub" && leads)) {
      product.bias = op == "Sub" ? product.bias - each : product.bias + each;
    } else if (op == "Mul") {
      product.weights = product.weights * reshape(each, product.channels);
      product.bias = product.bias * each;
    } else {
      return false;
    }
    return true;
  }

  void replace(std::size_t index, FusedProduct product) {
    const auto stored = [&](const Tensor& value) {
      nodes_.push_back({parts_.claim("graph/Const"), "Const", product.controls, constant_attributes(constant(value))});
      return nodes_.back().name;
    };
    tf::NodeDef& fused = product.node;
    fused.name = nodes_[index].name;
    fused.op = product.fused_op;
    fused.inputs = {fused.inputs[0], stored(product.weights), stored(product.bias)};
    tf::Attr parts = text_attr("fused_ops", "BiasAdd");
    parts.is_list = true;
    if (!product.activation.empty()) parts.strings.push_back(product.activation);
    fused.attrs.insert(fused.attrs.end(), {parts, int_attr("num_args", 1)});
    nodes_[index] = std::move(fused);
  }

  std::vector<tf::NodeDef>& nodes_;
  ModelParts& parts_;
  std::unordered_map<std::string, std::size_t> index_;
  std::unordered_map<std::string, Readers> readers_;
};

}  // namespace

void fuse_products(std::vector<tf::NodeDef>& nodes, ModelParts& parts) { Fuser(nodes, parts).run(); }

}  // namespace weft::converter
