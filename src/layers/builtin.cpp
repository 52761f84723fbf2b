// The options of the built-in layers, as the configs that a saved model holds.
#include "weft/layers/builtin.h"

#include "layers/format/topology.h"
#include "layers/network.h"

namespace weft::layers {
namespace {

using layer_impl::class_json;

std::string_view activation_name(Activation function) {
  switch (function) {
    case Activation::Linear:
      return "linear";
    case Activation::Elu:
      return "elu";
    case Activation::Exponential:
      return "exponential";
    case Activation::Gelu:
      return "gelu";
    case Activation::GeluNew:
      return "gelu_new";
    case Activation::HardSigmoid:
      return "hard_sigmoid";
    case Activation::HardSwish:
      return "hard_swish";
    case Activation::LogSoftmax:
      return "log_softmax";
    case Activation::Mish:
      return "mish";
    case Activation::Relu:
      return "relu";
    case Activation::Relu6:
      return "relu6";
    case Activation::Selu:
      return "selu";
    case Activation::Sigmoid:
      return "sigmoid";
    case Activation::Softmax:
      return "softmax";
    case Activation::Softplus:
      return "softplus";
    case Activation::Softsign:
      return "softsign";
    case Activation::Swish:
      return "swish";
    case Activation::Tanh:
      return "tanh";
  }
  __builtin_unreachable();
}

std::string_view padding_name(Padding::Mode mode) {
  switch (mode) {
    case Padding::Valid:
      return "valid";
    case Padding::Same:
      return "same";
    case Padding::Causal:
      return "causal";
    case Padding::Explicit:
      return "explicit";
  }
  __builtin_unreachable();
}

Json merge_mode_json(MergeMode mode) {
  switch (mode) {
    case MergeMode::Concat:
      return "concat";
    case MergeMode::Sum:
      return "sum";
    case MergeMode::Multiply:
      return "mul";
    case MergeMode::Average:
      return "ave";
    case MergeMode::None:
      return nullptr;
  }
  __builtin_unreachable();
}

class Config {
 public:
  explicit Config(const std::string& name) {
    if (!name.empty()) json_.set("name", name);
  }

  Config& set(std::string_view key, Json value) {
    json_.set(key, std::move(value));
    return *this;
  }
  Config& activation(Activation function, std::string_view key = "activation") {
    return set(key, activation_name(function));
  }
  Config& sizes(std::string_view key, const Ints& values, int rank) {
    return set(key, Json::ints(values.size() == 1 ? Ints::filled(rank, values[0]) : values));
  }
  Config& axes(std::string_view key, const Ints& values) {
    return set(key, values.size() == 1 ? Json(values[0]) : Json::ints(values));
  }
  Config& padding(Padding::Mode mode) { return set("padding", padding_name(mode)); }
  Config& format(DataFormat order) {
    return set("data_format", order == DataFormat::ChannelsLast ? "channels_last" : "channels_first");
  }
  Config& regularizer(const std::string& owner, const Regularizer& penalty) {
    if (!penalty.defined()) return *this;
    return set(owner + "_regularizer", class_json("L1L2", Json::object({{"l1", penalty.l1}, {"l2", penalty.l2}})));
  }
  Config& weight(const std::string& name, const WeightOptions& options) {
    if (!options.initializer.config.is_null()) set(name + "_initializer", options.initializer.config);
    if (options.constraint.defined()) set(name + "_constraint", options.constraint.config);
    return regularizer(name, options.regularizer);
  }
  template <class Options>
  Config& affine(const Options& options) {
    return set("epsilon", options.epsilon).set("center", options.center).set("scale", options.scale);
  }

  Layer make(std::string_view class_name, std::vector<layer_impl::Sublayer> sublayers = {}) {
    return layer_impl::make_layer(class_name, std::move(json_), std::move(sublayers));
  }

