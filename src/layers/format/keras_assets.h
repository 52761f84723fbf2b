// What `adapt` has learnt, which a .keras archive keeps beside the config. weft keeps it in the layers' options.
#pragma once

#include <map>
#include <string>

#include "weft/io.h"

namespace weft::layer_impl {

/// Fills in "vocabulary" and "idf_weights" within the description of a model, as Keras has written it. `texts` has the
/// archive's files by their paths. The weights that become options are removed.
void adopt_keras_assets(Json& model, const std::map<std::string, std::string>& texts, std::vector<io::Weight>& weights);
/// Adds the vocabularies of an unpacked archive to `texts`.
void read_keras_assets(const std::string& folder, std::map<std::string, std::string>& texts);

/// Rewrites a FeatureSpace that was saved by itself as the functional model that it stands for.
void expand_feature_space(Json& description);

}  // namespace weft::layer_impl
