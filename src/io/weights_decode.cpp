#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/check.h"
#include "core/half.h"
#include "engine/record.h"
#include "io/weights.h"

namespace weft::io {
namespace {

static_assert(std::endian::native == std::endian::little, "Weight files are little-endian, and are read as they are.");

WeightSpec parse_spec(const Json& json) {
  WeightSpec spec{.name = json.get_string("name"), .group = json.get_string("group", "")};
  spec.type = {.shape = json.get_ints("shape"), .dtype = parse_dtype(json.get_string("dtype", "float32"))};
  spec.type.bytes();  // Throws if the shape is negative or too large.

  const Json& quantization = json["quantization"];
  if (quantization.is_null()) return spec;
  spec.quantization = parse_quantization(quantization.get_string("dtype"));
  const bool affine = spec.quantization == Quantization::Uint8 || spec.quantization == Quantization::Uint16;
  if (spec.type.dtype != DType::Float32 && !(affine && spec.type.dtype == DType::Int32)) {
    fail("{} cannot be quantized as {}", spec.type.dtype, quantization.get_string("dtype"));
  }
  if (affine) {
    spec.scale = quantization.get_number("scale");
    spec.min = quantization.get_number("min");
  }
  return spec;
}

/// As JavaScript's Math.round, and held within int32.
std::int32_t round_to_int32(double value) {
  return std::isnan(value) ? 0 : static_cast<std::int32_t>(std::clamp(std::floor(value + 0.5), -0x1p31, 0x1p31 - 1));
}

/// Passes the stored values through a block that stays in the cache, so that they never add to peak memory.
template <class Stored, class Out, class Convert>
BufferPtr dequantize(const WeightSpec& spec, ShardStream& stream, Convert convert) {
  constexpr std::size_t kBlock = 32768 / sizeof(Stored);
  const auto count = static_cast<std::size_t>(spec.type.elements());
  BufferPtr buffer = Buffer::allocate(count * sizeof(Out));
  Stored block[kBlock];
  for (std::size_t done = 0; done < count; done += kBlock) {
    const std::size_t size = std::min(kBlock, count - done);
    stream.read(block, size * sizeof(Stored));
    convert(block, size, buffer->data<Out>() + done);
  }
  return buffer;
}

template <class Stored, class Out, class Function>
BufferPtr dequantize_each(const WeightSpec& spec, ShardStream& stream, Function function) {
  return dequantize<Stored, Out>(spec, stream, [&](const Stored* in, std::size_t count, Out* out) {
    for (std::size_t i = 0; i < count; ++i) out[i] = function(in[i]);
  });
}

BufferPtr read_quantized(const WeightSpec& spec, ShardStream& stream) {
  if (spec.quantization == Quantization::Float16) return dequantize<std::uint16_t, float>(spec, stream, widen_halves);
  const bool one_byte = spec.quantization == Quantization::Uint8;
  const auto value = [scale = spec.scale, min = spec.min](int q) { return q * scale + min; };
  if (spec.type.dtype == DType::Int32) {
    const auto rounded = [&](int q) { return round_to_int32(value(q)); };
    return one_byte ? dequantize_each<std::uint8_t, std::int32_t>(spec, stream, rounded)
                    : dequantize_each<std::uint16_t, std::int32_t>(spec, stream, rounded);
  }
  if (!one_byte) return dequantize_each<std::uint16_t, float>(spec, stream, value);
  std::array<float, 256> table;
  for (int q = 0; q < 256; ++q) table[q] = static_cast<float>(value(q));
  return dequantize_each<std::uint8_t, float>(spec, stream, [&](int q) { return table[q]; });
}

void append_from_stream(ShardStream& stream, std::size_t bytes, std::string& out) {
  stream.require(bytes);
  out.resize(out.size() + bytes);
  stream.read(out.data() + out.size() - bytes, bytes);
}

std::uint32_t read_string_length(ShardStream& stream) {
  std::uint32_t length = 0;
  stream.read(&length, sizeof length);
  return length;
}

BufferPtr read_elements(const WeightSpec& spec, ShardStream& stream) {
  if (spec.quantization != Quantization::None) return read_quantized(spec, stream);
  if (spec.type.dtype == DType::Bool)
    return dequantize_each<std::uint8_t, bool>(spec, stream, [](int q) { return q != 0; });
  if (spec.type.dtype != DType::String) return stream.take(spec.stored_bytes());
  std::vector<std::string> strings(spec.type.elements());
  for (std::string& text : strings) append_from_stream(stream, read_string_length(stream), text);
  return Buffer::of_strings(std::move(strings));
}

class WeightInFile final : public BufferSource {
 public:
  WeightInFile(WeightSpec spec, std::vector<Shard> pieces) : spec_(std::move(spec)), pieces_(std::move(pieces)) {}

