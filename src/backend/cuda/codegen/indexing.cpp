// Sorting and scattering.
#include <bit>

#include "backend/cuda/codegen/emitter.h"
#include "backend/gpu/codegen/scalar_forms.h"

namespace weft::cuda {
namespace {

struct SortedKeys {
  ValueId value;
  std::int64_t row_length;
};

// Sorts the rows of `x`. A key is `rank`, an expression of `value`, then the position. Rows are padded with large keys.
SortedKeys emit_sort(CudaEmitter& out, ValueId x, const Shape& shape, const char* rank) {
  constexpr std::int64_t kLongestChunk = 4096;
  const auto length =
      static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(std::max<std::int64_t>(shape[1], 2))));
  const std::int64_t count = shape[0] * length;
  const std::int64_t chunk = std::min(length, kLongestChunk);
  const int threads = static_cast<int>(std::clamp<std::int64_t>(chunk / 2, 32, 1024));
  const ValueId keys = out.scratch(count, DType::Complex64);
  const KernelInfo info{"Sort", to_string(shape)};
  CudaSource first(out);
  first.set("keys", first.output(keys, DType::Complex64)).set("x", first.reader(x)).set("rank", rank);
  first.set("length", length).set("chunk", chunk).set_size("columns", shape[1]);
  first.add(R"(sort_chunk<$length, $chunk, 2, $chunk>($keys, [&](usize i) {
  if (i % $length >= $columns) return ~u64(0);
  const auto value = $x(i / $length * $columns + i % $length);
  return u64($rank) << 32 | i % $length;
});)");
  out.launches.push_back(first.launch(info, {header::kIndexing}, count / chunk, threads));
  for (std::int64_t run = 2 * chunk; run <= length; run *= 2) {
    for (std::int64_t reach = run / 2; reach >= chunk / 2; reach /= 2) {
      CudaSource source(out);
      source.set("keys", source.output(keys, DType::Complex64)).set("length", length).set("chunk", chunk);
      source.set("run", run).set("reach", reach);
      source.add(reach >= chunk ? "order_pair<$length>($keys, 0, thread, $run, $reach);"
                                : "sort_chunk<$length, $chunk, $run, $run>($keys, [&](usize i) { return $keys[i]; });");
      out.launches.push_back(source.launch(info, {header::kIndexing},
                                           count / (reach >= chunk ? 2 * std::int64_t{threads} : chunk), threads));
      out.launches.back().arguments[0].is_read = true;
    }
  }
  return {keys, length};
}

}  // namespace

// The keys are (index, position) for each update. So an element takes its updates in order, with no atomics.
void emit_scatter(CudaEmitter& out, const Task& task) {
  const Shape& base = out.operand_shape(task, 0);
  const Shape& indices = out.operand_shape(task, 1);
  const SortedKeys keys = emit_sort(out, task.operands[1].value, indices, "u32(value)");
  const int width = width_for(base[3]);
  CudaSource source(out);
  source.set("base", source.reader(task.operands[0].value, width))
      .set("keys", source.input(keys.value, DType::Complex64));
  source.set("updates", source.reader(task.operands[2].value, width)).set_size("padded", keys.row_length);
  source.set_size("outer", base[1]).set_size("n", base[2]).set_size("inner", base[3]).set_size("m", indices[1]);
  source.set("combined", scatter_expression(out.node(task).as<ScatterOp>(), out.node(task).dtype()));
  out.map_elements(source, task, width, R"(
  const usize line = i / ($n * $inner);
  const u64 index = i / $inner % $n;
  const u64* keys = $keys + line / $outer * $padded;
  const u32 end = count_below(keys, $m, (index + 1) << 32);
  $V result = $base(i);
  /*unroll 8*/ for (u32 at = count_below(keys, $m, index << 32); at < end; ++at) {
    const $V next = $updates((line * $m + u32(keys[at])) * $inner + i % $inner);
    $each { const $T total = result$e, update = next$e; result$e = $combined; }
  }
  return result;)");
  out.launches.back().headers = {header::kIndexing};
}

void emit_top_k(CudaEmitter& out, const Task& task) {
  const SortedKeys keys = emit_sort(out, task.operands[0].value, out.operand_shape(task, 0), "~order_key(value)");
  CudaSource source(out);
  source.set("keys", source.input(keys.value, DType::Complex64)).set_size("padded", keys.row_length);
  out.map_elements(source.set_size("k", out.node(task).shape()[1]), task, 1,
                   "return int($keys[i / $k * $padded + i % $k]);");
}

}  // namespace weft::cuda
