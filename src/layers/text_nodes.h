// A plan holds no strings. So the nodes that read text run before it, and it takes their results as further inputs.
#pragma once

#include "layers/network.h"

namespace weft::layer_impl {

/// Keeps `network.text` up to date. The node is the network's last.
void note_text_node(Network& network, const LayerNode& node);

struct TextResults {
  /// One for each of `network.text.nodes`, for `run_network`.
  Tensors values;
  /// False if strings are left that a later node or an output needs. The values may then be undefined.
  bool fit_a_plan = true;
};

/// Runs those of the nodes that `wanted` depends on. If the rest fits a plan, the strings among `inputs` are replaced
/// with a dummy number, since a plan takes no strings.
TextResults run_text_nodes(const Network& network, std::span<Tensor> inputs, const std::vector<Port>& wanted,
                           bool training);

}  // namespace weft::layer_impl
