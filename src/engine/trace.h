#pragma once

#include <unordered_map>
#include <vector>

#include "core/graph.h"
#include "engine/plan_cache.h"
#include "weft/variable.h"

namespace weft {

/// Where an input of a traced graph comes from on each call.
struct TraceSource {
  enum Kind : std::uint8_t { Argument, VariableValue, RandomKey } kind;
  std::size_t argument = 0;
  Variable variable = {};
};

struct TracedGraph {
  /// Its outputs are the function's results, and then the new values of `assigned`.
  Graph graph;
  std::vector<TraceSource> sources;
  std::vector<Variable> assigned;
};

/// While this lives, the thread's variables and random keys are placeholders, like the arguments.
class Trace {
 public:
  Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  Tensor argument(std::size_t index, const Tensor& example);
  Tensor read(const Variable& variable);
  void assign(const Variable& variable, Tensor value);
  Tensor random_key();

  /// The value that a traced tensor has in the call that is being traced.
  Tensor value_now(const Tensor& tensor);
  TracedGraph finish(Tensors results);

 private:
  struct Placeholder {
    Tensor tensor;
    TraceSource source;
    Tensor example;
  };
  struct VariableSlot {
    Tensor value;
    bool assigned = false;
  };

  Tensor add_placeholder(const TensorType& type, TraceSource source, Tensor example);
  /// Fills `used` with the placeholders that are the graph's inputs.
  Graph graph_of(const Tensors& outputs, std::vector<Placeholder*>& used);

  const std::uint32_t id_;
  std::vector<Placeholder> placeholders_;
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
