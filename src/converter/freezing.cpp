#include "converter/freezing.h"

#include "converter/builder.h"
#include "converter/objections.h"
#include "core/check.h"
#include "core/dtype_traits.h"
#include "core/text.h"
#include "graph_model/internals.h"
#include "graph_model/ops/signature.h"
#include "weft/limits.h"

namespace weft::converter {
namespace {

using Names = std::vector<std::string>;
using tf::NodeDef;

/// Positions among the inputs of NonMaxSuppression.
constexpr std::size_t kIouThresholdInput = 3, kSoftNmsSigmaInput = 5;

bool changes_state(const NodeDef& node) {
  return node.op.starts_with("Assign") || node.op.starts_with("ResourceScatter") ||
         node.op.starts_with("LookupTableInsert");
}

/// Such as "node:1", and "node" for the first.
std::string output_name(const std::string& node, std::size_t position) {
  return position == 0 ? node : fmt::format("{}:{}", node, position);
}

class Freezer {
 public:
  explicit Freezer(const GraphModel& model) : model_(GraphInternals::of(model)) {}

  io::ModelArtifacts run() {
    Scope top{model_.graph.nodes, "graph/"};
    Signatures signatures;
    for (const tf::SignatureEntry& entry : model_.interface.inputs()) {
      const TensorInfo info = model_.interface.describe(entry);
      const std::string name = parts_.claim(entry.key);
      const tf::Attr shape{.name = "shape", .kind = tf::Attr::Kind::Shape, .shapes = {info.shape}};
      nodes_.push_back({name, "Placeholder", {}, {type_attr("dtype", tfjs_dtype(info.dtype)), shape}});
      top.arguments[std::string(tf::parse_output_name(entry.node).node)] = name;
      signatures.inputs.push_back({entry.key, name, info.shape, info.dtype});
    }
    Names sources, roots;
    for (const tf::SignatureEntry& entry : model_.interface.outputs()) sources.push_back(entry.node);
    const Names results = copy(top, sources);
    for (const tf::SignatureEntry& entry : model_.interface.outputs()) {
      const TensorInfo info = model_.interface.describe(entry);
      nodes_.push_back({parts_.claim(entry.key), "Identity", {results[roots.size()]}});
      roots.push_back(nodes_.back().name);
      signatures.outputs.push_back({entry.key, roots.back(), info.shape, info.dtype});
    }
    for (NodeDef& node : nodes_) {
      for (std::string& input : node.inputs) input = resolved(input);
    }
    std::vector<NodeDef> needed = nodes_needed_for(std::move(nodes_), std::move(roots));
    require_no_objections(needed);
    return graph_artifacts(std::move(needed), std::move(parts_), signatures);
  }

 private:
  /// One inlined call, or the graph itself.
  struct Scope {
    const tf::NodeList& nodes;
    std::string prefix;
    /// A node that runs only when this scope does. Those without inputs wait for it.
    std::string pivot;
    std::unordered_map<std::string, std::string> arguments;
    int depth = 0;
  };

  static void require_no_objections(const std::vector<NodeDef>& nodes) {
    std::vector<const NodeDef*> all;
    for (const NodeDef& node : nodes) {
      all.push_back(&node);
      for (const tf::Attr& attr : node.attrs) {
        if (attr.kind == tf::Attr::Kind::Type && attr.type() == tf::DataType::Double) fail("TF.js lacks float64");
        // These two are right for most inputs, and so no reason to refuse a graph that was made for TF.js.
        if (node.op == "Range" && attr.type() == tf::DataType::Float)
          fail("TF.js counts the steps of a Range of floats otherwise");
        if (attr.name == "pattern" && join(attr.strings).find_first_of("*?{:") != std::string::npos)
          fail("JavaScript may read the pattern of node '{}' otherwise", node.name);
      }
    }
    const auto [lacking, wrong] = objections_to(all);
    if (!lacking.empty()) fail("TF.js lacks the ops {}", join(lacking));
    if (!wrong.empty()) fail("TF.js miscomputes {}", join(wrong));
  }

  std::string resolved(std::string name) const {
    const bool is_control = name.starts_with('^');
    if (is_control) name.erase(0, 1);
    for (std::size_t steps = 0; aliases_.contains(name); ++steps) {
      if (steps > aliases_.size()) fail("node '{}' is its own input", name);
      name = aliases_.at(name);
    }
    return is_control ? "^" + std::string(tf::parse_output_name(name).node) : name;
  }

