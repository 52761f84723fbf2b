#include "io/manifest.h"

#include <optional>
#include <set>

#include "core/check.h"
#include "io/shard_source.h"
#include "io/url.h"
#include "platform/paths.h"

namespace weft::io {
namespace {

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
      const bool is_new = named.insert(platform::normal_path(group.locations.back())).second;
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
