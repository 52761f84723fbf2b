#include "onnx/ops/quantization.h"

#include <cmath>

#include "core/check.h"
#include "core/rounding.h"
#include "engine/record.h"
#include "engine/settings.h"
#include "ops/primitives.h"
#include "weft/ops/creation.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

/// Calls `apply(x, scale, zero_point)` with shapes that broadcast. Blocks get an axis of their own, as a scale that
/// was repeated would be too large for a plan to fold into a weight.
template <class Apply>
Tensor with_quantization(const Tensor& x, const LinearQuantization& form, const Apply& apply) {
  const auto& [scale, zero_point, given_axis, block_size] = form;
  if (zero_point.defined() && zero_point.size() != scale.size()) {
    fail("the scale has shape {}, but the zero point {}", scale.shape(), zero_point.shape());
  }
  const auto shaped_as = [&](const Tensor& values, const Shape& shape) {
    const Tensor zero = form.zero_point.defined() ? reshape(form.zero_point, shape) : Tensor();
    return apply(values, reshape(form.scale, shape), zero);
  };
  if (block_size == 0 && scale.size() == 1) return shaped_as(x, {});
  const int axis = Check{}.axis(given_axis, x.rank());
  const std::int64_t length = x.dim(axis);
  if (block_size == 0) {
    if (scale.shape() != Shape{length})
      fail("axis {} of {} cannot have scales of shape {}", axis, x.shape(), scale.shape());
    return shaped_as(x, Shape(Ints::filled(x.rank(), 1)).with(axis, length));
  }
  if (block_size < 0) fail("the block size {} is negative", block_size);
  const std::int64_t block = std::clamp<std::int64_t>(length, 1, block_size), blocks = ceil_div(length, block);
  if (scale.shape() != x.shape().with(axis, blocks)) {
    fail("{} in blocks of {} along axis {} cannot have scales of shape {}", x.shape(), block_size, axis, scale.shape());
  }
  Paddings tail(x.rank());
  tail[axis].second = blocks * block - length;
  const Tensor whole = tail[axis].second > 0 ? pad(x, tail) : x;
  const auto split_shape = [&](std::int64_t size) {
    return x.shape().slice(0, axis).append({blocks, size}).append(x.shape().drop_first(axis + 1));
  };
  return slice_axis(reshape(shaped_as(reshape(whole, split_shape(block)), split_shape(1)), whole.shape()), axis, 0,
                    length);
}

/// A back end that lacks a composite would leave it to the host. Its own float32 kernels are faster than that, so the
/// ops record plain primitives there.
bool runs_composite(Prim prim) { return settings().plan.backend.composites.has(prim); }

bool is_bytes(const Tensor& x) { return x.dtype() == DType::Int8 || x.dtype() == DType::UInt8; }

/// Undefined unless the operands suit IntegerMatMul.
Tensor integer_product(const Tensor& a, const Tensor& b, const Tensor& a_zero, const Tensor& b_zero) {
  const auto suits = [](const Tensor& codes, const Tensor& zero, std::int64_t count) {
    return is_bytes(codes) && codes.size() > 0 &&
           (!zero.defined() || (zero.dtype() == codes.dtype() && (zero.size() == 1 || zero.shape() == Shape{count})));
  };
  if (!runs_composite(Prim::IntegerMatMul) || b.rank() != 2 || !suits(a, a_zero, 1) || !suits(b, b_zero, b.dim(1)))
    return {};
  const auto or_zero = [](const Tensor& zero, const Tensor& codes) {
    return zero.defined() ? zero : scalar(0, codes.dtype());
  };
  return record({Prim::IntegerMatMul, {a.shape().with(-1, b.dim(1)), DType::Int32}},
                {a, b, or_zero(a_zero, a), or_zero(b_zero, b)});
}

Tensor centred_codes(const Tensor& codes, const Tensor& zero_point) {
  for (const Tensor& each : {codes, zero_point}) {
    if (each.defined() && !is_bytes(each)) {
      fail("codes and zero points must be int8 or uint8, and not {}", each.dtype());
    }
  }
  const Tensor values = cast(codes, DType::Float32);
  if (!zero_point.defined()) return values;
  const Tensor zero = cast(zero_point.size() == 1 ? reshape(zero_point, {}) : zero_point, DType::Float32);
  if (Check{}.broadcast(codes.shape(), zero.shape()) != codes.shape()) {
    fail("codes of shape {} cannot have zero points of shape {}", codes.shape(), zero.shape());
  }
  return values - zero;
}

}  // namespace

