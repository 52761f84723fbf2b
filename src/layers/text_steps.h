// A plan holds no strings. So the steps that read text run before it, and it takes their results as further inputs.
#pragma once

#include "layers/network.h"

namespace weft::layer_impl {

/// Keeps `network.text` up to date. The step is the network's last.
void note_text_step(Network& network, const Step& step);

struct TextResults {
  /// One for each of `network.text.steps`, for `run_network`.
  Tensors values;
  /// False if strings are left that a later step or an output needs. The values may then be undefined.
  bool fit_a_plan = true;
};

/// Runs those of the steps that `wanted` depends on. If the rest fits a plan, the strings among `inputs` are replaced
/// with a number that nothing reads.
TextResults run_text_steps(const Network& network, std::span<Tensor> inputs, const std::vector<Port>& wanted,
                           bool training);

}  // namespace weft::layer_impl
