// Tables of the FlatBuffers format. A field is known by its position in the schema.
#pragma once

#include <string>
#include <vector>

#include "tflite/format/model_bytes.h"

namespace weft::tflite {

class Table {
 public:
  /// A table that the file leaves out, and so one with no fields.
  Table() = default;
  static Table root(ModelBytes& bytes) { return {bytes, bytes.read<std::uint32_t>(0)}; }

  /// No field from this one on is present.
  int field_count() const { return field_count_; }
  bool has(int field) const { return position_of(field) != 0; }

  template <class T>
  T scalar(int field, T fallback = {}) const {
    const std::uint64_t position = position_of(field);
    return position != 0 ? bytes_->read<T>(position) : fallback;
  }
  template <class T>
  std::vector<T> vector(int field) const {
    const ByteRange range = elements(field, sizeof(T));
    std::vector<T> values(range.size / sizeof(T));
    if (!values.empty()) bytes_->read(range, values.data());
    return values;
  }
  std::string string(int field) const;
  Table table(int field) const;
  std::vector<Table> tables(int field) const;
  /// Where the elements of a vector lie, which is within the file.
  ByteRange elements(int field, std::size_t bytes_each) const;

 private:
  Table(ModelBytes& bytes, std::uint64_t position);
  /// 0 if the field is absent.
  std::uint64_t position_of(int field) const;
  std::uint64_t follow(std::uint64_t position) const { return position + bytes_->read<std::uint32_t>(position); }

  ModelBytes* bytes_ = nullptr;
  std::uint64_t position_ = 0;
  std::uint64_t vtable_ = 0;
  int field_count_ = 0;
};

}  // namespace weft::tflite
