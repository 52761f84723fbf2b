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
  if (spec.has_blocks()) {
    spec.block_size = quantization.get_int("block_size");
    if (spec.block_size < 1 || spec.block_size > INT32_MAX || spec.type.shape.rank() < 2 || spec.type.elements() == 0 ||
        (spec.quantization == Quantization::Int4 && spec.type.shape.back() % 2 != 0)) {
      fail("a weight of shape {} cannot be {} in blocks of {}", spec.type.shape, quantization.get_string("dtype"),
           spec.block_size);
    }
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

/// Rounds each value once, from double precision, as TF.js does.
class AffineWeight final : public QuantizedSource {
 public:
  AffineWeight(const WeightSpec& spec, BufferPtr codes, float zero_point)
      : QuantizedSource(
            QuantizedMatrix::of_bytes(spec.type.shape, std::move(codes), static_cast<float>(spec.scale), zero_point)),
        spec_(spec) {}

 private:
  BufferPtr first(std::int64_t count) const override {
    WeightSpec part = spec_;
    part.type.shape = {count};
    const HostBytes codes = matrix().codes->read_once();
    ShardStream stream({{.size = part.stored_bytes(), .bytes = {.view = {codes.as<char>(), part.stored_bytes()}}}},
                       false);
    return read_quantized(part, stream);
  }

  WeightSpec spec_;
};

/// Filters are folded and packed, after which the originals are not needed. So they stay in their files until
/// then, and only one at a time is in memory twice.
BufferPtr read_or_defer(const WeightSpec& spec, ShardStream& stream) {
  constexpr std::size_t kWorthDeferring = 32 << 10;
  const bool may_be_packed =
      spec.type.dtype == DType::Float32 || spec.type.dtype == DType::Float16 || spec.type.dtype == DType::UInt8;
  std::vector<Shard> pieces;
  if (may_be_packed && spec.type.shape.rank() >= 2 && spec.type.bytes() >= kWorthDeferring) {
    pieces = stream.take_for_later(spec.stored_bytes());
  }
  if (pieces.empty()) return read_elements(spec, stream);
  return Buffer::deferred(std::make_shared<WeightInFile>(spec, std::move(pieces)), spec.type.bytes());
}

/// Null unless the weight is a matrix that kernels can read as it is stored.
std::shared_ptr<const QuantizedSource> read_codes(const WeightSpec& spec, ShardStream& stream) {
  const auto read = [&](TensorType type) { return read_or_defer({.type = std::move(type)}, stream); };
  if (spec.has_blocks()) {
    QuantizedMatrix matrix = spec.block_form();
    matrix.scales = read(matrix.scales_type());
    matrix.codes = read(matrix.codes_type());
    return std::make_shared<QuantizedSource>(std::move(matrix));
  }
  const Shape& shape = spec.type.shape;
  if (spec.type.dtype != DType::Float32 || shape.rank() != 2 || shape.elements() < kLeastQuantizedWeights)
    return nullptr;
  if (spec.quantization == Quantization::Float16)
    return std::make_shared<QuantizedSource>(QuantizedMatrix::of_halves(shape, read({shape, DType::Float16})));
  // Converters make zero one of the codes. Otherwise the two forms would not round alike near it.
  const double zero_point = std::round(-spec.min / spec.scale);
  const bool is_centred =
      zero_point >= 0 && zero_point <= 255 && std::abs(zero_point * spec.scale + spec.min) <= 1e-7 * std::abs(spec.min);
  if (spec.quantization != Quantization::Uint8 || !is_centred || !std::isnormal(static_cast<float>(spec.scale)))
    return nullptr;
  return std::make_shared<AffineWeight>(spec, read({shape, DType::UInt8}), static_cast<float>(zero_point));
}

BufferPtr read_weight(const WeightSpec& spec, ShardStream& stream) {
  const std::shared_ptr<const QuantizedSource> source = read_codes(spec, stream);
  if (source == nullptr) return read_or_defer(spec, stream);
  return spec.type.elements() < kLeastQuantizedWeights ? source->make() : Buffer::deferred(source, spec.type.bytes());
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
  if (name == "int8") return Quantization::Int8;
  if (name == "int4") return Quantization::Int4;
  fail("unknown quantization '{}'; there are float16, uint8, uint16, int8 and int4", name);
}

QuantizedMatrix WeightSpec::block_form() const {
  const int bits = quantization == Quantization::Int4 ? 4 : 8;
  return {.shape = {type.shape.drop_last(1).elements(), type.shape.back()},
          .format = {bits, block_size, 1},
          .code_type = DType::UInt8,
          .zero_point = static_cast<float>(1 << (bits - 1))};
}

std::size_t WeightSpec::stored_bytes() const {
  if (has_blocks()) return block_form().scales_type().bytes() + block_form().codes_type().bytes();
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
    out.push_back({.name = spec.name, .value = from_buffer(spec.type, read_weight(spec, stream)), .group = spec.group});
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
