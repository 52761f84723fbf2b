#include "onnx/format/tensor_proto.h"

#include <charconv>
#include <cstring>

#include "core/check.h"
#include "core/half.h"
#include "core/numbers.h"
#include "core/quantized.h"
#include "engine/record.h"
#include "onnx/format/weight_files.h"
#include "weft/ops/indexing.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

/// The values of the fields that list them one by one.
struct ListedValues {
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<std::int64_t> integers;
  std::vector<std::string> strings;
};

template <class T>
void append_all(std::vector<T>& to, std::vector<T> more) {
  if (to.empty()) {
    to = std::move(more);
  } else {
    to.insert(to.end(), more.begin(), more.end());
  }
}

std::uint64_t stored_bytes(DataType type, std::int64_t count) {
  return (static_cast<std::uint64_t>(count) * bits_of(type) + 7) / 8;
}

/// From the bytes of a file to the elements of `dtype_for(type)`.
BufferPtr decode_elements(DataType type, std::int64_t count, BufferPtr stored) {
  const DType dtype = *dtype_for(type);
  if (dtype == DType::Bool) cast_numbers(stored->data(), DType::UInt8, stored->data(), dtype, count);
  if (exact_dtype(type) == dtype) return stored;
  BufferPtr result = Buffer::allocate(count * element_bytes(dtype));
  if (type == DataType::Float16) {
    widen_halves(stored->data(), count, result->data<float>());
  } else if (type == DataType::BFloat16) {
    cast_numbers(stored->data(), DType::BFloat16, result->data(), dtype, count);
  } else {
    const int bits = bits_of(type), sign = dtype == DType::Int8 ? 1 << (bits - 1) : 0;
    const auto* in = stored->data<std::uint8_t>();
    auto* out = result->data<std::int8_t>();
    for (std::int64_t i = 0; i < count; ++i) {
      const int field = in[i * bits / 8] >> (i * bits % 8) & ((1 << bits) - 1);
      out[i] = static_cast<std::int8_t>((field ^ sign) - sign);
    }
  }
  return result;
}

class StoredWeight final : public BufferSource {
 public:
  StoredWeight(DataType type, std::int64_t count, io::Shard piece)
      : type_(type), count_(count), piece_(std::move(piece)) {}

  BufferPtr make() const override { return first(count_); }
  BufferPtr sample() const override { return first(std::min<std::int64_t>(count_, 64)); }

 private:
  BufferPtr first(std::int64_t count) const {
    return decode_elements(type_, count, io::ShardStream({piece_}, false).take(stored_bytes(type_, count)));
  }

  const DataType type_;
  const std::int64_t count_;
  const io::Shard piece_;
};

/// Narrow types are listed as integers that hold their bits, and those under a byte as whole bytes.
Tensor from_listed_values(DataType type, const TensorType& held, ListedValues values) {
  const std::int64_t count = held.elements();
  const auto require_count = [&](std::size_t found, std::uint64_t wanted) {
    if (found != wanted) fail("shape {} needs {} values, and it has {}", held.shape, wanted, found);
  };
  if (type == DataType::String) {
    require_count(values.strings.size(), count);
    return from_buffer(held, Buffer::of_strings(std::move(values.strings)));
  }
  if (type == DataType::Double) {
    require_count(values.doubles.size(), count);
    return tensor(values.doubles, held.shape);
  }
  if (type == DataType::Float || type == DataType::Complex64) {
    require_count(values.floats.size(), held.bytes() / sizeof(float));
    return tensor(values.floats.data(), count, held.dtype, held.shape);
  }
  const std::size_t width = std::max(bits_of(type) / 8, 1);
  require_count(values.integers.size(), stored_bytes(type, count) / width);
  BufferPtr stored = Buffer::allocate(stored_bytes(type, count));
  for (std::size_t i = 0; i < values.integers.size(); ++i) {
    std::memcpy(stored->data<char>() + i * width, &values.integers[i], width);
  }
  return from_buffer(held, decode_elements(type, count, std::move(stored)));
}

io::Shard external_piece(const std::map<std::string, std::string>& entries, std::uint64_t size, WeightFiles& files) {
  const auto number = [&](const std::string& key, std::uint64_t value) {
    const auto found = entries.find(key);
    if (found == entries.end()) return value;
    const char* end = found->second.data() + found->second.size();
    const std::from_chars_result parsed = std::from_chars(found->second.data(), end, value);
    if (parsed.ec != std::errc() || parsed.ptr != end) fail("the {} of its external data is '{}'", key, found->second);
    return value;
  };
  const auto location = entries.find("location");
  if (location == entries.end() || location->second.empty()) fail("its external data has no location");
  const std::uint64_t length = number("length", 0);
  return files.piece(location->second, number("offset", 0), length == 0 ? size : length);
}

