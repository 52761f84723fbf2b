// Generators, padding, gathering, scattering, sorting and the FFT.
#include <bit>

#include "backend/cuda/codegen/emitter.h"

namespace weft::cuda {
namespace {

void emit_random(Emitter& out, const Task& task) {
  Source source(out.graph);
  const Distribution distribution = out.node(task).as<RandomAttrs>().distribution;
  const std::string key = source.input(task.operands[0]);
  const std::string value =
      distribution == Distribution::Uniform
          ? fmt::format("random_uniform({}, i + e)", key)
          : fmt::format("random_normal({}, i + e, {})", key, distribution == Distribution::Normal ? "INFINITE" : "2");
  const int width = width_for(task.count);
  out.emit_map(source, task, width, fmt::format("each<{}>([&](int e) {{ return {}; }})", width, value),
               {header::kIndexing});
}

void emit_pad(Emitter& out, const Task& task) {
  const GraphNode node = out.node(task);
  const auto& [begin, step] = node.as<PadAttrs>();
  const Shape inner = out.operand_shape(task, 0);
  const Ints strides = contiguous_strides(node.shape());
  const bool keeps_runs = inner.rank() > 0 && step.back() == 1 && begin.back() % 4 == 0 && inner.back() % 4 == 0;
  const int width = keeps_runs ? width_for(node.shape().back()) : 1;
  Source source(out.graph);
  source.line("const auto padded = [&](u32 i) {{ bool inside = true; u32 from = 0;");
  for (int axis = 0; axis < inner.rank(); ++axis) {
    source.line(
        "{{ const int at = int(i / {0} % {1}) - {2}; inside &= at % {3} == 0 && u32(at / {3}) < {4}; from = from * {4} "
        "+ at / {3}; }}",
        strides[axis], node.shape()[axis], begin[axis], step[axis], inner[axis]);
  }
  const std::string x = source.input(task.operands[0]);
  source.line("return inside ? load<{0}>({1} + from) : splat<{0}>(*{2}); }};", width, x,
              source.input(task.operands[1]));
  out.emit_map(source, task, width, "padded(i)");
}

void emit_gather(Emitter& out, const Task& task) {
  const Shape x = out.operand_shape(task, 0);
  const std::int64_t m = out.operand_shape(task, 1)[1];
  const int width = width_for(x[3]);
  Source source(out.graph);
  source.line("const auto gathered = [&](u32 i) {{ const u32 line = i / {}, at = {}[line / {} * {} + i / {} % {}];",
              m * x[3], source.input(task.operands[1]), x[1], m, x[3], m);
  source.line("return at < {0} ? load<{1}>({2} + (line * {0} + at) * {3} + i % {3}) : Pack<{4}, {1}>{{}}; }};", x[2],
              width, source.input(task.operands[0]), x[3], type_name(task.operands[0].dtype));
  out.emit_map(source, task, width, "gathered(i)");
}

struct SortedKeys {
  ValueId value;
  std::int64_t row_length;
};

// Sorts the rows of `x`. A key is `rank`, an expression of `value`, then the position. Rows are padded with large keys.
SortedKeys emit_sort(Emitter& out, const plan::Load& x, const Shape& shape, const char* rank) {
  constexpr std::int64_t kLongestChunk = 4096;
  const auto length =
      static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(std::max<std::int64_t>(shape[1], 2))));
  const std::int64_t count = shape[0] * length;
  const std::int64_t chunk = std::min(length, kLongestChunk);
  const int threads = static_cast<int>(std::clamp<std::int64_t>(chunk / 2, 32, 1024));
  const ValueId keys = out.scratch(count, DType::Complex64);
  const KernelInfo info{"Sort", to_string(shape)};
  Source first(out.graph);
  first.line("sort_chunk<{0}, {1}, 2, {1}>({2}, [&](u32 i) {{", length, chunk, first.output(keys, DType::Complex64));
  first.line("if (i % {0} >= {1}) return ~u64(0); const auto value = {2}[i / {0} * {1} + i % {0}];", length, shape[1],
             first.input(x));
  first.line("return u64({}) << 32 | i % {}; }});", rank, length);
  out.launches.push_back(first.launch(info, {header::kIndexing}, count / chunk, threads));
  for (std::int64_t run = 2 * chunk; run <= length; run *= 2) {
    for (std::int64_t reach = run / 2; reach >= chunk / 2; reach /= 2) {
      Source source(out.graph);
      const std::string array = source.output(keys, DType::Complex64);
      if (reach >= chunk) {
        source.line("order_pair<{}>({}, 0, blockIdx.x * {} + threadIdx.x, {}, {});", length, array, threads, run,
                    reach);
      } else {
        source.line("sort_chunk<{0}, {1}, {2}, {2}>({3}, [&](u32 i) {{ return {3}[i]; }});", length, chunk, run, array);
      }
      out.launches.push_back(source.launch(info, {header::kIndexing},
                                           count / (reach >= chunk ? 2 * std::int64_t{threads} : chunk), threads));
      out.launches.back().arguments[0].is_read = true;
    }
  }
  return {keys, length};
}

