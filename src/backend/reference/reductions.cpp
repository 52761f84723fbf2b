#include <cmath>
#include <limits>
#include <numeric>

#include "backend/reference/kernels.h"
#include "backend/reference/scalar.h"

namespace weft::reference {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double identity_of(ReduceOp op, DType dtype) {
  if (op == ReduceOp::Max) return dtype == DType::Bool ? 0 : -kInfinity;
  if (op == ReduceOp::Min) return kInfinity;
  return op == ReduceOp::Prod ? 1 : 0;
}

double fold(ReduceOp op, DType dtype, double total, double value) {
  if (op == ReduceOp::Max) return value > total || std::isnan(value) ? value : total;
  if (op == ReduceOp::Min) return value < total || std::isnan(value) ? value : total;
  if (dtype == DType::Int32) {
    return binary(op == ReduceOp::Prod ? BinaryOp::Mul : BinaryOp::Add, to_int32(total), to_int32(value));
  }
  return op == ReduceOp::Prod ? total * value : total + value;
}

// Calls `visit(x, out)` for each run of the last axis.
template <class F>
void for_each_last_axis(const Call& call, F visit) {
  const auto length = static_cast<std::size_t>(call.op.shape().back());
  const auto count = static_cast<std::size_t>(call.op.type.elements());
  for (std::size_t at = 0; at < count; at += length) {
    visit(std::span(call.inputs[0].as<float>() + at, length), call.out<float>() + at);
  }
}

}  // namespace

void top_k(const Call& call) {
  const std::int64_t length = call.inputs[0].shape()[1];
  const std::int64_t k = call.op.shape()[1];
  std::vector<std::int32_t> order(length);
  for (std::int64_t row = 0; row < call.op.shape()[0]; ++row) {
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](std::int32_t i, std::int32_t j) {
      const double a = number_at(call.inputs[0], row * length + i);
      const double b = number_at(call.inputs[0], row * length + j);
      return a > b || (std::isnan(a) && !std::isnan(b));
    });
    std::copy_n(order.begin(), k, call.out<std::int32_t>() + row * k);
  }
}

void search_sorted(const Call& call) {
  const std::int64_t length = call.inputs[0].shape()[1];
  const bool left = call.op.as<SearchSide>() == SearchSide::Left;
  for (std::int64_t i = call.op.type.elements(); i-- > 0;) {
    const double value = number_at(call.inputs[1], i);
    std::int64_t low = 0;
    for (std::int64_t high = length; low < high;) {
      const std::int64_t middle = (low + high) / 2;
      const double entry = number_at(call.inputs[0], i / call.op.shape()[1] * length + middle);
      if (left ? entry < value : entry <= value) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    call.out<std::int32_t>()[i] = static_cast<std::int32_t>(low);
  }
}

void reduce(const Call& call) {
  const ArrayView& x = call.inputs[0];
  const ReduceOp op = call.op.as<ReduceAttrs>().op;
  const DType dtype = call.op.dtype();
  std::vector<double> totals(call.op.type.elements(), identity_of(op, dtype));
  Cursor to(x.shape(), broadcast_strides(call.op.shape(), x.shape()));
  const std::int64_t count = x.type->elements();
  for (std::int64_t i = 0; i < count; ++i) {
    double& total = totals[to.next()];
    total = fold(op, dtype, total, number_at(x, i));
  }
  const double divisor = op == ReduceOp::Mean ? static_cast<double>(count) / static_cast<double>(totals.size()) : 1;
  for (std::size_t i = 0; i < totals.size(); ++i) set_number(call, static_cast<std::int64_t>(i), totals[i] / divisor);
}

void arg_reduce(const Call& call) {
  const ArgReduceAttrs& attrs = call.op.as<ArgReduceAttrs>();
  const AxisSplit split(call.inputs[0].shape(), attrs.axis);
  for (std::int64_t i = 0; i < split.outer * split.inner; ++i) {
    const auto at = [&](std::int64_t position) {
      return number_at(call.inputs[0], (i / split.inner * split.length + position) * split.inner + i % split.inner);
    };
    std::int32_t best = 0;
    for (std::int32_t position = 1; position < split.length; ++position) {
      if (attrs.op == ReduceOp::Max ? at(position) > at(best) : at(position) < at(best)) best = position;
    }
    call.out<std::int32_t>()[i] = best;
  }
}

void scan(const Call& call) {
  const ScanAttrs& attrs = call.op.as<ScanAttrs>();
  const AxisSplit split(call.op.shape(), attrs.axis);
  for (std::int64_t i = 0; i < split.outer * split.inner; ++i) {
    double total = identity_of(attrs.op, call.op.dtype());
    for (std::int64_t step = 0; step < split.length; ++step) {
      const std::int64_t position = attrs.reverse ? split.length - 1 - step : step;
      const std::int64_t at = (i / split.inner * split.length + position) * split.inner + i % split.inner;
      const double before = total;
      total = fold(attrs.op, call.op.dtype(), total, number_at(call.inputs[0], at));
      set_number(call, at, attrs.exclusive ? before : total);
    }
  }
}

void softmax(const Call& call) {
  for_each_last_axis(call, [&](std::span<const float> x, float* out) {
    const double largest = *std::max_element(x.begin(), x.end());
    double total = 0;
    for (const float value : x) total += std::exp(value - largest);
    for (const float value : x) {
      const double logarithm = value - largest - std::log(total);
      *out++ = static_cast<float>(call.op.is(Prim::Softmax) ? std::exp(logarithm) : logarithm);
    }
  });
}

void normalize(const Call& call) {
  for_each_last_axis(call, [&](std::span<const float> x, float* out) {
    const auto length = static_cast<double>(x.size());
    const double mean = std::accumulate(x.begin(), x.end(), 0.0) / length;
    double variance = 0;
    for (const float value : x) variance += (value - mean) * (value - mean) / length;
    const double deviation = std::sqrt(variance + call.op.as<NormalizeAttrs>().epsilon);
    for (const float value : x) *out++ = static_cast<float>((value - mean) / deviation);
  });
}

}  // namespace weft::reference
