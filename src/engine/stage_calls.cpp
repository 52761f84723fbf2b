#include "engine/stage_calls.h"

#include "engine/record.h"

namespace weft {
namespace {

bool checks_only_operands(const StageCalls::Call& call, std::size_t operands) {
  const std::vector<std::size_t>& checked = call.stage->checks.inputs;
  return std::all_of(checked.begin(), checked.end(), [&](std::size_t i) { return call.inputs[i] < operands; });
}

}  // namespace

StagePlan::StagePlan(Graph graph, AdaptivePlan::Policy policy, std::vector<TraceSource> input_sources, Tensors known)
    : sources(std::move(input_sources)),
      known_results(std::move(known)),
      checks(graph),
      plan(std::move(graph), settings(), std::move(policy)) {}

void StageCalls::check(const Tensors& operands) const {
  for (const Call& call : calls) {
    if (!checks_only_operands(call, operands.size())) continue;
    call.stage->checks.run([&](std::size_t input) { return buffer_of(operands[call.inputs[input]]); });
  }
}

std::vector<BufferPtr> StageCalls::run(std::vector<BufferPtr> values) const {
  const std::size_t operands = values.size();
  std::vector<int> readers;
  const auto count_readers = [&](const std::vector<std::size_t>& positions) {
    for (const std::size_t position : positions) {
      if (position >= readers.size()) readers.resize(position + 1);
      ++readers[position];
    }
  };
  for (const Call& call : calls) count_readers(call.inputs);
  count_readers(graph_inputs);
  const auto take = [&](const std::vector<std::size_t>& positions) {
    std::vector<BufferPtr> taken;
    taken.reserve(positions.size());
    for (const std::size_t at : positions) taken.push_back(--readers[at] == 0 ? std::move(values[at]) : values[at]);
    return taken;
  };

  for (const Call& call : calls) {
    const std::vector<BufferPtr> inputs = take(call.inputs);
    if (!checks_only_operands(call, operands)) call.stage->checks.run([&](std::size_t i) { return inputs[i]; });
    const std::size_t results = call.stage->plan.output_types().size();
    values.resize(values.size() + results);
    call.stage->plan.run(inputs, std::span(values).last(results));
  }
  return take(graph_inputs);
}

}  // namespace weft
