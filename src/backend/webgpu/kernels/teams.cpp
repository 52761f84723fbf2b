#include "backend/webgpu/kernels/teams.h"

#include <limits>

#include "backend/webgpu/wgsl/expressions.h"

namespace weft::webgpu {
namespace {

constexpr std::int64_t kNeighbours = 32;  // Threads whose loads the hardware merges.
constexpr std::int64_t kFewestTermsPerLane = 4;
constexpr std::int64_t kTermsWorthADispatch = 64;

std::string fold_identity(ReduceOp op, DType dtype) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  if (op != ReduceOp::Max && op != ReduceOp::Min) return type_name(dtype) + (op == ReduceOp::Prod ? "(1)" : "(0)");
  const bool max = op == ReduceOp::Max;
  if (dtype == DType::Float32) return float_literal(max ? -kInfinity : kInfinity);
  if (dtype == DType::Int32) return max ? "i32(-2147483648)" : "2147483647i";
  return max ? "0u" : "1u";
}

std::string fold_expression(ReduceOp op, DType dtype) {
  constexpr BinaryOp kOps[] = {BinaryOp::Add, BinaryOp::Mul, BinaryOp::Max, BinaryOp::Min, BinaryOp::Add};
  return binary_expression(kOps[static_cast<int>(op)], dtype, "a", "b");
}

}  // namespace

Teams::Teams(const Lines& lines) : lines_(lines) {
  const auto wants_more = [&] {
    if (lines.length < 2 * lanes_ * kFewestTermsPerLane || lanes_ == kGroupSize) return false;
    if (lines.contiguous) return lanes_ < kNeighbours || lines.count * lanes_ < kEnoughThreads;
    return lines.count * lanes_ < kEnoughThreads && 2 * lanes_ * std::min(lines.count, kNeighbours / 4) <= kGroupSize;
  };
  while (wants_more()) lanes_ *= 2;
}

void Teams::describe(Shader& shader) const {
  const std::int64_t teams = kGroupSize / lanes_;
  shader.set("lanes", lanes_).set("teams", teams).set("group_size", kGroupSize);
  shader.set("length", lines_.length).set("lines", lines_.count);
  shader.set("lane_step", lines_.contiguous ? 1 : teams).set("team_step", lines_.contiguous ? lanes_ : 1);
}

void Teams::add_fold(Shader& shader, const std::string& name, const std::string& type,
                     const std::string& combined) const {
  describe(shader);
  shader.set("fold", name).set("pair", name + "_pair").set("values", name + "_values").set("A", type);
  shader.add("fn $pair(a: $A, b: $A) -> $A { return " + combined + "; }");
  shader.add(lanes_ == 1 ? "fn $fold(local: u32, value: $A) -> $A { return value; }"
                         : R"(var<workgroup> $values: array<$A, $group_size>;
fn $fold(local: u32, value: $A) -> $A {
  let lane = local / $lane_step % $lanes;
  $values[local] = value;
  workgroupBarrier();
  for (var reach = $lanes / 2u; reach > 0u; reach /= 2u) {
    if (lane < reach) { $values[local] = $pair($values[local], $values[local + reach * $lane_step]); }
    workgroupBarrier();
  }
  return $values[local - lane * $lane_step];
})");
}

void Teams::dispatch(Shader& shader, std::string_view body) const {
  describe(shader);
  shader.dispatch(ceil_div(lines_.count, kGroupSize / lanes_), R"(
  let team = group * $teams + local / $team_step % $teams;
  let live = team < $lines;
  let line = min(team, $lines - 1u);
  let lane = local / $lane_step % $lanes;)" + std::string(body));
}

void reduce_terms(Shader& shader, const Reduction& reduction) {
  const Kernel& kernel = shader.kernel();
  const DType dtype = kernel.node().dtype();
  const Lines& lines = reduction.lines;
  // Lines that are too few and too long for one workgroup each are cut into parts, which a second dispatch folds.
  const std::int64_t lanes = Teams(lines).lanes();
  const std::int64_t parts = std::max<std::int64_t>(
      1, std::min(kEnoughThreads / (lines.count * lanes), lines.length / lanes / kTermsWorthADispatch * 2));
  const Teams teams({lines.count * parts, ceil_div(lines.length, parts), lines.contiguous});
  const ValueId partials = parts > 1 ? kernel.add_scratch(dtype, parts * lines.count) : kNoValue;
  if (parts == 1) add_finish(shader, 1);
  shader.set("store", parts > 1 ? shader.writer(partials) : "finish")
      .set("identity", fold_identity(reduction.op, dtype));
  shader.set("results", lines.count).set("terms", lines.length).set("divided", "");
  if (parts == 1 && reduction.op == ReduceOp::Mean) {
    shader.set("divided", reduction.divisor == 0 ? " * nan()" : " / f32(" + literal(reduction.divisor) + ")");
  }
  teams.add_fold(shader, "fold", type_name(dtype), fold_expression(reduction.op, dtype));
  teams.dispatch(shader, R"(
  let start = line / $results * $length;
  var total = $identity;
  for (var j = start + lane; j < min(start + $length, $terms); j += $lanes) {
    total = fold_pair(total, term(line % $results, j));
  }
  total = fold(local, total);
  if (live && lane == 0u) { $store(line, total$divided); })");
  if (parts > 1) reduce_partials(kernel, partials, {{lines.count, parts, false}, reduction.op, reduction.divisor});
}

void reduce_partials(const Kernel& kernel, ValueId partials, const Reduction& reduction) {
  Shader shader(kernel);
  shader.set("T", type_name(kernel.node().dtype()))
      .set("x", shader.reader(partials))
      .set("count", reduction.lines.count);
  shader.add("fn term(line: u32, j: u32) -> $T { return $x(j * $count + line); }");
  reduce_terms(shader, reduction);
}

}  // namespace weft::webgpu
