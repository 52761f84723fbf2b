#include "onnx/format/data_type.h"

#include <iterator>

#include "runner/tensor_values.h"

namespace weft::onnx {
namespace {

struct DataTypeRow {
  std::string_view name;
  int bits;
  std::optional<DType> dtype = {};
};

constexpr DataTypeRow kDataTypeRows[] = {
    {"unknown", 0},
    {"float", 32, DType::Float32},
    {"uint8", 8, DType::UInt8},
    {"int8", 8, DType::Int8},
    {"uint16", 16, DType::UInt16},
    {"int16", 16, DType::Int16},
    {"int32", 32, DType::Int32},
    {"int64", 64, DType::Int64},
    {"string", 0, DType::String},
    {"bool", 8, DType::Bool},
    {"float16", 16, DType::Float16},
    {"double", 64, DType::Float64},
    {"uint32", 32, DType::UInt32},
    {"uint64", 64, DType::UInt64},
    {"complex64", 64, DType::Complex64},
    {"complex128", 128},
    {"bfloat16", 16, DType::BFloat16},
    {"float8e4m3fn", 8},
    {"float8e4m3fnuz", 8},
    {"float8e5m2", 8},
    {"float8e5m2fnuz", 8},
    {"uint4", 4, DType::UInt8},
    {"int4", 4, DType::Int8},
    {"float4e2m1", 4},
    {"float8e8m0", 8},
    {"uint2", 2, DType::UInt8},
    {"int2", 2, DType::Int8},
};
static_assert(std::size(kDataTypeRows) == static_cast<std::size_t>(DataType::Int2) + 1);

const DataTypeRow& row_of(DataType type) { return kDataTypeRows[static_cast<int>(type)]; }

}  // namespace

DataType data_type_from_number(std::int64_t number) {
  return number > 0 && number < std::ssize(kDataTypeRows) ? static_cast<DataType>(number) : DataType::Undefined;
}

std::string_view name_of(DataType type) { return row_of(type).name; }
int bits_of(DataType type) { return row_of(type).bits; }

std::optional<DType> exact_dtype(DataType type) { return bits_of(type) % 8 == 0 ? row_of(type).dtype : std::nullopt; }

std::optional<DType> dtype_for(DataType type) {
  const std::optional<DType> dtype = row_of(type).dtype;
  return dtype ? std::optional(runner::held_dtype(*dtype)) : std::nullopt;
}

}  // namespace weft::onnx
