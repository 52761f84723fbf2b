#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "core/buffer.h"
#include "core/check.h"
#include "core/pages.h"
#include "io/http.h"
#include "io/url.h"
#include "weft/limits.h"

namespace weft::io {
namespace {

std::atomic<int> open_input_files = 0;

FileVersion version_of(const struct stat& status) {
  return {status.st_ino, static_cast<std::uint64_t>(status.st_size),
          status.st_mtim.tv_sec * std::int64_t{1'000'000'000} + status.st_mtim.tv_nsec};
}

void check_file_size(std::string_view path, std::uint64_t bytes) {
  Check{path}(bytes <= static_cast<std::uint64_t>(limits().file_bytes),
              "the file exceeds the limit of {} bytes (limits().file_bytes)", limits().file_bytes);
}

}  // namespace

void fail_with_errno(std::string_view path, std::string_view action) {
  Check{path}.fail("cannot {}: {}", action, std::generic_category().message(errno));
}

InputFile::InputFile(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail_with_errno(path_, "open the file");
  try {
    struct stat status = {};
    if (fstat(descriptor_, &status) != 0) fail_with_errno(path_, "read the file");
    Check{path_}(!S_ISDIR(status.st_mode), "this is a folder, not a file");
    regular_ = S_ISREG(status.st_mode);
    check_file_size(path_, status.st_size);
    version_ = version_of(status);
    ++open_input_files;
  } catch (...) {
    close(descriptor_);
    throw;
  }
}

InputFile::~InputFile() {
  close(descriptor_);
  --open_input_files;
}

int InputFile::open_count() { return open_input_files; }

void InputFile::require_unchanged() const {
  struct stat status = {};
  if (fstat(descriptor_, &status) != 0) fail_with_errno(path_, "read the file");
  Check{path_}(version_of(status) == version_, "the file was rewritten while it was being read");
}

void InputFile::read(std::size_t offset, void* out, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t got = pread(descriptor_, static_cast<char*>(out) + done, bytes - done, offset + done);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail_with_errno(path_, "read the file");
    Check{path_}(got > 0, "the file was rewritten while it was being read");
    done += got;
  }
  require_unchanged();
}

Bytes InputFile::read(std::size_t offset, std::size_t bytes) const {
  const std::shared_ptr<Pages> pages(new Pages(), [](const Pages* own) {
    free_pages(*own);
    delete own;
  });
  *pages = allocate_pages(bytes + Buffer::kSlack);
  read(offset, pages->data, bytes);
  return {.view = {reinterpret_cast<const char*>(pages->data), bytes}, .owner = pages};
}

std::string InputFile::read_rest() const {
  std::string bytes(size() + 2 * Buffer::kSlack, '\0');
  std::size_t done = 0;
  while (true) {
    if (done == bytes.size()) bytes.resize(2 * done);
    const ssize_t got = ::read(descriptor_, bytes.data() + done, bytes.size() - done);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail_with_errno(path_, "read the file");
    if (got == 0) break;
    done += got;
    check_file_size(path_, done);
  }
  if (regular_ && size() > 0) require_unchanged();
  bytes.resize(done);
  return bytes;
}

Bytes own_bytes(std::string bytes) {
  const std::size_t size = bytes.size();
  bytes.resize(size + Buffer::kSlack);
  auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {.view = {owner->data(), size}, .owner = owner};
}

Bytes read_file(const std::string& path) {
  // The system's own small files, such as those in /sys, do not have the size that they claim.
  constexpr std::size_t kLarge = 64 << 10;
  const InputFile file(path);
  return file.is_regular() && file.size() >= kLarge ? file.read(0, file.size()) : own_bytes(file.read_rest());
}

Bytes fetch(std::string_view url, const HttpOptions& options, const Progress& on_progress) {
  if (const auto path = local_path(url)) return read_file(*path);
  Check{url}(is_http(url), "expected a path, or a file://, http:// or https:// URL");
  return own_bytes(HttpClient(url, options).get(url, on_progress));
}

void refuse_placeholder(std::string_view bytes, std::string_view source) {
  const Check check{source};
  check(!bytes.starts_with("version https://git-lfs"),
        "this is a Git LFS pointer, not the file itself; run `git lfs pull` in its repository");
  std::string head = lower_case(bytes.substr(0, 512));
  head.erase(0, head.find_first_not_of("\xEF\xBB\xBF \t\r\n"));
  for (const std::string_view tag : {"<!doctype html", "<html", "<head>", "<body>", "<!-- ", "<?xml "}) {
    check(!head.starts_with(tag),
          "this is a web page (HTML), not the file itself; download it again from the address of the raw file");
  }
}

std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, std::max<std::size_t>(slash, 1));
}

std::string read_bytes(std::string_view url, const HttpOptions& options) {
  return std::string(fetch(url, options).view);
}

Json read_json(std::string_view url, const HttpOptions& options) {
  return parse_json_file(fetch(url, options).view, url);
}

Json parse_json_file(std::string_view bytes, std::string_view source) {
  refuse_placeholder(bytes, source);
  return Json::parse(bytes, source);
}

}  // namespace weft::io
