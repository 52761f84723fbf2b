#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace weft::keras_reader {

/// Deflate shrinks nothing by more than this, so a file that claims to is damaged.
inline constexpr std::size_t kBestCompression = 1100;

struct ZipEntry {
  std::string contents;
  /// Their position in the archive, unless they are compressed.
  std::optional<std::uint64_t> start;
};

/// The entries with these names, in whichever folder of the archive. Their checksums are verified.
/// Vocabularies are among them, under their paths from "assets/" on.
std::map<std::string, ZipEntry> read_zip(std::string_view archive, std::initializer_list<std::string_view> names);

}  // namespace weft::keras_reader
