// The convolutions, pools, normalizations, losses and attention of `keras.ops.nn`.
#include <cmath>

#include "layers/kinds/ops/tables.h"
#include "train/joint_losses.h"
#include "train/losses.h"
#include "weft/ops.h"

namespace weft::layer_impl {
namespace {

/// With the channels last.
Tensor spatial_input(Args a) {
  const Tensor x = as_real(a.x());
  require(x.rank() >= 3 && x.rank() <= 5, "it takes a batch with 1 to 3 spatial axes, got {}", x.shape());
  return to_channels_last(x, has_channels_first(a));
}

Tensor pool_op(Args a, bool largest) {
  const Tensor x = spatial_input(a);
  const Ints window = sizes_argument(a, "pool_size", x.rank() - 2);
  const auto pool = x.rank() == 3   ? (largest ? max_pool1d : avg_pool1d)
                    : x.rank() == 4 ? (largest ? max_pool : avg_pool)
                                    : (largest ? max_pool3d : avg_pool3d);
  return from_channels_last(pool(x, {window, sizes_argument(a, "strides", x.rank() - 2, window), padding_argument(a)}),
                            has_channels_first(a));
}

Tensor adaptive_pool_op(Args a, bool largest) {
  const Tensor x = spatial_input(a);
  return from_channels_last(adaptive_pool(x, sizes_argument(a, "output_size", x.rank() - 2), largest),
                            has_channels_first(a));
}

/// A `pointwise` filter follows if it is defined.
Tensor conv_op(Args a, bool depthwise, const Tensor& pointwise = {}) {
  const Tensor x = spatial_input(a), filter = as_real(a.y());
  const int rank = x.rank() - 2;
  require(filter.rank() == x.rank(), "a kernel of shape {} does not fit inputs of shape {}", filter.shape(), x.shape());
  // A depthwise filter has a group for each channel.
  Tensor y =
      convolve(x, depthwise ? reshape(filter, filter.shape().with(-2, 1).with(-1, -1)) : filter,
               sizes_argument(a, "strides", rank, 1), padding_argument(a), sizes_argument(a, "dilation_rate", rank, 1));
  if (pointwise.defined())
    y = convolve(y, as_real(pointwise), Ints::filled(rank, 1), Padding::Valid, Ints::filled(rank, 1));
  return from_channels_last(y, has_channels_first(a));
}

Tensor conv_transpose_op(Args a) {
  const Tensor x = spatial_input(a), filter = as_real(a.y());
  const int rank = x.rank() - 2;
  const ConvOptions options{sizes_argument(a, "strides", rank, 1), padding_argument(a),
                            sizes_argument(a, "dilation_rate", rank, 1)};
  const Ints extra = a.ints("output_padding");
  Shape shape = x.shape().with(-1, filter.dim(-2));
  for (int i = 0; i < rank; ++i) {
    const std::int64_t span = (filter.dim(i) - 1) * options.dilations[i] + 1, stride = options.strides[i];
    const bool same = options.padding.mode == Padding::Same;
    const std::int64_t last =
        extra.empty() ? (same ? stride : std::max(span, stride)) : (same ? span % 2 : span) + extra[i % extra.size()];
    shape[i + 1] = (shape[i + 1] - 1) * stride + last;
  }
  const auto transposed = rank == 1 ? conv1d_transpose : rank == 2 ? conv2d_transpose : conv3d_transpose;
  return from_channels_last(transposed(x, filter, shape, options), has_channels_first(a));
}

Tensor sparsemax_op(Args a) {
  const int axis = a.integer("axis", -1);
  return move_axis(find_activation("sparsemax")(move_axis(as_real(a.x()), axis, -1)), -1, axis);
}

/// The argument, which has the sizes of `x` on these axes, shaped to broadcast. Undefined if it is absent.
Tensor along_axes(Args a, std::string_view name, const Tensor& x, const Ints& axes) {
  if (!a.has(name)) return {};
  const Tensor value = a.tensor(name);
  return value.rank() == x.rank() || value.size() == 1 ? value : reshape(value, kept_shape(x.shape(), axes));
}

Tensor batch_norm_op(Args a) {
  const Tensor x = as_real(a.x());
  const int axis = require.axis(a.integer("axis", -1), x.rank());
  const auto part = [&](const char* name) {
    return axis == x.rank() - 1 && a.has(name) ? a.tensor(name) : along_axes(a, name, x, axis);
  };
  return batch_norm(x, part("mean"), part("variance"), part("offset"), part("scale"),
                    static_cast<float>(a.number("epsilon", 1e-3)));
}

Tensor layer_norm_op(Args a) {
  const Tensor x = as_real(a.x());
  const Ints axes = sorted_axes(a.has("axis") ? a.ints("axis") : Ints(-1), x.rank());
  const auto epsilon = static_cast<float>(a.number("epsilon", 1e-7));
  const Tensor gamma = along_axes(a, "gamma", x, axes);
  if (!a.flag("rms_scaling")) return layer_norm(x, along_axes(a, "beta", x, axes), gamma, axes, epsilon);
  return x * rsqrt(moments(x, axes, true).variance + epsilon) * (gamma.defined() ? gamma : 1);
}

Tensor rms_norm_op(Args a) {
  const Tensor x = as_real(a.x());
  const Tensor y =
      x * rsqrt(mean(square(x), a.has("axis") ? a.ints("axis") : Ints(-1), true) + a.number("epsilon", 1e-7));
  return a.has("scale") ? y * a.y() : y;
}

Tensor crossentropy_op(Args a, std::string_view name, const Tensor& target, const Tensor& output) {
  Json config = Json::object({{"from_logits", a.flag("from_logits")}, {"axis", a.integer("axis", -1)}});
  return (*train::find_loss(name, config, Library::Keras3))(target, output);
}

Tensor ctc_loss_op(Args a) {
  return train::ctc_loss(as_positions(a.x()), as_real(a.y()), as_positions(a.tensor("target_length")),
                         as_positions(a.tensor("output_length")), a.integer("mask_index", 0));
}

Tensor multi_hot_op(Args a) {
  const Tensor hot = one_hot(as_positions(a.x()), a.integer("num_classes", 0), {.axis = a.integer("axis", -1)});
  return cast(max(hot, a.x().rank() > 1 ? 1 : 0), a.dtype(DType::Float32));
}

// The operands are [batch, positions, heads, features].
Tensor attention_op(Args a) {
  // Keras takes a cap only with JAX on a TPU, so a model that has one has used it.
  require(!a.has("attn_logits_soft_cap"), "attn_logits_soft_cap is not supported");
  const auto by_head = [&](const char* name) {
    const Tensor x = as_real(a.tensor(name));
    require(x.rank() == 4, "the {} must have rank 4, got {}", name, x.shape());
    return swap_axes(x, 1, 2);
  };
  const Tensor query = by_head("query"), key = by_head("key");
  Tensor seen = a.has("mask") ? as_bool(a.tensor("mask")) : Tensor();
  if (a.flag("is_causal"))
    seen = both_masks(seen, numbers_below(key.dim(2)) <= expand_dims(numbers_below(query.dim(2)), 1));
  AttentionOptions options{.mask = a.has("bias") ? as_real(a.tensor("bias")) : Tensor()};
  // Finite, so that a query that sees no key takes the mean of all.
  if (seen.defined()) options.mask = where(seen, options.mask.defined() ? options.mask : 0.0F, -2e38F);
  if (a.has("scale")) options.scale = static_cast<float>(a.number("scale", 1));
  return swap_axes(attention(query, key, by_head("value"), options), 1, 2);
}

constexpr std::string_view kPool = "inputs pool_size strides padding data_format";
constexpr std::string_view kConv = "inputs kernel strides padding data_format dilation_rate";
constexpr std::string_view kEntropy = "target output from_logits axis";

const OneOutputOp kNnOps[] = {
    {"threshold", [](Args a) { return where(a.x() > a.y(), a.x(), a.tensor("default_value")); },
     "x threshold default_value"},
    {"sparsemax", sparsemax_op, "x axis"},
    {"multihot", multi_hot_op, "inputs num_classes|num_tokens axis dtype sparse"},

    {"maxpool", [](Args a) { return pool_op(a, true); }, kPool},
    {"averagepool", [](Args a) { return pool_op(a, false); }, kPool},
    {"adaptivemaxpool", [](Args a) { return adaptive_pool_op(a, true); }, "inputs output_size data_format"},
    {"adaptiveaveragepool", [](Args a) { return adaptive_pool_op(a, false); }, "inputs output_size data_format"},
    {"conv", [](Args a) { return conv_op(a, false); }, kConv},
    {"depthwiseconv", [](Args a) { return conv_op(a, true); }, kConv},
    {"separableconv", [](Args a) { return conv_op(a, true, a.tensor("pointwise_kernel")); },
     "inputs depthwise_kernel pointwise_kernel strides padding data_format dilation_rate"},
    {"convtranspose", conv_transpose_op, "inputs kernel strides padding output_padding data_format dilation_rate"},

    {"batchnorm", batch_norm_op, "x mean variance offset scale axis epsilon"},
    {"layernorm", layer_norm_op, "x gamma beta axis epsilon rms_scaling"},
    {"rmsnorm", rms_norm_op, "x scale axis epsilon"},
    {"dotproductattention", attention_op,
     "query key value bias mask scale is_causal flash_attention attn_logits_soft_cap"},

    {"categoricalcrossentropy", [](Args a) { return crossentropy_op(a, "cce", a.x(), a.y()); }, kEntropy},
    {"sparsecategoricalcrossentropy",
     [](Args a) { return crossentropy_op(a, "sparse_categorical_crossentropy", a.x(), a.y()); }, kEntropy},
    // One for each element.
    {"binarycrossentropy",
     [](Args a) { return crossentropy_op(a, "bce", expand_dims(a.x(), -1), expand_dims(a.y(), -1)); }, kEntropy},
    {"ctcloss", ctc_loss_op, "target output target_length output_length mask_index"},
    {"psnr",
     [](Args a) {
       return log(square(a.tensor("max_val")) / mean(square(as_real(a.x()) - a.y()))) * (10 / std::log(10.0));
     },
     "x|x1 y|x2 max_val"},
};

}  // namespace

OpTable nn_ops() { return {kNnOps}; }

Ints sizes_argument(Args a, std::string_view name, int rank, const Ints& fallback) {
  const Json config = Json::object({{std::string(name), a.get(name)}});
  return spatial_option(ConfigReader(config), name, rank, fallback);
}

Padding::Mode padding_argument(Args a) {
  const Json config = Json::object({{"padding", name_key(a.text("padding", "valid"))}});
  return padding_option(ConfigReader(config));
}

bool has_channels_first(Args a) { return a.text("data_format", "") == "channels_first"; }

}  // namespace weft::layer_impl
