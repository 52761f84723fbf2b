// A TensorFlow node as an operator of the graph runner.
#pragma once

#include "graph_model/run/op_table.h"

namespace weft::tf {

class NodeOperator final : public runner::Operator {
 public:
  /// `node` must outlive this.
  explicit NodeOperator(const NodeDef& node) : node_(node), op_(node) {}

  const NodeDef& node() const { return node_; }

  /// Takes TensorFlow's own `Interpreter`.
  Values run(runner::Interpreter& interpreter, Values& inputs) const override;
  std::string_view name() const override { return node_.name; }
  std::string_view type() const override { return node_.op; }
  void add_to(Fingerprint& fingerprint) const override;
  bool branches() const override { return node_.op.ends_with("Switch"); }

 private:
  const NodeDef& node_;
  const BoundOp op_;
};

}  // namespace weft::tf
