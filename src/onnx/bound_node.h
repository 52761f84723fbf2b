// A node with all that can be settled before it runs.
#pragma once

#include <string>
#include <vector>

#include "onnx/op_table.h"
#include "runner/graph_program.h"

namespace weft::onnx {

/// A graph that is an attribute of a node.
struct Subgraph {
  std::string attribute;
  /// It takes its own inputs, and then what it reads of the graphs around it.
  runner::GraphProgram program;
  int input_count = 0;
  /// Where the captured values start among the node's inputs.
  int first_capture = 0;
  std::vector<ValueInfo> outputs;
};

struct BoundNode {
  std::string name;
  /// With its domain, as in `OpDef::names`.
  std::string op;
  int opset = 0;
  const OpDef* def = nullptr;
  /// With the defaults, in the order of the row.
  std::vector<AttributePtr> attributes;
  std::vector<Subgraph> subgraphs;
  /// One for each input that the node lists.
  std::vector<DataType> input_types;
  /// One for each output, and false where it is left out.
  std::vector<bool> has_output;
};

/// Finds the row for the node's op and opset, and checks `given` against it. Adds a line for each thing that weft
/// lacks.
void bind_to_row(BoundNode& node, const std::vector<AttributePtr>& given, std::vector<std::string>& obstacles);

runner::OperatorPtr make_operator(BoundNode node);

}  // namespace weft::onnx
