#include <cstring>

#include "core/numbers.h"
#include "core/text.h"
#include "engine/record.h"
#include "onnx/op_call.h"
#include "weft/ops/math.h"

namespace weft::onnx {
namespace {

Tensor numbers_as_text(const Tensor& x) {
  runner::require_room(x.size(), sizeof(std::string));
  std::vector<std::string> texts;
  with_wide_type(x.dtype(), [&]<class T>(T) {
    const Tensor wide = cast(x, dtype_of<T>);
    for (const T value : wide.data<T>()) {
      if constexpr (std::is_floating_point_v<T>) {
        texts.push_back(std::isnan(value)   ? "NaN"
                        : std::isinf(value) ? (value < 0 ? "-INF" : "INF")
                                            : fmt::format("{:.8g}", value));
      } else {
        texts.push_back(std::to_string(value));
      }
    }
  });
  return tensor(texts, x.shape());
}

Tensor text_as_numbers(const Tensor& x, DType dtype) {
  return with_wide_type(dtype, [&]<class T>(T) {
    std::vector<T> values;
    for (const std::string& text : x.data<std::string>()) {
      const char *start = text.data() + text.starts_with('+'), *end = text.data() + text.size();
      std::from_chars_result parsed = read_number({start, end}, values.emplace_back());
      // An integer drops the digits after a point.
      if (std::is_integral_v<T> && parsed.ptr != end && *parsed.ptr == '.') {
        parsed.ptr = std::find_if(parsed.ptr + 1, end, [](char c) { return c < '0' || c > '9'; });
      }
      if (parsed.ec != std::errc() || parsed.ptr != end)
        fail("'{}' is not a number of type {}", text.substr(0, 40), dtype);
    }
    return tensor(values, x.shape());
  });
}

Tensor cast_or_parse(const Tensor& x, DType dtype, DataType declared) {
  if (dtype == DType::String) return x.dtype() == dtype ? x : numbers_as_text(x);
  const Tensor numbers = x.dtype() == DType::String ? text_as_numbers(x, dtype) : x;
  return declared == DataType::Undefined ? cast(numbers, dtype) : cast_to(numbers, declared);
}

Tensor cast_op(OpCall& call) {
  const DataType type = call.type_attr("to");
  return type == call.declared_type(0) ? call[0] : cast_or_parse(call[0], *dtype_for(type), type);
}

Tensor cast_like_op(OpCall& call) { return cast_or_parse(call[0], call[1].dtype(), call.declared_type(1)); }

Tensor bit_cast_op(OpCall& call) {
  const DType to = *exact_dtype(call.type_attr("to"));
  const DataType declared = call.declared_type(0);
  if (bits_of(declared) % 8 != 0) fail("the type {} is not supported", name_of(declared));
  const Tensor x = cast(call[0], exact_dtype(declared).value_or(call[0].dtype()));
  if (element_bytes(x.dtype()) != element_bytes(to) || to == DType::String) {
    fail("the bits of {} cannot be read as {}", x.dtype(), to);
  }
  if (to == DType::Bool) return cast(x, to);
  static const auto kernel = std::make_shared<const HostKernel>(
      HostKernel{.name = "BitCast", .run = [](std::span<const ArrayView> inputs, const TensorType& type, void* output) {
                   std::memcpy(output, inputs[0].data, type.bytes());
                 }});
  return cast(record({Prim::Host, {x.shape(), to}, HostAttrs{kernel}}, {x}), runner::held_dtype(to));
}

}  // namespace

OpDefs cast_ops() {
  static constexpr OpDef kOps[] = {
      {"BitCast", {26}, 1, "to:type!", bit_cast_op},
      // The other attributes concern only the 8-bit floats, which are refused.
      {"Cast", {6}, 1, "to:type! saturate round_mode", cast_op},
      {"CastLike", {15}, 2, "saturate round_mode", cast_like_op},
  };
  return kOps;
}

}  // namespace weft::onnx