 private:
  Json json_ = Json::object();
};

Layer convolution_layer(std::string_view class_name, int rank, const ConvLayerOptions& o) {
  Config config(o.name);
  config.sizes("kernel_size", o.kernel_size, rank)
      .sizes("strides", o.strides, rank)
      .sizes("dilation_rate", o.dilation_rate, rank);
  config.padding(o.padding).format(o.data_format).activation(o.activation).set("use_bias", o.use_bias);
  config.weight("bias", o.bias).regularizer("activity", o.activity_regularizer);
  const bool depthwise = class_name.starts_with("Depthwise");
  const bool separable = class_name.starts_with("Separable");
  Check{class_name}(o.groups == 1 || !(depthwise || separable || class_name.ends_with("Transpose")),
                    "it has no groups");
  if (!depthwise) config.set("filters", o.filters);
  if (o.groups != 1) config.set("groups", o.groups);
  if (depthwise || separable) config.set("depth_multiplier", o.depth_multiplier).weight("depthwise", o.kernel);
  if (!depthwise) config.weight(separable ? "pointwise" : "kernel", o.kernel);
  return config.make(class_name);
}

Layer pooling_layer(std::string_view kind, int rank, const PoolLayerOptions& o) {
  Config config(o.name);
  config.sizes("pool_size", o.pool_size, rank).sizes("strides", o.strides.empty() ? o.pool_size : o.strides, rank);
  return config.padding(o.padding).format(o.data_format).make(fmt::format("{}Pooling{}D", kind, rank));
}

Layer global_pooling_layer(std::string_view kind, int rank, const GlobalPoolOptions& o) {
  return Config(o.name)
      .set("keepdims", o.keep_dims)
      .format(o.data_format)
      .make(fmt::format("Global{}Pooling{}D", kind, rank));
}

Config recurrent_config(const RecurrentOptions& o, std::string_view size_key = "units") {
  Config config(o.name);
  config.set(size_key, o.units).activation(o.activation).activation(o.recurrent_activation, "recurrent_activation");
  config.set("use_bias", o.use_bias).set("dropout", o.dropout).set("recurrent_dropout", o.recurrent_dropout);
  config.set("return_sequences", o.return_sequences).set("return_state", o.return_state);
  config.set("go_backwards", o.go_backwards).set("stateful", o.stateful);
  return config.weight("kernel", o.kernel).weight("recurrent", o.recurrent_kernel).weight("bias", o.bias);
}

Layer margin_layer(std::string_view kind, std::string_view key, const Paddings& amounts, const std::string& name) {
  Json pairs = Json::array();
  for (const auto& [before, after] : amounts) pairs.push_back(Json::array({before, after}));
  return Config(name)
      .set(key, amounts.size() == 1 ? pairs.at(0) : pairs)
      .make(fmt::format("{}{}D", kind, amounts.size()));
}

}  // namespace

Layer input(const InputOptions& options) {
  return layer_impl::make_input_layer({options.name, Shape{options.batch_size}.append(options.shape), options.dtype});
}

Layer dense(const DenseOptions& o) {
  Config config(o.name);
  config.set("units", o.units).activation(o.activation).set("use_bias", o.use_bias);
  return config.weight("kernel", o.kernel)
      .weight("bias", o.bias)
      .regularizer("activity", o.activity_regularizer)
      .make("Dense");
}

Layer einsum_dense(const EinsumDenseOptions& o) {
  Config config(o.name);
  config.set("equation", o.equation).set("output_shape", Json::ints(o.output_shape)).set("bias_axes", o.bias_axes);
  return config.activation(o.activation).weight("kernel", o.kernel).weight("bias", o.bias).make("EinsumDense");
}

Layer embedding(const EmbeddingOptions& o) {
  Config config(o.name);
  config.set("input_dim", o.input_dim).set("output_dim", o.output_dim).set("mask_zero", o.mask_zero);
  return config.weight("embeddings", o.embeddings).make("Embedding");
}

Layer conv1d(const ConvLayerOptions& o) { return convolution_layer("Conv1D", 1, o); }
Layer conv2d(const ConvLayerOptions& o) { return convolution_layer("Conv2D", 2, o); }
Layer conv3d(const ConvLayerOptions& o) { return convolution_layer("Conv3D", 3, o); }
Layer conv1d_transpose(const ConvLayerOptions& o) { return convolution_layer("Conv1DTranspose", 1, o); }
Layer conv2d_transpose(const ConvLayerOptions& o) { return convolution_layer("Conv2DTranspose", 2, o); }
Layer conv3d_transpose(const ConvLayerOptions& o) { return convolution_layer("Conv3DTranspose", 3, o); }
Layer depthwise_conv1d(const ConvLayerOptions& o) { return convolution_layer("DepthwiseConv1D", 1, o); }
Layer depthwise_conv2d(const ConvLayerOptions& o) { return convolution_layer("DepthwiseConv2D", 2, o); }
Layer separable_conv1d(const ConvLayerOptions& o) { return convolution_layer("SeparableConv1D", 1, o); }
Layer separable_conv2d(const ConvLayerOptions& o) { return convolution_layer("SeparableConv2D", 2, o); }

Layer max_pooling1d(const PoolLayerOptions& o) { return pooling_layer("Max", 1, o); }
Layer max_pooling2d(const PoolLayerOptions& o) { return pooling_layer("Max", 2, o); }
Layer max_pooling3d(const PoolLayerOptions& o) { return pooling_layer("Max", 3, o); }
Layer average_pooling1d(const PoolLayerOptions& o) { return pooling_layer("Average", 1, o); }
Layer average_pooling2d(const PoolLayerOptions& o) { return pooling_layer("Average", 2, o); }
Layer average_pooling3d(const PoolLayerOptions& o) { return pooling_layer("Average", 3, o); }
Layer global_max_pooling1d(const GlobalPoolOptions& o) { return global_pooling_layer("Max", 1, o); }
Layer global_max_pooling2d(const GlobalPoolOptions& o) { return global_pooling_layer("Max", 2, o); }
Layer global_max_pooling3d(const GlobalPoolOptions& o) { return global_pooling_layer("Max", 3, o); }
Layer global_average_pooling1d(const GlobalPoolOptions& o) { return global_pooling_layer("Average", 1, o); }
Layer global_average_pooling2d(const GlobalPoolOptions& o) { return global_pooling_layer("Average", 2, o); }
Layer global_average_pooling3d(const GlobalPoolOptions& o) { return global_pooling_layer("Average", 3, o); }

Layer batch_normalization(const BatchNormalizationOptions& o) {
  Config config(o.name);
  config.set("axis", o.axis).set("momentum", o.momentum).affine(o).set("moving_statistics_when_frozen", true);
  return config.weight("gamma", o.gamma).weight("beta", o.beta).make("BatchNormalization");
}

Layer layer_normalization(const LayerNormalizationOptions& o) {
  return Config(o.name)
      .axes("axis", o.axes)
      .affine(o)
      .weight("gamma", o.gamma)
      .weight("beta", o.beta)
      .make("LayerNormalization");
}

Layer group_normalization(const GroupNormalizationOptions& o) {
  return Config(o.name).set("groups", o.groups).set("axis", o.axis).affine(o).make("GroupNormalization");
}

Layer rms_normalization(float epsilon, std::string name) {
  return Config(name).set("epsilon", epsilon).make("RMSNormalization");
}
Layer unit_normalization(const Ints& axes, std::string name) {
  return Config(name).axes("axis", axes).make("UnitNormalization");
}

Layer simple_rnn(const RecurrentOptions& o) { return recurrent_config(o).make("SimpleRNN"); }
Layer gru(const RecurrentOptions& o) { return recurrent_config(o).set("reset_after", o.reset_after).make("GRU"); }
Layer lstm(const RecurrentOptions& o) {
  return recurrent_config(o).set("unit_forget_bias", o.unit_forget_bias).make("LSTM");
}

Layer conv_lstm2d(const RecurrentOptions& o, const Ints& kernel_size, Padding::Mode padding) {
  Config config = recurrent_config(o, "filters");
  return config.set("unit_forget_bias", o.unit_forget_bias)
      .sizes("kernel_size", kernel_size, 2)
      .padding(padding)
      .make("ConvLSTM2D");
}

Layer bidirectional(const Layer& layer, MergeMode merge_mode, std::string name) {
  Config config(name);
  return config.set("merge_mode", merge_mode_json(merge_mode))
      .set("layer", layer_impl::write_layer(layer))
      .make("Bidirectional");
}

Layer time_distributed(const Layer& layer, std::string name) {
  return Config(name).make("TimeDistributed", {{layer, "layer", "layer", false}});
}

Layer multi_head_attention(const MultiHeadAttentionOptions& o) {
  Config config(o.name);
  config.set("num_heads", o.num_heads).set("key_dim", o.key_dim).set("value_dim", o.value_dim.value_or(o.key_dim));
  return config.set("dropout", o.dropout)
      .set("use_bias", o.use_bias)
      .set("causal", o.causal)
      .make("MultiHeadAttention");
}

Layer attention(bool use_scale, std::string name) { return Config(name).set("use_scale", use_scale).make("Attention"); }
Layer additive_attention(bool use_scale, std::string name) {
  return Config(name).set("use_scale", use_scale).make("AdditiveAttention");
}

Layer activation(Activation function, std::string name) { return Config(name).activation(function).make("Activation"); }
Layer relu(std::optional<float> max_value, std::string name) {
  return Config(name).set("max_value", max_value ? Json(*max_value) : Json()).make("ReLU");
}
Layer leaky_relu(float alpha, std::string name) { return Config(name).set("alpha", alpha).make("LeakyReLU"); }
Layer prelu(const Ints& shared_axes, std::string name) {
  return Config(name).set("shared_axes", shared_axes.empty() ? Json() : Json::ints(shared_axes)).make("PReLU");
}
Layer elu(float alpha, std::string name) { return Config(name).set("alpha", alpha).make("ELU"); }
Layer thresholded_relu(float theta, std::string name) {
  return Config(name).set("theta", theta).make("ThresholdedReLU");
}
Layer softmax(int axis, std::string name) { return Config(name).set("axis", axis).make("Softmax"); }

Layer dropout(float rate, std::string name) { return Config(name).set("rate", rate).make("Dropout"); }
Layer spatial_dropout1d(float rate, std::string name) {
  return Config(name).set("rate", rate).make("SpatialDropout1D");
}
Layer spatial_dropout2d(float rate, std::string name) {
  return Config(name).set("rate", rate).make("SpatialDropout2D");
}
Layer alpha_dropout(float rate, std::string name) { return Config(name).set("rate", rate).make("AlphaDropout"); }
Layer gaussian_dropout(float rate, std::string name) { return Config(name).set("rate", rate).make("GaussianDropout"); }
Layer gaussian_noise(float stddev, std::string name) {
  return Config(name).set("stddev", stddev).make("GaussianNoise");
}

Layer add(std::string name) { return Config(name).make("Add"); }
Layer subtract(std::string name) { return Config(name).make("Subtract"); }
Layer multiply(std::string name) { return Config(name).make("Multiply"); }
Layer average(std::string name) { return Config(name).make("Average"); }
Layer maximum(std::string name) { return Config(name).make("Maximum"); }
Layer minimum(std::string name) { return Config(name).make("Minimum"); }
Layer concatenate(int axis, std::string name) { return Config(name).set("axis", axis).make("Concatenate"); }
Layer dot(const Ints& axes, bool normalize, std::string name) {
  return Config(name).axes("axes", axes).set("normalize", normalize).make("Dot");
}

Layer flatten(std::string name) { return Config(name).make("Flatten"); }
Layer reshape(const Shape& target_shape, std::string name) {
  return Config(name).set("target_shape", Json::ints(target_shape)).make("Reshape");
}
Layer permute(const Ints& dims, std::string name) { return Config(name).set("dims", Json::ints(dims)).make("Permute"); }
Layer repeat_vector(std::int64_t count, std::string name) { return Config(name).set("n", count).make("RepeatVector"); }
Layer zero_padding(const Paddings& amounts, std::string name) {
  return margin_layer("ZeroPadding", "padding", amounts, name);
}
Layer cropping(const Paddings& amounts, std::string name) {
  return margin_layer("Cropping", "cropping", amounts, name);
}
Layer up_sampling(const Ints& factors, std::string name) {
  return Config(name).set("size", Json::ints(factors)).make(fmt::format("UpSampling{}D", factors.size()));
}
Layer masking(float mask_value, std::string name) { return Config(name).set("mask_value", mask_value).make("Masking"); }

Layer rescaling(float scale, float offset, std::string name) {
  return Config(name).set("scale", scale).set("offset", offset).make("Rescaling");
}
Layer resizing(std::int64_t height, std::int64_t width, std::string name) {
  return Config(name).set("height", height).set("width", width).make("Resizing");
}
Layer center_crop(std::int64_t height, std::int64_t width, std::string name) {
  return Config(name).set("height", height).set("width", width).make("CenterCrop");
}
Layer category_encoding(std::int64_t num_tokens, std::string_view output_mode, std::string name) {
  return Config(name).set("num_tokens", num_tokens).set("output_mode", output_mode).make("CategoryEncoding");
}

}  // namespace weft::layers
