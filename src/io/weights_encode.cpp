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

/// Gives the spec's "quantization", or null, with nothing appended, for values that the format would ruin.
Json append_quantized(std::span<const float> values, Quantization quantization, std::string& out) {
  if (quantization == Quantization::Float16) {
    const auto overflows = [](float value) { return std::isfinite(value) && std::abs(value) >= 65520.0f; };
    // A lone value is often an epsilon, which must not become zero.
    const bool vanishes = values.size() == 1 && values[0] != 0 && std::abs(values[0]) < 0x1p-14f;
    if (vanishes || std::any_of(values.begin(), values.end(), overflows)) return nullptr;
    append_converted<std::uint16_t>(values, out, to_half);
    return Json::object({{"dtype", "float16"}, {"original_dtype", "float32"}});
  }
  if (values.empty() || !std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); })) {
    return nullptr;
  }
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
    } else if (spec.type.dtype == DType::Int32) {
      append_as_specified<std::int32_t>(spec, values[i], out);
    } else {
      append_as_specified<float>(spec, values[i], out);
    }
  }
  return out;
}

EncodedWeights encode_weights(std::span<const Weight> weights, Quantization quantization) {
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
    const bool quantize =
        quantization != Quantization::None && value.dtype() == DType::Float32 && weight.group != "optimizer";
    const HostBytes plain = quantize ? buffer_of(value)->read_once() : HostBytes{};
    const std::span values(plain.as<float>(), quantize ? value.size() : 0);
    Json how = quantize ? append_quantized(values, quantization, encoded.data) : Json();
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
