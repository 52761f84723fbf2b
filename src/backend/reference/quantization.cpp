#include <algorithm>
#include <cmath>

#include "backend/reference/kernels.h"
#include "backend/reference/reference_backend.h"
#include "core/quantized.h"

namespace weft::reference {

void scale_for_range(float low, float high, float* scale_and_zero) {
  constexpr float kLastCode = 255;
  const float scale = high == low ? 1 : (high - low) / kLastCode;
  scale_and_zero[0] = scale;
  scale_and_zero[1] = std::nearbyint(std::clamp(-low / scale, 0.0F, kLastCode));
}

void dynamic_scale(const Call& call) {
  float low = 0, high = 0;
  for (const float value : std::span(call.inputs[0].as<float>(), call.inputs[0].type->elements())) {
    if (value < low) low = value;
    if (value > high || std::isnan(value)) high = value;
  }
  scale_for_range(low, high, call.out<float>());
}

void quantize(const Call& call) {
  const float scale = call.inputs[1].as<float>()[0], zero = call.inputs[1].as<float>()[1];
  const float low = call.op.dtype() == DType::Int8 ? -128 : 0;
  for (std::int64_t i = 0, count = call.op.type.elements(); i < count; ++i) {
    const float code = std::nearbyint(call.inputs[0].as<float>()[i] / scale) + zero;
    set_number<double>(call, i, std::clamp(code, low, low + 255));
  }
}

void dequantize(const Call& call) {
  const ArrayView& zeros = call.inputs[2];
  weft::dequantize(call.op.as<BlockFormat>(), call.op.shape()[1], call.op.type.elements(), call.inputs[0],
                   call.inputs[1].as<float>(), std::span(zeros.as<float>(), zeros.type->elements()), call.out<float>());
}

void integer_matmul(const Call& call) {
  const std::int64_t depth = call.inputs[1].shape()[0], columns = call.inputs[1].shape()[1];
  const auto code = [&](int input, std::int64_t index) { return number_at<std::int64_t>(call.inputs[input], index); };
  const bool one_zero = call.inputs[3].type->elements() == 1;
  for (std::int64_t i = 0, count = call.op.type.elements(); i < count; ++i) {
    const std::int64_t row = i / columns, column = i % columns, zero = code(3, one_zero ? 0 : column);
    std::int64_t total = 0;
    for (std::int64_t k = 0; k < depth; ++k) {
      total += (code(0, row * depth + k) - code(2, 0)) * (code(1, k * columns + column) - zero);
    }
    set_number<std::int64_t>(call, i, static_cast<std::int32_t>(total));
  }
}

}  // namespace weft::reference
