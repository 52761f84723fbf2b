// A graph lists its nodes depth first. In a training step, that leaves the gradient of each weight until the first
// layer has been reached, and so keeps every activation and its gradient for all that time.
#include <set>

#include "backend/cuda/lowering/training_passes.h"

namespace weft::cuda {

void order_for_memory(Lowering& lowering) {
  const Links links(lowering);
  const Graph& graph = lowering.graph;
  const auto count = static_cast<int>(lowering.units.size());
  std::vector<std::vector<ValueId>> read(count);
  std::vector<double> taken(count);
  std::vector<std::size_t> readers_left(graph.nodes.size());
  for (ValueId value = 0; value < graph.size(); ++value) {
    const std::vector<int>&writers = links.writers[value], &readers = links.readers[value];
    if (writers.empty() || lowering.is_output[value] || readers == writers) continue;
    for (const int writer : writers)
      taken[writer] += static_cast<double>(graph[value].type.bytes()) / static_cast<double>(writers.size());
    for (const int reader : readers) {
      if (std::find(writers.begin(), writers.end(), reader) != writers.end()) continue;
      read[reader].push_back(value);
      ++readers_left[value];
    }
  }
  // A value is freed by its last reader, so each reader that has yet to run is credited with an equal share of its
  // bytes.
  const auto frees_memory = [&](int unit) {
    double freed = 0;
    for (const ValueId value : read[unit])
      freed += static_cast<double>(graph[value].type.bytes()) / static_cast<double>(readers_left[value]);
    return freed > taken[unit];
  };
  std::vector<std::size_t> missing(count);
  std::set<int> ready, urgent;
  for (int unit = 0; unit < count; ++unit) {
    missing[unit] = links.producers[unit].size();
    if (missing[unit] == 0) ready.insert(unit);
  }
  std::vector<Unit> ordered;
  while (!ready.empty()) {
    const int next = urgent.empty() ? *ready.begin() : urgent.extract(urgent.begin()).value();
    ready.erase(next);
    ordered.push_back(std::move(lowering.units[next]));
    for (const ValueId value : read[next]) {
      // With many readers left, a share hardly changes.
      constexpr std::size_t kFewReaders = 4;
      if (--readers_left[value] > kFewReaders) continue;
      for (const int reader : links.readers[value]) {
        if (ready.contains(reader) && frees_memory(reader)) urgent.insert(reader);
      }
    }
    for (const int consumer : links.consumers[next]) {
      if (--missing[consumer] > 0) continue;
      ready.insert(consumer);
      if (frees_memory(consumer)) urgent.insert(consumer);
    }
  }
  lowering.units = std::move(ordered);
}

}  // namespace weft::cuda