Tensor quantize_linear(const Tensor& x, const LinearQuantization& form, DataType type) {
  const std::optional<DType> dtype = dtype_for(type);
  if (!dtype || !is_integer(*dtype) || bits_of(type) > 16) fail("quantizing to {} is not supported", name_of(type));
  if (runs_composite(Prim::Quantize) && bits_of(type) == 8 && form.block_size == 0 && form.scale.size() == 1 &&
      x.size() > 0 &&
      (!form.zero_point.defined() || (form.zero_point.size() == 1 && is_integer(form.zero_point.dtype())))) {
    const auto number = [](const Tensor& value) { return reshape(cast(value, DType::Float32), {1}); };
    const Tensor both =
        concat({number(form.scale), number(form.zero_point.defined() ? form.zero_point : Tensor(0.0F))});
    return record({Prim::Quantize, {x.shape(), *dtype}}, {cast(x, DType::Float32), both});
  }
  const double levels = std::ldexp(1.0, bits_of(type));
  const double low = dtype == DType::Int8 || dtype == DType::Int16 ? -levels / 2 : 0;
  const auto to_codes = [&](const Tensor& values, const Tensor& scale, const Tensor& zero_point) {
    const Tensor steps = round(values / cast(scale, DType::Float32));
    return clip_by_value(zero_point.defined() ? steps + cast(zero_point, DType::Float32) : steps, low,
                         low + levels - 1);
  };
  return cast(with_quantization(cast(x, DType::Float32), form, to_codes), *dtype);
}

Tensor quantize_linear(const Tensor& x, const LinearQuantization& form) {
  const DType dtype = form.zero_point.defined() ? form.zero_point.dtype() : DType::UInt8;
  for (const DataType type : {DataType::UInt8, DataType::Int8, DataType::UInt16, DataType::Int16}) {
    if (exact_dtype(type) == dtype) return quantize_linear(x, form, type);
  }
  fail("quantizing to {} is not supported", dtype);
}

Tensor dequantize_linear(const Tensor& codes, const LinearQuantization& form) {
  const auto to_reals = [](const Tensor& values, const Tensor& scale, const Tensor& zero_point) {
    return cast(zero_point.defined() ? values - cast(zero_point, values.dtype()) : values, DType::Float32) * scale;
  };
  // float32 holds narrower codes and their differences exactly.
  return with_quantization(codes.dtype() == DType::Int32 ? codes : cast(codes, DType::Float32), form, to_reals);
}

DynamicCodes quantize_dynamically(const Tensor& x) {
  constexpr float kLastCode = 255;
  if (x.size() == 0) return {cast(x, DType::UInt8), 1.0F, scalar(0, DType::UInt8)};
  if (runs_composite(Prim::DynamicScale) && x.dtype() == DType::Float32) {
    const Tensor both = record({Prim::DynamicScale, {{2}}}, {x});
    const auto part = [&](std::int64_t index) { return prim::reshape(prim::slice(both, {1}, {{index}, {1}}), {}); };
    return {record({Prim::Quantize, {x.shape(), DType::UInt8}}, {x, both}), part(0), cast(part(1), DType::UInt8)};
  }
  const Tensor low = minimum(min(x), 0.0F), high = maximum(max(x), 0.0F);
  const Tensor scale = where(high == low, 1.0F, (high - low) / kLastCode);
  const Tensor zero_point = round(clip_by_value(-low / scale, 0, kLastCode));
  return {cast(clip_by_value(round(x / scale) + zero_point, 0, kLastCode), DType::UInt8), scale,
          cast(zero_point, DType::UInt8)};
}

Tensor for_each_row(const Tensor& parameter) {
  if (!parameter.defined() || parameter.rank() != 1) return parameter;
  return reshape(parameter, parameter.size() == 1 ? Shape() : Shape{-1, 1});
}

Tensor matmul_of_codes(const Tensor& a, const Tensor& b, const Tensor& a_zero, const Tensor& b_zero) {
  if (a.rank() == 1) return squeeze(matmul_of_codes(expand_dims(a, 0), b, a_zero, b_zero), b.rank() == 1 ? -1 : -2);
  if (b.rank() == 1) return squeeze(matmul_of_codes(a, expand_dims(b, 1), a_zero, b_zero), -1);
  if (a.rank() == 0 || b.rank() == 0 || a.dim(-1) != b.dim(-2)) fail("cannot multiply {} by {}", a.shape(), b.shape());
  if (Tensor sums = integer_product(a, b, a_zero, b_zero); sums.defined()) return sums;
  const Tensor left = centred_codes(a, for_each_row(a_zero)), right = centred_codes(b, b_zero);
  // A sum of this many products is a whole number that float32 holds exactly.
  constexpr std::int64_t kMostExactTerms = (1 << 24) / (255 * 255);
  const std::int64_t terms = a.dim(-1), parts = ceil_div(terms, kMostExactTerms);
  if (parts <= 1 || a.size() == 0 || b.size() == 0) return cast(matmul(left, right), DType::Int32);
  const std::int64_t step = ceil_div(terms, parts);
  Tensor total;
  for (std::int64_t first = 0; first < terms; first += step) {
    const std::int64_t count = std::min(step, terms - first);
    const Tensor part =
        cast(matmul(slice_axis(left, -1, first, count), slice_axis(right, -2, first, count)), DType::Int32);
    total = total.defined() ? total + part : part;
  }
  return total;
}

}  // namespace weft::onnx
