#pragma once

#include "converter/model_parts.h"

namespace weft::converter {

/// TF.js runs each node by itself. So this folds the scales and offsets that follow a convolution or a product into its
/// weights, and makes its bias and activation part of it. It leaves nodes that nothing reads.
void fuse_products(std::vector<tf::NodeDef>& nodes, ModelParts& parts);

}  // namespace weft::converter
