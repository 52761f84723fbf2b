#include "platform/files.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "platform/paths.h"
#include "platform/windows/win32.h"

namespace weft::platform {
namespace {

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr std::size_t kMostBytesAtOnce = std::size_t{1} << 30;

HANDLE as_handle(std::intptr_t number) { return reinterpret_cast<HANDLE>(number); }

std::uint64_t both_halves(DWORD high, DWORD low) { return std::uint64_t{high} << 32 | low; }

/// Opens a file or a folder. Null on failure.
Handle open_existing(const std::string& path, DWORD access, DWORD flags) {
  HANDLE handle = CreateFileW(wide_path(path).c_str(), access, kShareAll, nullptr, OPEN_EXISTING,
                              FILE_FLAG_BACKUP_SEMANTICS | flags, nullptr);
  return Handle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

bool read_status(HANDLE handle, FileStatus& status) {
  // File times count 100 ns from 1601.
  constexpr std::int64_t kTicksBefore1970 = 116'444'736'000'000'000;
  status = {.kind = FileKind::Other};
  if (GetFileType(handle) != FILE_TYPE_DISK) return true;
  BY_HANDLE_FILE_INFORMATION found;
  if (!GetFileInformationByHandle(handle, &found)) return false;
  const std::int64_t ticks = both_halves(found.ftLastWriteTime.dwHighDateTime, found.ftLastWriteTime.dwLowDateTime);
  status = {.kind = (found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? FileKind::Folder : FileKind::Regular,
            .device = found.dwVolumeSerialNumber,
            .id = both_halves(found.nFileIndexHigh, found.nFileIndexLow),
            .size = both_halves(found.nFileSizeHigh, found.nFileSizeLow),
            .hard_links = found.nNumberOfLinks,
            .modified_ns = static_cast<std::int64_t>(static_cast<std::uint64_t>(ticks - kTicksBefore1970) * 100)};
  // Files in a cloud's folder are reparse points too, but no links.
  FILE_ATTRIBUTE_TAG_INFO tag;
  if ((found.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
      GetFileInformationByHandleEx(handle, FileAttributeTagInfo, &tag, sizeof tag) &&
      IsReparseTagNameSurrogate(tag.ReparseTag)) {
    status.kind = FileKind::Link;
  }
  return true;
}

FileStatus status_at(const std::string& path, DWORD flags) {
  const Handle file = open_existing(path, FILE_READ_ATTRIBUTES, flags);
  FileStatus status;
  const std::error_code error = outcome(file != nullptr && read_status(file.get(), status));
  if (!error) return status;
  return {.kind = error == std::errc::no_such_file_or_directory ? FileKind::Missing : FileKind::Unknown};
}

/// Replaces `to` even while a reader has it open, which only NTFS supports.
bool rename_as_posix(const std::string& from, const std::string& to) {
  constexpr auto kFileRenameInfoEx = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  constexpr DWORD kReplaceWithPosixSemantics = 3;
  std::error_code ignored;
  const std::wstring target = std::filesystem::absolute(wide_path(to), ignored).make_preferred().wstring();
  std::vector<std::byte> storage(sizeof(FILE_RENAME_INFO) + sizeof(wchar_t) * target.size());
  auto* request = reinterpret_cast<FILE_RENAME_INFO*>(storage.data());
  std::memcpy(request, &kReplaceWithPosixSemantics, sizeof(DWORD));
  request->FileNameLength = static_cast<DWORD>(sizeof(wchar_t) * target.size());
  std::memcpy(request->FileName, target.data(), request->FileNameLength);
  const Handle file = open_existing(from, DELETE, 0);
  return file != nullptr &&
         SetFileInformationByHandle(file.get(), kFileRenameInfoEx, request, static_cast<DWORD>(storage.size()));
}

}  // namespace

bool has_windows_paths() { return true; }

FileStatus file_status(const std::string& path) { return status_at(path, 0); }

FileStatus link_status(const std::string& path) { return status_at(path, FILE_FLAG_OPEN_REPARSE_POINT); }

// `rename_file` writes through.
void sync_folder(const std::string&) {}

std::error_code remove_file(const std::string& path) { return outcome(DeleteFileW(wide_path(path).c_str())); }

std::error_code rename_file(const std::string& from, const std::string& to) {
  // A virus scanner holds a new file for a moment.
  constexpr DWORD kLongestPauseMs = 512;
  for (DWORD pause = 1;; pause *= 2) {
    const std::error_code error = outcome(MoveFileExW(wide_path(from).c_str(), wide_path(to).c_str(),
                                                      MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
    if (error != std::errc::permission_denied || pause > kLongestPauseMs) return error;
    if (rename_as_posix(from, to)) return {};
    Sleep(pause);
  }
}

std::error_code make_hard_link(const std::string& from, const std::string& to) {
  return outcome(CreateHardLinkW(wide_path(to).c_str(), wide_path(from).c_str(), nullptr));
}

std::error_code File::open(const std::string& path, Mode mode, unsigned /*permissions*/) {
  const bool reads = mode == Mode::Read;
  handle_ = reinterpret_cast<std::intptr_t>(
      CreateFileW(wide_path(path).c_str(), reads ? GENERIC_READ : GENERIC_WRITE, kShareAll, nullptr,
                  mode == Mode::Create ? CREATE_NEW : OPEN_EXISTING, reads ? FILE_FLAG_BACKUP_SEMANTICS : 0, nullptr));
  return outcome(as_handle(handle_) != INVALID_HANDLE_VALUE);
}

std::error_code File::status(FileStatus& status) const { return outcome(read_status(as_handle(handle_), status)); }

std::error_code File::read(void* out, std::size_t& bytes, std::optional<std::uint64_t> offset) const {
  OVERLAPPED place = {};
  place.Offset = static_cast<DWORD>(offset.value_or(0));
  place.OffsetHigh = static_cast<DWORD>(offset.value_or(0) >> 32);
  DWORD count = 0;
  const bool succeeded = ReadFile(as_handle(handle_), out, static_cast<DWORD>(std::min(bytes, kMostBytesAtOnce)),
                                  &count, offset ? &place : nullptr);
  bytes = count;
  return outcome(succeeded || GetLastError() == ERROR_HANDLE_EOF || GetLastError() == ERROR_BROKEN_PIPE);
}

std::error_code File::write(std::string_view bytes) const {
  for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
    const auto wanted = static_cast<DWORD>(std::min(bytes.size(), kMostBytesAtOnce));
    if (!WriteFile(as_handle(handle_), bytes.data(), wanted, &count, nullptr)) return outcome(false);
  }
  return {};
}

std::error_code File::sync() const { return outcome(FlushFileBuffers(as_handle(handle_))); }

std::error_code File::close() { return outcome(handle_ == -1 || CloseHandle(as_handle(std::exchange(handle_, -1)))); }

// A folder cannot be locked, so a mutex is named after it. Readers take turns too.
FolderLock::FolderLock(const std::string& folder, Mode /*mode*/) {
  const FileStatus status = file_status(folder);
  if (!status.exists()) return;
  const std::string name = R"(Global\weft-)" + std::to_string(status.device) + "-" + std::to_string(status.id);
  HANDLE mutex = CreateMutexW(nullptr, false, widen(name).c_str());
  if (mutex == nullptr) return;
  handle_ = reinterpret_cast<std::intptr_t>(mutex);
  WaitForSingleObject(mutex, INFINITE);
}

FolderLock::~FolderLock() {
  if (handle_ == -1) return;
  ReleaseMutex(as_handle(handle_));
  CloseHandle(as_handle(handle_));
}

}  // namespace weft::platform
