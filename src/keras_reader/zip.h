#pragma once

#include <map>
#include <string>
#include <string_view>

namespace weft::keras_reader {

/// Deflate shrinks nothing by more than this, so a file that claims to is damaged.
inline constexpr std::size_t kBestCompression = 1100;

/// The contents of the entries with these names, in whichever folder of the archive. Their checksums are verified.
/// Vocabularies are among them, under their paths from "assets/" on.
std::map<std::string, std::string> read_zip(std::string_view archive, std::initializer_list<std::string_view> names);

}  // namespace weft::keras_reader
