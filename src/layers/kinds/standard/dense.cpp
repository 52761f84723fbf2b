// Layers that multiply by, or look up in, one weight.
#include "layers/kinds/standard/quantized.h"
#include "weft/autodiff.h"
#include "weft/ops/indexing.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

/// The signs of the entries beyond a threshold, with the gradient of the kernel. Without a threshold they are scaled.
Tensor ternary_product(const Tensor& x, const Tensor& kernel, const Json& threshold) {
  const Tensor size = mean(abs(kernel));
  const Tensor signs =
      where(abs(kernel) > (threshold.is_null() ? size * 0.5F : threshold.as_number()), sign(kernel), 0.0F);
  const Tensor y = matmul(x, kernel + stop_gradient(signs - kernel));
  return threshold.is_null() ? y * size : y;
}

LayerFunction define_dense(LayerSetup& setup, int is_ternary) {
  setup.keep_mask();
  const ConfigReader& config = options_of(setup);
  const std::int64_t units = size_option(config, "units");
  const ProductWeights weights(setup, "glorot_normal", config.get_bool("use_bias", true));
  const Json threshold = is_ternary != 0 ? config["threshold"] : Json();
  const auto product = [threshold, rounds = is_ternary != 0 && config["quantization"].is_null()](const Tensor& x,
                                                                                                 const Tensor& kernel) {
    return rounds ? ternary_product(x, kernel, threshold) : matmul(x, kernel);
  };
  return [=, activation = activation_option(setup, config)](LayerCall& call) -> Tensors {
    const Tensor x = float_input(call);
    require(x.rank() >= 2, "it takes a batch of vectors, but got the shape {}", x.shape());
    const Tensor y = weights.multiply(call, x, {{x.dim(-1), units}}, product);
    return {activation(add_if_defined(y, weights.bias({units})))};
  };
}

/// The labels of one operand of an equation, of which "..." may stand at one end.
struct EinsumTerm {
  std::string labels;
  bool elided_before = false;
  bool elided_after = false;

  explicit EinsumTerm(std::string_view text)
      : elided_before(text.starts_with("...")), elided_after(text.ends_with("...")) {
    for (const char c : text) {
      if (c != '.' && c != ' ') labels += c;
    }
  }
  /// The size of the labelled axis in `shape`, or 0.
  std::int64_t size_of(char label, const Shape& shape) const {
    const std::size_t position = labels.find(label);
    if (position == labels.npos) return 0;
    const auto axis = static_cast<std::int64_t>(position + (elided_before ? shape.size() - labels.size() : 0));
    return axis >= 0 && axis < shape.rank() ? std::max<std::int64_t>(shape[axis], 0) : 0;
  }
};

Contraction contraction_of(const EinsumTerm& in, const EinsumTerm& weight, const EinsumTerm& out, Shape kernel) {
  const auto has = [](const EinsumTerm& term, char label) { return term.labels.find(label) != term.labels.npos; };
  Contraction axes{std::move(kernel), {}, {}, {}};
  for (const char label : out.labels) {
    if (has(weight, label)) axes.kept.push_back(static_cast<std::int64_t>(weight.labels.find(label)));
  }
  for (std::int64_t i = 0; i < std::ssize(weight.labels); ++i) {
    if (has(in, weight.labels[i]) && has(out, weight.labels[i])) axes.shared.push_back(i);
  }
  for (std::int64_t i = 0; i < std::ssize(in.labels); ++i) {
    if (!has(out, in.labels[i])) axes.of_input.push_back(in.elided_before ? i - std::ssize(in.labels) : i);
  }
  return axes;
}

LayerFunction define_einsum_dense(LayerSetup& setup, int) {
  const ConfigReader& config = options_of(setup);
  const std::string equation = config.get_string("equation");
  const std::vector<std::string_view> terms = split_name(equation, ",->");
  require(terms.size() == 4, "the equation must be of the form \"ab,bc->ac\", got \"{}\"", equation);
  const EinsumTerm in(terms[0]), weight(terms[1]), out(terms[3]);
  const Shape output_shape = Shape{-1}.append(config.get_ints("output_shape"));
  const std::string bias_axes = config.get_string("bias_axes", "");
  const ProductWeights weights(setup, "glorot_uniform", !bias_axes.empty());
  const auto product = [equation](const Tensor& x, const Tensor& kernel) { return einsum(equation, {x, kernel}); };
  return [=, activation = activation_option(setup, config)](LayerCall& call) -> Tensors {
    const Tensor x = float_input(call);
    Shape kernel_shape;
    for (const char label : weight.labels) {
      const std::int64_t size = in.size_of(label, x.shape());
      kernel_shape.push_back(size > 0 ? size : out.size_of(label, output_shape));
      require(kernel_shape.back() > 0, "neither the input {} nor output_shape gives the size of axis {}", x.shape(),
              label);
    }
    const Tensor y = weights.multiply(call, x, contraction_of(in, weight, out, kernel_shape), product);
    if (bias_axes.empty()) return {activation(y)};
    Shape bias_shape;
    for (std::size_t i = out.labels.find_first_of(bias_axes); i < out.labels.size(); ++i) {
      bias_shape.push_back(bias_axes.find(out.labels[i]) != bias_axes.npos ? out.size_of(out.labels[i], y.shape()) : 1);
    }
    if (out.elided_after) bias_shape = bias_shape.append(Ints::filled(y.rank() - out.labels.size(), 1));
    return {activation(y + weights.bias(bias_shape))};
  };
}

LayerFunction define_embedding(LayerSetup& setup, int is_reversible) {
  const ConfigReader& config = options_of(setup);
  const Shape shape = {size_option(config, "input_dim"), size_option(config, "output_dim")};
  const TableWeights weights(setup, shape, is_reversible != 0 && !config.get_bool("tie_weights", true));
  const bool from_end = config.get_bool("negative_indices", false), mask_zero = config.get_bool("mask_zero", false);
  const float cap = is_reversible != 0 ? float_option(config, "logit_soft_cap", 0) : 0;
  config.ignore_at("sparse", false);
  if (is_reversible != 0) {
    accept_arguments(setup, "reverse");
    config.ignore("reverse_dtype");  // As with a mixed policy, weft computes in float32.
  }
  return [=, in_table = IndexCheck(setup)](LayerCall& call) -> Tensors {
    if (call.arguments.get_bool("reverse", false)) {
      const Tensor logits = weights.reverse(float_input(call));
      return {cap != 0 ? tanh(logits / cap) * cap : logits};
    }
    if (mask_zero) call.output_masks = {not_equal(call.input(), 0)};
    const Tensor indices = in_table(call.input(), shape[0], from_end ? -shape[0] : 0);
    return {gather(weights.table(), from_end ? where(indices < 0, indices + shape[0], indices) : indices, 0, 0,
                   OutOfRange::Zero)};
  };
}

// ConvNeXt's learned scale for each channel.
LayerFunction define_layer_scale(LayerSetup& setup, int) {
  options_of(setup).ignore("projection_dim");  // The size of the input.
  const Parameter gamma =
      setup.weight("gamma", initializers::constant(float_option(options_of(setup), "init_values", 1)));
  return unary_layer([gamma](const Tensor& x) { return x * gamma({x.dim(-1)}); });
}

}  // namespace

std::span<const LayerClass> dense_classes() {
  static constexpr LayerClass kClasses[] = {
      {"Dense", define_dense},
      {"TernaryDense", define_dense, 1},
      {"EinsumDense", define_einsum_dense},
      {"Embedding", define_embedding},
      {"ReversibleEmbedding", define_embedding, 1},
      {"LayerScale", define_layer_scale},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
