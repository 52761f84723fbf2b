// The child's records, as protocol.h describes them.
#pragma once

#include "keras_reader/hdf5_file.h"
#include "keras_reader/protocol.h"
#include "platform/child_process.h"

namespace weft::keras_reader {

class Answer {
 public:
  explicit Answer(const platform::ToParent& write) : write_(write) {}

  void text(std::string_view name, std::string_view contents) {
    begin(Record::Text, name);
    string(contents);
  }

  void array(std::string_view name, const Hdf5Array& array) {
    begin(array.doubles.empty() ? Record::Floats : Record::Doubles, name);
    sizes(array.shape);
    bytes(array.values.data(), array.values.size() * sizeof(float));
    bytes(array.doubles.data(), array.doubles.size() * sizeof(double));
  }

  void place(std::string_view name, const Shape& shape, std::uint64_t start) {
    begin(Record::Place, name);
    sizes(shape);
    number(static_cast<std::int64_t>(start));
  }

  void begin(Record kind, std::string_view first_text) {
    number(static_cast<std::int64_t>(kind));
    string(first_text);
  }

 private:
  void bytes(const void* data, std::size_t size) { write_({static_cast<const char*>(data), size}); }
  void number(std::int64_t value) { bytes(&value, sizeof value); }
  void sizes(const Shape& shape) {
    number(shape.rank());
    for (const std::int64_t size : shape) number(size);
  }
  void string(std::string_view value) {
    number(std::ssize(value));
    write_(value);
  }

  const platform::ToParent& write_;
};

}  // namespace weft::keras_reader
