#include "platform/paths.h"

#include <algorithm>

namespace weft::platform {
namespace {

bool starts_with_drive(std::string_view path) { return has_windows_paths() && path.size() >= 2 && path[1] == ':'; }

}  // namespace

std::string path_in_file_url(std::string_view rest) {
  return std::string(rest.starts_with('/') && starts_with_drive(rest.substr(1)) ? rest.substr(1) : rest);
}

std::string_view folder_prefix(std::string_view path) {
  const std::size_t length = path.find_last_of(has_windows_paths() ? "/\\" : "/") + 1;
  return path.substr(0, length == 0 && starts_with_drive(path) ? 2 : length);
}

std::string folder_of(std::string_view path) {
  const std::string_view prefix = folder_prefix(path);
  if (prefix.empty()) return ".";
  const std::size_t root = starts_with_drive(prefix) ? 3 : 1;
  return std::string(prefix.substr(0, std::max(prefix.size() - 1, root)));
}

std::string file_name(std::string_view path) { return std::string(path.substr(folder_prefix(path).size())); }

std::string join_path(std::string_view folder, std::string_view name) {
  return std::string(folder).append(folder_prefix(folder).size() == folder.size() ? "" : "/").append(name);
}

bool is_absolute(std::string_view path) { return !folder_prefix(path.substr(0, 1)).empty() || starts_with_drive(path); }

std::string normal_path(std::string_view path) {
  std::string forward(path);
  if (has_windows_paths()) std::replace(forward.begin(), forward.end(), '\\', '/');
  return to_utf8(from_utf8(forward).lexically_normal());
}

std::filesystem::path from_utf8(std::string_view path) { return std::u8string(path.begin(), path.end()); }

std::string to_utf8(const std::filesystem::path& path) {
  const std::u8string text = path.generic_u8string();
  return {text.begin(), text.end()};
}

}  // namespace weft::platform
