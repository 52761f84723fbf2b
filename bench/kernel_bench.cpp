// Single kernels on one core. `peak` is the share of the measured FMA peak, counting the multiplications of the plain
// algorithm, so Winograd convolutions can pass 1. `best` is the same for the quickest run, which is how the peak itself
// is measured.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <vector>

#include "fma_peak.h"
#include "weft/autodiff.h"
#include "weft/compile.h"
#include "weft/engine.h"
#include "weft/ops.h"

namespace {

using weft::Shape;
using weft::Tensor;

Tensor stored_random(const Shape& shape) {
  Tensor values = weft::random_uniform(shape, -1, 1);
  weft::evaluate({values});
  return values;
}

/// Times a compiled function of tensors of these shapes.
void time_function(benchmark::State& state, const weft::CompiledFunction::Body& body, const std::vector<Shape>& shapes,
                   std::int64_t multiply_adds) {
  weft::Flags flags = weft::flags();
  flags.threads = 1;
  weft::set_flags(flags);
  weft::Tensors inputs;
  for (const Shape& shape : shapes) inputs.push_back(stored_random(shape));
  const weft::CompiledFunction function(body);
  weft::evaluate(function(inputs));
  std::chrono::duration<double> quickest{HUGE_VAL};
  for ([[maybe_unused]] const auto iteration : state) {
    const auto start = std::chrono::steady_clock::now();
    weft::evaluate(function(inputs));
    quickest = std::min<decltype(quickest)>(quickest, std::chrono::steady_clock::now() - start);
  }

  const double flops = 2 * static_cast<double>(multiply_adds);
  state.counters["flops"] = {flops, benchmark::Counter::kIsIterationInvariantRate};
  state.counters["peak"] = {flops / fma_peak_flops(), benchmark::Counter::kIsIterationInvariantRate};
  state.counters["best"] = flops / quickest.count() / fma_peak_flops();
}

void matmul(benchmark::State& state, std::int64_t rows, std::int64_t depth, std::int64_t columns,
            bool transpose_a = false, bool transpose_b = false) {
  time_function(
      state,
      [&](const weft::Tensors& in) { return weft::Tensors{weft::matmul(in[0], in[1], transpose_a, transpose_b)}; },
      {transpose_a ? Shape{depth, rows} : Shape{rows, depth},
       transpose_b ? Shape{columns, depth} : Shape{depth, columns}},
      rows * depth * columns);
}

void matmul_by_constant(benchmark::State& state, std::int64_t rows, std::int64_t depth, std::int64_t columns) {
  const Tensor weights = stored_random({depth, columns});
  time_function(
      state, [&](const weft::Tensors& in) { return weft::Tensors{weft::matmul(in[0], weights)}; }, {{rows, depth}},
      rows * depth * columns);
}

/// With a bias and a ReLU. A filter with one input channel for many makes it depthwise.
void convolution(benchmark::State& state, const Shape& input, const Shape& filter, int stride = 1) {
  const Tensor weights = stored_random(filter);
  const Tensor bias = stored_random({filter.back()});
  const auto layer = [&](const Tensor& x) {
    return weft::relu(weft::add(weft::conv2d(x, weights, {.strides = stride, .padding = weft::Padding::Same}), bias));
  };
  const std::int64_t pixels = layer(stored_random(input)).size() / filter.back();
  time_function(
      state, [&](const weft::Tensors& in) { return weft::Tensors{layer(in[0])}; }, {input}, pixels * filter.elements());
}

void convolution_gradients(benchmark::State& state, const Shape& input, const Shape& filter) {
  const Shape output = weft::conv2d(stored_random(input), stored_random(filter)).shape();
  time_function(
      state,
      [&](const weft::Tensors& in) {
        // Nothing reads the convolution's value, so the plan holds only the two gradients.
        return weft::grads([](const weft::Tensors& xs) { return weft::conv2d(xs[0], xs[1]); })({in[0], in[1]}, in[2]);
      },
      {input, filter, output}, 2 * output.elements() / filter.back() * filter.elements());
}

}  // namespace

BENCHMARK_CAPTURE(matmul, 1024x1024x1024, 1024, 1024, 1024);
BENCHMARK_CAPTURE(matmul, dense_forward, 128, 784, 512);
BENCHMARK_CAPTURE(matmul, dense_input_gradient, 128, 512, 512, false, true);
BENCHMARK_CAPTURE(matmul, dense_weight_gradient, 784, 128, 512, true, false);
BENCHMARK_CAPTURE(matmul, recurrent_step, 64, 128, 512);
BENCHMARK_CAPTURE(matmul, one_row, 1, 1024, 1024);
BENCHMARK_CAPTURE(matmul_by_constant, 1024x1024x1024, 1024, 1024, 1024);
BENCHMARK_CAPTURE(matmul_by_constant, one_row, 1, 1024, 1024);
BENCHMARK_CAPTURE(convolution, stem, {1, 224, 224, 3}, {3, 3, 3, 32}, 2);
BENCHMARK_CAPTURE(convolution, pointwise_narrow, {1, 64, 64, 24}, {1, 1, 24, 24});
BENCHMARK_CAPTURE(convolution, pointwise_wide, {1, 14, 14, 96}, {1, 1, 96, 576});
BENCHMARK_CAPTURE(convolution, depthwise_3x3, {1, 28, 28, 48}, {3, 3, 1, 48});
BENCHMARK_CAPTURE(convolution, depthwise_3x3_small, {1, 14, 14, 192}, {3, 3, 1, 192});
BENCHMARK_CAPTURE(convolution, depthwise_5x5, {1, 16, 16, 128}, {5, 5, 1, 128});
BENCHMARK_CAPTURE(convolution, 3x3, {1, 128, 128, 64}, {3, 3, 64, 64});
BENCHMARK_CAPTURE(convolution, 3x3_strided, {1, 35, 35, 288}, {3, 3, 288, 384}, 2);
BENCHMARK_CAPTURE(convolution, 1x7, {1, 17, 17, 160}, {1, 7, 160, 160});
BENCHMARK_CAPTURE(convolution, few_outputs, {1, 128, 128, 64}, {3, 3, 64, 4});
BENCHMARK_CAPTURE(convolution_gradients, 3x3, {64, 13, 13, 32}, {3, 3, 32, 64});
