#include "tflite/import.h"

#include <algorithm>
#include <set>

#include "core/node.h"
#include "tflite/node_operator.h"
#include "weft/limits.h"
#include "weft/ops/creation.h"

namespace weft::tflite {
namespace {

using runner::Dataflow;

/// What would stop the node from running. An op that weft lacks is just named.
std::string obstacle_of(const OperatorDef& node, const SubgraphDef& graph) {
  if (find_op(node.op) == nullptr) return node.op;
  if (!node.obstacle.empty()) return fmt::format("{}: {}", node.op, node.obstacle);
  for (const std::vector<int>* side : {&node.inputs, &node.outputs}) {
    for (const int tensor : *side) {
      if (tensor == kNoTensor || graph.tensors[tensor].obstacle.empty()) continue;
      return fmt::format("{} on a tensor that weft cannot hold: {}", node.op, graph.tensors[tensor].obstacle);
    }
  }
  return {};
}

ModelOverview overview_of(const ModelDef& model) {
  ModelOverview overview{.kind = "TFLite model", .generated_by = model.description};
  std::map<std::string, std::int64_t> counts;
  std::set<std::string> obstacles;
  std::set<const Node*> weights;
  for (const SubgraphDef& graph : model.subgraphs) {
    for (const OperatorDef& node : graph.operators) {
      ++counts[node.op];
      if (std::string obstacle = obstacle_of(node, graph); !obstacle.empty()) obstacles.insert(std::move(obstacle));
    }
    for (const TensorDef& tensor : graph.tensors) {
      if (tensor.constant.defined() && weights.insert(&Node::of(tensor.constant)).second) {
        overview.parameters += tensor.constant.size();
      }
    }
  }
  for (const auto& [name, count] : counts) overview.ops.push_back({name, count});
  std::ranges::stable_sort(overview.ops, std::greater(), &OpCount::count);
  overview.unsupported = {obstacles.begin(), obstacles.end()};
  return overview;
}

std::vector<int> values_for(const std::vector<int>& tensors, int first_value) {
  std::vector<int> values;
  for (const int tensor : tensors) values.push_back(tensor == kNoTensor ? Dataflow::kAbsent : first_value + tensor);
  return values;
}

class Importer {
 public:
  explicit Importer(std::shared_ptr<const ModelDef> model)
      : model_(std::move(model)), programs_(model_->subgraphs.size()) {}

  runner::ModelDefinition import() {
    result_.overview = overview_of(*model_);
    const std::vector<SignatureDef>& signatures = model_->signatures;
    auto main = std::ranges::find(signatures, "serving_default", &SignatureDef::key);
    if (main == signatures.end()) main = signatures.begin();
    add_signature(signatures.empty() ? SignatureDef() : *main, "");
    for (const SignatureDef& other : signatures) {
      if (&other != &*main) add_signature(other, other.key + "/");
    }
    return std::move(result_);
  }

 private:
  bool can_run() const { return result_.overview.unsupported.empty(); }

  void add_signature(const SignatureDef& signature, const std::string& prefix) {
    const SubgraphDef& subgraph = model_->subgraphs[signature.subgraph];
    Dataflow& graph = result_.graph;
    const int first = add_subgraph(graph, subgraph, prefix);
    for (const bool is_input : {true, false}) {
      std::multimap<int, std::string> keys_of;
      for (const auto& [name, tensor] : is_input ? signature.inputs : signature.outputs) keys_of.emplace(tensor, name);
      for (const int index : is_input ? subgraph.inputs : subgraph.outputs) {
        const TensorDef& tensor = subgraph.tensors[index];
        if (!tensor.obstacle.empty() && can_run())
          result_.overview.unsupported.push_back(fmt::format("'{}': {}", tensor.name, tensor.obstacle));
        // One tensor may be several outputs, each with a name of its own.
        const auto key = keys_of.extract(index);
        runner::Port port{{prefix + (key ? key.mapped() : tensor.name), tensor.signature, tensor.dtype}, first + index};
        if (!is_input || tensor.is_quantized()) port.value = graph.add_value(port.info.name);
        if (!is_input) {
          graph.add_node(output_operator(model_, tensor), {first + index}, {port.value});
          if (prefix.empty()) result_.outputs.push_back(std::move(port));
          continue;
        }
        if (tensor.is_quantized()) graph.add_node(input_operator(model_, tensor), {port.value}, {first + index});
        (prefix.empty() ? result_.inputs : result_.optional_inputs).push_back(std::move(port));
      }
    }
  }

