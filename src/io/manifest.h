// Finds the shards that a weights manifest names, on disk or by HTTP.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "io/weights.h"

namespace weft::io {

using GroupVisitor = std::function<void(const Json& json, const std::vector<WeightSpec>& specs, ShardStream& stream)>;

/// Checks the whole manifest, which is in the file `url`, and then opens one group after another.
void visit_manifest(const Json& manifest, std::string_view url, const LoadOptions& options, const GroupVisitor& visit);

}  // namespace weft::io