struct TensorFields {
  Shape shape;
  ListedValues listed;
  std::optional<std::string_view> raw;
  std::vector<std::int64_t> place;
  std::map<std::string, std::string> external;
  bool is_external = false;
};

Tensor tensor_from_fields(DataType type, TensorFields fields, WeightFiles& files) {
  const TensorType held{fields.shape, *dtype_for(type)};
  const std::size_t bytes = held.bytes(), stored = stored_bytes(type, held.elements());
  io::Shard piece;
  if (fields.is_external) {
    piece = external_piece(fields.external, stored, files);
  } else if (fields.place.size() == 2) {
    piece = files.piece("", fields.place[0], fields.place[1]);
  } else if (fields.raw && !fields.raw->empty()) {
    piece = {.size = fields.raw->size(), .bytes = {.view = *fields.raw}};
  } else {
    return from_listed_values(type, held, std::move(fields.listed));
  }
  if (piece.size != stored || type == DataType::String) {
    fail("it has {} bytes, which is wrong for {} of shape {}", piece.size, name_of(type), held.shape);
  }
  // A large weight stays in its file until a plan packs it, after which the plain bytes are not needed. The same goes
  // for a quantized weight's scales.
  const bool is_weight = held.dtype == DType::Float32 || held.dtype == DType::Int8 || held.dtype == DType::UInt8;
  const bool defers = piece.file != nullptr && files.may_defer() && is_weight && bytes >= Buffer::kLargeBytes;
  const auto read = [&](DataType as, std::size_t size) {
    const auto source = std::make_shared<StoredWeight>(as, held.elements(), std::move(piece));
    return defers ? Buffer::deferred(source, size) : source->make();
  };
  if (type != DataType::Float16 || held.shape.rank() != 2 || held.elements() < kLeastQuantizedWeights)
    return from_buffer(held, read(type, bytes));
  const QuantizedMatrix halves = QuantizedMatrix::of_halves(held.shape, read(DataType::UInt16, stored));
  return from_buffer(held, Buffer::deferred(std::make_shared<QuantizedSource>(halves), bytes));
}

}  // namespace

std::pair<std::string, std::string> parse_entry(const io::Message& field) {
  auto [key, value] = field.map_entry();
  return {std::move(key), std::string(value)};
}

TensorProto parse_tensor(io::Message message, WeightFiles& files) {
  enum : std::uint32_t {
    Dims = 1,
    Type,
    Segment,
    Floats,
    Int32s,
    Strings,
    Int64s,
    Name,
    Raw,
    Doubles,
    UInt64s,
    External = 13,
    Location,
  };
  TensorProto result;
  TensorFields fields;
  while (message.next()) {
    const std::uint32_t field = message.field();
    if (field == Dims) {
      for (const std::int64_t size : message.integers()) fields.shape.push_back(size);
    }
    if (field == Type) result.type = data_type_from_number(message.integer());
    if (field == Segment) fail("a tensor is stored in segments, which is not supported");
    if (field == Floats) append_all(fields.listed.floats, message.floats());
    if (field == Int32s || field == Int64s || field == UInt64s) append_all(fields.listed.integers, message.integers());
    if (field == Strings) fields.listed.strings.push_back(message.text());
    if (field == Name) result.name = message.text();
    if (field == Raw) fields.raw = message.bytes();
    if (field == Doubles) append_all(fields.listed.doubles, message.doubles());
    if (field == External) fields.external.insert(parse_entry(message));
    if (field == Location) fields.is_external = message.integer() != 0;
    if (field == kPlaceInFileField) fields.place = message.integers();
  }
  try {
    if (dtype_for(result.type)) result.value = tensor_from_fields(result.type, std::move(fields), files);
  } catch (const Error& error) {
    fail("tensor '{}': {}", result.name, error.what());
  }
  return result;
}

TensorProto parse_sparse_tensor(io::Message message, WeightFiles& files) {
  enum : std::uint32_t { Values = 1, Indices, Dims };
  TensorProto result;
  Tensor indices;
  Shape shape;
  while (message.next()) {
    if (message.field() == Values) result = parse_tensor(message.message(), files);
    if (message.field() == Indices) indices = parse_tensor(message.message(), files).value;
    if (message.field() != Dims) continue;
    for (const std::int64_t size : message.integers()) shape.push_back(size);
  }
  if (!result.value.defined()) return result;
  if (!indices.defined()) fail("sparse tensor '{}' has no indices", result.name);
  const PauseListeners pause;
  result.value =
      reshape(sparse_to_dense(indices, result.value, indices.rank() == 1 ? Shape{shape.elements()} : shape), shape);
  buffer_of(result.value);
  return result;
}

}  // namespace weft::onnx
