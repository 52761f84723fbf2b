#pragma once

#include <unordered_map>
#include <vector>

#include "core/graph.h"
#include "core/node.h"
#include "engine/stage_calls.h"

namespace weft {

struct TracedGraph {
  /// Its outputs are the function's results, and then the new values of `assigned`.
  Graph graph;
  /// Where each operand comes from. Without stages, the operands are the graph's inputs.
  std::vector<TraceSource> sources;
  StageCalls stages;
  std::vector<Variable> assigned;
};

/// Lets a plan freeze the variables that the function only reads.
AdaptivePlan::Policy policy_for(const TracedGraph& traced);

/// While this lives, the thread's variables and random keys are placeholders, like the arguments.
class Trace {
 public:
  enum class Stages : std::uint8_t { Inline, Keep };

  explicit Trace(Stages stages);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  Tensor argument(std::size_t index, const Tensor& example);
  Tensor read(const Variable& variable);
  void assign(const Variable& variable, Tensor value);
  Tensor random_key();

  bool keeps_stages() const { return stages_ == Stages::Keep; }
  bool assigns() const { return !assigned_.empty(); }
  bool is_placeholder(const Tensor& tensor) const { return positions_.contains(&Node::of(tensor)); }
  /// Returns the stage's results. The inputs that its plan takes are placeholders.
  Tensors call(std::shared_ptr<StagePlan> stage, const Tensors& inputs);

  /// The value that a traced tensor has in the call that is being traced.
  Tensor value_now(const Tensor& tensor);
  TracedGraph finish(Tensors results);

 private:
  struct Placeholder {
    Tensor tensor;
    TraceSource source;
    Tensor example;
  };
  /// Its inputs and results are positions in `placeholders_`.
  struct Call : StageCalls::Call {
    std::size_t first_result;
    std::size_t end_of_results;
  };
  struct VariableSlot {
    Tensor value;
    bool assigned = false;
  };

  Tensor add_placeholder(const TensorType& type, TraceSource source, Tensor example);
  /// Fills `inputs` with the positions of the placeholders that are the graph's inputs.
  Graph graph_of(const Tensors& outputs, std::vector<std::size_t>& inputs) const;
  /// The calls that these placeholders need. Fills `operands` with the positions of those that no call gives.
  StageCalls calls_for(const std::vector<std::size_t>& inputs, std::vector<std::size_t>& operands) const;

  const std::uint32_t id_;
  const Stages stages_;
  Trace* const outer_;
  std::vector<Placeholder> placeholders_;
  std::unordered_map<const Node*, std::size_t> positions_;
  std::vector<Call> calls_;
  std::unordered_map<const void*, VariableSlot> variables_;
  std::vector<Variable> assigned_;
};

/// What a traced function's plans are cached by: the settings, and the types of the arguments.
PlanKey key_of_call(const Tensors& arguments);

/// A number for `Node::trace`, larger than all before it.
std::uint32_t next_trace_id();

/// The next key of the global stream, whether or not the thread is tracing.
Tensor draw_random_key();

}  // namespace weft
