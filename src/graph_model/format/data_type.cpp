#include "graph_model/format/data_type.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/check.h"
#include "core/half.h"
#include "engine/record.h"
#include "weft/limits.h"
#include "weft/ops/creation.h"

namespace weft::tf {
namespace {

struct DataTypeInfo {
  std::string_view name;
  int size;
  std::optional<DType> dtype;
};

constexpr DataTypeInfo kDataTypes[] = {
    {"DT_INVALID", 0, {}},
    {"DT_FLOAT", 4, DType::Float32},
    {"DT_DOUBLE", 8, DType::Float32},
    {"DT_INT32", 4, DType::Int32},
    {"DT_UINT8", 1, DType::Int32},
    {"DT_INT16", 2, DType::Int32},
    {"DT_INT8", 1, DType::Int32},
    {"DT_STRING", 0, DType::String},
    {"DT_COMPLEX64", 8, DType::Complex64},
    {"DT_INT64", 8, DType::Int32},
    {"DT_BOOL", 1, DType::Bool},
    {"DT_QINT8", 1, DType::Int32},
    {"DT_QUINT8", 1, DType::Int32},
    {"DT_QINT32", 4, DType::Int32},
    {"DT_BFLOAT16", 2, DType::Float32},
    {"DT_QINT16", 2, DType::Int32},
    {"DT_QUINT16", 2, DType::Int32},
    {"DT_UINT16", 2, DType::Int32},
    {"DT_COMPLEX128", 16, DType::Complex64},
    {"DT_HALF", 2, DType::Float32},
    {"DT_RESOURCE", 0, {}},
    {"DT_VARIANT", 0, {}},
    {"DT_UINT32", 4, DType::Int32},
    {"DT_UINT64", 8, DType::Int32},
};

/// Up to this size a repeated value is written out, so that shapes and axes can be read while tracing.
constexpr std::int64_t kLargestWrittenFill = 4096;

std::int32_t saturate(double value) {
  using Range = std::numeric_limits<std::int32_t>;
  return value >= Range::max() ? Range::max() : value > Range::min() ? static_cast<std::int32_t>(value) : Range::min();
}

/// TensorFlow writes the ends of a 64-bit range, or their neighbours, to mean "no bound", as in slices.
bool is_int32_or_no_bound(double value) {
  return (value >= INT32_MIN && value <= INT32_MAX) || value == 0x1p64 || std::abs(value) == 0x1p63;
}

/// A tensor that throws when its values are needed. Files hold such numbers where inference never reads them, as in
/// the state of a random generator, so the load must go on.
Tensor unreadable_integers(DataType type, const Shape& shape, double culprit) {
  Tensor values = Node::pending({Prim::Input, {shape, DType::Int32}}, {});
  Node::of(values).deferred = std::make_shared<std::function<BufferPtr()>>([=]() -> BufferPtr {
    fail("a {} tensor of shape {} holds {}, which does not fit the int32 that weft computes with", name_of(type), shape,
         culprit);
  });
  return values;
}

template <class From>
std::optional<double> first_beyond_int32(std::string_view bytes) {
  for (; !bytes.empty(); bytes.remove_prefix(sizeof(From))) {
    From value;
    std::memcpy(&value, bytes.data(), sizeof(From));
    if (!is_int32_or_no_bound(static_cast<double>(value))) return static_cast<double>(value);
  }
  return std::nullopt;
}

float from_bfloat16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

template <class From, class Convert>
BufferPtr convert_elements(std::string_view bytes, Convert convert) {
  using To = decltype(convert(From{}));
  const std::size_t count = bytes.size() / sizeof(From);
  BufferPtr buffer = Buffer::allocate(count * sizeof(To));
  To* out = buffer->data<To>();
  for (std::size_t i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, bytes.data() + i * sizeof(From), sizeof(From));
    out[i] = convert(value);
  }
  return buffer;
}

template <class From>
BufferPtr convert_integers(std::string_view bytes) {
  return convert_elements<From>(bytes, [](From value) { return saturate(static_cast<double>(value)); });
}

BufferPtr convert_bytes(DataType type, std::string_view bytes) {
  switch (type) {
    case DataType::Double:
    case DataType::Complex128:
      return convert_elements<double>(bytes, [](double value) { return static_cast<float>(value); });
    case DataType::Bfloat16:
      return convert_elements<std::uint16_t>(bytes, from_bfloat16);
    case DataType::Half: {
      BufferPtr buffer = Buffer::allocate(bytes.size() * 2);
      widen_halves(bytes.data(), bytes.size() / 2, buffer->data<float>());
      return buffer;
    }
    case DataType::Bool:
      return convert_elements<std::uint8_t>(bytes, [](std::uint8_t value) { return value != 0; });
    case DataType::Uint8:
    case DataType::Quint8:
      return convert_integers<std::uint8_t>(bytes);
    case DataType::Int8:
    case DataType::Qint8:
      return convert_integers<std::int8_t>(bytes);
    case DataType::Uint16:
    case DataType::Quint16:
      return convert_integers<std::uint16_t>(bytes);
    case DataType::Int16:
    case DataType::Qint16:
      return convert_integers<std::int16_t>(bytes);
    case DataType::Int64:
      return convert_integers<std::int64_t>(bytes);
    case DataType::Uint64:
      return convert_integers<std::uint64_t>(bytes);
    default:
      return Buffer::copy_of(bytes.data(), bytes.size());
  }
}

float to_float(DataType type, double number) {
  if (type != DataType::Half && type != DataType::Bfloat16) return static_cast<float>(number);
  const auto bits = static_cast<std::uint16_t>(saturate(number));
  if (type == DataType::Bfloat16) return from_bfloat16(bits);
  float value = 0;
  widen_halves(&bits, 1, &value);
  return value;
}

template <class T>
Tensor repeat_last(std::vector<T> values, const Shape& shape) {
  const std::int64_t count = shape.elements();
  if (values.size() > count) fail("a tensor of shape {} has {} values", shape, values.size());
  const T last = values.empty() ? T{} : T{values.back()};
  if (values.size() <= 1 && count > kLargestWrittenFill) return fill(shape, tensor(std::vector<T>{last}, Shape{}));
  values.resize(count, last);
  return tensor(values, shape);
}

}  // namespace

