// Stockham's algorithm, with a dispatch for each radix. A large prime factor takes time in proportion to its size.
#include <cmath>
#include <numbers>

#include "backend/webgpu/kernels/kernels.h"

namespace weft::webgpu {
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

ValueId add_twiddles(const Kernel& kernel, std::int64_t n, bool inverse) {
  std::vector<float> table;
  for (std::int64_t i = 0; i < n; ++i) {
    const double angle = (inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(i) / static_cast<double>(n);
    table.insert(table.end(), {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
  }
  return kernel.add_table(DType::Float32, table.data(), table.size());
}

}  // namespace

void lower_fft(const Kernel& kernel) {
  const Shape& shape = kernel.node().shape();
  const std::int64_t n = shape[1];
  const bool inverse = kernel.node().as<FftAttrs>().inverse;
  const ValueId twiddles = add_twiddles(kernel, n, inverse);
  ValueId source = kernel.input(0);
  // The source holds transforms of length `done`, one after another.
  for (std::int64_t done = 1; source != kNoValue;) {
    const std::int64_t radix = next_radix(n / done);
    const bool last = done * radix == n;
    Shader shader(kernel);
    shader.set("x", shader.reader(source)).set("twiddles", shader.reader(twiddles));
    source = last ? kNoValue : kernel.add_scratch(DType::Float32, shape.elements());
    if (last) add_finish(shader, 1);
    shader.set("store", last ? "finish" : shader.writer(source)).set("divisor", last && inverse ? n : 1);
    shader.set("n", n).set("done", done).set("radix", radix).set("merged", done * radix);
    shader.dispatch_threads(shape[0] * n, R"(
  let at = thread % $n;
  let first = thread - at + at / $merged * $done + at % $done;
  var total = vec2(0.0);
  var turn = 0u;
  for (var r = 0u; r < $radix; r++) {
    let i = 2u * (first + r * ($n / $radix));
    let w = vec2($twiddles(2u * turn), $twiddles(2u * turn + 1u));
    total += $x(i) * w + $x(i + 1u) * vec2(-w.y, w.x);
    turn = (turn + at % $merged * ($n / $merged)) % $n;
  }
  $store(2u * thread, total.x / f32($divisor));
  $store(2u * thread + 1u, total.y / f32($divisor));)");
    done *= radix;
  }
}

}  // namespace weft::webgpu
