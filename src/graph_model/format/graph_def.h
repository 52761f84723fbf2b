// A TensorFlow graph, whichever kind of file it came from.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph_model/format/data_type.h"
#include "weft/io.h"

namespace weft::tf {

/// A single value is held as a list of one.
struct Attr {
  enum class Kind : std::uint8_t { None, Int, Bool, Type, Float, String, Function, Shape, Tensor };

  std::string name;
  Kind kind = Kind::None;
  bool is_list = false;
  /// Int, Bool and Type. For a Tensor, its type.
  std::vector<std::int64_t> ints;
  std::vector<float> floats;
  /// String, and the names of a Function.
  std::vector<std::string> strings;
  /// Shape. For a Tensor, its shape.
  std::vector<PartialShape> shapes;
  /// Undefined where the file gives no values, until `bind_weights`, and for types that no tensor holds.
  Tensor tensor;

  void set_tensor(TensorFields fields);
  DataType type() const { return ints.empty() ? DataType::Invalid : data_type_from_number(ints[0]); }
};

struct NodeDef {
  std::string name;
  std::string op;
  /// "node", "node:1", "^node" for a control input, and in functions "argument" or "node:output_name:0".
  std::vector<std::string> inputs;
  std::vector<Attr> attrs;

  const Attr* attr(std::string_view attr_name) const;
};

/// Nodes, found by name. Moving keeps the index valid.
class NodeList {
 public:
  NodeList() = default;
  /// Throws if two nodes have one name, or there are more than `limits()` allows.
  explicit NodeList(std::vector<NodeDef> nodes);
  NodeList(NodeList&&) = default;
  NodeList& operator=(NodeList&&) = default;

  /// -1 if there is none.
  int find(std::string_view name) const;
  int size() const { return static_cast<int>(nodes_.size()); }
  const NodeDef& operator[](int index) const { return nodes_[index]; }
  auto begin() const { return nodes_.begin(); }
  auto end() const { return nodes_.end(); }
  /// Each Const's value.
  std::vector<std::pair<const NodeDef*, Attr*>> constants();

 private:
  std::vector<NodeDef> nodes_;
  std::unordered_map<std::string_view, int> index_;
};

struct Parameter {
  std::string name;
  DataType type = DataType::Invalid;
  /// For a result, the output that it returns.
  std::string source;
};

struct FunctionDef {
  std::string name;
  std::vector<Parameter> arguments;
  std::vector<Parameter> results;
  /// Nodes that run for their effects.
  std::vector<std::string> control_results;
  NodeList nodes;

  /// Throws if there is no result of this name.
  void set_source(std::string_view result, std::string source);
};

struct GraphDef {
  NodeList nodes;
  std::unordered_map<std::string, FunctionDef> functions;
  std::int64_t producer = 0;

  /// Each Const's value, with those of functions.
  std::vector<std::pair<const NodeDef*, Attr*>> constants();
};

struct SignatureEntry {
  std::string key;
  std::string node;
  DataType type = DataType::Invalid;
  PartialShape shape;
  /// Pairs an input with the output of the initializer that feeds it.
  std::optional<std::int64_t> resource_id;
};

struct Signature {
  std::vector<SignatureEntry> inputs;
  std::vector<SignatureEntry> outputs;
  /// An empty list of inputs means that there are none, and not that the file leaves them out.
  bool is_complete = false;
};

/// The parts of an entry of `NodeDef::inputs`.
struct OutputName {
  std::string_view node;
  std::string_view argument;
  int index = 0;
  bool is_control = false;
};

OutputName parse_output_name(std::string_view text);

/// Gives each Const without values the weight of its name. Throws if there is none.
void bind_weights(GraphDef& graph, const std::vector<io::Weight>& weights);
/// Makes each Const without values zeros, as TensorFlow does.
void bind_zeros(GraphDef& graph);

}  // namespace weft::tf
