#include "backend/webgpu/kernels/teams.h"
#include "backend/webgpu/wgsl/expressions.h"

namespace weft::webgpu {
namespace {

// Declares `place(line, j)` and `term(line, j)` for the lines along one axis of the first input.
Lines add_axis_terms(Shader& shader, int axis) {
  const Kernel& kernel = shader.kernel();
  const Shape& shape = kernel.input_shape(0);
  const std::int64_t inner = shape.drop_first(axis + 1).elements();
  shader.set("x", shader.reader(kernel.input(0))).set("X", type_name(kernel.program.values[kernel.input(0)].dtype));
  shader.set("inner", inner).set("length", shape[axis]).add(R"(
fn place(line: u32, j: u32) -> u32 { return (line / $inner * $length + j) * $inner + line % $inner; }
fn term(line: u32, j: u32) -> $X { return $x(place(line, j)); })");
  add_finish(shader, 1);
  return {shape.with(axis, 1).elements(), shape[axis], inner == 1};
}

}  // namespace

void lower_reduce(const Kernel& kernel) {
  const Shape& x = kernel.input_shape(0);
  const ReduceAttrs& attrs = kernel.node().as<ReduceAttrs>();
  Shape reduced = Ints::filled(x.size(), 1);
  for (const std::int64_t axis : attrs.axes) reduced[axis] = x[axis];
  const Ints strides = contiguous_strides(x);
  const Walk terms(reduced, strides);
  Shader shader(kernel);
  shader.set("x", shader.reader(kernel.input(0))).set("T", type_name(kernel.node().dtype()));
  shader.set("start", Walk(kernel.node().shape(), strides).offset("line"));
  shader.set("offset", kernel.has_empty_input() ? "0u" : terms.offset("j"));
  shader.add("fn term(line: u32, j: u32) -> $T { return $x($start + $offset); }");
  const bool contiguous = !terms.strides.empty() && terms.strides.back() == 1;
  reduce_terms(shader, {{kernel.node().type.elements(), reduced.elements(), contiguous}, attrs.op, reduced.elements()});
}

void lower_arg_reduce(const Kernel& kernel) {
  const ArgReduceAttrs& attrs = kernel.node().as<ArgReduceAttrs>();
  Shader shader(kernel);
  const Teams teams(add_axis_terms(shader, attrs.axis));
  shader.set("beats", attrs.op == ReduceOp::Max ? ">" : "<");
  shader.set("ordered", kernel.program.values[kernel.input(0)].dtype == DType::Float32
                            ? "!is_nan(a.value) && !is_nan(b.value)"
                            : "true");
  // Every lane starts from position 0, so a NaN wins there and nowhere else.
  shader.add(R"(struct Best { value: $X, position: u32 }
fn better(a: Best, b: Best) -> Best {
  if ($ordered && ((b.value $beats a.value) || (b.value == a.value && (b.position < a.position)))) { return b; }
  return a;
})");
  teams.add_fold(shader, "fold", "Best", "better(a, b)");
  teams.dispatch(shader, R"(
  var best = Best(term(line, 0u), 0u);
  for (var j = lane; j < $length; j += $lanes) { best = better(best, Best(term(line, j), j)); }
  best = fold(local, best);
  if (live && lane == 0u) { finish(line, i32(best.position)); })");
}

// Each lane totals its share of the line, and then goes through it again from the total of the lanes before it.
void lower_scan(const Kernel& kernel) {
  const ScanAttrs& attrs = kernel.node().as<ScanAttrs>();
  Shader shader(kernel);
  const Lines lines = add_axis_terms(shader, attrs.axis);
  const Teams teams(lines);
  const bool sums = attrs.op == ReduceOp::Sum;
  shader.set("op", sums ? "+" : "*")
      .set("identity", sums ? "0" : "1")
      .set("share", ceil_div(lines.length, teams.lanes()));
  shader.set("j", attrs.reverse ? literal(lines.length - 1) + " - at" : "at");
  shader.set("result", attrs.exclusive ? "before" : "total").set("group_size", kGroupSize);
  shader.add("var<workgroup> totals: array<$T, $group_size>;");
  teams.dispatch(shader, R"(
  let end = min((lane + 1u) * $share, $length);
  var total = $T($identity);
  if (lane + 1u < $lanes) {
    for (var at = lane * $share; at < end; at++) { total $op= term(line, $j); }
  }
  totals[local] = total;
  workgroupBarrier();
  if (!live) { return; }
  total = $identity;
  for (var back = lane; back > 0u; back--) { total $op= totals[local - back * $lane_step]; }
  for (var at = lane * $share; at < end; at++) {
    let before = total;
    total $op= term(line, $j);
    finish(place(line, $j), $result);
  })");
}

void lower_softmax(const Kernel& kernel) {
  Shader shader(kernel);
  const Teams teams(add_axis_terms(shader, kernel.node().shape().rank() - 1));
  teams.add_fold(shader, "team_max", "f32", "max(a, b)");
  teams.add_fold(shader, "team_sum", "f32", "a + b");
  shader.set("result", kernel.node().is(Prim::Softmax) ? "exp(shifted) / total" : "shifted - logarithm(total)");
  teams.dispatch(shader, R"(
  var largest = term(line, 0u);
  for (var j = lane; j < $length; j += $lanes) { largest = max(largest, term(line, j)); }
  largest = team_max(local, largest);
  var total = 0.0;
  for (var j = lane; j < $length; j += $lanes) { total += exponential(term(line, j) - largest); }
  total = team_sum(local, total);
  for (var j = lane; live && j < $length; j += $lanes) {
    let shifted = term(line, j) - largest;
    finish(place(line, j), $result);
  })");
}

void lower_normalize(const Kernel& kernel) {
  Shader shader(kernel);
  const Teams teams(add_axis_terms(shader, kernel.node().shape().rank() - 1));
  teams.add_fold(shader, "team_sum", "f32", "a + b");
  teams.add_fold(shader, "team_squares", "f32", "a + b");
  shader.set("epsilon", float_literal(kernel.node().as<NormalizeAttrs>().epsilon));
  teams.dispatch(shader, R"(
  var total = 0.0;
  for (var j = lane; j < $length; j += $lanes) { total += term(line, j); }
  let mean = divide(team_sum(local, total), f32($length));
  var squares = 0.0;
  for (var j = lane; j < $length; j += $lanes) { squares += (term(line, j) - mean) * (term(line, j) - mean); }
  let scale = inverseSqrt(team_squares(local, squares) / f32($length) + $epsilon);
  for (var j = lane; live && j < $length; j += $lanes) { finish(place(line, j), (term(line, j) - mean) * scale); })");
}

}  // namespace weft::webgpu
