// Stockham's algorithm, with a launch for each radix. A large prime factor takes time in proportion to its size.
#include <cmath>
#include <numbers>

#include "backend/gpu/kernels/kernels.h"

namespace weft::gpu {
namespace {

// The largest factor up to 16, or else the smallest.
std::int64_t next_radix(std::int64_t n) {
  constexpr std::int64_t kLargestSmallRadix = 16;
  for (std::int64_t radix = kLargestSmallRadix; radix > 1; --radix) {
    if (n % radix == 0) return radix;
  }
  for (std::int64_t radix = kLargestSmallRadix + 1; radix * radix <= n; ++radix) {
    if (n % radix == 0) return radix;
  }
  return n;
}

ValueId add_twiddles(Emitter& out, std::int64_t n, bool inverse) {
  std::vector<float> table;
  for (std::int64_t i = 0; i < n; ++i) {
    const double angle = (inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(i) / static_cast<double>(n);
    table.insert(table.end(), {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
  }
  return out.table(table.data(), 2 * n, DType::Float32);
}

}  // namespace

void emit_fft(Emitter& out, const Task& task) {
  const std::int64_t n = out.node(task).shape()[1];
  const bool inverse = out.node(task).as<FftAttrs>().inverse;
  const ValueId twiddles = add_twiddles(out, n, inverse);
  ValueId from = task.operands[0].value;
  // `from` holds transforms of length `done`, one after another.
  for (std::int64_t done = 1; from != kNoValue;) {
    const std::int64_t radix = next_radix(n / done);
    const bool last = done * radix == n;
    KernelSource source(out);
    source.set("x", source.reader(from)).set("twiddles", source.reader(twiddles));
    from = last ? kNoValue : out.scratch(task.count, DType::Float32);
    const Task part = last ? task : storing_task(from, task.count, {"Fft", task.info.detail});
    source.define_finish(part, 1);
    source.set_size("n", n).set_size("done", done).set_size("radix", radix).set_size("merged", done * radix);
    source.set_size("divisor", last && inverse ? n : 1).set_size("numbers", task.count / 2);
    out.launch(source, part.info, ceil_div(task.count / 2, out.device.group_size), out.device.group_size,
               source.expand(R"(
  if (thread >= $numbers) { return; }
  let at: usize = thread % $n;
  let first: usize = thread - at + at / $merged * $done + at % $done;
  var real: fwide = 0.0f;
  var imaginary: fwide = 0.0f;
  var turn: usize = 0u;
  for (var r: usize = 0u; r < $radix; r++) {
    let i: usize = 2u * (first + r * ($n / $radix));
    let cosine: fwide = $twiddles(2u * turn);
    let sine: fwide = $twiddles(2u * turn + 1u);
    real += $x(i) * cosine - $x(i + 1u) * sine;
    imaginary += $x(i) * sine + $x(i + 1u) * cosine;
    turn = (turn + at % $merged * ($n / $merged)) % $n;
  }
  finish(2u * thread, f32(real / fwide($divisor)));
  finish(2u * thread + 1u, f32(imaginary / fwide($divisor)));)"));
    done *= radix;
  }
}

}  // namespace weft::gpu
