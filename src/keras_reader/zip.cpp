#include "keras_reader/zip.h"

#include <minizip/unzip.h>

#include <algorithm>
#include <memory>

#include "keras_reader/protocol.h"
#include "keras_reader/require.h"
#include "weft/limits.h"

namespace weft::keras_reader {
namespace {

struct ArchiveCursor {
  std::string_view bytes;
  std::size_t position = 0;

  static ArchiveCursor& of(voidpf stream) { return *static_cast<ArchiveCursor*>(stream); }

  zlib_filefunc64_def functions() {
    return {.zopen64_file = [](voidpf cursor, const void*, int) { return cursor; },
            .zread_file = [](voidpf, voidpf stream, void* out, uLong size) -> uLong {
              ArchiveCursor& cursor = of(stream);
              const std::size_t count = cursor.bytes.copy(static_cast<char*>(out), size, cursor.position);
              cursor.position += count;
              return count;
            },
            .ztell64_file = [](voidpf, voidpf stream) -> ZPOS64_T { return of(stream).position; },
            .zseek64_file = [](voidpf, voidpf stream, ZPOS64_T offset, int from) -> long {
              ArchiveCursor& cursor = of(stream);
              const std::size_t base = from == ZLIB_FILEFUNC_SEEK_SET   ? 0
                                       : from == ZLIB_FILEFUNC_SEEK_CUR ? cursor.position
                                                                        : cursor.bytes.size();
              if (offset > cursor.bytes.size() - base) return -1;
              cursor.position = base + offset;
              return 0;
            },
            .zclose_file = [](voidpf, voidpf) { return 0; },
            .zerror_file = [](voidpf, voidpf) { return 0; },
            .opaque = this};
  }
};

ZipEntry read_zip_entry(unzFile zip, const unz_file_info64& info, std::string_view name, std::size_t archive_bytes) {
  require(info.uncompressed_size <= static_cast<std::uint64_t>(limits().file_bytes),
          "{} has {} bytes, which exceeds limits().file_bytes", name, info.uncompressed_size);
  require((info.flag & 1) == 0, "{} is encrypted", name);
  require(info.uncompressed_size / kBestCompression <= archive_bytes && unzOpenCurrentFile(zip) == UNZ_OK,
          "the archive is damaged: {} cannot be opened", name);
  const auto start =
      info.compression_method == 0 ? std::optional<std::uint64_t>(unzGetCurrentFileZStreamPos64(zip)) : std::nullopt;
  std::string contents(info.uncompressed_size, '\0');
  for (std::size_t done = 0; done < contents.size();) {
    const int count =
        unzReadCurrentFile(zip, contents.data() + done, std::min<std::size_t>(contents.size() - done, 1 << 30));
    require(count > 0, "the archive is damaged: {} ends after {} of {} bytes", name, done, contents.size());
    done += count;
  }
  require(unzCloseCurrentFile(zip) == UNZ_OK, "the archive is damaged: {} does not match its checksum", name);
  return {std::move(contents), start};
}

}  // namespace

std::map<std::string, ZipEntry> read_zip(std::string_view archive, std::initializer_list<std::string_view> names) {
  ArchiveCursor cursor{archive};
  zlib_filefunc64_def functions = cursor.functions();
  const std::unique_ptr<void, int (*)(unzFile)> zip(unzOpen2_64("", &functions), unzClose);
  require(zip != nullptr, "the zip archive is truncated or damaged: its {} bytes hold no directory", archive.size());
  std::map<std::string, ZipEntry> entries;
  std::size_t room = archive.size();
  for (int status = unzGoToFirstFile(zip.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(zip.get())) {
    unz_file_info64 info{};
    char path[512] = {};
    require(status == UNZ_OK &&
                unzGetCurrentFileInfo64(zip.get(), &info, path, sizeof path - 1, nullptr, 0, nullptr, 0) == UNZ_OK,
            "the directory of the zip archive is damaged");
    std::replace(std::begin(path), std::end(path), '\\', '/');
    const std::string_view whole = path;
    std::string name(whole.substr(whole.rfind('/') + 1));
    const bool is_vocabulary = name == kVocabularyFile && whole.find(kAssetsFolder) != whole.npos;
    if (is_vocabulary) name = whole.substr(whole.rfind(kAssetsFolder));
    if ((!is_vocabulary && std::find(names.begin(), names.end(), name) == names.end()) || entries.contains(name))
      continue;
    entries[name] = read_zip_entry(zip.get(), info, name, room);
    // Entries do not overlap, so together they fit in the archive.
    room -= info.uncompressed_size / kBestCompression;
  }
  return entries;
}

}  // namespace weft::keras_reader