  std::string add(const Scope& scope, const char* op, Names inputs, Attributes attributes = {}) {
    if (inputs.empty() && !scope.pivot.empty()) inputs = {"^" + scope.pivot};
    nodes_.push_back({parts_.claim(scope.prefix + "weft/" + op), op, std::move(inputs), std::move(attributes)});
    return nodes_.back().name;
  }

  std::string add_constant(const Scope& scope, const Tensor& value) {
    return add(scope, "Const", {}, constant_attributes(constant(value)));
  }

  /// TF.js also drops a box whose overlap equals the threshold, and applies that in soft suppression too.
  std::string overlap_threshold(const Scope& scope, const NodeDef& node, const Names& inputs) {
    const std::string one = add_constant(scope, 1.0F);
    const std::string above =
        add(scope, "Minimum", {add(scope, "AddV2", {inputs[kIouThresholdInput], add_constant(scope, 0x1p-24F)}), one});
    if (node.op != "NonMaxSuppressionV5") return above;
    return add(scope, "SelectV2",
               {add(scope, "Greater", {inputs.at(kSoftNmsSigmaInput), add_constant(scope, 0.0F)}), one, above});
  }

  /// TF.js rounds a quotient of integers down, and gives integers for FloorDiv. Empty for any other node.
  Names division(const Scope& scope, const NodeDef& node, const Names& inputs) {
    const tf::DataType type = node.attr("T") != nullptr ? node.attr("T")->type() : tf::DataType::Invalid;
    if (node.op == "FloorDiv" && type == tf::DataType::Float)
      return {add(scope, "Floor", {add(scope, "RealDiv", inputs)})};
    const bool of_integers = type == tf::DataType::Int32 || type == tf::DataType::Int64;
    if (!of_integers || inputs.size() != 2 || (node.op != "Div" && node.op != "Mod" && node.op != "TruncateDiv"))
      return {};
    const std::string sign = add(scope, "Mul", {add(scope, "Sign", {inputs[0]}), add(scope, "Sign", {inputs[1]})});
    const std::string size = add(scope, "FloorDiv", {add(scope, "Mul", {inputs[0], sign}), inputs[1]});
    const std::string quotient = add(scope, "Mul", {size, sign});
    return {node.op == "Mod" ? add(scope, "Sub", {inputs[0], add(scope, "Mul", {quotient, inputs[1]})}) : quotient};
  }

  /// Copies the nodes that these outputs need, and gives the new names of the outputs.
  Names copy(const Scope& scope, const Names& outputs) {
    std::vector<bool> seen(scope.nodes.size());
    std::vector<int> waiting;
    const auto rename = [&](const std::string& text) {
      const tf::OutputName name = tf::parse_output_name(text);
      const bool is_argument = scope.depth == 0 || text == name.node;
      if (const auto found = scope.arguments.find(std::string(name.node));
          found != scope.arguments.end() && is_argument)
        return found->second;
      const int index = scope.nodes.find(name.node);
      if (index < 0) fail("the graph has no node '{}'", name.node);
      if (!seen[index]) waiting.push_back(index);
      seen[index] = true;
      const std::string node = scope.prefix + std::string(name.node);
      return name.is_control ? "^" + node : output_name(node, tf::output_position(scope.nodes[index], name));
    };
    Names results;
    for (const std::string& output : outputs) results.push_back(rename(output));
    while (!waiting.empty()) {
      const NodeDef& node = scope.nodes[waiting.back()];
      waiting.pop_back();
      Names inputs;
      for (const std::string& input : node.inputs) {
        if (!input.starts_with('^') || is_pivot(scope, input.substr(1))) inputs.push_back(rename(input));
      }
      if (nodes_.size() + aliases_.size() > limits().model_nodes)
        fail("inlined, the graph exceeds limits().model_nodes");
      translate(scope, node, std::move(inputs));
    }
    return results;
  }

