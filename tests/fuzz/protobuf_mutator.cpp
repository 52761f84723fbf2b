// It knows no schema: bytes that parse as a message count as one.
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <vector>

#include "fuzz/mutators.h"

namespace weft::test {
namespace {

using Wire = protozero::pbf_wire_type;

struct ProtoField {
  std::uint32_t number = 0;
  /// A hash of the numbers from the root to here. Fields with equal paths mean the same.
  std::size_t path = 0;
  Wire type = Wire::length_delimited;
  std::uint64_t bits = 0;
  /// Only one of these two is filled.
  std::string bytes;
  std::vector<ProtoField> fields;
};

void split_message(ProtoField& message, int depth) {
  constexpr std::uint32_t kLargestNumber = 20;
  std::vector<ProtoField> fields;
  try {
    for (protozero::pbf_reader reader(message.bytes); reader.next();) {
      if (reader.tag() > kLargestNumber || depth > 20) return;
      ProtoField field{.number = reader.tag(), .path = message.path * 31 + reader.tag(), .type = reader.wire_type()};
      if (field.type == Wire::fixed64) return;
      if (field.type == Wire::varint) field.bits = reader.get_uint64();
      if (field.type == Wire::fixed32) field.bits = reader.get_fixed32();
      if (field.type == Wire::length_delimited) field.bytes = reader.get_bytes();
      fields.push_back(std::move(field));
    }
  } catch (const protozero::exception&) {
    return;
  }
  message.bytes.clear();
  message.fields = std::move(fields);
  for (ProtoField& field : message.fields) split_message(field, depth + 1);
}

std::string join_message(const ProtoField& message) {
  std::string bytes = message.bytes;
  protozero::pbf_writer writer(bytes);
  for (const ProtoField& field : message.fields) {
    if (field.type == Wire::varint) writer.add_uint64(field.number, field.bits);
    if (field.type == Wire::fixed32) writer.add_fixed32(field.number, field.bits);
    if (field.type == Wire::length_delimited) writer.add_bytes(field.number, join_message(field));
  }
  return bytes;
}

std::vector<ProtoField*> all_fields(ProtoField& root) {
  std::vector<ProtoField*> all = {&root};
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (ProtoField& field : all[i]->fields) all.push_back(&field);
  }
  return all;
}

/// Puts a like field in the target's place, or adds a part of that field to the target.
void borrow_field(ProtoField& target, ProtoField& source, Random& random) {
  const std::vector<ProtoField*> all = all_fields(source);
  const ProtoField* other = all[random() % all.size()];
  for (int tries = 0; tries < 200 && other->path != target.path; ++tries) other = all[random() % all.size()];
  const bool adds = !other->fields.empty() && random() % 2 == 0;
  ProtoField copy = adds ? other->fields[random() % other->fields.size()] : *other;
  if (adds) {
    target.fields.push_back(std::move(copy));
  } else if (copy.number != 0) {
    target = std::move(copy);
  }
}

void change_field(ProtoField& target, Random& random) {
  const std::int64_t value = telling_integer(random);
  if (target.type != Wire::length_delimited) {
    target.bits = random() % 4 == 0 ? random() % 24 : value;
  } else if (!target.fields.empty() && random() % 2 == 0) {
    target.fields.erase(target.fields.begin() + static_cast<int>(random() % target.fields.size()));
  } else if (target.bytes.empty()) {
    target.fields.push_back({.number = static_cast<std::uint32_t>(1 + random() % 17),
                             .type = random() % 2 == 0 ? Wire::varint : Wire::length_delimited,
                             .bits = static_cast<std::uint64_t>(value)});
  } else if (target.bytes.size() % 4 == 0 && random() % 2 == 0) {
    target.bytes.replace(random() % (target.bytes.size() / 4) * 4, 4, reinterpret_cast<const char*>(&value), 4);
  } else {
    target.bytes = mutate_bytes(target.bytes);
  }
}

}  // namespace

std::optional<std::string> mutate_protobuf(std::string_view bytes, std::string_view donor, Random& random) {
  ProtoField root{.bytes = std::string(bytes)}, other{.bytes = std::string(donor)};
  split_message(root, 0);
  if (root.fields.empty()) return std::nullopt;
  split_message(other, 0);
  const std::vector<ProtoField*> all = all_fields(root);
  ProtoField& target = *all[random() % all.size()];
  if (!other.fields.empty() || random() % 3 == 0) {
    borrow_field(target, other.fields.empty() ? root : other, random);
  } else {
    change_field(target, random);
  }
  return join_message(root);
}

}  // namespace weft::test
