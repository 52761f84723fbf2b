#include <bit>

#include "backend/cuda/codegen/emitter.h"

namespace weft::cuda {
namespace {

// A thread adds at least this many packs before more threads are called in.
constexpr std::int64_t kTermsPerThread = 8;
// More parts would make the second pass the slow one.
constexpr std::int64_t kMostReductionSplits = 1024;

std::int64_t power_of_two_from(std::int64_t n) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(n)));
}

struct ReductionGrid {
  std::int64_t lanes, blocks, splits;
};

ReductionGrid reduction_grid(const Reduction& work, const Target& target) {
  const std::int64_t outputs = work.outputs / (work.along_outputs ? work.width : 1);
  const std::int64_t terms = work.terms / (work.along_outputs ? 1 : work.width);
  const std::int64_t wanted_blocks = 4 * std::int64_t{target.processors};
  std::int64_t lanes = 0;
  if (work.along_outputs) {
    // At least eight threads stand side by side, so that they read whole lines.
    const std::int64_t side = std::min(power_of_two_from(outputs), std::int64_t{8});
    lanes = 1;
    while (lanes < 256 / side && lanes * 2 <= terms && outputs * lanes < wanted_blocks * 256) lanes *= 2;
  } else {
    lanes = terms > 32 * kTermsPerThread * 2 ? 256 : std::min(power_of_two_from(terms), std::int64_t{32});
  }
  const std::int64_t blocks = ceil_div(outputs, 256 / lanes);
  const std::int64_t most = std::min(terms / (lanes * kTermsPerThread), kMostReductionSplits);
  const std::int64_t splits = std::min(ceil_div(wanted_blocks, blocks), most);
  // A second launch costs as much as several more terms for each thread.
  return {lanes, blocks, most >= 4 ? splits : 1};
}

Reduction parts_in_memory(Reduction whole, ValueId value, std::int64_t parts) {
  whole.terms = parts;
  whole.along_outputs = true;
  whole.width = width_for(whole.outputs);
  whole.term = [value, width = whole.width, dtype = whole.dtype, outputs = whole.outputs](Source& source) {
    source.line("return load<{}>({} + r * {} + o);", width, source.input(value, dtype), outputs);
  };
  return whole;
}

void emit_pass(Emitter& out, const Task& task, const Reduction& work, const ReductionGrid& grid, const char* header) {
  Source source(out.graph);
  const int width = work.along_outputs ? work.width : 1;
  source.define_finish(task, width);
  source.line("const auto term = [&](u32 o, u32 r) {{");
  work.term(source);
  source.line("}};");
  source.line("reduce<{}, {}, {}, {}, {}, {}>({}, term, {}, [&](u32 i, auto totals) {{", work.outputs, work.terms,
              grid.splits, grid.lanes, work.width, work.along_outputs, identity_of(work.op, work.dtype),
              combiner_of(work.op));
  source.line("finish(i, each<{}>([&](int e) {{ const auto total = totals[e]; return {}; }})); }});", width,
              work.result);
  out.launches.push_back(source.launch(task.info, {header::kReductions, header}, grid.blocks * grid.splits));
}

// The last pass of a reduction that was split.
void emit_join(Emitter& out, Task task, const Reduction& parts) {
  ReductionGrid grid = reduction_grid(parts, out.target);
  grid.splits = 1;
  task.info = {task.info.name, "joins its parts"};
  emit_pass(out, task, parts, grid, "");
}

void emit_scan(Emitter& out, const Task& task) {
  const GraphNode node = out.node(task);
  const auto [op, axis, exclusive, reverse] = node.as<ScanAttrs>();
  const std::int64_t length = node.shape()[axis];
  const std::int64_t inner = node.shape().drop_first(axis + 1).elements();
  const int lanes = inner < 32 && length >= 32 ? 32 : 1;
  Source source(out.graph);
  source.define_finish(task, 1);
  // A running sum in float32 would drift.
  source.line("scan<{}, {}, {}, {}, {}, {}>({}, {}({}), {}, finish);", task.count / length, length, inner, lanes,
              exclusive, reverse, source.input(task.operands[0]), node.dtype() == DType::Float32 ? "double" : "int",
              op == ReduceOp::Prod ? 1 : 0, combiner_of(op));
  out.launches.push_back(source.launch(task.info, {header::kReductions}, ceil_div(task.count / length, 256 / lanes)));
}

}  // namespace

