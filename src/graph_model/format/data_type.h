// TensorFlow's element types, and how their stored values become tensors.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/tensor.h"

namespace weft::tf {

/// Numbered as in TensorFlow's files.
enum class DataType : std::uint8_t {
  Invalid,
  Float,
  Double,
  Int32,
  Uint8,
  Int16,
  Int8,
  String,
  Complex64,
  Int64,
  Bool,
  Qint8,
  Quint8,
  Qint32,
  Bfloat16,
  Qint16,
  Quint16,
  Uint16,
  Complex128,
  Half,
  Resource,
  Variant,
  Uint32,
  Uint64,
};

/// A reference type gives its base type, and an unknown one gives Invalid.
DataType data_type_from_number(std::int64_t number);
DataType data_type_from_name(std::string_view name);
/// Such as "DT_FLOAT".
std::string_view name_of(DataType type);
/// What holds the type here. Half and bfloat16 are held as float32. Absent for handles and complex128.
std::optional<DType> dtype_for(DataType type);
/// The dtype whose bits are those of the type.
DType stored_dtype(DataType type);
/// The bytes of one stored element, or 0 if they vary.
int stored_size(DataType type);
/// The bits in the fraction of a float type. Any other type counts as Float.
constexpr int fraction_bits(DataType type) {
  return type == DataType::Double ? 52 : type == DataType::Half ? 10 : type == DataType::Bfloat16 ? 7 : 23;
}

/// A shape with -1 for unknown sizes, or none if even the rank is unknown.
using PartialShape = std::optional<Shape>;

/// Packed little-endian elements.
Tensor tensor_from_bytes(DataType type, const Shape& shape, std::string_view bytes);

/// The fields of a TensorProto. At most one of those that hold values is set.
struct TensorFields {
  DataType type = DataType::Invalid;
  Shape shape;
  std::string_view content;
  /// Complex numbers come as pairs.
  std::vector<double> reals;
  /// With bools, and the bits of halves.
  std::vector<std::int64_t> integers;
  std::vector<std::string> strings;

  bool has_values() const { return !content.empty() || !reals.empty() || !integers.empty() || !strings.empty(); }
};

/// The last of too few values repeats, and no values mean zeros.
Tensor tensor_from_fields(TensorFields fields);

}  // namespace weft::tf
