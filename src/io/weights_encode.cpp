#include <cmath>
#include <cstring>

#include "core/check.h"
#include "core/half.h"
#include "engine/record.h"
#include "io/weights.h"
#include "weft/engine.h"
#include "weft/io.h"

namespace weft::io {
namespace {

bool are_finite(std::span<const float> values) {
  return std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); });
}

template <class Stored, class Value, class Function>
void append_converted(std::span<const Value> values, std::string& out, Function function) {
  std::size_t offset = out.size();
  out.resize(offset + values.size() * sizeof(Stored));
  for (const Value value : values) {
    const auto stored = static_cast<Stored>(function(value));
    std::memcpy(out.data() + offset, &stored, sizeof stored);
    offset += sizeof stored;
  }
}

template <class Stored, class Value>
void append_steps(std::span<const Value> values, double min, double scale, std::string& out) {
  constexpr double kSteps = std::numeric_limits<Stored>::max();
  append_converted<Stored>(values, out, [&](Value value) {
    const double steps = std::round((value - min) / scale);
    return steps > 0 ? std::min(steps, kSteps) : 0;
  });
}

template <class Stored>
Json append_affine(std::span<const float> values, std::string_view name, std::string& out) {
  constexpr double kSteps = std::numeric_limits<Stored>::max();
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  double min = *low;
  const double scale = *high > *low ? (*high - min) / kSteps : 1;
  // Zero stays exact, since padding and pruned weights depend on it.
  if (*low < 0 && *high >= 0) min = std::round(min / scale) * scale;
  append_steps<Stored>(values, min, scale, out);
  return Json::object({{"dtype", name}, {"min", min}, {"scale", scale}, {"original_dtype", "float32"}});
}

/// A block's largest value, whichever its sign, gets code 0. So all codes are used, and decoded values encode as
/// before.
void append_blocks(const WeightSpec& spec, const float* values, std::string& out) {
  const QuantizedMatrix form = spec.block_form();
  const std::int64_t rows = form.shape[0], columns = form.shape[1];
  const float zero = form.zero_point;
  std::vector<float> scales(form.scales_type().elements());
  const auto for_each_value = [&](const auto& visit) {
    for (std::int64_t row = 0; row < rows; ++row) {
      float* const of_row = &scales[row / spec.block_size * columns];
      for (std::int64_t column = 0; column < columns; ++column) visit(row * columns + column, of_row[column]);
    }
  };
  for_each_value([&](std::int64_t i, float& scale) {
    if (std::abs(values[i] / zero) > std::abs(scale)) scale = values[i] / -zero;
  });
  out.append(reinterpret_cast<const char*>(scales.data()), std::span(scales).size_bytes());
  const std::size_t start = out.size();
  out.resize(start + form.codes_type().bytes());
  const int bits = form.format.bits;
  for_each_value([&](std::int64_t i, float scale) {
    const float steps = scale == 0 ? 0 : std::nearbyint(values[i] / scale);
    char& byte = out[start + i * bits / 8];
    byte = static_cast<char>(byte | static_cast<int>(std::min(steps, zero - 1) + zero) << (i * bits % 8));
  });
}

/// Leaves biases, norms and small filters exact: they take little room, and rounding them costs the most accuracy.
Json append_in_blocks(const Shape& shape, const float* values, Quantization quantization, std::string& out) {
  constexpr std::int64_t kLeastElements = 4096, kLeastRows = 32;
  const bool has_nibbles = quantization == Quantization::Int4;
  if (shape.rank() < 2 || shape.elements() < kLeastElements || shape.drop_last(1).elements() < kLeastRows ||
      (has_nibbles && shape.back() % 2 != 0))
    return nullptr;
  const WeightSpec spec{.type = {shape}, .quantization = quantization, .block_size = has_nibbles ? 32 : 128};
  append_blocks(spec, values, out);
  return Json::object(
      {{"dtype", has_nibbles ? "int4" : "int8"}, {"block_size", spec.block_size}, {"original_dtype", "float32"}});
}

/// Gives the spec's "quantization", or null, with nothing appended, for values that the format would ruin.
Json append_quantized(const Shape& shape, std::span<const float> values, Quantization quantization, std::string& out) {
  if (quantization == Quantization::Float16) {
    const auto overflows = [](float value) { return std::isfinite(value) && std::abs(value) >= 65520.0f; };
    // A lone value is often an epsilon, which must not become zero.
    const bool vanishes = values.size() == 1 && values[0] != 0 && std::abs(values[0]) < 0x1p-14f;
    if (vanishes || std::any_of(values.begin(), values.end(), overflows)) return nullptr;
    append_converted<std::uint16_t>(values, out, to_half);
    return Json::object({{"dtype", "float16"}, {"original_dtype", "float32"}});
  }
  if (values.empty() || !are_finite(values)) {
    return nullptr;
  }
  if (quantization == Quantization::Int8 || quantization == Quantization::Int4)
    return append_in_blocks(shape, values.data(), quantization, out);
  return quantization == Quantization::Uint8 ? append_affine<std::uint8_t>(values, "uint8", out)
                                             : append_affine<std::uint16_t>(values, "uint16", out);
}

