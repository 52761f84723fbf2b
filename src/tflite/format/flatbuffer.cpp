#include "tflite/format/flatbuffer.h"

#include <bit>

#include "core/check.h"

namespace weft::tflite {
namespace {

static_assert(std::endian::native == std::endian::little, "FlatBuffers are little-endian, and are read as they are.");

// A vtable holds its own size and that of the table, and then an offset for each field.
constexpr int kVtableHeaderBytes = 4;

}  // namespace

Table::Table(ModelBytes& bytes, std::uint64_t position)
    : bytes_(&bytes), position_(position), vtable_(position - bytes.read<std::int32_t>(position)) {
  const int size = bytes.read<std::uint16_t>(vtable_);
  if (size < kVtableHeaderBytes || size % 2 != 0) fail("damaged: there is no table at offset {}", position);
  field_count_ = (size - kVtableHeaderBytes) / 2;
}

std::uint64_t Table::position_of(int field) const {
  if (field >= field_count_) return 0;
  const auto offset = bytes_->read<std::uint16_t>(vtable_ + kVtableHeaderBytes + std::uint64_t{2} * field);
  return offset != 0 ? position_ + offset : 0;
}

ByteRange Table::elements(int field, std::size_t bytes_each) const {
  if (!has(field)) return {};
  const std::uint64_t start = follow(position_of(field));
  const ByteRange range{start + sizeof(std::uint32_t), std::uint64_t{bytes_->read<std::uint32_t>(start)} * bytes_each};
  bytes_->require(range);
  return range;
}

std::string Table::string(int field) const {
  const std::vector<char> letters = vector<char>(field);
  return {letters.begin(), letters.end()};
}

Table Table::table(int field) const { return has(field) ? Table(*bytes_, follow(position_of(field))) : Table(); }

std::vector<Table> Table::tables(int field) const {
  const ByteRange range = elements(field, sizeof(std::uint32_t));
  std::vector<Table> found;
  for (std::uint64_t at = 0; at < range.size; at += sizeof(std::uint32_t)) {
    bytes_->charge(sizeof(Table));
    found.push_back({*bytes_, follow(range.offset + at)});
  }
  return found;
}

}  // namespace weft::tflite
