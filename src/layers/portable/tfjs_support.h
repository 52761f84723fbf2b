// What official TF.js 4.22 can do with a layer.
#pragma once

#include "layers/layer_state.h"

namespace weft::layer_impl {

/// Why TF.js would refuse the layer, or compute other numbers. Empty if it would not. A `rank` of -1 is unknown.
std::string tfjs_objection(const std::string& class_name, const Json& config, int input_rank);
/// False for the classes that fail where a model calls them.
bool tfjs_runs(const std::string& class_name);
/// For a layer that TF.js has no objection to: whether it also learns as it does in the engine.
bool tfjs_trains_the_same(const std::string& class_name, const Json& config);
/// Whether the first output of the layer has a mask there.
bool tfjs_gives_mask(const std::string& class_name, const Json& config, bool given_mask);
bool tfjs_has_activation(const Json& activation);
/// Drops the options that only training reads and that TF.js refuses, from a config and those within it.
/// `with_constraints` drops those too, as TF.js applies them when it loads. Tells whether there were any.
bool drop_foreign_options(Json& config, bool with_constraints);

}  // namespace weft::layer_impl
