// Layers that multiply by, or look up in, one weight.
#include "layers/kinds/common.h"
#include "weft/ops/indexing.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"

namespace weft::layer_impl {
namespace {

LayerFunction define_dense(LayerSetup& setup, int) {
  setup.keep_mask();
  const std::int64_t units = size_option(options_of(setup), "units");
  const AdaptedWeight kernel(setup, "kernel", "glorot_normal");
  const Bias bias(setup);
  return unary_layer([=, activation = activation_option(setup, options_of(setup))](const Tensor& x) {
    require(x.rank() >= 2, "it takes a batch of vectors, but got the shape {}", x.shape());
    return activation(bias(matmul(x, kernel({x.dim(-1), units}))));
  });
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

LayerFunction define_einsum_dense(LayerSetup& setup, int) {
  const ConfigReader& config = options_of(setup);
  const std::string equation = config.get_string("equation");
  const std::vector<std::string_view> terms = split_name(equation, ",->");
  require(terms.size() == 4, "the equation must be of the form \"ab,bc->ac\", got \"{}\"", equation);
  const EinsumTerm in(terms[0]), weight(terms[1]), out(terms[3]);
  const Shape output_shape = Shape{-1}.append(config.get_ints("output_shape"));
  const std::string bias_axes = config.get_string("bias_axes", "");
  const AdaptedWeight kernel(setup, "kernel", "glorot_uniform");
  const Parameter bias = bias_axes.empty() ? Parameter() : setup.weight("bias", "zeros");
  return unary_layer([=, activation = activation_option(setup, config)](const Tensor& x) {
    Shape kernel_shape;
    for (const char label : weight.labels) {
      const std::int64_t size = in.size_of(label, x.shape());
      kernel_shape.push_back(size > 0 ? size : out.size_of(label, output_shape));
      require(kernel_shape.back() > 0, "neither the input {} nor output_shape gives the size of axis {}", x.shape(),
              label);
    }
    const Tensor y = einsum(equation, {x, kernel(kernel_shape)});
    if (bias_axes.empty()) return activation(y);
    Shape bias_shape;
    for (std::size_t i = out.labels.find_first_of(bias_axes); i < out.labels.size(); ++i) {
      bias_shape.push_back(bias_axes.find(out.labels[i]) != bias_axes.npos ? out.size_of(out.labels[i], y.shape()) : 1);
    }
    if (out.elided_after) bias_shape = bias_shape.append(Ints::filled(y.rank() - out.labels.size(), 1));
    return activation(y + bias(bias_shape));
  });
}

LayerFunction define_embedding(LayerSetup& setup, int) {
  const ConfigReader& config = options_of(setup);
  const Shape shape = {size_option(config, "input_dim"), size_option(config, "output_dim")};
  const AdaptedWeight table(setup, "embeddings", "random_uniform");
  const bool from_end = config.get_bool("negative_indices", false);
  config.ignore_at("sparse", false);
  return
      [=, in_table = IndexCheck(setup), mask_zero = config.get_bool("mask_zero", false)](LayerCall& call) -> Tensors {
        if (mask_zero) call.output_masks = {not_equal(call.input(), 0)};
        const Tensor indices = in_table(call.input(), shape[0], from_end ? -shape[0] : 0);
        return {gather(table(shape), from_end ? where(indices < 0, indices + shape[0], indices) : indices, 0, 0,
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
      {"EinsumDense", define_einsum_dense},
      {"Embedding", define_embedding},
      {"LayerScale", define_layer_scale},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
