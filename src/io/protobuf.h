// Walks the fields of a binary protobuf message. Damage throws `Error`.
#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::io {

class Message {
 public:
  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  /// Moves to the next field, whether or not the last was read.
  bool next();
  std::uint32_t field() const { return field_; }

  std::int64_t integer() const;
  std::string_view bytes() const;
  std::string text() const { return std::string(bytes()); }
  Message message() const { return Message(bytes()); }
  /// The key and the value of a map's entry, where both are strings or messages.
  std::pair<std::string, std::string_view> map_entry() const;

  /// These take a single value or a packed list.
  std::vector<std::int64_t> integers() const;
  std::vector<float> floats() const;
  std::vector<double> doubles() const;
  std::uint32_t fixed32() const;

 private:
  void require(protozero::pbf_wire_type type) const;
  template <class T>
  std::vector<T> fixed_values(protozero::pbf_wire_type single) const;

  protozero::pbf_reader reader_;
  std::uint32_t field_ = 0;
  protozero::pbf_wire_type type_ = protozero::pbf_wire_type::unknown;
  std::uint64_t bits_ = 0;
  std::string_view bytes_;
};

/// Removes a varint from the start of `bytes`.
std::uint64_t take_varint(std::string_view& bytes);

}  // namespace weft::io
