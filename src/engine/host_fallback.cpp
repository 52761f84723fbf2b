#include "engine/host_fallback.h"

#include <map>

#include "engine/backends.h"
#include "engine/replay.h"

namespace weft {
namespace {

class HostFallbackPlan final : public Plan {
 public:
  HostFallbackPlan(const Graph& graph, const Backend& device, const PlanOptions& options)
      : inputs_(graph.inputs), outputs_(graph.outputs), constants_(graph.nodes.size()) {
    // Even turns are the host's. It goes first, as most of its work is to cast the inputs to dtypes that the device
    // has.
    std::vector<int> turn_of(graph.nodes.size(), -1);
    std::vector<int> last_read(graph.nodes.size(), -1);
    std::map<int, std::vector<ValueId>> turns;
    for (ValueId id = 0; id < graph.size(); ++id) {
      if (graph[id].is_leaf()) continue;
      int turn = 0;
      for (const ValueId input : graph[id].inputs) turn = std::max(turn, turn_of[input]);
      const bool on_host =
          graph[id].is(PrimKind::Composite)
              ? !options.backend.composites.has(graph[id].prim)
              : graph.touches_extended(id) || (graph[id].is(Prim::Host) && options.backend.awaits_reads);
      turn_of[id] = turn + ((turn % 2 == 0) != on_host);
      turns[turn_of[id]].push_back(id);
      for (const ValueId input : graph[id].inputs) last_read[input] = std::max(last_read[input], turn_of[id]);
    }
    for (const ValueId output : graph.outputs) {
      last_read[output] = INT32_MAX;
      constants_[output] = graph[output].constant;
    }
    PlanOptions on_host = options;
    on_host.backend = host_backend().capabilities();
    for (const auto& [turn, nodes] : turns) {
      Part& part = parts_.emplace_back();
      Graph cut;
      std::map<ValueId, ValueId> renamed;
      for (const ValueId id : nodes) {
        GraphNode node = graph[id];
        for (ValueId& input : node.inputs) {
          if (!renamed.contains(input)) renamed[input] = add_operand(graph, input, cut, part);
          input = renamed[input];
        }
        renamed[id] = cut.add(std::move(node));
        if (last_read[id] <= turn) continue;
        cut.outputs.push_back(renamed[id]);
        part.outputs.push_back(id);
      }
      for (const ValueId input : part.inputs) {
        if (last_read[input] == turn) part.last_read.push_back(input);
      }
      part.plan =
          turn % 2 == 0 ? host_backend().compile(std::move(cut), on_host) : device.compile(std::move(cut), options);
    }
  }

  void run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, const RunContext& context) const override {
    std::vector<BufferPtr> values = constants_;
    for (std::size_t i = 0; i < inputs.size(); ++i) values[inputs_[i]] = inputs[i];
    for (const Part& part : parts_) {
      std::vector<BufferPtr> operands, results(part.outputs.size());
      for (const ValueId id : part.inputs) operands.push_back(values[id]);
      Replay::run(*part.plan, operands, results, context);
      for (std::size_t i = 0; i < results.size(); ++i) values[part.outputs[i]] = std::move(results[i]);
      for (const ValueId id : part.last_read) values[id] = nullptr;
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = values[outputs_[i]];
  }

  std::vector<KernelInfo> kernels() const override {
    std::vector<KernelInfo> all;
    for (const Part& part : parts_) {
      const int first = static_cast<int>(all.size());
      for (KernelInfo& kernel : part.plan->kernels()) {
        for (int& read : kernel.reads) read += first;
        all.push_back(std::move(kernel));
      }
    }
    return all;
  }

  Footprint footprint() const override {
    Footprint sum;
    for (const Part& part : parts_) {
      const Footprint own = part.plan->footprint();
      sum.code += own.code;
      sum.device += own.device;
      sum.arena = std::max(sum.arena, own.arena);
    }
    return sum;
  }

 private:
  struct Part {
    std::unique_ptr<Plan> plan;
    /// Values of the whole graph.
    std::vector<ValueId> inputs;
    std::vector<ValueId> outputs;
    std::vector<ValueId> last_read;
  };

  static ValueId add_operand(const Graph& graph, ValueId id, Graph& cut, Part& part) {
    if (graph[id].is(Prim::Constant)) return cut.add(graph[id]);
    part.inputs.push_back(id);
    return cut.add_input(graph[id].type);
  }

  std::vector<ValueId> inputs_;
  std::vector<ValueId> outputs_;
  /// Only those that are outputs.
  std::vector<BufferPtr> constants_;
  std::vector<Part> parts_;
};

}  // namespace

std::unique_ptr<Plan> make_host_fallback_plan(const Graph& graph, const Backend& device, const PlanOptions& options) {
  return std::make_unique<HostFallbackPlan>(graph, device, options);
}

}  // namespace weft