  BufferPtr make() const override { return decode(spec_); }
  BufferPtr sample() const override {
    WeightSpec first = spec_;
    first.type.shape = {64};
    return decode(first);
  }

 private:
  BufferPtr decode(const WeightSpec& spec) const {
    ShardStream source(pieces_, false);
    return read_elements(spec, source);
  }

  WeightSpec spec_;
  std::vector<Shard> pieces_;
};

/// Filters are folded and packed, after which the originals are not needed. So they stay in their files until
/// then, and only one at a time is in memory twice.
BufferPtr read_or_defer(const WeightSpec& spec, ShardStream& stream) {
  constexpr std::size_t kWorthDeferring = 32 << 10;
  std::vector<Shard> pieces;
  if (spec.type.dtype == DType::Float32 && spec.type.shape.rank() >= 2 && spec.type.bytes() >= kWorthDeferring) {
    pieces = stream.take_for_later(spec.stored_bytes());
  }
  if (pieces.empty()) return read_elements(spec, stream);
  return Buffer::deferred(std::make_shared<WeightInFile>(spec, std::move(pieces)), spec.type.bytes());
}

/// Refuses short shards before anything is allocated for them.
void require_all(const std::vector<WeightSpec>& specs, const ShardStream& stream) {
  std::uint64_t total = 0;
  for (const WeightSpec& spec : specs) {
    if (__builtin_add_overflow(total, spec.stored_bytes(), &total)) fail("the size of the weights overflows");
  }
  stream.require(total);
}

}  // namespace

Quantization parse_quantization(std::string_view name) {
  if (name == "none") return Quantization::None;
  if (name == "float16") return Quantization::Float16;
  if (name == "uint8") return Quantization::Uint8;
  if (name == "uint16") return Quantization::Uint16;
  fail("unknown quantization '{}'; there are float16, uint8 and uint16", name);
}

std::size_t WeightSpec::stored_bytes() const {
  const std::size_t each = quantization == Quantization::Uint8  ? 1
                           : quantization != Quantization::None ? 2
                           : type.dtype == DType::String        ? sizeof(std::uint32_t)
                                                                : element_bytes(type.dtype);
  return each * type.elements();
}

std::vector<WeightSpec> parse_specs(const Json& specs, std::string_view source) {
  const Check check{source};
  if (!specs.is_array()) check.fail("expected a list of weights, got {}", specs.brief());
  std::vector<WeightSpec> parsed;
  parsed.reserve(specs.size());
  for (const Json& spec : specs.items()) {
    try {
      parsed.push_back(parse_spec(spec));
    } catch (const Error& error) {
      check.fail("weight {}: {}", spec["name"].brief(), error.what());
    }
  }
  return parsed;
}

void read_weights(const std::vector<WeightSpec>& specs, ShardStream& stream, std::vector<Weight>& out) {
  require_all(specs, stream);
  for (const WeightSpec& spec : specs) {
    out.push_back(
        {.name = spec.name, .value = from_buffer(spec.type, read_or_defer(spec, stream)), .group = spec.group});
  }
}

void copy_weight_bytes(const std::vector<WeightSpec>& specs, ShardStream& stream, std::string& out) {
  require_all(specs, stream);
  for (const WeightSpec& spec : specs) {
    if (spec.type.dtype != DType::String) {
      append_from_stream(stream, spec.stored_bytes(), out);
      continue;
    }
    for (std::int64_t i = spec.type.elements(); i > 0; --i) {
      const std::uint32_t length = read_string_length(stream);
      out.append(reinterpret_cast<const char*>(&length), sizeof length);
      append_from_stream(stream, length, out);
    }
  }
}

std::vector<Weight> decode_weights(const Json& specs, std::string_view data) {
  ShardStream stream({{.name = "weight data", .size = data.size(), .bytes = {.view = data}}}, false);
  std::vector<Weight> weights;
  read_weights(parse_specs(specs, "weight specs"), stream, weights);
  return weights;
}

}  // namespace weft::io
