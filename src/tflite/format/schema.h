// The numbers that TFLite's schema gives to ops, types and options.
#pragma once

#include <optional>
#include <string>

#include "tflite/format/flatbuffer.h"
#include "tflite/format/model_def.h"

namespace weft::tflite {

inline constexpr int kCustomOpCode = 32;
inline constexpr int kInt4Code = 17;

std::string builtin_name(int code);
bool is_builtin_name(std::string_view name);
/// Absent for a type that weft lacks.
std::optional<DType> dtype_of_code(std::int64_t code);
std::string type_name(std::int64_t code);

/// The schema has two unions of option tables. Members of the second are numbered from here.
inline constexpr int kSecondUnion = 256;

/// Adds the table's fields to `node.options`, or sets `node.obstacle` if it has one that weft does not know.
void read_options(int member, const Table& table, OperatorDef& node);

}  // namespace weft::tflite
