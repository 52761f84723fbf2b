// The built-in layers, with TF.js's defaults. A layer without a name gets a unique one. Sizes, strides and rates have
// an entry for each spatial axis, or one for all. `Layer(class_name, config)` reaches the rarer classes and options.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "weft/layers/model.h"
#include "weft/ops/padding.h"
#include "weft/ops/shape.h"

namespace weft {

enum class Activation : std::uint8_t {
  Linear,
  Elu,
  Exponential,
  Gelu,
  GeluNew,      ///< The approximation with tanh.
  HardSigmoid,  ///< With the slope 0.2.
  HardSwish,
  LogSoftmax,
  Mish,
  Relu,
  Relu6,
  Selu,
  Sigmoid,
  Softmax,
  Softplus,
  Softsign,
  Swish,
  Tanh,
};

namespace layers {

/// The first layer of a `Sequential` model.
Layer input(const InputOptions& options);

struct DenseOptions {
  std::int64_t units = 0;
  Activation activation = Activation::Linear;
  bool use_bias = true;
  WeightOptions kernel = {};
  WeightOptions bias = {};
  Regularizer activity_regularizer = {};
  std::string name = {};
};

struct EinsumDenseOptions {
  /// Such as "abc,cd->abd": the input, the kernel and the output.
  std::string equation = {};
  /// Without the batch axis.
  Shape output_shape = {};
  /// The output's labels that the bias runs along. Empty for no bias.
  std::string bias_axes = {};
  Activation activation = Activation::Linear;
  WeightOptions kernel = {};
  WeightOptions bias = {};
  std::string name = {};
};

struct EmbeddingOptions {
  std::int64_t input_dim = 0;
  std::int64_t output_dim = 0;
  /// Later layers skip the steps whose index is 0.
  bool mask_zero = false;
  WeightOptions embeddings = {};
  std::string name = {};
};

Layer dense(const DenseOptions& options);
Layer einsum_dense(const EinsumDenseOptions& options);
Layer embedding(const EmbeddingOptions& options);

struct ConvLayerOptions {
  /// Not used by depthwise layers.
  std::int64_t filters = 0;
  Ints kernel_size = {};
  Ints strides = 1;
  /// Valid, Same or Causal.
  Padding::Mode padding = Padding::Valid;
  Ints dilation_rate = 1;
  std::int64_t groups = 1;
  /// For depthwise and separable layers.
  std::int64_t depth_multiplier = 1;
  DataFormat data_format = DataFormat::ChannelsLast;
  Activation activation = Activation::Linear;
  bool use_bias = true;
  /// In a separable layer, for both kernels.
  WeightOptions kernel = {};
  WeightOptions bias = {};
  Regularizer activity_regularizer = {};
  std::string name = {};
};

Layer conv1d(const ConvLayerOptions& options);
Layer conv2d(const ConvLayerOptions& options);
Layer conv3d(const ConvLayerOptions& options);
Layer conv1d_transpose(const ConvLayerOptions& options);
Layer conv2d_transpose(const ConvLayerOptions& options);
Layer conv3d_transpose(const ConvLayerOptions& options);
Layer depthwise_conv1d(const ConvLayerOptions& options);
Layer depthwise_conv2d(const ConvLayerOptions& options);
Layer separable_conv1d(const ConvLayerOptions& options);
Layer separable_conv2d(const ConvLayerOptions& options);

struct PoolLayerOptions {
  Ints pool_size = 2;
  /// Empty stands for `pool_size`.
  Ints strides = {};
  Padding::Mode padding = Padding::Valid;
  DataFormat data_format = DataFormat::ChannelsLast;
  std::string name = {};
};

struct GlobalPoolOptions {
  bool keep_dims = false;
  DataFormat data_format = DataFormat::ChannelsLast;
  std::string name = {};
};

Layer max_pooling1d(const PoolLayerOptions& options = {});
Layer max_pooling2d(const PoolLayerOptions& options = {});
Layer max_pooling3d(const PoolLayerOptions& options = {});
Layer average_pooling1d(const PoolLayerOptions& options = {});
Layer average_pooling2d(const PoolLayerOptions& options = {});
Layer average_pooling3d(const PoolLayerOptions& options = {});
Layer global_max_pooling1d(const GlobalPoolOptions& options = {});
Layer global_max_pooling2d(const GlobalPoolOptions& options = {});
Layer global_max_pooling3d(const GlobalPoolOptions& options = {});
Layer global_average_pooling1d(const GlobalPoolOptions& options = {});
Layer global_average_pooling2d(const GlobalPoolOptions& options = {});
Layer global_average_pooling3d(const GlobalPoolOptions& options = {});

struct BatchNormalizationOptions {
  int axis = -1;
  float momentum = 0.99F;
  float epsilon = 1e-3F;
  bool center = true;
  bool scale = true;
  WeightOptions gamma = {};
  WeightOptions beta = {};
  std::string name = {};
};

struct LayerNormalizationOptions {
  Ints axes = -1;
  float epsilon = 1e-3F;
  bool center = true;
  bool scale = true;
  WeightOptions gamma = {};
  WeightOptions beta = {};
  std::string name = {};
};

struct GroupNormalizationOptions {
  /// -1 gives each channel a group of its own.
  std::int64_t groups = 32;
  int axis = -1;
  float epsilon = 1e-3F;
  bool center = true;
  bool scale = true;
  std::string name = {};
};

/// A frozen batch normalization uses its moving statistics even in training.
Layer batch_normalization(const BatchNormalizationOptions& options = {});
Layer layer_normalization(const LayerNormalizationOptions& options = {});
Layer group_normalization(const GroupNormalizationOptions& options = {});
Layer rms_normalization(float epsilon = 1e-6F, std::string name = {});
Layer unit_normalization(const Ints& axes = -1, std::string name = {});

struct RecurrentOptions {
  /// The filters, for a convolutional layer.
  std::int64_t units = 0;
  Activation activation = Activation::Tanh;
  Activation recurrent_activation = Activation::HardSigmoid;
  bool use_bias = true;
  /// LSTM: the bias of the forget gate starts at one.
  bool unit_forget_bias = false;
  /// GRU: the reset gate applies after the recurrent product, as in Keras.
  bool reset_after = false;
  float dropout = 0;
  float recurrent_dropout = 0;
  bool return_sequences = false;
  /// The final states follow as further outputs. Further inputs are the initial states.
  bool return_state = false;
  bool go_backwards = false;
  /// Each call starts from the states that the last one ended with.
  bool stateful = false;
  WeightOptions kernel = {};
  WeightOptions recurrent_kernel = {};
  WeightOptions bias = {};
  std::string name = {};
};

/// How `bidirectional` combines its two directions. None keeps them as two outputs.
enum class MergeMode : std::uint8_t { Concat, Sum, Multiply, Average, None };

Layer simple_rnn(const RecurrentOptions& options);
Layer gru(const RecurrentOptions& options);
Layer lstm(const RecurrentOptions& options);
Layer conv_lstm2d(const RecurrentOptions& options, const Ints& kernel_size, Padding::Mode padding = Padding::Valid);
/// Runs two new copies of a recurrent layer, one in each direction.
Layer bidirectional(const Layer& layer, MergeMode merge_mode = MergeMode::Concat, std::string name = {});
/// Applies `layer` to each step of axis 1.
Layer time_distributed(const Layer& layer, std::string name = {});

struct MultiHeadAttentionOptions {
  std::int64_t num_heads = 0;
  std::int64_t key_dim = 0;
  /// It defaults to `key_dim`.
  std::optional<std::int64_t> value_dim = {};
  float dropout = 0;
  bool use_bias = true;
  /// No step attends to a later one.
  bool causal = false;
  std::string name = {};
};

/// These three take the query, the value and the key as inputs. The value defaults to the query, and the key to the
/// value.
Layer multi_head_attention(const MultiHeadAttentionOptions& options);
Layer attention(bool use_scale = false, std::string name = {});
Layer additive_attention(bool use_scale = true, std::string name = {});

Layer activation(Activation function, std::string name = {});
Layer relu(std::optional<float> max_value = {}, std::string name = {});
Layer leaky_relu(float alpha = 0.3F, std::string name = {});
Layer prelu(const Ints& shared_axes = {}, std::string name = {});
Layer elu(float alpha = 1, std::string name = {});
Layer thresholded_relu(float theta = 1, std::string name = {});
Layer softmax(int axis = -1, std::string name = {});

// These act only in training.
Layer dropout(float rate, std::string name = {});
Layer spatial_dropout1d(float rate, std::string name = {});
Layer spatial_dropout2d(float rate, std::string name = {});
Layer alpha_dropout(float rate, std::string name = {});
Layer gaussian_dropout(float rate, std::string name = {});
Layer gaussian_noise(float stddev, std::string name = {});

Layer add(std::string name = {});
Layer subtract(std::string name = {});
Layer multiply(std::string name = {});
Layer average(std::string name = {});
Layer maximum(std::string name = {});
Layer minimum(std::string name = {});
Layer concatenate(int axis = -1, std::string name = {});
/// Sums products along one axis of each of two inputs.
Layer dot(const Ints& axes, bool normalize = false, std::string name = {});

// Shapes and axes leave out the batch axis, so `permute` counts from 1.
Layer flatten(std::string name = {});
Layer reshape(const Shape& target_shape, std::string name = {});
Layer permute(const Ints& dims, std::string name = {});
Layer repeat_vector(std::int64_t count, std::string name = {});
/// These three have as many spatial axes as their first argument has entries.
Layer zero_padding(const Paddings& amounts, std::string name = {});
Layer cropping(const Paddings& amounts, std::string name = {});
Layer up_sampling(const Ints& factors, std::string name = {});
/// Later layers skip the steps whose features all equal `mask_value`.
Layer masking(float mask_value = 0, std::string name = {});

Layer rescaling(float scale, float offset = 0, std::string name = {});
/// Bilinear, with the corners aligned.
Layer resizing(std::int64_t height, std::int64_t width, std::string name = {});
Layer center_crop(std::int64_t height, std::int64_t width, std::string name = {});
/// `output_mode` is "one_hot", "multi_hot" or "count".
Layer category_encoding(std::int64_t num_tokens, std::string_view output_mode = "multi_hot", std::string name = {});

}  // namespace layers
}  // namespace weft
