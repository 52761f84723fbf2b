// What the standard library does alike on POSIX and Windows.
#include "platform/files.h"
#include "platform/paths.h"

namespace weft::platform {

std::optional<std::string> real_path(const std::string& path) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(from_utf8(path), error);
  return error ? std::nullopt : std::optional(to_utf8(real));
}

std::error_code list_folder(const std::string& folder, std::vector<std::string>& names) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(from_utf8(folder), error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(to_utf8(entry->path().filename()));
  }
  return error;
}

std::error_code make_folders(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(from_utf8(folder), error);
  return error;
}

std::error_code remove_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::remove_all(from_utf8(folder), error);
  return error;
}

}  // namespace weft::platform
