// Kernels that make or move each element on its own.
#include "backend/gpu/kernels/kernels.h"

namespace weft::gpu {

void emit_random(Emitter& out, const Task& task) {
  const Distribution distribution = out.node(task).as<RandomAttrs>().distribution;
  const int width = out.map_width(task);
  KernelSource source(out);
  source.set("key", source.reader(task.operands[0].value, 4)).set("at", width == 1 ? "i" : "i + e");
  source.set("draw", distribution == Distribution::Uniform ? "random_uniform" : "random_normal");
  source.set("last", distribution == Distribution::Uniform  ? "0u"
                     : distribution == Distribution::Normal ? "1e9f"
                                                            : "2.0f");
  out.map_elements(source, task, width, R"(
  let key: vec4<i32> = $key(0u);
  var drawn: $V;
  $each { drawn$e = $draw(key, u32($at), $last); }
  return drawn;)");
}

void emit_pad(Emitter& out, const Task& task) {
  const PadAttrs& attrs = out.node(task).as<PadAttrs>();
  const Shape& from = out.operand_shape(task, 0);
  const Shape& to = out.node(task).shape();
  // The fill is one element, or two for a complex number.
  const std::int64_t fill_size = out.operand_shape(task, 1).elements();
  const bool in_vectors = to.rank() > 0 && attrs.step.back() == 1 && (attrs.begin.back() | from.back()) % 4 == 0 &&
                          !out.varies(task.anchor, -1);
  const int width = in_vectors ? width_for(to.back()) : 1;
  const Ints strides = contiguous_strides(to);
  KernelSource source(out);
  std::string axes;
  for (int axis = 0; axis < to.rank(); ++axis) {
    source.set_size("inner", strides[axis]).set_size("length", to[axis]).set_size("size", from[axis]);
    source.set_size("begin", attrs.begin[axis]).set("step", std::abs(attrs.step[axis]));
    source.set("distance",
               source.expand(attrs.step[axis] > 0 ? "i / $inner % $length - $begin" : "$begin - i / $inner % $length"));
    axes += source.expand(R"({
    let distance: usize = $distance;
    inside = inside && distance % $step == 0u && distance / $step < $size;
    at = at * $size + distance / $step;
  })");
  }
  source.set("x", source.reader(task.operands[0].value, width)).set("fill", source.reader(task.operands[1].value));
  source.set("axes", axes).set("fill_size", fill_size);
  out.map_elements(source, task, width, R"(
  var inside: bool = true;
  var at: usize = 0u;
  $axes
  if (inside) { return $x(at); }
  var filled: $V;
  $each { filled$e = $fill(i % $fill_size); }
  return filled;)");
}

void emit_gather(Emitter& out, const Task& task) {
  const Shape& shape = out.node(task).shape();
  const std::int64_t inner = shape.drop_first(3).elements();
  // Stores of two bytes would be slow, so single bf16 elements are gathered four at a time.
  const bool along_indices = inner == 1 && shape[2] % 4 == 0 && out[task.writes[0].value].dtype() == DType::BFloat16;
  const int width = width_for(inner);
  KernelSource source(out);
  source.set("x", source.reader(task.operands[0].value, width))
      .set("indices", source.reader(task.operands[1].value, along_indices ? 4 : 1));
  source.set_size("outer", shape[1]).set_size("m", shape[2]).set_size("inner", inner);
  source.set_size("n", out.operand_shape(task, 0)[2]);
  if (along_indices) {
    return out.map_elements(source, task, 4, R"(
  let indices: vec4<i32> = $indices(i / $m / $outer * $m + i % $m);
  var found: $V;
  $each {
    let inside: bool = usize(indices[e]) < $n;
    found[e] = select($T(0), $x(i / $m * $n + select(usize(0), usize(indices[e]), inside)), inside);
  }
  return found;)");
  }
  out.map_elements(source, task, width, R"(
  let line: usize = i / $inner / $m;
  let index: usize = usize($indices(line / $outer * $m + i / $inner % $m));
  if (index < $n) { return $x((line * $n + index) * $inner + i % $inner); }
  var zero: $V;
  $each { zero$e = $T(0); }
  return zero;)");
}

void emit_search(Emitter& out, const Task& task) {
  KernelSource source(out);
  source.set("sorted", source.reader(task.operands[0].value)).set("values", source.reader(task.operands[1].value));
  source.set_size("n", out.operand_shape(task, 0)[1]).set_size("m", out.node(task).shape()[1]);
  source.set("precedes", out.node(task).as<SearchSide>() == SearchSide::Left ? "<" : "<=");
  out.map_elements(source, task, 1, R"(
  var low: usize = 0u;
  for (var high: usize = $n; low < high; ) {
    let middle: usize = (low + high) / 2u;
    if ($sorted(i / $m * $n + middle) $precedes $values(i)) { low = middle + 1u; } else { high = middle; }
  }
  return i32(low);)");
}

}  // namespace weft::gpu