  /// Whether the node is how TensorFlow 1 ties constants to a loop or a branch. Other control inputs are only checks.
  static bool is_pivot(const Scope& scope, const std::string& name) {
    const int index = scope.nodes.find(name);
    if (index < 0 || scope.nodes[index].inputs.empty()) return false;
    const NodeDef& node = scope.nodes[index];
    const int source = scope.nodes.find(tf::parse_output_name(node.inputs[0]).node);
    return node.op == "Merge" || (node.op == "Identity" && source >= 0 && scope.nodes[source].op == "Switch");
  }

  Names call(const Scope& outer, const NodeDef& node, const char* attribute, const Names& arguments,
             std::string pivot) {
    const tf::Attr* named = node.attr(attribute);
    const auto found =
        model_.graph.functions.find(named != nullptr && !named->strings.empty() ? named->strings[0] : node.op);
    if (found == model_.graph.functions.end() || found->second.arguments.size() > arguments.size())
      fail("node '{}' has no function that takes its inputs", node.name);
    if (outer.depth >= limits().nesting) fail("function calls nest deeper than limits().nesting");
    const tf::FunctionDef& function = found->second;
    if (std::any_of(function.nodes.begin(), function.nodes.end(), changes_state))
      fail("it keeps state from one call to the next");
    Scope scope{
        function.nodes, parts_.claim(fmt::format("call{}", ++calls_)) + "/", std::move(pivot), {}, outer.depth + 1};
    for (std::size_t i = 0; i < function.arguments.size(); ++i)
      scope.arguments[function.arguments[i].name] = arguments[i];
    Names sources;
    for (const tf::Parameter& result : function.results) sources.push_back(result.source);
    return copy(scope, sources);
  }

  /// The results wait for the pivot, even if they are constants.
  Names call_branch(const Scope& scope, const NodeDef& node, const char* attribute, const Names& arguments,
                    const std::string& pivot) {
    Names results = call(scope, node, attribute, arguments, pivot);
    for (std::string& result : results) result = add(scope, "Identity", {result, "^" + pivot});
    return results;
  }

  Names lower_while(const Scope& scope, const NodeDef& node, const Names& inputs) {
    const std::string frame = parts_.claim("loop");
    Names merged, inside, exits;
    std::vector<std::size_t> merges;
    for (const std::string& input : inputs) {
      const std::string entered =
          add(scope, "Enter", {input}, {text_attr("frame_name", frame), bool_attr("is_constant", false)});
      merged.push_back(add(scope, "Merge", {entered}));
      merges.push_back(nodes_.size() - 1);
    }
    const std::string goes_on = add(scope, "LoopCond", {call(scope, node, "cond", merged, merged.at(0)).at(0)});
    for (const std::string& value : merged) {
      const std::string fork = add(scope, "Switch", {value, goes_on});
      inside.push_back(add(scope, "Identity", {output_name(fork, 1)}));
      exits.push_back(add(scope, "Exit", {fork}));
    }
    const Names next = call_branch(scope, node, "body", inside, inside[0]);
    if (next.size() != inputs.size()) fail("the body of node '{}' does not give what it takes", node.name);
    for (std::size_t i = 0; i < next.size(); ++i) {
      std::string again = add(scope, "NextIteration", {next[i]});
      nodes_[merges[i]].inputs.push_back(std::move(again));
    }
    return exits;
  }

  Names lower_if(const Scope& scope, const NodeDef& node, const Names& inputs) {
    Names taken[2];
    for (const std::string& input : inputs) {
      const std::string fork = add(scope, "Switch", {input, inputs[0]});
      for (const int side : {0, 1}) taken[side].push_back(add(scope, "Identity", {output_name(fork, side)}));
    }
    const auto branch = [&](const char* attribute, const Names& values) {
      return call_branch(scope, node, attribute, {values.begin() + 1, values.end()}, values.at(0));
    };
    const Names otherwise = branch("else_branch", taken[0]);
    Names results = branch("then_branch", taken[1]);
    for (std::size_t i = 0; i < results.size(); ++i) results[i] = add(scope, "Merge", {results[i], otherwise.at(i)});
    return results;
  }

  const tf::Handle& resource(const std::string& name) const {
    return *model_.state.resource(name, [&]() -> std::shared_ptr<tf::Handle> { fail("'{}' has no values", name); });
  }