std::string identity_of(ReduceOp op, DType dtype) {
  if (dtype == DType::Complex64) return "u64(0)";
  const bool is_max = op == ReduceOp::Max;
  if (!is_max && op != ReduceOp::Min) return fmt::format("{}({})", type_name(dtype), op == ReduceOp::Prod ? 1 : 0);
  if (dtype == DType::Bool) return is_max ? "false" : "true";
  return fmt::format("{}({}INFINITE)", dtype == DType::Int32 ? "to_int" : "", is_max ? "-" : "");
}

std::string combiner_of(ReduceOp op) {
  constexpr const char* kNames[] = {"plus", "times", "larger", "smaller", "plus"};
  return fmt::format("[](auto a, auto b) {{ return {}(a, b); }}", kNames[static_cast<int>(op)]);
}

std::string reduced_result(ReduceOp op, std::int64_t terms) {
  return op == ReduceOp::Mean ? fmt::format("total / {}.0f", terms) : "total";
}

void emit_reduction(Emitter& out, const Task& task, const Reduction& reduction, const char* header) {
  const ReductionGrid grid = reduction_grid(reduction, out.target);
  if (grid.splits == 1) return emit_pass(out, task, reduction, grid, header);
  const ValueId parts = out.scratch(grid.splits * reduction.outputs, reduction.dtype);
  Reduction first = reduction;
  first.result = "total";
  emit_pass(out, storing_task(parts, 0, task.info), first, grid, header);
  emit_join(out, task, parts_in_memory(reduction, parts, grid.splits));
}

void emit_sum_of_parts(Emitter& out, const Task& task, ValueId value, std::int64_t parts) {
  const Reduction sum{.outputs = task.count, .dtype = DType::Float32, .op = ReduceOp::Sum};
  emit_join(out, task, parts_in_memory(sum, value, parts));
}

void emit_along_axes(Emitter& out, const Task& task, const Task* producer) {
  const GraphNode node = out.node(task);
  if (node.is(Prim::Scan)) return emit_scan(out, task);
  const bool ranks = node.is(Prim::ArgReduce);
  const Shape shape = out.operand_shape(task, 0);
  Shape reduced = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) reduced[axis] /= node.shape()[axis];
  const IndexMap outputs(node.shape(), contiguous_strides(shape));
  const IndexMap terms(reduced, contiguous_strides(shape));
  const bool along_outputs = terms.strides.empty() || terms.strides.back() != 1;
  const int width = !ranks && (along_outputs ? outputs : terms).keeps_runs(4) ? 4 : 1;
  const ReduceOp op = ranks ? node.as<ArgReduceAttrs>().op : node.as<ReduceAttrs>().op;
  const plan::Load& x = task.operands[0];
  const auto term = [&](Source& source) {
    source.line("const u32 i = {} + {};", outputs.expression("o"), terms.expression("r"));
    if (ranks) return source.line("return splat<1>(ranking_key<{}>({}[i], r));", op == ReduceOp::Max, source.input(x));
    if (producer == nullptr) return source.line("return load<{}>({} + i);", width, source.input(x));
    source.line("Pack<{}, {}> x;", type_name(x.dtype), width);
    source.formula(*producer, width, {{{x.value, "x"}}, {x.value}});
    source.line("return x;");
  };
  Task named = task;
  if (producer != nullptr) named.info.name = producer->info.name + "+" + task.info.name;
  // A ranking key has 64 bits, as complex64 has.
  emit_reduction(out, named,
                 {task.count, reduced.elements(), along_outputs, width, ranks ? DType::Complex64 : x.dtype,
                  ranks ? ReduceOp::Max : op, term, ranks ? "int(~total)" : reduced_result(op, reduced.elements())});
}

}  // namespace weft::cuda