DataType data_type_from_number(std::int64_t number) {
  constexpr std::int64_t kReferenceOffset = 100;
  if (number > kReferenceOffset) number -= kReferenceOffset;
  return number > 0 && number < std::size(kDataTypes) ? static_cast<DataType>(number) : DataType::Invalid;
}

DataType data_type_from_name(std::string_view name) {
  if (name.ends_with("_REF")) name.remove_suffix(4);
  for (std::size_t i = 0; i < std::size(kDataTypes); ++i) {
    if (kDataTypes[i].name == name) return static_cast<DataType>(i);
  }
  return DataType::Invalid;
}

std::string_view name_of(DataType type) { return kDataTypes[static_cast<int>(type)].name; }
std::optional<DType> dtype_for(DataType type) { return kDataTypes[static_cast<int>(type)].dtype; }
int stored_size(DataType type) { return kDataTypes[static_cast<int>(type)].size; }

bool fits(const Shape& shape, const PartialShape& pattern) {
  return !pattern || std::equal(shape.begin(), shape.end(), pattern->begin(), pattern->end(),
                                [](std::int64_t size, std::int64_t wanted) { return wanted < 0 || size == wanted; });
}

Tensor tensor_from_bytes(DataType type, const Shape& shape, std::string_view bytes) {
  const int size = stored_size(type);
  if (size == 0) fail("values of type {} are not supported", name_of(type));
  if (bytes.size() % size != 0 || bytes.size() / size != shape.elements()) {
    fail("a {} tensor of shape {} cannot be made of {} bytes", name_of(type), shape, bytes.size());
  }
  const std::optional<double> culprit = type == DataType::Int64    ? first_beyond_int32<std::int64_t>(bytes)
                                        : type == DataType::Uint64 ? first_beyond_int32<std::uint64_t>(bytes)
                                                                   : std::nullopt;
  if (culprit) return unreadable_integers(type, shape, *culprit);
  return from_buffer({.shape = shape, .dtype = *dtype_for(type)}, convert_bytes(type, bytes));
}

Tensor tensor_from_fields(TensorFields fields) {
  const std::optional<DType> dtype = dtype_for(fields.type);
  if (!fields.content.empty() || !dtype) return tensor_from_bytes(fields.type, fields.shape, fields.content);
  const std::int64_t element_bytes = *dtype == DType::String ? sizeof(std::string) : sizeof(float);
  if (fields.shape.elements() > limits().tensor_bytes / element_bytes) {
    fail("a tensor of shape {} exceeds the limit of {} bytes (limits().tensor_bytes)", fields.shape,
         limits().tensor_bytes);
  }
  const std::vector<double>& numbers = fields.numbers;
  switch (*dtype) {
    case DType::String:
      return repeat_last(std::move(fields.strings), fields.shape);
    case DType::Bool:
      return repeat_last(std::vector<bool>(numbers.begin(), numbers.end()), fields.shape);
    case DType::Int32: {
      const auto culprit = std::find_if_not(numbers.begin(), numbers.end(), is_int32_or_no_bound);
      if (stored_size(fields.type) == 8 && culprit != numbers.end())
        return unreadable_integers(fields.type, fields.shape, *culprit);
      std::vector<std::int32_t> values(numbers.size());
      std::transform(numbers.begin(), numbers.end(), values.begin(), [&](double number) {
        return saturate(fields.type == DataType::Uint32 && number > INT32_MAX ? number - 0x1p32 : number);
      });
      return repeat_last(std::move(values), fields.shape);
    }
    case DType::Complex64: {
      std::vector<std::complex<float>> values;
      for (std::size_t i = 0; i + 1 < numbers.size(); i += 2) values.emplace_back(numbers[i], numbers[i + 1]);
      return repeat_last(std::move(values), fields.shape);
    }
    default:
      break;
  }
  std::vector<float> values;
  values.reserve(numbers.size());
  for (const double number : numbers) values.push_back(to_float(fields.type, number));
  return repeat_last(std::move(values), fields.shape);
}

}  // namespace weft::tf
