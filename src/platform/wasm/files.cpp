// Node's files. Emscripten's own would send each call to the main thread, and have no hard links, locks or drives.
#include "platform/files.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "platform/wasm/host.h"

WEFT_IMPORT(int, pathStatus, (const char* path, int follows, std::uint64_t* fields));
WEFT_IMPORT(int, realPath, (const char* path));
WEFT_IMPORT(int, listFolder, (const char* folder));
WEFT_IMPORT(int, makeFolders, (const char* folder));
WEFT_IMPORT(int, removeFolder, (const char* folder));
WEFT_IMPORT(int, removeFile, (const char* path));
WEFT_IMPORT(int, renameFile, (const char* from, const char* to));
WEFT_IMPORT(int, makeHardLink, (const char* from, const char* to));
WEFT_IMPORT(int, openFile, (const char* path, int mode, unsigned permissions, std::intptr_t* file));
WEFT_IMPORT(int, fileStatus, (int file, std::uint64_t* fields));
WEFT_IMPORT(int, readFile, (int file, void* out, std::size_t* bytes, double offset));
WEFT_IMPORT(int, writeFile, (int file, const char* data, std::size_t bytes));
WEFT_IMPORT(int, syncFile, (int file));
WEFT_IMPORT(int, closeFile, (int file));
/// Gives the lock's number, 0 while another holds it, and -1 if the folder cannot be locked.
WEFT_IMPORT(int, tryLock, (const char* folder));
WEFT_IMPORT(void, unlock, (int lock));

namespace weft::platform {
namespace {

/// The reply to a call that has failed is Node's code for the error.
std::error_code outcome(int status) {
  using enum std::errc;
  constexpr std::pair<std::string_view, std::errc> kCodes[] = {
      {"ENOENT", no_such_file_or_directory}, {"EACCES", permission_denied},
      {"EPERM", operation_not_permitted},    {"EEXIST", file_exists},
      {"ENOTDIR", not_a_directory},          {"EISDIR", is_a_directory},
      {"ENOSPC", no_space_on_device},        {"EROFS", read_only_file_system},
      {"EMFILE", too_many_files_open},       {"ELOOP", too_many_symbolic_link_levels},
      {"ENAMETOOLONG", filename_too_long},   {"EBUSY", device_or_resource_busy},
  };
  if (status == 0) return {};
  const std::string code = take_host_reply();
  const auto* found =
      std::find_if(std::begin(kCodes), std::end(kCodes), [&](const auto& row) { return row.first == code; });
  return std::make_error_code(found != std::end(kCodes) ? found->second : io_error);
}

template <class Ask>
std::error_code ask_status(FileStatus& status, const Ask& ask) {
  std::uint64_t fields[7] = {};
  const std::error_code error = outcome(ask(fields));
  status = {static_cast<FileKind>(fields[0]),
            fields[1],
            fields[2],
            fields[3],
            fields[4],
            static_cast<std::int64_t>(fields[5]),
            static_cast<unsigned>(fields[6] & 0777)};
  return error;
}

FileStatus status_at(const std::string& path, bool follows) {
  FileStatus status;
  const std::error_code error =
      ask_status(status, [&](std::uint64_t* fields) { return host_pathStatus(path.c_str(), follows, fields); });
  if (!error) return status;
  const bool is_missing = error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory;
  return {.kind = is_missing ? FileKind::Missing : FileKind::Unknown};
}

}  // namespace

FileStatus file_status(const std::string& path) { return status_at(path, true); }

FileStatus link_status(const std::string& path) { return status_at(path, false); }

std::optional<std::string> real_path(const std::string& path) {
  return outcome(host_realPath(path.c_str())) ? std::nullopt : std::optional(take_host_reply());
}

std::error_code list_folder(const std::string& folder, std::vector<std::string>& names) {
  if (const std::error_code error = outcome(host_listFolder(folder.c_str()))) return error;
  // Each name ends in a zero.
  const std::string reply = take_host_reply();
  for (std::size_t at = 0; at < reply.size(); at += names.back().size() + 1) names.emplace_back(&reply[at]);
  return {};
}

std::error_code make_folders(const std::string& folder) { return outcome(host_makeFolders(folder.c_str())); }

std::error_code remove_folder(const std::string& folder) { return outcome(host_removeFolder(folder.c_str())); }

void sync_folder(const std::string& folder) {
  File file;
  if (!file.open(folder, File::Mode::Read)) file.sync();  // Windows cannot, and the files are whole either way.
}

std::error_code remove_file(const std::string& path) { return outcome(host_removeFile(path.c_str())); }

std::error_code rename_file(const std::string& from, const std::string& to) {
  return outcome(host_renameFile(from.c_str(), to.c_str()));
}

std::error_code make_hard_link(const std::string& from, const std::string& to) {
  return outcome(host_makeHardLink(from.c_str(), to.c_str()));
}

std::error_code File::open(const std::string& path, Mode mode, unsigned permissions) {
  return outcome(host_openFile(path.c_str(), static_cast<int>(mode), permissions, &handle_));
}

std::error_code File::status(FileStatus& status) const {
  return ask_status(status, [&](std::uint64_t* fields) { return host_fileStatus(handle_, fields); });
}

std::error_code File::read(void* out, std::size_t& bytes, std::optional<std::uint64_t> offset) const {
  return outcome(host_readFile(handle_, out, &bytes, offset ? static_cast<double>(*offset) : -1));
}

std::error_code File::write(std::string_view bytes) const {
  return outcome(host_writeFile(handle_, bytes.data(), bytes.size()));
}

std::error_code File::sync() const { return outcome(host_syncFile(handle_)); }

std::error_code File::close() { return outcome(handle_ < 0 ? 0 : host_closeFile(std::exchange(handle_, -1))); }

FolderLock::FolderLock(const std::string& folder, Mode /*mode*/) {
  while ((handle_ = host_tryLock(folder.c_str())) == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

FolderLock::~FolderLock() {
  if (handle_ > 0) host_unlock(handle_);
}

}  // namespace weft::platform