  /// Adds a value for each tensor of the subgraph, in order, and returns the number of the first.
  int add_subgraph(Dataflow& graph, const SubgraphDef& subgraph, const std::string& prefix) {
    parts_ += std::ssize(subgraph.tensors) + std::ssize(subgraph.operators);
    if (parts_ > 2 * limits().model_nodes)
      fail("its signatures have more than {} nodes (limits().model_nodes)", limits().model_nodes);
    const int first = graph.value_count();
    for (const TensorDef& tensor : subgraph.tensors) {
      graph.add_value(prefix + tensor.name + (tensor.is_quantized() ? ":levels" : ""));
    }
    if (!can_run()) return first;
    for (const OperatorDef& node : subgraph.operators) {
      BoundNode bound{subgraph, node, *find_op(node.op)};
      for (const Option& option : node.options) {
        if (option.name.ends_with("subgraph_index"))
          bound.subgraphs[option.name] = program_of(static_cast<int>(option.numbers[0]));
      }
      graph.add_node(node_operator(model_, std::move(bound)), values_for(node.inputs, first),
                     values_for(node.outputs, first));
    }
    const std::set<int> inputs(subgraph.inputs.begin(), subgraph.inputs.end());
    for (int index = 0; index < std::ssize(subgraph.tensors); ++index) {
      const TensorDef& tensor = subgraph.tensors[index];
      if (graph.is_made(first + index) || inputs.contains(index)) continue;
      // A constant without elements has no buffer. Nor has a recurrent state, which is zeros unless the caller feeds
      // it.
      const bool is_empty = tensor.shape.contains(0) || tensor.is_variable;
      if (!tensor.constant.defined() && !is_empty) continue;
      Tensor value = tensor.constant.defined() ? tensor.constant : zeros(tensor.shape, tensor.computing_dtype());
      graph.add_node(runner::constant_operator(tensor.name, std::move(value)), {}, {first + index});
    }
    return first;
  }

  std::shared_ptr<const runner::GraphProgram> program_of(int index) {
    if (index < 0 || index >= std::ssize(programs_))
      fail("damaged: it refers to subgraph {}, but there are {}", index, programs_.size());
    if (programs_[index] != nullptr) return programs_[index];
    if (!open_.insert(index).second) fail("subgraph {} calls itself", index);
    if (std::ssize(open_) > limits().nesting)
      fail("subgraphs nest deeper than {} (limits().nesting)", limits().nesting);
    const SubgraphDef& subgraph = model_->subgraphs[index];
    Dataflow graph;
    const int first = add_subgraph(graph, subgraph, "");
    open_.erase(index);
    return programs_[index] = std::make_shared<const runner::GraphProgram>(
               graph.schedule(values_for(subgraph.inputs, first), values_for(subgraph.outputs, first)));
  }

  std::shared_ptr<const ModelDef> model_;
  runner::ModelDefinition result_;
  std::vector<std::shared_ptr<const runner::GraphProgram>> programs_;
  /// The subgraphs whose import is in progress, to detect recursion.
  std::set<int> open_;
  std::int64_t parts_ = 0;
};

}  // namespace

runner::ModelDefinition import_model(std::shared_ptr<const ModelDef> model) {
  return Importer(std::move(model)).import();
}

}  // namespace weft::tflite
