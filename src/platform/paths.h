// The text of paths.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace weft::platform {

/// Whether paths have backslashes and drive letters. WebAssembly learns that only when it runs.
bool has_windows_paths();

/// The path that the rest of a file:// URL stands for. It may be relative, as in tfjs-node.
std::string path_in_file_url(std::string_view rest);
/// Up to and including the last separator.
std::string_view folder_prefix(std::string_view path);
/// "." for a bare name.
std::string folder_of(std::string_view path);
std::string file_name(std::string_view path);
std::string join_path(std::string_view folder, std::string_view name);
bool is_absolute(std::string_view path);
/// Without "." and inner "..", and with forward slashes.
std::string normal_path(std::string_view path);

/// Unlike the plain conversions, these do not go through Windows's code page.
std::filesystem::path from_utf8(std::string_view path);
std::string to_utf8(const std::filesystem::path& path);

}  // namespace weft::platform
