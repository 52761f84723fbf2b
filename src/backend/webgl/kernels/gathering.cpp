// Movement and scans, in the form that a fragment does well.
#include "backend/webgl/kernels/kernels.h"

namespace weft::webgl {

void draw_concat(DrawEmitter& out, const Task& task) {
  const int axis = out.node(task).as<AxisAttrs>().axis;
  const auto length_of = [&](int part) { return out.operand_shape(task, part).drop_first(axis).elements(); };
  const int parts = static_cast<int>(task.operands.size());
  int width = 4;
  for (int part = 0; part < parts; ++part) width = std::min(width, width_for(length_of(part)));
  KernelSource source(out);
  std::string choices;
  for (int part = 0; part < parts; ++part) {
    source.set("x", source.reader(task.operands[part].value, width)).set_size("length", length_of(part));
    choices +=
        source.expand(part + 1 < parts ? "if (at < $length) { return $x(line * $length + at); }\nat -= $length;\n"
                                       : "return $x(line * $length + at);");
  }
  source.set("choices", choices).set_size("whole", out.node(task).shape().drop_first(axis).elements());
  out.map_elements(source, task, width, "let line: usize = i / $whole;\nvar at: usize = i - line * $whole;\n$choices");
}

// Pads rows at their ends to whole texels, a texel at a time. The shared kernel would do that an element at a time.
void draw_pad(DrawEmitter& out, const Task& task) {
  const Shape &from = out.operand_shape(task, 0), &to = out.node(task).shape();
  const PadAttrs plain{Ints::filled(to.size(), 0), Ints::filled(to.size(), 1)};
  const bool lengthens_rows =
      to.rank() > 0 && out.node(task).as<PadAttrs>() == plain && from.drop_last(1) == to.drop_last(1);
  if (!lengthens_rows || from.back() % 4 == 0 || to.back() % 4 != 0) return emit_pad(out, task);
  KernelSource source(out);
  source.set("x", source.reader(task.operands[0].value)).set("fill", source.reader(task.operands[1].value));
  source.set_size("from", from.back()).set_size("to", to.back());
  out.map_elements(source, task, 4, R"(
  uint row = i / $to, column = i - row * $to;
  $V padded = $V($fill(0u));
  $each { if (column + e < $from) padded[e] = $x(row * $from + column + e); }
  return padded;)");
}

// Hillis and Steele's scan. After each draw, an element covers 16 times as many of those before it.
void draw_scan(DrawEmitter& out, const Task& task) {
  constexpr std::int64_t kRadix = 16;
  const GraphNode& node = out.node(task);
  const ScanAttrs& attrs = node.as<ScanAttrs>();
  const std::int64_t length = node.shape()[attrs.axis], inner = node.shape().drop_first(attrs.axis + 1).elements();
  const int width = width_for(inner);
  ValueId from = task.operands[0].value;
  for (std::int64_t covered = 1; from != kNoValue; covered *= kRadix) {
    KernelSource source(out);
    define_combine(source, attrs.op, node.dtype());
    source.set("x", source.reader(from, width)).set("radix", kRadix).set_size("covered", covered);
    source.set_size("length", length).set_size("inner", inner).set_size("step", attrs.reverse ? -inner : inner);
    source.set_size("skipped", attrs.exclusive && covered == 1 ? 1 : 0);
    source.set("before", source.expand(attrs.reverse ? "$length - 1u - i / $inner % $length" : "i / $inner % $length"));
    from = covered * kRadix >= length ? kNoValue : out.scratch(task.count, node.dtype());
    out.map_elements(source, from == kNoValue ? task : storing_task(from, task.count, task.info), width, R"(
  let before: usize = $before;
  var total: $V;
  $each { total$e = $identity; }
  for (var j: u32 = min($radix, (before + $covered - $skipped) / $covered); j > 0u; j--) {
    let part: $V = $x(i - ((j - 1u) * $covered + $skipped) * $step);
    $each { total$e = $combine(total$e, part$e); }
  }
  return total;)");
  }
}

}  // namespace weft::webgl
