#include <bit>

#include "backend/gpu/kernels/kernels.h"

namespace weft::gpu {

FusedRows::FusedRows(const Emitter& emitter, const Unit& rows) : out(emitter), unit(rows) {
  constexpr std::int64_t kLongestForAWarp = 1024;
  constexpr unsigned kWarp = 32, kFewestGeneralPacks = 8;
  const bool length_varies = std::any_of(unit.tasks.begin(), unit.tasks.end(), [&](const Task& task) {
    return task.anchor != kNoValue && out.node(task).is(Prim::Reduce) && out.varies(out.node(task).inputs[0], -1);
  });
  width = length_varies ? 1 : width_for(unit.columns);
  const auto runs = static_cast<unsigned>(unit.columns / width);
  lanes = static_cast<int>(length_varies ? kWarp : std::min(std::bit_ceil(runs), kWarp));
  if (unit.columns > kLongestForAWarp) lanes = out.device.group_size;
  packs = ceil_div(runs, lanes);
  if (length_varies) packs = std::max(std::bit_ceil(static_cast<unsigned>(packs)), kFewestGeneralPacks);
}

std::string FusedRows::statements(KernelSource& source) const {
  source.set("packs", packs).set("row_lanes", lanes).set("row_width", width).set_size("columns", unit.columns);
  source.set("over_columns", source.expand(R"(/*unroll*/ for (var j: u32 = 0u; j < $packs; j++) {
let column: u32 = (j * $row_lanes + lane) * $row_width;
if ((j + 1u) * $row_lanes * $row_width > $columns && column >= $columns) { continue; }
let i: usize = row * $columns + column;)"));
  Registers registers{.unstored = unstored};
  std::string text;
  for (const Task& task : unit.tasks) {
    const bool is_wide = task.count != unit.rows;
    for (const Write& write : task.writes) {
      if (!write.maps.empty()) continue;
      const std::string name = "v" + std::to_string(registers.held.size());
      registers.held[write.value] = {is_wide ? name + "[j]" : name, is_wide ? width : 1};
      source.set("name", name).set("R", type_name(out[write.value].dtype(), is_wide ? width : 1));
      text += source.expand(is_wide ? "var $name: array<$R, $packs>;\n" : "var $name: $R;\n");
    }
    if (is_wide) {
      text += source.set("R", type_name(DType::Float32, width))
                  .expand(task.anchor != kNoValue ? "$over_columns\nlet anchor: $R = product_at(column);\n"
                                                  : "$over_columns\n");
    } else if (task.anchor == kNoValue) {
      text += "{ let i: usize = row;\n";
    } else {
      const GraphNode& node = out.node(task);
      const ValueId x = task.operands[0].value;
      const std::string number = std::to_string(&task - unit.tasks.data());
      define_combine(source, node.as<ReduceAttrs>().op, node.dtype(), number);
      out.define_fold(source.set_element(node.dtype(), 1), "fold" + number, {lanes}, 1);
      const auto held = registers.held.find(x);
      source.set("x", held != registers.held.end() ? held->second.name : source.reader(x, width) + "(i)");
      source.set("fold", "fold" + number).set_element(node.dtype(), width);
      source.set("result", node.is(ReduceOp::Mean) ? source.expand("divide(total, f32($columns))") : "total");
      text += source.expand(R"({ var total: $T = $identity;
$over_columns
let part: $V = $x;
$each { total = $combine(total, part$e); } }
total = $fold(local, total);
let anchor: $T = $result;
let i: usize = row;
)");
    }
    registers.stores_if = is_wide ? "live" : "live && lane == 0u";
    text += source.formula(task, is_wide ? width : 1, registers) + "}\n";
  }
  return text;
}

KernelInfo FusedRows::info() const {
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

// Threads past the last row compute that row again and store nothing, since every thread must reach the barriers.
void emit_rows(Emitter& out, const FusedRows& rows) {
  constexpr int kFewestThreads = 128;
  const int threads = std::max(rows.lanes, kFewestThreads);
  KernelSource source(out);
  source.set("statements", rows.statements(source)).set_size("rows", rows.unit.rows);
  out.launch(source, rows.info(), ceil_div(rows.unit.rows, threads / rows.lanes), threads, source.expand(R"(
let lane: u32 = local % $row_lanes;
let live: bool = thread / $row_lanes < $rows;
let row: usize = min(thread / $row_lanes, $rows - 1u);
$statements)"));
}

}  // namespace weft::gpu
