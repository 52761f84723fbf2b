// Reductions and scans. The order of every sum is fixed, so results repeat exactly.
#include <bit>

#include "backend/gpu/codegen/scalar_forms.h"
#include "backend/gpu/kernels/kernels.h"

namespace weft::gpu {
namespace {

// A reduction is split among workgroups only while each thread keeps at least this many terms.
constexpr std::int64_t kTermsPerThread = 8;
// The same for WebGL, where the second pass is a draw, which costs more than a launch.
constexpr std::int64_t kTermsPerFragment = 32;
// More parts would make the second pass the slow one.
constexpr std::int64_t kMostReductionSplits = 1024;
// A warp: the threads whose loads from consecutive addresses the hardware coalesces.
constexpr std::int64_t kCoalescedThreads = 32;

std::int64_t power_of_two_from(std::int64_t n) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(n)));
}

struct ReductionGrid {
  Lanes lanes;
  std::int64_t groups, splits;
};

ReductionGrid reduction_grid(const Emitter& out, const Reduction& work) {
  const int threads = out.device.group_size;
  const std::int64_t outputs = work.outputs / (work.along_outputs ? work.width : 1);
  const std::int64_t terms = work.terms / (work.along_outputs ? 1 : work.width);
  const bool is_general = !out.varying_axes.empty();
  int lanes = 1;
  if (work.along_outputs) {
    // Eight consecutive threads take consecutive outputs, if there are that many, so that they read whole cache lines.
    const std::int64_t side = is_general ? 8 : std::min(power_of_two_from(outputs), std::int64_t{8});
    // The number of lanes is a constant in the kernel. With fewer choices, more shapes share one kernel.
    const int growth = is_general ? threads / 8 : 2;
    while (lanes < threads / side && lanes * (is_general ? 8 : 2) <= terms && outputs * lanes < out.device.busy_threads)
      lanes *= growth;
  } else if (terms > kCoalescedThreads * kTermsPerThread * 2) {
    lanes = threads;
  } else {
    const bool is_small = outputs * kCoalescedThreads <= out.device.busy_threads;
    lanes = static_cast<int>(is_general && is_small ? kCoalescedThreads
                                                    : std::min(power_of_two_from(terms), kCoalescedThreads));
    lanes = std::min(lanes, threads);
  }
  const std::int64_t groups = ceil_div(outputs, threads / lanes);
  const std::int64_t fewest_terms = out.device.gathers_only ? kTermsPerFragment : lanes * kTermsPerThread;
  const std::int64_t most = std::min(terms / fewest_terms, kMostReductionSplits);
  const std::int64_t splits = std::min(ceil_div(out.device.busy_threads / threads, groups), most);
  // A second launch costs as much as several more terms for each thread.
  return {{lanes, work.along_outputs ? threads / lanes : 1},
          groups,
          std::max(most >= 4 ? splits : 1, ceil_div(terms / lanes, out.device.longest_loop))};
}

// Sets `$lane`, and `$side` to the thread's place among those of its group that have the same lane.
void describe_lanes(KernelSource& source, Lanes lanes, int threads) {
  source.set("lanes", lanes.count).set("step", lanes.step).set("sides", threads / lanes.count);
  source.set("lane", source.expand("local / $step % $lanes"));
  source.set("side", source.expand(lanes.step == 1 ? "local / $lanes" : "local % $sides"));
}

