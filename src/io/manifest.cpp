#include "io/manifest.h"

#include <filesystem>
#include <optional>
#include <set>

#include "core/check.h"
#include "io/containment.h"
#include "io/http.h"
#include "io/url.h"

namespace weft::io {
namespace {

/// Turns the names in a manifest into shards.
class ShardSource {
 public:
  ShardSource(std::string_view url, const LoadOptions& options)
      : manifest_url_(without_query(url)), base_(local_path(url).value_or(std::string(url))), options_(options) {
    const std::string& prefix = options.weight_path_prefix;
    if (prefix.empty()) return;
    const std::string_view folder = without_query(prefix);
    base_ = std::string(folder) + (folder.ends_with('/') ? "" : "/") + prefix.substr(folder.size());
    base_ = local_path(base_).value_or(base_);
  }

  std::string locate(const std::string& name) const {
    const Check check{manifest_url_};
    check(!name.empty() && name.find('\0') == std::string::npos, "{} is not the name of a shard", Json(name).brief());
    const bool is_url = !scheme_of(name).empty();
    // Whatever the options say, a downloaded model never reads this machine's files.
    check(!is_url || is_http(name), "the shard {} is outside the model's folder, and not an HTTP address", name);
    std::string location = is_url ? name : sibling(base_, name);
    if (!is_url && name.starts_with('/')) location = is_http(base_) ? std::string(root_of(base_)) + name : name;
    check(options_.allow_outside_shards || is_inside(location),
          "the shard {} is outside the model's folder; allow outside shards only if you trust the model", name);
    return location;
  }

  Shard open(const std::string& location, const Progress& on_progress) {
    Shard shard{.name = std::string(without_query(location))};
    if (is_http(location)) {
      if (!http_) http_.emplace(is_http(manifest_url_) ? manifest_url_ : base_, options_.http);
      shard.bytes = own_bytes(http_->get(location, on_progress));
      shard.size = shard.bytes.view.size();
      refuse_placeholder(shard.bytes.view, shard.name);
      return shard;
    }
    std::error_code ignored;
    const std::filesystem::file_type type = std::filesystem::status(location, ignored).type();
    const Check check{location};
    check(type != std::filesystem::file_type::not_found, "this shard is missing; {} names it", manifest_url_);
    check(type == std::filesystem::file_type::regular || type == std::filesystem::file_type::none,
          "this shard is not a regular file");
    const InputFile file(location);
    shard.size = file.size();
    shard.version = file.version();
    std::string head(std::min<std::size_t>(shard.size, 512), '\0');
    file.read(0, head.data(), head.size());
    refuse_placeholder(head, location);
    return shard;
  }

 private:
  bool is_inside(const std::string& location) const {
    const std::string folder(without_query(sibling(base_, "")));
    if (is_http(location) != is_http(base_) || !location.starts_with(folder)) return false;
    const std::string_view name = without_query(location).substr(folder.size());
    if (is_http(location)) {
      std::string decoded = percent_decode(name);
      std::replace(decoded.begin(), decoded.end(), '\\', '/');
      return !climbs_out(decoded);
    }
    return !climbs_out(name) && !links_out(location, base_);
  }

  std::string manifest_url_;
  /// A file, or an empty name, in the shards' folder.
  std::string base_;
  const LoadOptions& options_;
  std::optional<HttpClient> http_;
};

struct ManifestGroup {
  const Json* json;
  std::vector<WeightSpec> specs;
  std::vector<std::string> locations;
};

}  // namespace

void visit_manifest(const Json& manifest, std::string_view url, const LoadOptions& options, const GroupVisitor& visit) {
  const Check check{without_query(url)};
  if (!manifest.is_null() && !manifest.is_array())
    check.fail("the weights manifest must be a list, got {}", manifest.brief());
  ShardSource source(url, options);
  std::vector<ManifestGroup> groups;
  std::set<std::string> named;
  for (const Json& json : manifest.items()) {
    const Json& paths = json["paths"];
    if (!paths.is_array())
      check.fail("a group in the weights manifest needs a list of \"paths\", got {}", json.brief());
    ManifestGroup group{.json = &json["weights"], .specs = parse_specs(json["weights"], check.subject)};
    for (const Json& path : paths.items()) {
      if (!path.is_string()) check.fail("the path of a shard must be a string, got {}", path.brief());
      group.locations.push_back(source.locate(path.as_string()));
      // Naming one file many times would let a small download fill any amount of memory.
      const bool is_new = named.insert(std::filesystem::path(group.locations.back()).lexically_normal()).second;
      check(is_new, "the shard {} is named twice", path.as_string());
    }
    groups.push_back(std::move(group));
  }

  std::size_t shards_done = 0;
  double reported = 0;
  const Progress on_shard_progress = [&](double fraction) {
    const double total = (shards_done + fraction) / named.size();
    if (options.on_progress && total > reported && total < 1) options.on_progress(reported = total);
  };
  for (const ManifestGroup& group : groups) {
    std::vector<Shard> shards;
    for (const std::string& location : group.locations) {
      shards.push_back(source.open(location, on_shard_progress));
      on_shard_progress(1);
      ++shards_done;
    }
    ShardStream stream(std::move(shards), options.map_files);
    visit(*group.json, group.specs, stream);
  }
  if (options.on_progress) options.on_progress(1);
}

std::vector<Weight> load_weights(const Json& manifest, std::string_view url, const LoadOptions& options) {
  std::vector<Weight> weights;
  visit_manifest(manifest, url, options, [&](const Json&, const std::vector<WeightSpec>& specs, ShardStream& stream) {
    read_weights(specs, stream, weights);
  });
  return weights;
}

}  // namespace weft::io
