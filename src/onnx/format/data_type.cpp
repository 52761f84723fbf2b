#include "onnx/format/data_type.h"

#include <algorithm>
#include <iterator>

#include "runner/tensor_values.h"

namespace weft::onnx {
namespace {

struct DataTypeRow {
  DataType type;
  std::string_view name;
  int bits;
  std::optional<DType> dtype = {};
};

constexpr DataTypeRow kDataTypeRows[] = {
    {DataType::Undefined, "unknown", 0},
    {DataType::Float, "float", 32, DType::Float32},
    {DataType::UInt8, "uint8", 8, DType::UInt8},
    {DataType::Int8, "int8", 8, DType::Int8},
    {DataType::UInt16, "uint16", 16, DType::UInt16},
    {DataType::Int16, "int16", 16, DType::Int16},
    {DataType::Int32, "int32", 32, DType::Int32},
    {DataType::Int64, "int64", 64, DType::Int64},
    {DataType::String, "string", 0, DType::String},
    {DataType::Bool, "bool", 8, DType::Bool},
    {DataType::Float16, "float16", 16, DType::Float16},
    {DataType::Double, "double", 64, DType::Float64},
    {DataType::UInt32, "uint32", 32, DType::UInt32},
    {DataType::UInt64, "uint64", 64, DType::UInt64},
    {DataType::Complex64, "complex64", 64, DType::Complex64},
    {DataType::Complex128, "complex128", 128},
    {DataType::BFloat16, "bfloat16", 16, DType::BFloat16},
    {DataType::Float8E4M3FN, "float8e4m3fn", 8},
    {DataType::Float8E4M3FNUZ, "float8e4m3fnuz", 8},
    {DataType::Float8E5M2, "float8e5m2", 8},
    {DataType::Float8E5M2FNUZ, "float8e5m2fnuz", 8},
    {DataType::UInt4, "uint4", 4, DType::UInt8},
    {DataType::Int4, "int4", 4, DType::Int8},
    {DataType::Float4E2M1, "float4e2m1", 4},
    {DataType::Float8E8M0, "float8e8m0", 8},
    {DataType::UInt2, "uint2", 2, DType::UInt8},
    {DataType::Int2, "int2", 2, DType::Int8},
};
static_assert(std::size(kDataTypeRows) == static_cast<std::size_t>(DataType::Int2) + 1);
static_assert(std::ranges::all_of(kDataTypeRows,
                                  [](const DataTypeRow& row) {
                                    return &row == &kDataTypeRows[static_cast<int>(row.type)];
                                  }),
              "a type is the index of its row");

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
