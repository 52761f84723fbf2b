#include "graph_model/format/data_type.h"

#include <algorithm>

#include "core/check.h"
#include "core/numbers.h"
#include "engine/record.h"
#include "weft/limits.h"
#include "weft/ops/creation.h"

namespace weft::tf {
namespace {

struct DataTypeInfo {
  DataType type;
  std::string_view name;
  int size;
  std::optional<DType> dtype;
};

constexpr DataTypeInfo kDataTypes[] = {
    {DataType::Invalid, "DT_INVALID", 0, {}},
    {DataType::Float, "DT_FLOAT", 4, DType::Float32},
    {DataType::Double, "DT_DOUBLE", 8, DType::Float64},
    {DataType::Int32, "DT_INT32", 4, DType::Int32},
    {DataType::Uint8, "DT_UINT8", 1, DType::UInt8},
    {DataType::Int16, "DT_INT16", 2, DType::Int16},
    {DataType::Int8, "DT_INT8", 1, DType::Int8},
    {DataType::String, "DT_STRING", 0, DType::String},
    {DataType::Complex64, "DT_COMPLEX64", 8, DType::Complex64},
    {DataType::Int64, "DT_INT64", 8, DType::Int64},
    {DataType::Bool, "DT_BOOL", 1, DType::Bool},
    {DataType::Qint8, "DT_QINT8", 1, DType::Int8},
    {DataType::Quint8, "DT_QUINT8", 1, DType::UInt8},
    {DataType::Qint32, "DT_QINT32", 4, DType::Int32},
    {DataType::Bfloat16, "DT_BFLOAT16", 2, DType::Float32},
    {DataType::Qint16, "DT_QINT16", 2, DType::Int16},
    {DataType::Quint16, "DT_QUINT16", 2, DType::UInt16},
    {DataType::Uint16, "DT_UINT16", 2, DType::UInt16},
    {DataType::Complex128, "DT_COMPLEX128", 16, {}},
    {DataType::Half, "DT_HALF", 2, DType::Float32},
    {DataType::Resource, "DT_RESOURCE", 0, {}},
    {DataType::Variant, "DT_VARIANT", 0, {}},
    {DataType::Uint32, "DT_UINT32", 4, DType::UInt32},
    {DataType::Uint64, "DT_UINT64", 8, DType::UInt64},
};
static_assert(std::size(kDataTypes) == static_cast<std::size_t>(DataType::Uint64) + 1);
static_assert(std::ranges::all_of(kDataTypes,
                                  [](const DataTypeInfo& row) {
                                    return &row == &kDataTypes[static_cast<int>(row.type)];
                                  }),
              "a type is the index of its row");

/// Up to this size a repeated value is written out, so that shapes and axes can be read while tracing.
constexpr std::int64_t kLargestWrittenFill = 4096;

/// The fields hold integers, and the bits of short floats, in 64 bits each.
Tensor listed_values(TensorFields& fields, DType dtype) {
  if (dtype == DType::String) return tensor(fields.strings);
  if (dtype == DType::Float64) return tensor(fields.reals);
  if (fields.type == DataType::Float || dtype == DType::Complex64) {
    const std::vector<float> reals(fields.reals.begin(), fields.reals.end());
    return tensor(reals.data(), reals.size() * sizeof(float) / element_bytes(dtype), dtype, {-1});
  }
  std::string bytes;
  for (const std::int64_t& value : fields.integers) {
    bytes.append(reinterpret_cast<const char*>(&value), stored_size(fields.type));
  }
  return tensor_from_bytes(fields.type, {std::ssize(fields.integers)}, bytes);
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
DType stored_dtype(DataType type) {
  if (type == DataType::Half || type == DataType::Bfloat16)
    return type == DataType::Half ? DType::Float16 : DType::BFloat16;
  if (!dtype_for(type)) fail("values of type {} are not supported", name_of(type));
  return *dtype_for(type);
}

int stored_size(DataType type) { return kDataTypes[static_cast<int>(type)].size; }

Tensor tensor_from_bytes(DataType type, const Shape& shape, std::string_view bytes) {
  const int size = stored_size(type);
  if (size == 0 || !dtype_for(type)) fail("values of type {} are not supported", name_of(type));
  if (bytes.size() % size != 0 || bytes.size() / size != shape.elements()) {
    fail("a {} tensor of shape {} cannot be made of {} bytes", name_of(type), shape, bytes.size());
  }
  const TensorType result{shape, *dtype_for(type)};
  const DType stored = type == DataType::Bool ? DType::UInt8 : stored_dtype(type);
  if (stored == result.dtype) return from_buffer(result, Buffer::copy_of(bytes.data(), bytes.size()));
  BufferPtr buffer = Buffer::allocate(result.bytes());
  cast_numbers(bytes.data(), stored, buffer->data(), result.dtype, shape.elements());
  return from_buffer(result, std::move(buffer));
}

Tensor tensor_from_fields(TensorFields fields) {
  const std::optional<DType> dtype = dtype_for(fields.type);
  if (!fields.content.empty() || !dtype) return tensor_from_bytes(fields.type, fields.shape, fields.content);
  const TensorType type{fields.shape, *dtype};
  const std::int64_t count = type.elements(), width = static_cast<std::int64_t>(element_bytes(*dtype));
  if (count > limits().tensor_bytes / width) {
    fail("a tensor of shape {} exceeds the limit of {} bytes (limits().tensor_bytes)", fields.shape,
         limits().tensor_bytes);
  }
  const Tensor listed = listed_values(fields, *dtype);
  if (listed.size() > count) fail("a tensor of shape {} has {} values", type.shape, listed.size());
  if (listed.size() <= 1 && count > kLargestWrittenFill) {
    return listed.size() == 0 ? zeros(type.shape, *dtype) : fill(type.shape, listed);
  }
  if (*dtype == DType::String) {
    fields.strings.resize(count, listed.size() == 0 ? "" : std::string(fields.strings.back()));
    return tensor(fields.strings, type.shape);
  }
  BufferPtr buffer = Buffer::allocate(type.bytes());
  char* const out = buffer->data<char>();
  const std::int64_t given = listed.size() * width;
  std::copy_n(buffer_of(listed)->data<char>(), given, out);
  for (std::int64_t i = given; i < count * width; ++i) out[i] = given == 0 ? '\0' : out[i - width];
  return from_buffer(type, std::move(buffer));
}

}  // namespace weft::tf
