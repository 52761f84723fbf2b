#include <memory>

#include "core/check.h"
#include "data/shuffling.h"
#include "data/stream.h"
#include "engine/random_scope.h"

namespace weft::data {
namespace {

using Transform = std::function<Example(const Example&)>;

/// Under `fit`, each example gets a random stream of its own, so that its values do not depend on which rank maps it.
std::optional<RandomState> stream_for_example(const Demand& demand) {
  if (!RandomScope::is_open()) return std::nullopt;
  // The parts of one batch must not repeat each other's noise.
  return RandomState{.seed = seed_or_draw({}) + demand.shard.index};
}

Example apply_transform(const Transform& transform, const PendingExample& source, std::optional<RandomState> random) {
  const Example input = source.load();
  std::optional<RandomScope> scope;
  if (random) scope.emplace(*random);
  Example output = transform(input);
  if (source.whole_rows) {
    const std::int64_t before = row_count("map", input);
    const std::int64_t after = row_count("map", output);
    Check{"map"}(before == after, "with row_wise, it must keep the number of rows, but made {} of {}", after, before);
  }
  return output;
}

}  // namespace

Dataset Dataset::map(Transform transform, const MapOptions& options) const {
  const auto open = [source = open_, transform = std::move(transform), options](std::uint64_t pass) {
    return reader_of([stream = stream_of(source(pass)), transform = std::make_shared<const Transform>(transform),
                      options](const Demand& wanted) -> std::optional<PendingExample> {
      const Demand demand = wanted.kind == Demand::kSomeRows && !options.row_wise ? Demand{} : wanted;
      std::optional<PendingExample> example = stream(demand);
      if (!example) return std::nullopt;
      const std::optional<std::int64_t> whole_rows = example->whole_rows;
      PendingExample mapped{[transform, source = std::move(*example), random = stream_for_example(demand)] {
                              return apply_transform(*transform, source, random);
                            },
                            whole_rows};
      // If every example is needed, deferring saves no work, so the function runs now, in the order of the source.
      return demand.kind == Demand::kAll ? PendingExample::of(mapped.load()) : std::move(mapped);
    });
  };
  return Dataset(open, size_);
}

}  // namespace weft::data
