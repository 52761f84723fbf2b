#pragma once

#include <functional>
#include <unordered_map>

#include "core/graph.h"
#include "weft/tensor.h"

namespace weft {

/// Records one step of a loop, on placeholders, and makes a Loop of it. Whatever the step computes without them is
/// computed once, outside. Until `close`, what a step cannot do throws `TraceError`: reading a value that changes from
/// step to step, drawing random numbers, assigning a variable, and hiding work from a gradient tape.
class LoopTrace {
 public:
  /// Whether the back end and the settings call for Loop primitives, and not for unrolling.
  static bool is_wanted();
  /// Throws `TraceError` if this thread is recording a step.
  static void refuse_in_step(std::string_view what);

  LoopTrace();
  LoopTrace(const LoopTrace&) = delete;
  LoopTrace& operator=(const LoopTrace&) = delete;
  ~LoopTrace();

  /// The value that a state has when a step begins.
  Tensor state(const Tensor& initial);
  /// One step's row of a sequence.
  Tensor row(const Tensor& sequence);
  /// The same, for a sequence that is made only if the step uses it.
  Tensor row(const TensorType& type, std::function<Tensor()> sequence);
  /// Whether the value differs from step to step.
  bool is_in_step(const Tensor& value) const;

  /// Ends the step. It takes the next value of each state in order, and any other values that will be asked for.
  void close(const Tensors& next_states, const Tensors& outputs);
  /// These three are for after `close`.
  const Graph& body() const { return *body_; }
  const Tensors& operands() const { return operands_; }
  ValueId value_of(const Tensor& value) const;

  /// Records the loop, over at least one step.
  void run(std::int64_t steps, bool reverse = false);
  /// The value in the step that runs last.
  Tensor last(const Tensor& value) const { return result(value, false); }
  /// The value in each step, along a new first axis.
  Tensor stacked(const Tensor& value) const { return result(value, true); }

 private:
  struct Placeholder {
    Tensor tensor;
    std::function<Tensor()> operand;
  };

  Tensor placeholder(const TensorType& type) const;
  void add_nodes(const Tensors& roots);
  Tensor result(const Tensor& value, bool stacked) const;

  const std::uint32_t id_;
  LoopTrace* const outer_;
  std::vector<Placeholder> states_;
  std::vector<Placeholder> rows_;
  Tensors invariants_;
  /// Keeps the nodes whose addresses are in `values_`.
  Tensors roots_;
  std::unordered_map<const Node*, ValueId> values_;
  std::shared_ptr<Graph> body_;
  Tensors operands_;
  Tensor loop_;
};

}  // namespace weft
