// New models from the parts of others.
#pragma once

#include "weft/layers/model.h"

namespace weft {

/// The layers of `first`, whose outputs then go through the layers of `second`. The result shares those layers, so
/// their names must differ. It trains by Keras's rules if either model does.
LayersModel chain(const LayersModel& first, const LayersModel& second);

/// A picture model without its classifier. It shares the layers up to the one that pools or flattens the last feature
/// map, and gives [batch, features]. A model that ends with a feature map gets global average pooling.
/// `last_layer` names another place to cut.
LayersModel without_top(const LayersModel& model, std::string_view last_layer = {});

}  // namespace weft
