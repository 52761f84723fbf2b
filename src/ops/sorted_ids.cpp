#include "ops/sorted_ids.h"

#include "ops/arguments.h"

namespace weft {

std::int64_t count_sorted_ids(const Check& check, const Tensor& ids) {
  require_rank(check, "segment ids", ids, 1);
  const Tensor narrow = as_indices(check, "segment ids", ids);
  std::int64_t last = -1;
  for (const std::int32_t id : narrow.data<std::int32_t>()) {
    check(id >= 0, "segment ids must not be negative, got {}", id);
    check(id >= last, "segment ids must be sorted, but {} follows {}", id, last);
    last = id;
  }
  return last + 1;
}

std::span<const std::int32_t> read_splits(const Check& check, const Tensor& splits, std::int64_t total) {
  require_indices(check, "splits", splits, 1);
  const auto offsets = splits.data<std::int32_t>();
  check(!offsets.empty(), "splits must not be empty");
  check(offsets[0] == 0, "splits must start at 0, got {}", offsets[0]);
  for (std::size_t i = 1; i < offsets.size(); ++i)
    check(offsets[i] >= offsets[i - 1], "splits must be sorted, but {} follows {}", offsets[i], offsets[i - 1]);
  check(offsets.back() <= total, "splits end at {}, past the {} values", offsets.back(), total);
  return offsets;
}

}  // namespace weft
