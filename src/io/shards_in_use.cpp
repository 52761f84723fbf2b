#include "io/shards_in_use.h"

#include <filesystem>

#include "io/atomic_file.h"
#include "io/file.h"
#include "io/url.h"

namespace weft::io {
namespace {

/// Larger JSON files hold data, and a save should not wait for them to be read.
constexpr std::uintmax_t kLargestModelFile = 128 << 20;

/// Adds the names of the files in `folder` that `file` needs, directly or through a link.
void add_named_shards(const std::filesystem::path& file, const std::filesystem::path& folder,
                      std::set<std::string>& names) {
  std::error_code error;
  if (std::filesystem::file_size(file, error) > kLargestModelFile) return;
  const auto add = [&](const std::filesystem::path& shard) {
    if (std::filesystem::equivalent(folder_of(shard.string()), folder, error)) names.insert(shard.filename().string());
  };
  try {
    const Bytes bytes = read_file(file.string());
    const bool is_utf16 = bytes.view.substr(0, 4).find('\0') != std::string_view::npos;
    if (!is_utf16 && bytes.view.find("\"paths\"") == std::string_view::npos) return;
    const Json json = Json::parse(bytes.view);
    for (const Json& group : (json.is_array() ? json : json["weightsManifest"]).items()) {
      for (const Json& path : group["paths"].items()) {
        const std::filesystem::path shard = file.parent_path() / path.as_string();
        add(shard);
        if (std::filesystem::is_symlink(shard, error)) add(std::filesystem::weakly_canonical(shard, error));
      }
    }
  } catch (const Error&) {
    // What cannot be loaded needs no shards.
  }
}

}  // namespace

std::set<std::string> shards_named_by(const std::string& file) {
  std::set<std::string> names;
  add_named_shards(file, folder_of(file), names);
  return names;
}

std::set<std::string> shards_of_other_models(const std::string& file) {
  const std::filesystem::path folder = folder_of(file);
  const std::filesystem::path own = folder / std::filesystem::path(file).filename();
  std::set<std::string> names;
  for (const std::filesystem::path& place : {folder, folder / ".."}) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(place, error), end; !error && entry != end; entry.increment(error)) {
      // Backups count too, such as model.json.bak.
      const std::string name = lower_case(entry->path().filename().string());
      const bool is_json = name.find(".json") != std::string::npos;
      if (!is_json || name.find(AtomicFile::kTemporaryMark) != std::string::npos) continue;
      std::error_code ignored;
      const bool is_own = std::filesystem::equivalent(entry->path(), own, ignored) &&
                          (entry->is_symlink(ignored) || std::filesystem::hard_link_count(own, ignored) == 1);
      if (entry->path() != own && !is_own) add_named_shards(entry->path(), folder, names);
    }
  }
  return names;
}

}  // namespace weft::io