// Part s of output o goes to position `s * outputs + o`. With a divisor, this is the last pass of a mean.
void emit_pass(Emitter& out, const Task& task, const Reduction& work, const ReductionGrid& grid, std::int64_t divisor) {
  const int width = work.along_outputs ? work.width : 1, term_step = work.width / width;
  KernelSource source(out);
  source.set_element(work.dtype, work.width).set("W", type_name(work.dtype, work.width));
  source.set("term", work.term(source)).add("fn term(o: usize, r: usize) -> $W {\n$term\n}");
  define_combine(source, work.op, work.dtype);
  source.set("clear", source.expand("$each { sums$e = $identity; }"));
  source.set("take", source.expand("$each { sums$e = $combine(sums$e, part$e); }"));
  source.set("own", term_step == 1 ? "sums"
                                   : source.expand("$combine($combine($combine(sums[0], sums[1]), sums[2]), sums[3])"));
  source.define_finish(task, width);
  out.define_fold(source, "fold", grid.lanes, width);
  describe_lanes(source, grid.lanes, out.device.group_size);
  source.set_size("outputs", work.outputs).set_size("terms", work.terms).set_size("splits", grid.splits);
  source.set("term_step", term_step).set_size("part", ceil_div(work.terms / term_step, grid.splits) * term_step);
  if (out.device.gathers_only) {
    source.set_size("groups", grid.groups).set("split", source.expand("group / $groups"));
    source.set("block", source.expand("group % $groups"));
  } else {
    source.set("split", source.expand("group % $splits")).set("block", source.expand("group / $splits"));
  }
  source.set("divide", "");
  if (divisor != 0) {
    source.set_size("divisor", divisor)
        .set("divide", source.expand("$each { total$e = divide(total$e, f32($divisor)); }"));
  }
  out.launch(source, task.info, grid.groups * grid.splits, out.device.group_size, source.expand(R"(
  let split: usize = $split;
  let lane: u32 = $lane;
  let o: usize = ($block * $sides + $side) * $width;
  let end: usize = select(usize(0), min($terms, (split + 1u) * $part), o < $outputs);
  var sums: $W;
  $clear
  /*unroll 4*/ for (var r: usize = split * $part + lane * $term_step; r < end; r += $lanes * $term_step) {
    let part: $W = term(o, r);
    $take
  }
  var total: $V = fold(local, $own);
  $divide
  if (lane == 0u && o < $outputs) { finish(split * $outputs + o, total); })"));
}

// The last pass of a reduction that was split.
void emit_join(Emitter& out, Task task, ReduceOp op, ValueId value, std::int64_t parts, std::int64_t divisor) {
  const int width = out.map_width(task);
  const auto term = [&](KernelSource& source) {
    source.set("x", source.reader(value, width)).set_size("outputs", task.count);
    return source.expand("return $x(r * $outputs + o);");
  };
  const Reduction work{task.count, parts, true, width, out[value].dtype(), op, term};
  ReductionGrid grid = reduction_grid(out, work);
  grid.splits = 1;
  task.info = {task.info.name, "joins its parts"};
  emit_pass(out, task, work, grid, divisor);
}

}  // namespace

void define_combine(KernelSource& source, ReduceOp op, DType dtype, const std::string& suffix) {
  const bool is_max = op == ReduceOp::Max, is_extreme = is_max || op == ReduceOp::Min;
  std::string identity = type_name(dtype) + (op == ReduceOp::Prod || op == ReduceOp::Min ? "(1)" : "(0)");
  if (is_extreme && dtype != DType::Bool) {
    identity = is_max ? "from_bits(0xff800000u)" : "from_bits(0x7f800000u)";
    if (dtype == DType::Int32) identity = is_max ? "i32(0x80000000u)" : "i32(0x7fffffffu)";
  }
  const BinaryOp arithmetic = op == ReduceOp::Prod ? BinaryOp::Mul : BinaryOp::Add;
  const BinaryOp combined = is_max ? BinaryOp::Max : is_extreme ? BinaryOp::Min : arithmetic;
  source.set("identity", identity).set("combine", "combine" + suffix).set("A", type_name(dtype));
  source.set("combined", binary_expression(combined, dtype, "a", "b"));
  source.add("fn $combine(a: $A, b: $A) -> $A { return $combined; }");
}

void emit_reduction(Emitter& out, const Task& task, const Reduction& reduction) {
  const ReductionGrid grid = reduction_grid(out, reduction);
  const std::int64_t divisor = reduction.op == ReduceOp::Mean ? reduction.terms : 0;
  if (grid.splits == 1) return emit_pass(out, task, reduction, grid, divisor);
  const ValueId parts = out.scratch(grid.splits * reduction.outputs, reduction.dtype);
  emit_pass(out, storing_task(parts, 0, task.info), reduction, grid, 0);
  emit_join(out, task, reduction.op, parts, grid.splits, divisor);
}

