#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/reference/kernels.h"
#include "backend/reference/scalar.h"

namespace weft::reference {
namespace {

template <Wide T>
T identity_of(ReduceOp op, DType dtype) {
  if (op != ReduceOp::Max && op != ReduceOp::Min) return op == ReduceOp::Prod ? 1 : 0;
  if constexpr (std::floating_point<T>) {
    return (op == ReduceOp::Max ? -1 : 1) * std::numeric_limits<T>::infinity();
  } else {
    return op == ReduceOp::Max ? static_cast<T>(lowest_of(dtype)) : static_cast<T>(highest_of(dtype));
  }
}

template <Wide T>
T fold(ReduceOp op, T total, T value) {
  return binary(op == ReduceOp::Max    ? BinaryOp::Max
                : op == ReduceOp::Min  ? BinaryOp::Min
                : op == ReduceOp::Prod ? BinaryOp::Mul
                                       : BinaryOp::Add,
                total, value);
}

// Calls `visit(row)` for each run of the last axis, which it turns into the result.
template <class F>
void for_each_last_axis(const Call& call, F visit) {
  std::vector<double> row(call.op.shape().back());
  const DType dtype = call.op.dtype();
  for (std::size_t at = 0; at < call.op.type.bytes(); at += row.size() * element_bytes(dtype)) {
    cast_numbers(call.inputs[0].as<char>() + at, dtype, row.data(), DType::Float64, std::ssize(row));
    visit(row);
    cast_numbers(row.data(), DType::Float64, call.out<char>() + at, dtype, std::ssize(row));
  }
}

/// Compares an element with another, which may be in another array of the same dtype.
bool is_ordered(const ArrayView& a, std::int64_t i, const ArrayView& b, std::int64_t j,
                CompareOp op = CompareOp::Less) {
  return with_wide_type(a.type->dtype, [&]<class T>(T) { return compare(op, number_at<T>(a, i), number_at<T>(b, j)); });
}

}  // namespace

void top_k(const Call& call) {
  const ArrayView& x = call.inputs[0];
  const std::int64_t length = x.shape()[1];
  const std::int64_t k = call.op.shape()[1];
  std::vector<std::int32_t> order(length);
  for (std::int64_t row = 0; row < call.op.shape()[0]; ++row) {
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&, first = row * length](std::int32_t i, std::int32_t j) {
      return is_ordered(x, first + j, x, first + i) ||
             (std::isnan(number_at(x, first + i)) && !std::isnan(number_at(x, first + j)));
    });
    std::copy_n(order.begin(), k, call.out<std::int32_t>() + row * k);
  }
}

void search_sorted(const Call& call) {
  const std::int64_t length = call.inputs[0].shape()[1];
  const CompareOp before = call.op.as<SearchSide>() == SearchSide::Left ? CompareOp::Less : CompareOp::LessEqual;
  for (std::int64_t i = call.op.type.elements(); i-- > 0;) {
    std::int64_t low = 0;
    for (std::int64_t high = length; low < high;) {
      const std::int64_t middle = (low + high) / 2;
      if (is_ordered(call.inputs[0], i / call.op.shape()[1] * length + middle, call.inputs[1], i, before)) {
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
  with_wide_type(dtype, [&]<class T>(T) {
    std::vector<T> totals(call.op.type.elements(), identity_of<T>(op, dtype));
    Cursor to(x.shape(), broadcast_strides(call.op.shape(), x.shape()));
    const std::int64_t count = x.type->elements();
    for (std::int64_t i = 0; i < count; ++i) {
      T& total = totals[to.next()];
      total = fold(op, total, number_at<T>(x, i));
    }
    if constexpr (std::floating_point<T>) {
      const std::int64_t terms = op == ReduceOp::Mean ? count / std::ssize(totals) : 1;
      for (T& total : totals) total /= static_cast<T>(terms);
    }
    cast_numbers(totals.data(), dtype_of<T>, call.output, dtype, std::ssize(totals));
  });
}

void arg_reduce(const Call& call) {
  const ArrayView& x = call.inputs[0];
  const ArgReduceAttrs& attrs = call.op.as<ArgReduceAttrs>();
  const CompareOp beats = attrs.op == ReduceOp::Max ? CompareOp::Greater : CompareOp::Less;
  const AxisSplit split(x.shape(), attrs.axis);
  for (std::int64_t i = 0; i < split.outer * split.inner; ++i) {
    const auto at = [&](std::int64_t position) {
      return (i / split.inner * split.length + position) * split.inner + i % split.inner;
    };
    std::int32_t best = 0;
    for (std::int32_t position = 1; position < split.length; ++position) {
      if (is_ordered(x, at(position), x, at(best), beats)) best = position;
    }
    call.out<std::int32_t>()[i] = best;
  }
}

void scan(const Call& call) {
  const ScanAttrs& attrs = call.op.as<ScanAttrs>();
  const AxisSplit split(call.op.shape(), attrs.axis);
  with_wide_type(call.op.dtype(), [&]<class T>(T) {
    for (std::int64_t i = 0; i < split.outer * split.inner; ++i) {
      T total = identity_of<T>(attrs.op, call.op.dtype());
      for (std::int64_t step = 0; step < split.length; ++step) {
        const std::int64_t position = attrs.reverse ? split.length - 1 - step : step;
        const std::int64_t at = (i / split.inner * split.length + position) * split.inner + i % split.inner;
        const T before = total;
        total = fold(attrs.op, total, number_at<T>(call.inputs[0], at));
        set_number(call, at, attrs.exclusive ? before : total);
      }
    }
  });
}

void softmax(const Call& call) {
  for_each_last_axis(call, [&](std::vector<double>& row) {
    const double largest = *std::max_element(row.begin(), row.end());
    double total = 0;
    for (const double value : row) total += std::exp(value - largest);
    for (double& value : row) {
      const double logarithm = value - largest - std::log(total);
      value = call.op.is(Prim::Softmax) ? std::exp(logarithm) : logarithm;
    }
  });
}

void normalize(const Call& call) {
  for_each_last_axis(call, [&](std::vector<double>& row) {
    const auto length = static_cast<double>(row.size());
    const double mean = std::accumulate(row.begin(), row.end(), 0.0) / length;
    double variance = 0;
    for (const double value : row) variance += (value - mean) * (value - mean) / length;
    const double deviation = std::sqrt(variance + call.op.as<NormalizeAttrs>().epsilon);
    for (double& value : row) value = (value - mean) / deviation;
  });
}

}  // namespace weft::reference
