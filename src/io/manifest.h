// Finds the shards that a weights manifest names, on disk or by HTTP.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "io/weights.h"

namespace weft::io {

struct ManifestPlace {
  /// The file that holds the manifest.
  std::string url;
  /// The host that sent it in the end, if it came by HTTP. Requests for shards may be redirected there too.
  std::string served_from;
};

using GroupVisitor = std::function<void(const Json& json, const std::vector<WeightSpec>& specs, ShardStream& stream)>;

/// Checks the whole manifest first, and then opens one group after another.
void visit_manifest(const Json& manifest, const ManifestPlace& place, const LoadOptions& options,
                    const GroupVisitor& visit);
std::vector<Weight> read_manifest(const Json& manifest, const ManifestPlace& place, const LoadOptions& options);

}  // namespace weft::io
