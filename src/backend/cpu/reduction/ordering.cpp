#include <bit>

#include "backend/cpu/reduction/reduction_kernels.h"
#include "backend/cpu/reduction/row_ops.h"
#include "backend/cpu/runtime/element_type.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

/// Unsigned integers that are in the order of the values.
std::uint32_t order_bits(float value) {
  if (value != value) return UINT32_MAX;
  const auto bits = std::bit_cast<std::uint32_t>(value == 0 ? 0.0f : value);
  return bits >> 31 != 0 ? ~bits : bits | 0x80000000U;
}
std::uint32_t order_bits(std::int32_t value) { return static_cast<std::uint32_t>(value) ^ 0x80000000U; }
std::uint32_t order_bits(std::uint8_t value) { return value; }

/// Candidates gather in `keys`, which is cut back to the best k whenever it is full. So most elements cost one
/// comparison, and the worst case is linear.
template <class T>
void top_k_of_row(const T* row, std::int64_t n, std::int64_t k, std::uint64_t* keys, std::int64_t capacity,
                  std::int32_t* out) {
  [[maybe_unused]] const auto first_above = simd_table<RowOps>().first_above;
  std::int64_t count = 0;
  std::uint64_t worst = UINT64_MAX;
  const auto keep_best = [&] {
    std::nth_element(keys, keys + k - 1, keys + count);
    worst = keys[k - 1];
    count = k;
  };
  for (std::int64_t i = 0; i < n; ++i) {
    if constexpr (std::is_same_v<T, float>) {
      if (worst != UINT64_MAX) i += first_above(row + i, n - i, row[worst & UINT32_MAX]);
      if (i == n) break;
    }
    const std::uint64_t key = std::uint64_t{~order_bits(row[i])} << 32 | static_cast<std::uint64_t>(i);
    if (key > worst) continue;
    if (count == capacity) keep_best();
    keys[count++] = key;
  }
  keep_best();
  std::sort(keys, keys + k);
  for (std::int64_t i = 0; i < k; ++i) out[i] = static_cast<std::int32_t>(keys[i] & UINT32_MAX);
}

}  // namespace

KernelPtr make_top_k_kernel(const KernelSpec& spec) {
  const std::int64_t rows = spec.anchor().shape()[0], k = spec.anchor().shape()[1], n = spec.operand(0).shape[1];
  const std::int64_t capacity = std::min(n, 2 * k + 32);
  return with_element_type<std::uint8_t>(spec.operand(0).dtype, [&]<class T>(T) {
    const auto run = [=](const KernelCall& call) {
      call.workers.split(rows, 8.0 * n, [&](std::int64_t begin, std::int64_t end, int thread) {
        for (std::int64_t row = begin; row < end; ++row) {
          top_k_of_row(call.input<T>(0) + row * n, n, k, call.scratch<std::uint64_t>(thread), capacity,
                       call.output<std::int32_t>() + row * k);
        }
      });
    };
    return make_kernel(run, {.thread_scratch_bytes = capacity * sizeof(std::uint64_t)});
  });
}

KernelPtr make_search_sorted_kernel(const KernelSpec& spec) {
  const std::int64_t rows = spec.anchor().shape()[0], m = spec.anchor().shape()[1], n = spec.operand(0).shape[1];
  const bool left = spec.anchor().as<SearchSide>() == SearchSide::Left;
  return with_element_type<std::uint8_t>(spec.operand(0).dtype, [&]<class T>(T) {
    return make_kernel([=](const KernelCall& call) {
      call.workers.split(rows * m, 100, [&](std::int64_t begin, std::int64_t end, int) {
        for (std::int64_t i = begin; i < end; ++i) {
          const T* sorted = call.input<T>(0) + i / m * n;
          const T value = call.input<T>(1)[i];
          const auto before = [&](T entry) { return left ? entry < value : entry <= value; };
          call.output<std::int32_t>()[i] =
              static_cast<std::int32_t>(std::partition_point(sorted, sorted + n, before) - sorted);
        }
      });
    });
  });
}

}  // namespace weft::cpu
