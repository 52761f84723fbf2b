// Activations, normalisation and recurrent cells.
#pragma once

#include <functional>
#include <vector>

#include "weft/tensor.h"

namespace weft {

Tensor relu(const Tensor& x);
Tensor relu6(const Tensor& x);
Tensor leaky_relu(const Tensor& x, float alpha = 0.2F);
Tensor prelu(const Tensor& x, const Tensor& alpha);
Tensor elu(const Tensor& x, float alpha = 1);
Tensor selu(const Tensor& x);
Tensor sigmoid(const Tensor& x);
/// `slope * x + offset`, clipped to [0, 1].
Tensor hard_sigmoid(const Tensor& x, float slope = 0.2F, float offset = 0.5F);
Tensor log_sigmoid(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor softsign(const Tensor& x);
Tensor swish(const Tensor& x);
Tensor hard_swish(const Tensor& x);
Tensor mish(const Tensor& x);
/// `approximate` chooses the form with tanh.
Tensor gelu(const Tensor& x, bool approximate = false);
Tensor softmax(const Tensor& logits, int axis = -1);
Tensor log_softmax(const Tensor& logits, int axis = -1);

/// `(x - mean) / sqrt(variance + epsilon) * scale + offset`. All broadcast. `offset` and `scale` may be left out.
Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance, const Tensor& offset = {},
                  const Tensor& scale = {}, float epsilon = 1e-3F);
/// `(x - mean) / sqrt(variance + epsilon)`, with the mean and variance of `x` over `axes`.
Tensor normalize(const Tensor& x, const Ints& axes = -1, float epsilon = 1e-3F);
/// `normalize(x) * scale + offset`. Both broadcast, and may be left out.
Tensor layer_norm(const Tensor& x, const Tensor& offset = {}, const Tensor& scale = {}, const Ints& axes = -1,
                  float epsilon = 1e-3F);
/// `x / sqrt(max(sum(x * x), epsilon))`.
Tensor l2_normalize(const Tensor& x, const Ints& axes = -1, float epsilon = 1e-12F);

/// `x / sqrt(mean(x * x) + epsilon) * scale` over the last axis. `scale` broadcasts, and may be left out.
Tensor rms_norm(const Tensor& x, const Tensor& scale = {}, float epsilon = 1e-6F);

struct LrnOptions {
  int depth_radius = 5;
  float bias = 1;
  float alpha = 1;
  float beta = 0.5F;
};

/// `x / (bias + alpha * s) ^ beta`, where s sums the squares within `depth_radius` along the last axis.
Tensor local_response_normalization(const Tensor& x, const LrnOptions& options = {});

/// Moves `average` toward `x` by `1 - decay`. Given a `step`, it corrects the bias of an average that began at zero.
Tensor moving_average(const Tensor& average, const Tensor& x, const Tensor& decay, const Tensor& step = {});

struct LstmState {
  Tensor c;
  Tensor h;
};

/// One step. The columns of `kernel` [inputs + units, 4 * units] are the input, new, forget and output gates.
LstmState basic_lstm_cell(const Tensor& forget_bias, const Tensor& kernel, const Tensor& bias, const Tensor& data,
                          const LstmState& state);

using LstmCell = std::function<LstmState(const Tensor& data, const LstmState& state)>;

/// One step of stacked cells, of which each reads the `h` of the one before.
std::vector<LstmState> multi_rnn_cell(const std::vector<LstmCell>& cells, const Tensor& data,
                                      const std::vector<LstmState>& states);

}  // namespace weft
