#include "runner/tensor_values.h"

#include <cfloat>
#include <cstring>
#include <map>
#include <mutex>

#include "core/numbers.h"
#include "engine/record.h"
#include "weft/limits.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::runner {
namespace {

void require_true(std::span<const bool> conditions, std::string_view message) {
  if (std::memchr(conditions.data(), 0, conditions.size()) != nullptr) fail("{}", message);
}

/// Each message has one kernel for the life of the process, because a kernel's identity is part of a plan's cache key.
std::shared_ptr<const HostKernel> check_kernel(std::string_view message) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const HostKernel>> kernels;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = kernels.try_emplace(std::string(message));
  if (!is_new) return entry->second;
  const auto run = [&text = entry->first](std::span<const ArrayView> inputs, const TensorType& type, void* output) {
    require_true(std::span(inputs[1].as<bool>(), inputs[1].type->elements()), text);
    std::memcpy(output, inputs[0].data, type.bytes());
  };
  return entry->second = std::make_shared<const HostKernel>(HostKernel{.name = "Check", .run = run, .is_check = true});
}

/// Veltkamp's splitting, which rounds to `digits` bits. The product is exact, so fusing it with the sum changes
/// nothing.
Tensor leading_digits(const Tensor& x, int digits) {
  const Tensor spread = x * std::ldexp(1.0F, FLT_MANT_DIG - digits) + x;
  return (x - spread) + spread;
}

}  // namespace

Ints integers_of(const Tensor& x) {
  if (x.dtype() == DType::Int32) return {x.data<std::int32_t>().begin(), x.data<std::int32_t>().end()};
  const Tensor wide = cast(x, DType::Int64);
  return {wide.data<std::int64_t>().begin(), wide.data<std::int64_t>().end()};
}

std::vector<double> reals_of(const Tensor& x) { return cast(x, DType::Float64).to_vector<double>(); }

Tensor checked(const Tensor& x, const Tensor& condition, std::string_view message) {
  if (const Node& node = Node::of(condition); node.is_stored() && node.buffer()->on_host()) {
    require_true(condition.data<bool>(), message);
    return x;
  }
  return record({Prim::Host, type_of(x), HostAttrs{check_kernel(message)}}, {x, condition});
}

void require_room(std::int64_t count, std::int64_t bytes_each) {
  if (count < 0) fail("the size {} is negative", count);
  if (bytes_each > 0 && count > limits().tensor_bytes / bytes_each) {
    fail("{} elements exceed the limit of {} bytes (limits().tensor_bytes)", count, limits().tensor_bytes);
  }
}

void mark_as_weight(const Tensor& value) {
  const Node& node = Node::of(value);
  if (node.is_stored()) node.buffer()->mark_constant();
}

Tensor rounded_to(const Tensor& x, DType dtype) {
  if (held_dtype(dtype) == dtype || x.dtype() != DType::Float32) return x;
  constexpr int kBFloat16Digits = 8, kFloat16Digits = 11;
  const Tensor size = abs(x);
  if (dtype == DType::BFloat16) {
    // Scaling keeps the splitting within the normal numbers.
    const Tensor scale = where(size > 1.0F, 0x1p-32F, 0x1p32F);
    return where(logical_and(size >= FLT_MIN, size < INFINITY), leading_digits(x * scale, kBFloat16Digits) / scale, x);
  }
  constexpr float kLeastNormal = 0x1p-14F, kLeastStep = 0x1p-24F, kLeastOverflow = 65520;
  const Tensor finite =
      where(size < kLeastNormal, round(x / kLeastStep) * kLeastStep, leading_digits(x, kFloat16Digits));
  return where(size >= kLeastOverflow, where(x < 0.0F, -INFINITY, INFINITY), finite);
}

Tensor reshape_allowing_empty(const Tensor& x, Shape shape) {
  if (x.size() > 0 || !shape.contains(0) || !shape.contains(-1)) return reshape(x, shape);
  const auto without_zeros = [](Shape sizes) {
    std::replace(sizes.begin(), sizes.end(), 0, 1);
    return sizes;
  };
  const Shape resolved = Check{}.resolve(without_zeros(shape), without_zeros(x.shape()).elements());
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = shape[axis] == 0 ? 0 : resolved[axis];
  return reshape(x, shape);
}

bool fits(const Shape& shape, const std::optional<Shape>& pattern) {
  return !pattern || std::equal(shape.begin(), shape.end(), pattern->begin(), pattern->end(),
                                [](std::int64_t size, std::int64_t wanted) { return wanted < 0 || size == wanted; });
}

bool can_feed(DType given, DType wanted) {
  if (is_integer(given) && is_integer(wanted)) return true;
  return given == wanted || (is_floating(given) && is_floating(wanted) && is_widening(given, wanted));
}

Tensor fed_as(const Tensor& x, DType dtype, std::string_view name) {
  if (x.dtype() == dtype) return cast(x, held_dtype(dtype));
  if (!is_integer(dtype) || is_widening(x.dtype(), dtype)) return rounded_to(cast(x, held_dtype(dtype)), dtype);
  const auto low = static_cast<double>(lowest_of(dtype)), high = static_cast<double>(highest_of(dtype));
  const Tensor inside = equal(clip_by_value(x, low, high), x);
  return cast(checked(x, inside, fmt::format("input '{}' holds a value that does not fit {}", name, dtype)), dtype);
}

}  // namespace weft::runner
