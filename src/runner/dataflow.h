// A graph without cycles, in which one node makes each value, as ONNX and TFLite have them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runner/graph_program.h"

namespace weft::runner {

class Dataflow {
 public:
  /// An optional input or output that a node leaves out. As an input it is alive, and has an undefined tensor.
  static constexpr int kAbsent = -1;

  /// Adds a value and returns its number. A value that no node or choice produces is an input of the graph.
  int add_value(std::string name);
  /// A new value, and the constant that gives it.
  int add_constant(std::string name, Tensor value);
  /// Nodes may come in any order. Throws if a value would be made twice, or past `limits().model_nodes`.
  void add_node(OperatorPtr op, std::vector<int> inputs, std::vector<int> outputs);
  /// Makes `result` an alias of `if_true` or `if_false`, chosen by a boolean input of the model. The model reads that
  /// input first and schedules a program for each answer, so no program contains a branch.
  void add_choice(int condition, int if_true, int if_false, int result);

  int value_count() const { return static_cast<int>(values_.size()); }
  const std::string& name_of(int value) const { return values_[value].name; }
  bool is_made(int value) const { return values_[value].node >= 0 || values_[value].condition >= 0; }
  bool is_condition(int value) const { return values_[value].is_condition; }

  /// The instructions that give `outputs`. `inputs` may be values that nodes produce, and those nodes are then not run.
  /// `answers` has the value of each choice's condition. Throws at a cycle, or if the outputs need an input that is
  /// missing.
  GraphProgram schedule(const std::vector<int>& inputs, const std::vector<int>& outputs,
                        const std::map<int, bool>& answers = {}) const;

 private:
  friend class DataflowScheduler;

  struct ValueDef {
    std::string name;
    int node = -1;
    /// Set only for the result of a choice.
    int condition = -1;
    int if_true = -1;
    int if_false = -1;
    bool is_condition = false;
  };
  struct NodeDef {
    OperatorPtr op;
    std::vector<int> inputs;
    std::vector<int> outputs;
  };

  ValueDef& not_yet_made(int value);

  std::vector<ValueDef> values_;
  std::vector<NodeDef> nodes_;
};

}  // namespace weft::runner
