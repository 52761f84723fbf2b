#include <cstring>

#include "backend/cpu/movement/movement_kernels.h"
#include "backend/cpu/movement/strided_copy.h"
#include "backend/cpu/runtime/element_type.h"

namespace weft::cpu {
namespace {

/// A table [batch, outer, n, inner], of which each of the batch * outer planes is indexed m times.
struct IndexedTable {
  explicit IndexedTable(const KernelSpec& spec) : m(spec.operand(1).shape[1]) {
    const Shape& shape = spec.operand(0).shape;
    planes = shape[0] * shape[1];
    outer = shape[1];
    n = shape[2];
    inner = shape[3];
  }

  const std::int32_t* indices(const KernelCall& call, std::int64_t plane) const {
    return call.input<std::int32_t>(1) + plane / outer * m;
  }

  std::int64_t planes, outer, n, inner, m;
};

/// `kBytes` is the size of a row if it is known when compiling, or 0.
template <std::size_t kBytes>
void gather_rows(const std::byte* table, std::int64_t n, std::size_t row_bytes, const std::int32_t* indices,
                 std::int64_t count, std::byte* out) {
  const std::size_t bytes = kBytes != 0 ? kBytes : row_bytes;
  for (std::int64_t i = 0; i < count; ++i, out += bytes) {
    if (indices[i] >= 0 && indices[i] < n) {
      std::memcpy(out, table + static_cast<std::size_t>(indices[i]) * bytes, bytes);
    } else {
      std::memset(out, 0, bytes);
    }
  }
}

template <class T, class Combine>
KernelPtr scatter_with(const KernelSpec& spec, Combine combine) {
  const Shape flat{spec.anchor().type.elements()};
  const StridedCopy copy_base(flat, spec.anchor().dtype(), {0, {1}}, {0, {1}});
  const auto run = [table = IndexedTable(spec), copy_base, combine](const KernelCall& call) {
    if (call.inputs[0] != call.outputs[0]) copy_base.run(call.inputs[0], call.outputs[0], call.workers);
    // Each task owns a range of rows, so that the updates of one row stay in order.
    const auto work = static_cast<double>(table.m * table.inner);
    const bool split_rows = table.planes < call.workers.threads() && table.inner >= 8;
    const std::int64_t parts = split_rows ? call.workers.threads() : 1, inner = table.inner;
    call.workers.split(table.planes * parts, work / parts, [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t plane = task / parts, part = task % parts;
        const std::int64_t low = table.n * part / parts, high = table.n * (part + 1) / parts;
        const std::int32_t* indices = table.indices(call, plane);
        for (std::int64_t i = 0; i < table.m; ++i) {
          if (indices[i] < low || indices[i] >= high) continue;
          T* __restrict to = call.output<T>() + (plane * table.n + indices[i]) * inner;
          const T* __restrict from = call.input<T>(2) + (plane * table.m + i) * inner;
          for (std::int64_t j = 0; j < inner; ++j) to[j] = combine(to[j], from[j]);
        }
      }
    });
  };
  return make_kernel(run, {.overwritable_inputs = {0}});
}

}  // namespace

KernelPtr make_gather_kernel(const KernelSpec& spec) {
  const IndexedTable table(spec);
  const std::size_t bytes = table.inner * element_bytes(spec.anchor().dtype());
  const auto gather = bytes == 4    ? gather_rows<4>
                      : bytes == 8  ? gather_rows<8>
                      : bytes == 12 ? gather_rows<12>
                                    : gather_rows<0>;
  return make_kernel([table, bytes, gather](const KernelCall& call) {
    call.workers.split(table.planes * table.m, table.inner + 4.0, [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t count = 0; begin < end; begin += count) {
        const std::int64_t plane = begin / table.m, first = begin % table.m;
        count = std::min(end - begin, table.m - first);
        gather(call.input<std::byte>(0) + plane * table.n * bytes, table.n, bytes, table.indices(call, plane) + first,
               count, call.output<std::byte>() + begin * bytes);
      }
    });
  });
}

KernelPtr make_scatter_kernel(const KernelSpec& spec) {
  return with_element_type<std::uint8_t>(spec.anchor().dtype(), [&]<class T>(T) {
    if constexpr (sizeof(T) > 1) {
      const ScatterOp op = spec.anchor().as<ScatterOp>();
      if (op == ScatterOp::Add) return scatter_with<T>(spec, [](T a, T b) { return wrapping_add(a, b); });
      if (op == ScatterOp::Mul) return scatter_with<T>(spec, [](T a, T b) { return wrapping_multiply(a, b); });
      if (op == ScatterOp::Max) return scatter_with<T>(spec, [](T a, T b) { return larger_of(a, b); });
      if (op == ScatterOp::Min) return scatter_with<T>(spec, [](T a, T b) { return smaller_of(a, b); });
    }
    return scatter_with<T>(spec, [](T, T b) { return b; });
  });
}

}  // namespace weft::cpu