void emit_scatter(Emitter& out, const Task& task) {
  constexpr const char* kCombined[] = {"b", "plus(a, b)", "times(a, b)", "larger(a, b)", "smaller(a, b)"};
  const Shape base = out.operand_shape(task, 0);
  const Shape indices = out.operand_shape(task, 1);
  const SortedKeys keys = emit_sort(out, task.operands[1], indices, "u32(value)");
  const int width = width_for(base[3]);
  Source source(out.graph);
  const std::string start = source.input(task.operands[0]);
  const std::string order = source.input(keys.value, DType::Complex64);
  const std::string call =
      fmt::format("scattered<{}, {}, {}, {}, {}, {}>(i, {}, {}, {}, [](auto a, auto b) {{ return {}; }})", base[1],
                  base[2], base[3], indices[1], keys.row_length, width, start, order, source.input(task.operands[2]),
                  kCombined[static_cast<int>(out.node(task).as<ScatterOp>())]);
  out.emit_map(source, task, width, call, {header::kIndexing});
}

void emit_top_k(Emitter& out, const Task& task) {
  const SortedKeys keys = emit_sort(out, task.operands[0], out.operand_shape(task, 0), "~order_key(value)");
  Source source(out.graph);
  out.emit_map(source, task, 1,
               fmt::format("splat<1>(int({0}[i / {1} * {2} + i % {1}]))", source.input(keys.value, DType::Complex64),
                           out.node(task).shape()[1], keys.row_length));
}

void emit_search(Emitter& out, const Task& task) {
  Source source(out.graph);
  const GraphNode node = out.node(task);
  const std::string sorted = source.input(task.operands[0]);
  const std::string call =
      fmt::format("splat<1>(search<{0}>({1} + i / {2} * {3}, {3}, {4}[i]))", node.as<SearchSide>() == SearchSide::Right,
                  sorted, node.shape()[1], out.operand_shape(task, 0)[1], source.input(task.operands[1]));
  out.emit_map(source, task, 1, call, {header::kIndexing});
}

// One launch for each factor of the length.
void emit_fft(Emitter& out, const Task& task) {
  const GraphNode node = out.node(task);
  const std::int64_t length = node.shape()[1];
  const bool inverse = node.as<FftAttrs>().inverse;
  ValueId from = task.operands[0].value;
  for (std::int64_t done = 1, left = length; from != kNoValue;) {
    std::int64_t radix = left % 8 == 0 ? 8 : left % 4 == 0 ? 4 : std::min<std::int64_t>(left, 2);
    while (left % radix != 0) ++radix;
    left /= radix;
    const ValueId to = left > 1 ? out.scratch(task.count, DType::Float32) : kNoValue;
    Source source(out.graph);
    const std::string call =
        fmt::format("fft_pass<{}, {}, {}, {}>(i / 2, {}, 1.0f / {})", length, done, radix, inverse ? 1 : -1,
                    source.input(from, DType::Float32), inverse && left == 1 ? length : 1);
    out.emit_map(source, left > 1 ? storing_task(to, task.count, {"Fft", task.info.detail}) : task, 2, call,
                 {header::kIndexing});
    from = to;
    done *= radix;
  }
}

}  // namespace

void emit_indexing(Emitter& out, const Task& task) {
  Source source(out.graph);
  // clang-format off
  switch (out.graph[task.anchor].prim) {
    case Prim::Iota: return out.emit_map(source, task, 1, "splat<1>(int(i))");
    case Prim::Random: return emit_random(out, task);
    case Prim::Pad: return emit_pad(out, task);
    case Prim::Gather: return emit_gather(out, task);
    case Prim::Scatter: return emit_scatter(out, task);
    case Prim::TopK: return emit_top_k(out, task);
    case Prim::SearchSorted: return emit_search(out, task);
    case Prim::Fft: return emit_fft(out, task);
    default: fail("cuda: there is no kernel for {}", name_of(out.graph[task.anchor]));
  }
  // clang-format on
}

}  // namespace weft::cuda
