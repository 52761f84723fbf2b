#include "io/protobuf.h"

#include <cstring>

#include "core/check.h"

namespace weft::io {

using Wire = protozero::pbf_wire_type;

bool Message::next() {
  try {
    if (!reader_.next()) return false;
    field_ = reader_.tag();
    type_ = reader_.wire_type();
    if (type_ == Wire::length_delimited) {
      const protozero::data_view view = reader_.get_view();
      bytes_ = {view.data(), view.size()};
    } else {
      bits_ = type_ == Wire::varint    ? reader_.get_uint64()
              : type_ == Wire::fixed32 ? reader_.get_fixed32()
                                       : reader_.get_fixed64();
    }
    return true;
  } catch (const protozero::exception& error) {
    fail("the protobuf data is truncated or damaged ({})", error.what());
  }
}

void Message::require(Wire type) const {
  if (type_ != type) fail("the protobuf data is damaged, or of another kind: field {} has the wrong type", field_);
}

std::int64_t Message::integer() const {
  require(Wire::varint);
  return static_cast<std::int64_t>(bits_);
}

std::uint32_t Message::fixed32() const {
  require(Wire::fixed32);
  return static_cast<std::uint32_t>(bits_);
}

std::string_view Message::bytes() const {
  require(Wire::length_delimited);
  return bytes_;
}

std::pair<std::string, std::string_view> Message::map_entry() const {
  std::pair<std::string, std::string_view> result;
  for (Message entry = message(); entry.next();) {
    if (entry.field() == 1) result.first = entry.text();
    if (entry.field() == 2) result.second = entry.bytes();
  }
  return result;
}

std::vector<std::int64_t> Message::integers() const {
  if (type_ == Wire::varint) return {integer()};
  std::vector<std::int64_t> values;
  for (std::string_view rest = bytes(); !rest.empty();) values.push_back(static_cast<std::int64_t>(take_varint(rest)));
  return values;
}

template <class T>
std::vector<T> Message::fixed_values(Wire single) const {
  const std::string_view packed =
      type_ == single ? std::string_view(reinterpret_cast<const char*>(&bits_), sizeof(T)) : bytes();
  std::vector<T> values(packed.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), packed.data(), values.size() * sizeof(T));
  return values;
}

std::vector<float> Message::floats() const { return fixed_values<float>(Wire::fixed32); }
std::vector<double> Message::doubles() const { return fixed_values<double>(Wire::fixed64); }

std::uint64_t take_varint(std::string_view& bytes) {
  try {
    const char* position = bytes.data();
    const std::uint64_t value = protozero::decode_varint(&position, bytes.data() + bytes.size());
    bytes.remove_prefix(position - bytes.data());
    return value;
  } catch (const protozero::exception& error) {
    fail("the data is truncated or damaged ({})", error.what());
  }
}

}  // namespace weft::io
