// Which weight files the models in a folder need.
#pragma once

#include <set>
#include <string>

namespace weft::io {

/// The names of the files in its own folder that a model.json or a weights manifest needs. None if it is neither.
std::set<std::string> shards_named_by(const std::string& file);

/// The same for all that lie beside `file`, or in the folder above.
std::set<std::string> shards_of_other_models(const std::string& file);

}  // namespace weft::io
