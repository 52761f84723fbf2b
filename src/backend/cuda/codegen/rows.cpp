// A few threads hold a row in their registers, through all the work of a unit of kind Rows.
#include <bit>

#include "backend/cuda/codegen/emitter.h"

namespace weft::cuda {

int RowProgram::lanes() const {
  constexpr std::int64_t kLongestForAWarp = 1024;
  const auto packs = static_cast<unsigned>(unit.columns / width_for(unit.columns));
  return unit.columns > kLongestForAWarp ? 256 : static_cast<int>(std::min(std::bit_ceil(packs), 32U));
}

void RowProgram::print(Source& source, const Graph& graph) const {
  const int width = width_for(unit.columns);
  const std::int64_t packs = ceil_div(unit.columns / width, lanes());
  const std::string over_columns = fmt::format(
      "UNROLL for (u32 j = 0; j < {0}; ++j) {{ const u32 column = (j * {1} + lane) * {2}, i = row * {3} + column;\n"
      "if ((j + 1) * {1} * {2} > {3} && column >= {3}) continue;",
      packs, lanes(), width, unit.columns);
  Registers registers{.unstored = unstored};
  for (const Task& task : unit.tasks) {
    const bool is_wide = task.count != unit.rows;
    for (const Write& write : task.writes) {
      if (!write.maps.empty()) continue;
      const std::size_t number = registers.names.size();
      registers.names[write.value] = fmt::format("v{}[{}]", number, is_wide ? "j" : "0");
      source.line("Pack<{}, {}> v{}[{}];", type_name(graph[write.value].dtype()), is_wide ? width : 1, number,
                  is_wide ? packs : 1);
    }
    if (is_wide) {
      source.line("{} {}", over_columns, task.anchor != kNoValue ? "const auto a = anchor(column);" : "");
    } else if (task.anchor == kNoValue) {
      source.line("{{ const u32 i = row;");
    } else {
      const plan::Load& x = task.operands[0];
      const ReduceOp op = graph[task.anchor].as<ReduceAttrs>().op;
      const auto held = registers.names.find(x.value);
      source.line("{{ auto total = {}; const auto combine = {};", identity_of(op, x.dtype), combiner_of(op));
      source.line(
          "{} const auto x = {};", over_columns,
          held != registers.names.end() ? held->second : fmt::format("load<{}>({} + i)", width, source.input(x)));
      source.line("UNROLL for (int e = 0; e < {}; ++e) total = combine(total, x[e]); }}", width);
      source.line("total = across_lanes<{}>(total, combine);", lanes());
      source.line("const auto a = splat<1>({}); const u32 i = row;", reduced_result(op, unit.columns));
    }
    source.formula(task, is_wide ? width : 1, registers);
    source.line("}}");
  }
}

KernelInfo RowProgram::info() const {
  constexpr std::size_t kLongestName = 60;
  const Task& first = unit.tasks[0];
  KernelInfo info{first.info.name, fmt::format("{} in rows of {}", first.info.detail, unit.columns)};
  for (const Task& task : unit.tasks) {
    info.flops += task.info.flops;
    if (&task != &first && !info.name.ends_with("..."))
      info.name += info.name.size() < kLongestName ? "+" + task.info.name : "...";
  }
  return info;
}

void emit_rows(Emitter& out, const RowProgram& rows) {
  const Task& first = rows.unit.tasks[0];
  if (first.anchor != kNoValue && out.graph[first.anchor].is(Prim::MatMul)) return emit_product(out, first, &rows);
  const int threads = std::max(rows.lanes(), 128);
  Source source(out.graph);
  source.line("const u32 lane = threadIdx.x % {0}, row = blockIdx.x * {1} + threadIdx.x / {0};", rows.lanes(),
              threads / rows.lanes());
  source.line("if (row >= {}) return;", rows.unit.rows);
  rows.print(source, out.graph);
  out.launches.push_back(
      source.launch(rows.info(), {header::kReductions}, ceil_div(rows.unit.rows, threads / rows.lanes()), threads));
}

}  // namespace weft::cuda