  /// Empty for a node that stays as it is.
  Names replacement(const Scope& scope, const NodeDef& node, const Names& inputs) {
    const std::string& op = node.op;
    const auto stored = [&](const Tensor& value) { return add_constant(scope, value); };
    if (op.ends_with("PartitionedCall") || model_.graph.functions.contains(op))
      return call(scope, node, "f", inputs, scope.pivot);
    if (op == "While" || op == "StatelessWhile") return lower_while(scope, node, inputs);
    if ((op == "If" || op == "StatelessIf") && !inputs.empty()) return lower_if(scope, node, inputs);
    if (op == "Placeholder") fail("node '{}' is neither an input nor a constant", node.name);
    if (const tf::Attr* value = node.attr("value");
        op == "Const" && value != nullptr && value->tensor.defined() && inputs.empty()) {
      if (value->tensor.dtype() != DType::Float64) return {stored(value->tensor)};
    }
    if (op == "VarHandleOp" || op == "VariableV2")
      return {stored(dynamic_cast<const tf::VariableHandle&>(resource(tf::resource_name(node))).read())};
    if (op == "HashTableV2" || op == "HashTable") {
      const auto [keys, values] = tf::table_contents(resource(tf::table_name(node)));
      if (values.rank() != 1 || values.size() == 0)
        fail("table '{}' is empty, or holds more than single values", node.name);
      nodes_.push_back(add_table(parts_, constant(keys), constant(values)));
      return {nodes_.back().name};
    }
    if (inputs.empty()) return {};
    const bool passes_on =
        op == "ReadVariableOp" || op == "CheckNumerics" || op == "EnsureShape" || op == "PreventGradient";
    if (passes_on || (op == "Identity" && inputs.size() == 1 && !is_pivot(scope, node.name))) return {inputs[0]};
    if (op == "VariableShape") return {add(scope, "Shape", {inputs[0]})};
    if (const tf::Attr* shared = node.attr("batch_dims");
        op == "ResourceGather" && (shared == nullptr || shared->ints == std::vector<std::int64_t>{0}))
      return {add(scope, "GatherV2", {inputs[0], inputs.at(1), stored(0)})};
    if (!op.starts_with("LookupTableFind")) return division(scope, node, inputs);
    // TF.js gives a vector, whatever shape the keys have.
    return {add(scope, "Reshape", {add(scope, "LookupTableFindV2", inputs), add(scope, "Shape", {inputs.at(1)})})};
  }

  void translate(const Scope& scope, const NodeDef& node, Names inputs) {
    const std::string name = scope.prefix + node.name;
    const Names others = replacement(scope, node, inputs);
    for (std::size_t i = 0; i < others.size(); ++i) aliases_[output_name(name, i)] = others[i];
    if (!others.empty()) return;
    // TF.js would make a list or random numbers from constants once for all iterations.
    const bool is_fresh = node.op.starts_with("Random") || node.op.find("TensorList") != std::string::npos;
    if ((inputs.empty() || is_fresh) && !scope.pivot.empty()) inputs.push_back("^" + scope.pivot);
    if (node.op.starts_with("NonMaxSuppressionV") && inputs.size() > kIouThresholdInput)
      inputs[kIouThresholdInput] = overlap_threshold(scope, node, inputs);
    NodeDef copied{name, node.op, std::move(inputs), node.attrs};
    std::erase_if(copied.attrs, [](const tf::Attr& attr) { return attr.name.starts_with('_'); });
    // An exporter leaves out the attributes that have TensorFlow's defaults, which are not always TF.js's.
    if (const tf::OpSignature* signature = tf::find_signature(node.op)) {
      for (const tf::AttrSignature& attr : signature->attrs) {
        if (!attr.default_value || (attr.is_inferred && node.op != "Range") || copied.attr(attr.name) != nullptr)
          continue;
        const tf::Attr& value = *attr.default_value;
        if (value.is_list && value.ints.empty()) continue;
        copied.attrs.push_back(value);
        copied.attrs.back().name = attr.name;
      }
    }
    nodes_.push_back(std::move(copied));
  }

  const GraphInternals model_;
  ModelParts parts_;
  std::vector<NodeDef> nodes_;
  /// For the outputs of the nodes that others have replaced.
  std::unordered_map<std::string, std::string> aliases_;
  int calls_ = 0;
};

}  // namespace

io::ModelArtifacts frozen_graph(const GraphModel& model) { return Freezer(model).run(); }

}  // namespace weft::converter
