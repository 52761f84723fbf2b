#include "io/file.h"

#include <algorithm>
#include <atomic>

#include "core/buffer.h"
#include "core/check.h"
#include "core/pages.h"
#include "core/text.h"
#include "io/http.h"
#include "io/url.h"
#include "weft/limits.h"

namespace weft::io {
namespace {

std::atomic<int> open_input_files = 0;

FileVersion version_of(const platform::FileStatus& status) { return {status.id, status.size, status.modified_ns}; }

void check_file_size(std::string_view path, std::uint64_t bytes) {
  Check{path}(bytes <= static_cast<std::uint64_t>(limits().file_bytes),
              "the file exceeds the limit of {} bytes (limits().file_bytes)", limits().file_bytes);
}

}  // namespace

void require_success(std::error_code error, std::string_view path, std::string_view action) {
  if (error) Check{path}.fail("cannot {}: {}", action, error.message());
}

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  require_success(file_.open(path_, platform::File::Mode::Read), path_, "open the file");
  const platform::FileStatus found = status();
  Check{path_}(found.kind != platform::FileKind::Folder, "this is a folder, not a file");
  regular_ = found.kind == platform::FileKind::Regular;
  check_file_size(path_, found.size);
  // WebAssembly's sizes have 32 bits.
  Check{path_}(found.size <= SIZE_MAX, "the file has {} bytes, which is more than this build can address", found.size);
  version_ = version_of(found);
  ++open_input_files;
}

InputFile::~InputFile() { --open_input_files; }

int InputFile::open_count() { return open_input_files; }

platform::FileStatus InputFile::status() const {
  platform::FileStatus found;
  require_success(file_.status(found), path_, "read the file");
  return found;
}

void InputFile::require_unchanged() const {
  Check{path_}(version_of(status()) == version_, "the file was rewritten while it was being read");
}

void InputFile::read(std::size_t offset, void* out, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    std::size_t got = bytes - done;
    require_success(file_.read(static_cast<char*>(out) + done, got, offset + done), path_, "read the file");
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
    std::size_t got = bytes.size() - done;
    require_success(file_.read(bytes.data() + done, got), path_, "read the file");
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
