// ONNX's element types.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "weft/dtype.h"

namespace weft::onnx {

/// Numbered as in the files.
enum class DataType : std::uint8_t {
  Undefined,
  Float,
  UInt8,
  Int8,
  UInt16,
  Int16,
  Int32,
  Int64,
  String,
  Bool,
  Float16,
  Double,
  UInt32,
  UInt64,
  Complex64,
  Complex128,
  BFloat16,
  Float8E4M3FN,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  UInt4,
  Int4,
  Float4E2M1,
  Float8E8M0,
  UInt2,
  Int2,
};

/// Undefined for a number that is not known.
DataType data_type_from_number(std::int64_t number);
/// Such as "float8e5m2".
std::string_view name_of(DataType type);
/// Of one stored element. 0 for strings.
int bits_of(DataType type);
/// The dtype with the same bits, if weft has one.
std::optional<DType> exact_dtype(DataType type);
/// What a graph holds the type in: float32 for the 16-bit floats, and a byte for each integer of 2 or 4 bits. Absent
/// for the floats of 8 bits or fewer, and for complex128.
std::optional<DType> dtype_for(DataType type);

}  // namespace weft::onnx
