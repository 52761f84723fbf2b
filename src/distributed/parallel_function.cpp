#include "distributed/parallel_function.h"

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>

#include "distributed/partition.h"
#include "engine/adaptive_plan.h"
#include "engine/backends.h"
#include "engine/plan_cache.h"
#include "engine/record.h"
#include "engine/trace.h"
#include "engine/variable_state.h"
#include "plan/loops.h"
#include "plan/optimize.h"

namespace weft::distributed {
namespace {

/// Takes the AllReduce nodes out of the graph, and rewrites what is left as a whole. Partitions that were only
/// rewritten one by one would compute again what an earlier partition has, such as a pool's result in the backward
/// pass.
std::vector<Cut> cut_and_optimize(Graph& graph) {
  const std::size_t inputs = graph.inputs.size();
  const std::size_t outputs = graph.outputs.size();
  std::map<int, ValueId> transfers;
  for (ValueId id = 0; id < graph.size(); ++id) {
    if (graph[id].is(Prim::AllReduce)) transfers[graph[id].as<AllReduceAttrs>().order] = id;
  }
  for (const auto& [order, id] : transfers) {
    graph.outputs.push_back(graph[id].inputs[0]);
    graph.inputs.push_back(id);
    graph[id] = {{Prim::Input, graph[id].type}};
  }
  if (!settings().plan.backend.loops) plan::unroll_loops(graph);
  if (settings().plan.optimize) graph = plan::optimize(std::move(graph), settings().plan, host_backend());
  std::vector<Cut> cuts;
  for (std::size_t i = 0; inputs + i < graph.inputs.size(); ++i) {
    cuts.push_back({graph.outputs[outputs + i], graph.inputs[inputs + i]});
  }
  graph.inputs.resize(inputs);
  graph.outputs.resize(outputs);
  return cuts;
}

}  // namespace

/// The function for one set of argument types.
class PartitionedPlan final : public CacheEntry {
 public:
  explicit PartitionedPlan(TracedGraph traced)
      : traced_(std::move(traced)),
        cuts_(cut_and_optimize(traced_.graph)),
        partitions_(partition_graph(traced_.graph, cuts_)) {
    const std::vector<bool> frozen = find_frozen_weights();
    for (Partition& partition : partitions_) {
      AdaptivePlan::Policy policy{.optimize_at_once = true};
      for (const ValueId id : partition.inputs) policy.weights.push_back(frozen[id]);
      policy.steady = policy.weights;
      plans_.emplace_back(std::move(partition.graph), settings(), std::move(policy));
    }
  }

  Tensors run(const Tensors& arguments, Transport& transport) {
    evaluate(arguments);
    const Graph& graph = traced_.graph;
    std::vector<BufferPtr> values(graph.nodes.size());
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
      values[graph.inputs[i]] = buffer_of(operand_for(traced_.sources[i], arguments));
    }
    std::unordered_map<ValueId, Transfer> in_flight;
    std::vector<BufferPtr> outputs;
    for (std::size_t i = 0; i < partitions_.size(); ++i) {
      const Partition& partition = partitions_[i];
      std::vector<BufferPtr> inputs;
      for (const ValueId id : partition.inputs) {
        if (values[id] == nullptr) values[id] = in_flight.at(id)();
        inputs.push_back(values[id]);
      }
      outputs.assign(partition.outputs.size(), nullptr);
      plans_[i].run(inputs, outputs);
      for (const ValueId id : partition.last_reads) values[id] = nullptr;
      if (i == cuts_.size()) break;
      in_flight[cuts_[i].received] = transport.start_all_reduce(outputs[0], DType::Float32, Reduction::Sum);
      for (std::size_t j = 1; j < outputs.size(); ++j) values[partition.outputs[j]] = outputs[j];
    }
    return deliver(outputs);
  }

  Footprint footprint() const override {
    Footprint sum;
    for (const AdaptivePlan& plan : plans_) {
      sum.code += plan.footprint().code;
      sum.device += plan.footprint().device;
    }
    return sum;
  }

 private:
  static Tensor operand_for(const TraceSource& source, const Tensors& arguments) {
    if (source.kind == TraceSource::Argument) return arguments[source.argument];
    return source.kind == TraceSource::RandomKey ? draw_random_key() : VariableState::of(source.variable).load();
  }

  /// For each value, whether it is a weight that the function only reads. A scalar does not count: it is likely to be
  /// a setting that changes between calls, such as a learning rate.
  std::vector<bool> find_frozen_weights() const {
    std::vector<bool> frozen(traced_.graph.nodes.size());
    for (std::size_t i = 0; i < traced_.sources.size(); ++i) {
      const Variable& variable = traced_.sources[i].variable;
      frozen[traced_.graph.inputs[i]] = variable.defined() && variable.shape().rank() > 0 &&
                                        std::count(traced_.assigned.begin(), traced_.assigned.end(), variable) == 0;
    }
    return frozen;
  }

  Tensors deliver(const std::vector<BufferPtr>& outputs) const {
    const Graph& graph = traced_.graph;
    Tensors results;
    for (std::size_t i = 0; i < outputs.size(); ++i)
      results.push_back(from_buffer(graph[graph.outputs[i]].type, outputs[i]));
    for (std::size_t i = traced_.assigned.size(); i-- > 0; results.pop_back()) {
      VariableState::of(traced_.assigned[i]).store(std::move(results.back()));
    }
    return results;
  }

  TracedGraph traced_;
  const std::vector<Cut> cuts_;
  std::vector<Partition> partitions_;
  std::deque<AdaptivePlan> plans_;
};

namespace {

std::shared_ptr<PartitionedPlan> trace_partitions(const ParallelFunction::Body& body, const Tensors& arguments) {
  const PauseListeners unseen;
  Trace trace(Trace::Stages::Inline);
  Tensors placeholders;
  for (std::size_t i = 0; i < arguments.size(); ++i) placeholders.push_back(trace.argument(i, arguments[i]));
  RankSums sums;
  TracedGraph traced = trace.finish(body(placeholders, sums));
  return std::make_shared<PartitionedPlan>(std::move(traced));
}

}  // namespace

struct ParallelFunction::Traces {
  Body body;
  PlanCache<PartitionedPlan> plans = {};
};

ParallelFunction::ParallelFunction(Body body) : traces_(new Traces{std::move(body)}) {}

Tensors ParallelFunction::operator()(const Tensors& inputs, Transport& transport) const {
  const PlanKey key = key_of_call(inputs);
  std::shared_ptr<PartitionedPlan> plan = traces_->plans.find(key);
  if (plan == nullptr) plan = traces_->plans.insert(key, trace_partitions(traces_->body, inputs));
  return plan->run(inputs, transport);
}

}  // namespace weft::distributed
