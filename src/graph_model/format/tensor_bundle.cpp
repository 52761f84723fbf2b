#include "graph_model/format/tensor_bundle.h"

#include <cstring>
#include <functional>

#include "core/check.h"
#include "engine/record.h"
#include "graph_model/format/message.h"
#include "io/checksum.h"
#include "io/containment.h"
#include "platform/paths.h"

namespace weft::tf {
namespace {

// The index is a LevelDB table: blocks of entries, a block that lists those, and a footer that points to it.
constexpr std::size_t kFooterBytes = 48;
constexpr std::string_view kTableMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
constexpr std::size_t kBlockTrailerBytes = 5;
constexpr std::size_t kLongestKey = 1 << 16;

template <class T>
T load_unaligned(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

std::string_view take_bytes(std::string_view& bytes, std::uint64_t count) {
  if (count > bytes.size()) fail("it is truncated: {} bytes are needed, and {} are left", count, bytes.size());
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

/// The entries of the block that the start of `handle` points to.
std::string_view table_block(std::string_view file, std::string_view& handle) {
  take_bytes(file, take_varint(handle));
  const std::string_view block = take_bytes(file, take_varint(handle));
  const std::string_view trailer = take_bytes(file, kBlockTrailerBytes);
  if (io::masked_crc32c({block.data(), block.size() + 1}) != load_unaligned<std::uint32_t>(trailer.data() + 1)) {
    fail("it is damaged: a block does not match its checksum");
  }
  if (trailer[0] != 0) fail("compressed checkpoint indexes are not supported");
  const std::uint64_t restart_bytes =
      block.size() < 4 ? 4 : 4 * (std::uint64_t{load_unaligned<std::uint32_t>(&block[block.size() - 4])} + 1);
  if (restart_bytes > block.size()) fail("it is damaged: a block is too short");
  return block.substr(0, block.size() - restart_bytes);
}

void for_each_table_entry(std::string_view block,
                          const std::function<void(const std::string&, std::string_view)>& visit) {
  std::string key;
  while (!block.empty()) {
    const std::uint64_t shared = take_varint(block);
    const std::uint64_t added = take_varint(block);
    const std::uint64_t value_size = take_varint(block);
    if (shared > key.size() || shared > kLongestKey) fail("it is damaged: a key has an impossible length");
    key.resize(shared);
    key += take_bytes(block, added);
    visit(key, take_bytes(block, value_size));
  }
}

/// The lengths, a checksum of them, and then the characters.
Tensor bundled_strings(const Shape& shape, std::string_view bytes) {
  std::vector<std::uint64_t> lengths;
  for (std::int64_t i = shape.elements(); i > 0; --i) lengths.push_back(take_varint(bytes));
  take_bytes(bytes, sizeof(std::uint32_t));
  std::vector<std::string> strings;
  strings.reserve(lengths.size());
  for (const std::uint64_t length : lengths) strings.emplace_back(take_bytes(bytes, length));
  return tensor(strings, shape);
}

/// `path` is in the "variables" folder of a SavedModel.
std::string bundle_file(std::string path) {
  io::refuse_link_out(path, platform::folder_of(platform::folder_of(path)) + "/saved_model.pb");
  return path;
}

}  // namespace

TensorBundle::TensorBundle(std::string prefix) : prefix_(std::move(prefix)) {
  const std::string path = prefix_ + ".index";
  const io::Bytes index = io::read_file(bundle_file(path));
  const std::string_view file = index.view;
  io::refuse_placeholder(file, path);
  try {
    if (file.size() < kFooterBytes || !file.ends_with(kTableMagic)) fail("it is truncated, or not a checkpoint index");
    std::string_view footer = file.substr(file.size() - kFooterBytes);
    table_block(file, footer);  // The first handle is that of an unused block.
    const char* reached = file.data();
    for_each_table_entry(table_block(file, footer), [&](const std::string&, std::string_view handle) {
      const std::string_view block = table_block(file, handle);
      if (block.data() < reached) fail("it is damaged: blocks overlap");
      reached = block.data() + block.size() + 1;
      for_each_table_entry(block, [&](const std::string& key, std::string_view value) { add_entry(key, value); });
    });
  } catch (const Error& error) {
    Check{path}.fail("{}", error.what());
  }
}

void TensorBundle::add_entry(const std::string& key, std::string_view proto) {
  Message message(proto);
  if (key.empty()) {
    enum { ShardCount = 1, Endianness };
    while (message.next()) {
      if (message.field() == ShardCount) shard_count_ = message.integer();
      if (message.field() == Endianness && message.integer() != 0) fail("big-endian checkpoints are not supported");
    }
    return;
  }
  enum { Type = 1, Sizes, Shard, Offset, Size, Checksum, Slices };
  Entry& entry = entries_[key];
  while (message.next()) {
    if (message.field() == Type) entry.type = data_type_from_number(message.integer());
    if (message.field() == Sizes) entry.shape = shape_from_proto(message.message()).value_or(Shape{});
    if (message.field() == Shard) entry.shard = message.integer();
    if (message.field() == Offset) entry.offset = message.integer();
    if (message.field() == Size) entry.size = message.integer();
    if (message.field() == Checksum) entry.checksum = message.fixed32();
    if (message.field() == Slices) entry.slices.push_back(region_from_proto(message.message()));
  }
}

const TensorBundle::Entry& TensorBundle::entry_for(const std::string& key, std::string_view name) const {
  const auto found = entries_.find(key);
  if (found == entries_.end())
    fail("{}.index {} variable '{}'", prefix_, key == name ? "has no" : "lacks a part of", name);
  return found->second;
}

Tensor TensorBundle::read(const std::string& key, std::string_view slice) {
  const Entry& entry = entry_for(key, key);
  if (entry.slices.empty() && slice.empty()) return read_entry(entry, key);
  return read_region(key, entry, resolved_in(region_from_text(slice, entry.shape), entry.shape));
}

Tensor TensorBundle::read_region(const std::string& key, const Entry& entry, const Region& wanted) {
  const auto require_whole = [&](bool condition) {
    if (!condition) fail("{}.index is damaged: the parts of variable '{}' do not fit together", prefix_, key);
  };
  const TensorType type{shape_of(wanted), dtype_for(entry.type).value_or(stored_dtype(entry.type))};
  std::vector<std::pair<Region, Tensor>> parts;
  std::int64_t found = 0;
  for (const Region& listed : entry.slices.empty() ? std::vector<Region>{Region(entry.shape.rank())} : entry.slices) {
    const Region region = resolved_in(listed, entry.shape);
    const std::int64_t shared = shape_of(overlap_of(region, wanted)).elements();
    if (shared == 0) continue;
    const Tensor part = read_entry(entry.slices.empty() ? entry : entry_for(slice_key(key, listed), key), key);
    require_whole(part.shape() == shape_of(region) && part.dtype() == type.dtype &&
                  (found += shared) <= type.elements());
    parts.emplace_back(region, part);
  }
  require_whole(found == type.elements());
  const auto assembled = [&]<class T>(std::vector<T> values, std::int64_t width) {
    for (auto& [region, part] : parts) {
      const T* source = buffer_of(part)->template data<T>();
      for_each_shared_run(region, wanted, [&](std::int64_t from, std::int64_t to, std::int64_t count) {
        std::copy_n(source + from * width, count * width, values.begin() + to * width);
      });
      part = Tensor();  // Clang 14 would not destroy a temporary written as `{}` here.
    }
    return tensor(values.data(), type.elements(), type.dtype, type.shape);
  };
  if (type.dtype == DType::String) return assembled(std::vector<std::string>(type.elements()), 1);
  return assembled(std::vector<char>(type.bytes()), static_cast<std::int64_t>(element_bytes(type.dtype)));
}

Tensor TensorBundle::read_entry(const Entry& entry, std::string_view name) {
  const std::string path = fmt::format("{}.data-{:05}-of-{:05}", prefix_, entry.shard, shard_count_);
  if (!shards_.contains(entry.shard)) {
    const io::InputFile& opened = shards_.try_emplace(entry.shard, bundle_file(path)).first->second;
    io::refuse_placeholder(opened.read(0, std::min<std::size_t>(opened.size(), 512)).view, path);
  }
  try {
    const io::InputFile& shard = shards_.at(entry.shard);
    if (entry.offset > shard.size() || entry.size > shard.size() - entry.offset) {
      fail("it is truncated: {} bytes are needed from byte {}, and it has {}", entry.size, entry.offset, shard.size());
    }
    const io::Bytes stored = shard.read(entry.offset, entry.size);
    const std::string_view bytes = stored.view;
    if (entry.type == DataType::String) return bundled_strings(entry.shape, bytes);
    Tensor value = tensor_from_bytes(entry.type, entry.shape, bytes);
    if (io::masked_crc32c(bytes) != entry.checksum) fail("it is damaged: the bytes do not match their checksum");
    return value;
  } catch (const Error& error) {
    Check{path}.fail("variable '{}': {}", name, error.what());
  }
}

}  // namespace weft::tf
