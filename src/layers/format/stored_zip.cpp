// Releases hold only the half of minizip that reads.
#include <zlib.h>

#include "layers/format/keras_writer.h"
#include "layers/layer_state.h"

namespace weft::layer_impl {
namespace {

/// Each field is a value and its width in bytes.
void append_fields(std::string& out, std::initializer_list<std::pair<std::uint64_t, int>> fields) {
  for (const auto& [value, bytes] : fields) {
    for (int i = 0; i < bytes; ++i) out += static_cast<char>(value >> (8 * i));
  }
}

}  // namespace

std::string stored_zip(const std::vector<std::pair<std::string_view, std::string_view>>& files) {
  constexpr std::uint64_t kVersion = 20, kFirstDayOf1980 = 0x21, kMostBytes = 0xffff0000;
  std::string archive, directory;
  for (const auto& [name, contents] : files) {
    require(archive.size() + std::uint64_t{contents.size()} < kMostBytes,
            "weft writes .keras files of up to 4 GB; save a .weights.h5 file");
    const std::uint64_t checksum = crc32_z(0, reinterpret_cast<const Bytef*>(contents.data()), contents.size());
    // The version that it needs, the flags, the method, the time and date, the checksum, and four lengths.
    std::string entry;
    append_fields(entry, {{kVersion, 2}, {0, 6}, {kFirstDayOf1980, 2}, {checksum, 4}});
    append_fields(entry, {{contents.size(), 4}, {contents.size(), 4}, {name.size(), 2}, {0, 2}});
    directory += "PK\1\2";
    append_fields(directory, {{kVersion, 2}});
    directory += entry;
    append_fields(directory, {{0, 6}, {0, 4}, {archive.size(), 4}});
    directory += name;
    archive.append("PK\3\4").append(entry).append(name).append(contents);
  }
  const std::size_t start = archive.size();
  archive.append(directory).append("PK\5\6");
  append_fields(archive, {{0, 4}, {files.size(), 2}, {files.size(), 2}, {directory.size(), 4}, {start, 4}, {0, 2}});
  return archive;
}

}  // namespace weft::layer_impl