void emit_sum_of_parts(Emitter& out, const Task& task, ValueId value, std::int64_t parts) {
  emit_join(out, task, ReduceOp::Sum, value, parts, 0);
}

void emit_reduce(Emitter& out, const Task& task, const Task* producer) {
  const GraphNode& node = out.node(task);
  const Shape& shape = out.operand_shape(task, 0);
  Shape reduced = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) reduced[axis] /= node.shape()[axis];
  const IndexMap outputs(node.shape(), contiguous_strides(shape));
  const IndexMap terms(reduced, contiguous_strides(shape));
  const bool along_outputs = terms.strides.empty() || terms.strides.back() != 1;
  const int width = (along_outputs ? outputs : terms).keeps_runs(4) && !out.varies(node.inputs[0], -1) ? 4 : 1;
  const ValueId x = task.operands[0].value;
  const auto term = [&](KernelSource& source) {
    source.set("start", source.index(outputs, "o")).set("offset", source.index(terms, "r"));
    if (producer == nullptr) return source.set("x", source.reader(x, width)).expand("return $x($start + $offset);");
    source.set("formula", source.formula(*producer, width, {{{x, {"made", width}}}, {x}}));
    return source.expand("let i: usize = $start + $offset;\nvar made: $V;\n{\n$formula}\nreturn made;");
  };
  Task named = task;
  if (producer != nullptr) named.info.name = producer->info.name + "+" + task.info.name;
  emit_reduction(out, named,
                 {task.count, reduced.elements(), along_outputs, width, node.dtype(), node.as<ReduceAttrs>().op, term});
}

// Each lane totals its share of a line, and then goes through it again from the total of the lanes before it.
void emit_scan(Emitter& out, const Task& task) {
  const GraphNode& node = out.node(task);
  const ScanAttrs& attrs = node.as<ScanAttrs>();
  const int threads = out.device.group_size;
  const std::int64_t length = node.shape()[attrs.axis], lines = task.count / length;
  const std::int64_t inner = node.shape().drop_first(attrs.axis + 1).elements();
  int lanes = 1;
  while (lanes < threads / (inner == 1 ? 1 : 8) && length >= 8 * lanes && lines * lanes < out.device.busy_threads)
    lanes *= 2;
  KernelSource source(out);
  source.define_finish(task, 1);
  describe_lanes(source, {lanes, inner == 1 ? 1 : threads / lanes}, threads);
  const bool sums = attrs.op == ReduceOp::Sum;
  // A running sum in float32 would drift, and int32 must wrap around.
  source.set("S", node.dtype() == DType::Int32 ? "u32" : "fwide").set("op", sums ? "+" : "*");
  source.set("identity", sums ? "0" : "1").set("result", attrs.exclusive ? "before" : "total");
  source.set_size("length", length).set_size("lines", lines).set_size("inner", inner);
  source.set_size("share", ceil_div(length, lanes)).set("threads", threads);
  source.set("j", attrs.reverse ? source.expand("$length - 1u - at") : "at");
  source.set("x", source.reader(task.operands[0].value)).add(R"(var<workgroup> totals: array<$S, $threads>;
fn place(line: usize, at: usize) -> usize { return (line / $inner * $length + $j) * $inner + line % $inner; })");
  out.launch(source, task.info, ceil_div(lines, threads / lanes), threads, source.expand(R"(
  let line: usize = group * $sides + $side;
  let lane: u32 = $lane;
  let end: usize = select(usize(0), min((lane + 1u) * $share, $length), line < $lines);
  var total: $S = $S($identity);
  if (lane + 1u < $lanes) {
    for (var at: usize = lane * $share; at < end; at++) { total $op= $S($x(place(line, at))); }
  }
  totals[local] = total;
  workgroupBarrier();
  total = $S($identity);
  for (var back: u32 = lane; back > 0u; back--) { total $op= totals[local - back * $step]; }
  for (var at: usize = lane * $share; at < end; at++) {
    let before: $S = total;
    total $op= $S($x(place(line, at)));
    finish(place(line, at), $T($result));
  })"));
}

}  // namespace weft::gpu
