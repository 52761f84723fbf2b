#include "io/shard_source.h"

#include <algorithm>

#include "core/check.h"
#include "io/containment.h"
#include "io/url.h"
#include "platform/paths.h"

namespace weft::io {

ShardSource::ShardSource(std::string_view url, const LoadOptions& options)
    : manifest_url_(without_query(url)), base_(local_path(url).value_or(std::string(url))), options_(options) {
  const std::string& prefix = options.weight_path_prefix;
  if (prefix.empty()) return;
  const std::string_view folder = without_query(prefix);
  base_ = std::string(folder) + (folder.ends_with('/') ? "" : "/") + prefix.substr(folder.size());
  base_ = local_path(base_).value_or(base_);
}

std::string ShardSource::locate(const std::string& name) const {
  const Check check{manifest_url_};
  check(!name.empty() && name.find('\0') == std::string::npos, "{} is not the name of a shard", Json(name).brief());
  const bool is_url = !scheme_of(name).empty();
  // Whatever the options say, a downloaded model never reads this machine's files.
  check(!is_url || is_http(name), "the shard {} is outside the model's folder, and not an HTTP address", name);
  std::string location = is_url ? name : sibling(base_, name);
  if (is_http(base_) && name.starts_with('/')) location = parse_http_url(name, base_).whole;
  if (!is_url && !is_http(base_) && platform::is_absolute(name)) location = name;
  check(options_.allow_outside_shards || is_inside(location),
        "the shard {} is outside the model's folder; allow outside shards only if you trust the model", name);
  return location;
}

Shard ShardSource::open(const std::string& location, const Progress& on_progress) {
  Shard shard{.name = std::string(without_query(location))};
  if (is_http(location)) {
    if (!http_) http_.emplace(is_http(manifest_url_) ? manifest_url_ : base_, options_.http);
    shard.bytes = own_bytes(http_->get(location, on_progress));
    shard.size = shard.bytes.view.size();
    refuse_placeholder(shard.bytes.view, shard.name);
    return shard;
  }
  const platform::FileKind kind = platform::file_status(location).kind;
  const Check check{location};
  check(kind != platform::FileKind::Missing, "this shard is missing; {} names it", manifest_url_);
  check(kind == platform::FileKind::Regular || kind == platform::FileKind::Unknown, "this shard is not a regular file");
  const InputFile file(location);
  shard.size = file.size();
  shard.version = file.version();
  std::string head(std::min<std::size_t>(shard.size, 512), '\0');
  file.read(0, head.data(), head.size());
  refuse_placeholder(head, location);
  return shard;
}

bool ShardSource::is_inside(const std::string& location) const {
  if (is_http(location) != is_http(base_)) return false;
  const std::string folder = sibling(base_, "");
  if (!is_http(location)) {
    return location.starts_with(folder) && !climbs_out(location.substr(folder.size())) && !links_out(location, base_);
  }
  const HttpUrl shard = parse_http_url(location), home = parse_http_url(folder);
  if (shard.origin != home.origin || !shard.path.starts_with(home.path)) return false;
  // A server may decode "%2e%2e%2f", or take a backslash for a slash.
  std::string name = percent_decode(shard.path.substr(home.path.size()));
  std::replace(name.begin(), name.end(), '\\', '/');
  return !climbs_out(name);
}

}  // namespace weft::io
