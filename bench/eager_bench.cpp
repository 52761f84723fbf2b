// The cost of one small op, from the call to reading its value.
#include <benchmark/benchmark.h>

#include <vector>

#include "weft/compile.h"
#include "weft/ops.h"

namespace {

weft::Tensor stored_halves(const weft::Shape& shape) {
  return weft::tensor(std::vector<float>(shape.elements(), 0.5F), shape);
}

template <class Op>
void read_at_once(benchmark::State& state, const weft::Shape& shape, const Op& op) {
  const weft::Tensor x = stored_halves(shape);
  for ([[maybe_unused]] auto iteration : state) {
    const weft::Tensor y = op(x);
    benchmark::DoNotOptimize(y.data()[0]);
  }
}

/// The figure in the performance report.
void small_eager_op(benchmark::State& state) {
  read_at_once(state, {4}, [other = stored_halves({4})](const weft::Tensor& x) { return x + other; });
}
void eager_add(benchmark::State& state) {
  read_at_once(state, {state.range(0)}, [](const weft::Tensor& x) { return x + x; });
}
void eager_scale(benchmark::State& state) {
  read_at_once(state, {state.range(0)}, [](const weft::Tensor& x) { return x * 2.0F; });
}
void eager_tanh(benchmark::State& state) {
  read_at_once(state, {state.range(0)}, [](const weft::Tensor& x) { return weft::tanh(x); });
}
void eager_sum(benchmark::State& state) {
  read_at_once(state, {state.range(0)}, [](const weft::Tensor& x) { return weft::sum(x); });
}
void eager_matmul(benchmark::State& state) {
  read_at_once(state, {state.range(0), state.range(0)}, [](const weft::Tensor& x) { return weft::matmul(x, x); });
}
void compiled_call(benchmark::State& state) {
  read_at_once(state, {state.range(0)}, weft::compile([](const weft::Tensor& x) { return x * x + x; }));
}

BENCHMARK(small_eager_op);
BENCHMARK(eager_add)->Arg(32)->Arg(256);
BENCHMARK(eager_scale)->Arg(4)->Arg(256);
BENCHMARK(eager_tanh)->Arg(4)->Arg(32)->Arg(256);
BENCHMARK(eager_sum)->Arg(4)->Arg(256);
BENCHMARK(eager_matmul)->Arg(2)->Arg(4)->Arg(16);
BENCHMARK(compiled_call)->Arg(256);

}  // namespace
