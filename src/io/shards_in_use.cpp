#include "io/shards_in_use.h"

#include "core/text.h"
#include "io/atomic_file.h"
#include "io/file.h"
#include "io/text_encoding.h"
#include "io/url.h"
#include "platform/paths.h"

namespace weft::io {
namespace {

/// Larger JSON files hold data, and a save should not wait for them to be read.
constexpr std::uintmax_t kLargestModelFile = 128 << 20;

bool is_link(const std::string& path) { return platform::link_status(path).kind == platform::FileKind::Link; }

/// Adds the names of the files in `folder` that `file` needs, directly or through a link.
void add_named_shards(const std::string& file, const std::string& folder, std::set<std::string>& names) {
  const platform::FileStatus status = platform::file_status(file);
  if (status.kind != platform::FileKind::Regular || status.size > kLargestModelFile) return;
  const platform::FileStatus wanted = platform::file_status(folder);
  const auto add = [&](const std::string& shard) {
    if (platform::file_status(platform::folder_of(shard)).is_same_file(wanted))
      names.insert(platform::file_name(shard));
  };
  try {
    const Bytes bytes = read_file(file);
    std::string transcoded;
    const std::string_view text = as_utf8(bytes.view, transcoded, {file});
    if (text.find("\"paths\"") == std::string_view::npos) return;
    const Json json = Json::parse(text);
    for (const Json& group : (json.is_array() ? json : json["weightsManifest"]).items()) {
      for (const Json& path : group["paths"].items()) {
        const std::string shard =
            platform::is_absolute(path.as_string()) ? path.as_string() : sibling(file, path.as_string());
        add(shard);
        if (is_link(shard)) add(platform::real_path(shard).value_or(shard));
      }
    }
  } catch (const Error&) {
    // What cannot be loaded needs no shards.
  }
}

}  // namespace

std::set<std::string> shards_named_by(const std::string& file) {
  std::set<std::string> names;
  add_named_shards(file, platform::folder_of(file), names);
  return names;
}

std::set<std::string> shards_of_other_models(const std::string& file) {
  const std::string folder = platform::folder_of(file);
  const std::string own = platform::join_path(folder, platform::file_name(file));
  const platform::FileStatus own_status = platform::file_status(own);
  std::set<std::string> names;
  for (const std::string& place : {folder, platform::join_path(folder, "..")}) {
    std::vector<std::string> entries;
    platform::list_folder(place, entries);  // The folder above may be closed to this user.
    for (const std::string& entry : entries) {
      // Backups count too, such as model.json.bak.
      const std::string name = lower_case(entry);
      const bool is_json = name.find(".json") != std::string::npos;
      if (!is_json || name.find(AtomicFile::kTemporaryMark) != std::string::npos) continue;
      const std::string path = platform::join_path(place, entry);
      const bool is_own =
          platform::file_status(path).is_same_file(own_status) && (is_link(path) || own_status.hard_links == 1);
      if (path != own && !is_own) add_named_shards(path, folder, names);
    }
  }
  return names;
}

}  // namespace weft::io
