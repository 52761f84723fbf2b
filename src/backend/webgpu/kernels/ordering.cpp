// Kernels that sort.
#include "backend/gpu/codegen/scalar_forms.h"
#include "backend/webgpu/kernels/kernels.h"

namespace weft::webgpu {
namespace {

/// Up to this many elements, comparing all pairs is quicker than another dispatch.
constexpr std::int64_t kShortRun = 64;

// Maps elements to unsigned keys that ascend as the elements descend, with NaN first.
void add_sort_key(Shader& shader, ValueId values) {
  const bool floats = shader.kernel().out[values].dtype() == DType::Float32;
  shader.set("values", shader.reader(values));
  shader.add(floats ? R"(fn sort_key(i: u32) -> u32 {
  let bits = bitcast<u32>($values(i));
  let size = bits & 0x7fffffffu;
  return select(select(0x80000000u - size, 0x80000000u + size, bits != size), 0u, size > 0x7f800000u);
})"
                    : "fn sort_key(i: u32) -> u32 { return u32($values(i)) ^ 0x7fffffffu; }");
}

/// A stable merge sort in which each element finds its own place. Gives each row's positions, largest element first.
ValueId sort_rows(const Kernel& kernel, ValueId values, std::int64_t rows, std::int64_t length) {
  ValueId order = kNoValue;
  for (std::int64_t run = kShortRun; order == kNoValue || run < 2 * length; run *= 2) {
    const ValueId merged = kernel.out.scratch(rows * length, DType::Int32);
    Shader shader(kernel);
    add_sort_key(shader, values);
    shader.set("length", length)
        .set("run", run)
        .set("merged", shader.writer(merged))
        .set("find_rank", order == kNoValue ? shader.expand(R"(
  let position = at;
  let key = sort_key(thread);
  var rank = 0u;
  for (var other = start; other < end; other++) {
    let other_key = sort_key(row + other);
    rank += u32(other_key < key || (other_key == key && other < at));
  })")
                                            : shader.set("order", shader.reader(order)).expand(R"(
  let position = u32($order(thread));
  let key = sort_key(row + position);
  let middle = min(start + $run / 2u, end);
  let second = at >= middle;
  var low = select(middle, start, second);
  var high = select(end, middle, second);
  while (low < high) {
    let probe = (low + high) / 2u;
    let other_key = sort_key(row + u32($order(row + probe)));
    if (other_key < key || (other_key == key && second)) { low = probe + 1u; } else { high = probe; }
  }
  let rank = at + low - start - middle;)"));
    shader.dispatch_threads(rows * length, R"(
  let at = thread % $length;
  let row = thread - at;
  let start = at / $run * $run;
  let end = min(start + $run, $length);
  $find_rank
  $merged(row + start + rank, i32(position));)");
    order = merged;
  }
  return order;
}

}  // namespace

void lower_top_k(const Kernel& kernel) {
  const Shape& x = kernel.input_shape(0);
  const ValueId order = sort_rows(kernel, kernel.input(0), x[0], x[1]);
  Shader shader(kernel);
  shader.set("order", shader.reader(order)).set("n", x[1]).set("k", kernel.node().shape()[1]);
  map_elements(shader, 1, "return $order(i / $k * $n + i % $k);");
}

// Each result gathers its updates in their order. That needs no atomics, and gives the same sums on every run.
void lower_scatter(const Kernel& kernel) {
  const Shape& shape = kernel.node().shape();
  const std::int64_t updates = kernel.input_shape(1)[1];
  const ValueId order = updates > kShortRun ? sort_rows(kernel, kernel.input(1), shape[0], updates) : kNoValue;
  Shader shader(kernel);
  shader.set("base", shader.reader(kernel.input(0))).set("indices", shader.reader(kernel.input(1)));
  shader.set("updates", shader.reader(kernel.input(2))).set("m", updates);
  shader.set("outer", shape[1]).set("n", shape[2]).set("inner", shape[3]);
  shader.set("combined", scatter_expression(kernel.node().as<ScatterOp>(), kernel.node().dtype()));
  if (order == kNoValue) {
    shader.set("skip_larger", "").set("position", "at").set("on_other", "continue");
  } else {
    shader.set("order", shader.reader(order)).set("position", shader.expand("u32($order(row + at))"));
    shader.set("on_other", "break").set("skip_larger", shader.expand(R"(
  for (var high = $m; first < high; ) {
    let at = (first + high) / 2u;
    if ($indices(row + $position) > index) { first = at + 1u; } else { high = at; }
  })"));
  }
  map_elements(shader, 1, R"(
  let line = i / $inner / $n;
  let index = i32(i / $inner % $n);
  let row = line / $outer * $m;
  var first = 0u;
  $skip_larger
  var total = $base(i);
  for (var at = first; at < $m; at++) {
    let position = $position;
    if ($indices(row + position) != index) { $on_other; }
    let update = $updates((line * $m + position) * $inner + i % $inner);
    total = $combined;
  }
  return total;)");
}

}  // namespace weft::webgpu
