// Kernels that sort, with no atomics and no workgroup memory.
#include "backend/gpu/codegen/scalar_forms.h"
#include "backend/gpu/kernels/kernels.h"

namespace weft::gpu {
namespace {

/// Up to this many elements, comparing all pairs is quicker than another launch.
constexpr std::int64_t kShortRun = 64;

// Maps elements to unsigned keys that ascend as the elements descend, with NaN first.
void define_sort_key(const Emitter& out, KernelSource& source, ValueId values) {
  source.set("values", source.reader(values));
  source.add(out[values].dtype() == DType::Float32
                 ? R"(fn sort_key(i: usize) -> u32 {
  let bits: u32 = bitcast<u32>($values(i));
  let size: u32 = bits & 0x7fffffffu;
  return select(select(0x80000000u - size, 0x80000000u + size, bits != size), 0u, size > 0x7f800000u);
})"
                 : "fn sort_key(i: usize) -> u32 { return u32($values(i)) ^ 0x7fffffffu; }");
}

// Each element of a short run finds its place by counting the elements that sort before it.
ValueId sort_short_runs(Emitter& out, const Task& task, ValueId values, std::int64_t count, std::int64_t length) {
  const ValueId order = out.scratch(count, DType::Int32);
  KernelSource source(out);
  define_sort_key(out, source, values);
  source.set_size("count", count).set_size("length", length).set("run", kShortRun).set("order", source.writer(order));
  out.launch(source, task.info, ceil_div(count, out.device.group_size), out.device.group_size, source.expand(R"(
  if (thread >= $count) { return; }
  let at: usize = thread % $length;
  let row: usize = thread - at;
  let start: usize = at / $run * $run;
  let key: u32 = sort_key(thread);
  var rank: u32 = 0u;
  for (var other: usize = start; other < min(start + $run, $length); other++) {
    let other_key: u32 = sort_key(row + other);
    rank += u32(other_key < key || (other_key == key && other < at));
  }
  $order(row + start + rank, i32(at));)"));
  return order;
}

/// A stable merge sort, in which each place searches for its element along the merge path. Gives each row's positions,
/// largest element first.
ValueId sort_rows(Emitter& out, const Task& task, ValueId values, std::int64_t rows, std::int64_t length) {
  const std::int64_t count = rows * length;
  ValueId order = out.device.gathers_only ? kNoValue : sort_short_runs(out, task, values, count, length);
  for (std::int64_t run = order == kNoValue ? 1 : kShortRun; order == kNoValue || run < length; run *= 2) {
    KernelSource source(out);
    define_sort_key(out, source, values);
    source.set_size("length", length).set_size("run", run);
    source.set("position", order == kNoValue ? "at" : "usize(" + source.reader(order) + "(row + at))");
    source.add(R"(fn position_at(row: usize, at: usize) -> usize { return $position; }
fn key_at(row: usize, at: usize) -> u32 { return sort_key(row + position_at(row, at)); })");
    order = out.scratch(count, DType::Int32);
    out.map_elements(source, storing_task(order, count, task.info), 1, R"(
  let row: usize = i - i % $length;
  let taken: usize = (i - row) % (2u * $run);
  let start: usize = i - row - taken;
  let middle: usize = min(start + $run, $length);
  let end: usize = min(middle + $run, $length);
  var left: usize = start + taken - min(taken, end - middle);
  for (var high: usize = min(start + taken, middle); left < high; ) {
    let probe: usize = (left + high) / 2u;
    if (key_at(row, probe) <= key_at(row, middle + start + taken - 1u - probe)) { left = probe + 1u; } else { high = probe; }
  }
  let right: usize = middle + start + taken - left;
  let from_left: bool = right >= end || (left < middle && key_at(row, left) <= key_at(row, right));
  return i32(position_at(row, select(right, left, from_left)));)");
  }
  return order;
}

}  // namespace

void emit_sorting_top_k(Emitter& out, const Task& task) {
  const Shape& x = out.operand_shape(task, 0);
  const ValueId order = sort_rows(out, task, task.operands[0].value, x[0], x[1]);
  KernelSource source(out);
  source.set("order", source.reader(order)).set_size("n", x[1]).set_size("k", out.node(task).shape()[1]);
  out.map_elements(source, task, 1, "return $order(i / $k * $n + i % $k);");
}

// Each result gathers its updates in their order, which gives the same sums on every run.
void emit_sorting_scatter(Emitter& out, const Task& task) {
  const GraphNode& node = out.node(task);
  const Shape& shape = node.shape();
  const std::int64_t updates = out.operand_shape(task, 1)[1];
  const std::int64_t share = std::min(updates, out.device.longest_loop);
  const ValueId order =
      updates > kShortRun ? sort_rows(out, task, task.operands[1].value, shape[0], updates) : kNoValue;
  const int width = width_for(shape[3]);
  ValueId base = task.operands[0].value;
  for (std::int64_t done = 0; done < updates; done += share) {
    KernelSource source(out);
    source.set("base", source.reader(base, width)).set("indices", source.reader(task.operands[1].value));
    source.set("updates", source.reader(task.operands[2].value, width)).set_size("m", updates);
    source.set_size("outer", shape[1]).set_size("n", shape[2]).set_size("inner", shape[3]).set_size("share", share);
    source.set_element(node.dtype(), width).set("combined", scatter_expression(node.as<ScatterOp>(), node.dtype()));
    source.add("fn combine(total: $T, update: $T) -> $T { return $combined; }");
    if (order == kNoValue) {
      source.set("find_first", "").set("position", "at").set("on_other", "continue");
    } else {
      source.set("position", "usize(" + source.reader(order) + "(row + at))").set("on_other", "break");
      source.set("find_first", source.set_size("done", done).expand(R"(
  for (var high: usize = $m; first < high; ) {
    let at: usize = (first + high) / 2u;
    if ($indices(row + $position) > index) { first = at + 1u; } else { high = at; }
  }
  first += $done;)"));
    }
    const bool is_last = done + share >= updates;
    if (!is_last) base = out.scratch(task.count, node.dtype());
    out.map_elements(source, is_last ? task : storing_task(base, task.count, task.info), width, R"(
  let line: usize = i / $inner / $n;
  let index: i32 = i32(i / $inner % $n);
  let row: usize = line / $outer * $m;
  var first: usize = 0u;
  $find_first
  var total: $V = $base(i);
  for (var at: usize = first; at < min(first + $share, $m); at++) {
    let position: usize = $position;
    if ($indices(row + position) != index) { $on_other; }
    let update: $V = $updates((line * $m + position) * $inner + i % $inner);
    $each { total$e = combine(total$e, update$e); }
  }
  return total;)");
  }
}

}  // namespace weft::gpu