void append_plain(const Weight& weight, std::string& out) {
  if (weight.value.dtype() != DType::String) {
    out.append(buffer_of(weight.value)->read_once().as<char>(), type_of(weight.value).bytes());
    return;
  }
  for (const std::string& text : weight.value.data<std::string>()) {
    Check{weight.name}(text.size() <= UINT32_MAX, "a string of {} bytes is too long to save", text.size());
    const auto length = static_cast<std::uint32_t>(text.size());
    out.append(reinterpret_cast<const char*>(&length), sizeof length).append(text);
  }
}

template <class Value>
void append_as_specified(const WeightSpec& spec, const Tensor& value, std::string& out) {
  const HostBytes plain = buffer_of(value)->read_once();
  const std::span values(plain.as<Value>(), value.size());
  if (spec.quantization == Quantization::Uint8) return append_steps<std::uint8_t>(values, spec.min, spec.scale, out);
  if (spec.quantization == Quantization::Uint16) return append_steps<std::uint16_t>(values, spec.min, spec.scale, out);
  append_converted<std::uint16_t>(values, out, [](Value each) { return to_half(static_cast<float>(each)); });
}

}  // namespace

Json spec_of(const Weight& weight) {
  const Tensor& value = weight.value;
  Json spec =
      Json::object({{"name", weight.name}, {"shape", Json::ints(value.shape())}, {"dtype", to_string(value.dtype())}});
  if (!weight.group.empty()) spec.set("group", weight.group);
  return spec;
}

std::string encode_as_specified(const std::vector<WeightSpec>& specs, const Tensors& values) {
  Check{"weights"}(specs.size() == values.size(), "there are {} specs for {} values", specs.size(), values.size());
  std::string out;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const WeightSpec& spec = specs[i];
    Check{spec.name}(type_of(values[i]) == spec.type, "the weight is {}, and its spec says {}",
                     to_string(type_of(values[i])), to_string(spec.type));
    if (spec.quantization == Quantization::None) {
      append_plain({spec.name, values[i]}, out);
    } else if (spec.has_blocks()) {
      const HostBytes plain = buffer_of(values[i])->read_once();
      Check{spec.name}(are_finite({plain.as<float>(), static_cast<std::size_t>(values[i].size())}),
                       "only finite values can be stored in blocks");
      append_blocks(spec, plain.as<float>(), out);
    } else if (spec.type.dtype == DType::Int32) {
      append_as_specified<std::int32_t>(spec, values[i], out);
    } else {
      append_as_specified<float>(spec, values[i], out);
    }
  }
  return out;
}

EncodedWeights encode_weights(std::span<const Weight> weights, Quantization quantization) {
  return encode_weights(weights, quantization, 0);
}

EncodedWeights encode_weights(std::span<const Weight> weights, Quantization quantization,
                              std::int64_t least_quantized) {
  Tensors values;
  std::size_t bytes = 0;
  for (const Weight& weight : weights) {
    Check{weight.name}(weight.value.defined(), "the weight has no value");
    values.push_back(weight.value);
    bytes += type_of(weight.value).bytes();
  }
  evaluate(values);

  EncodedWeights encoded{.specs = Json::array()};
  encoded.data.reserve(bytes);
  for (const Weight& weight : weights) {
    const Tensor& value = weight.value;
    Json spec = spec_of(weight);
    // An optimizer divides by its state, which is too small for any of the formats.
    const bool quantize = quantization != Quantization::None && value.dtype() == DType::Float32 &&
                          weight.group != "optimizer" && value.size() >= least_quantized;
    const HostBytes plain = quantize ? buffer_of(value)->read_once() : HostBytes{};
    const std::span values(plain.as<float>(), quantize ? value.size() : 0);
    Json how = quantize ? append_quantized(value.shape(), values, quantization, encoded.data) : Json();
    if (how.is_null()) {
      append_plain(weight, encoded.data);
    } else {
      spec.set("quantization", std::move(how));
    }
    encoded.specs.push_back(std::move(spec));
  }
  return encoded;
}

}  // namespace weft::io
