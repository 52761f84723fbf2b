#include "layers/kinds/standard/common.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/search.h"

namespace weft::layer_impl {
namespace {

using X = const Tensor&;

Tensor gated_linear_unit(X x) {
  const Tensors halves = split(x, 2, -1);
  return halves[0] * sigmoid(halves[1]);
}

/// The nearest point whose entries are not negative and add up to 1.
Tensor sparse_softmax(X x) {
  const Tensor sorted = topk(x, x.dim(-1)).values;
  const Tensor kept = sorted * range(1, static_cast<double>(x.dim(-1) + 1)) > cumsum(sorted, -1) - 1.0F;
  return relu(x - (sum(where(kept, sorted, 0.0F), -1, true) - 1.0F) / sum(kept, -1, true));
}

struct NamedActivation {
  std::string_view key;
  Tensor (*function)(X);
};

const NamedActivation kActivations[] = {
    {"linear", [](X x) { return x; }},
    {"relu", relu},
    {"relu6", relu6},
    {"sigmoid", sigmoid},
    {"tanh", tanh},
    {"softmax", [](X x) { return softmax(x); }},
    {"logsoftmax", [](X x) { return log_softmax(x); }},
    {"elu", [](X x) { return elu(x); }},
    {"celu", [](X x) { return elu(x); }},
    {"selu", selu},
    {"gelu", [](X x) { return gelu(x); }},
    {"gelunew", [](X x) { return gelu(x, true); }},
    {"swish", swish},
    {"silu", swish},
    {"mish", mish},
    {"softplus", softplus},
    {"softsign", softsign},
    {"exponential", exp},
    {"leakyrelu", [](X x) { return leaky_relu(x, 0.2F); }},
    {"logsigmoid", log_sigmoid},
    {"hardsigmoid", [](X x) { return hard_sigmoid(x); }},
    {"relu6sigmoid", [](X x) { return hard_sigmoid(x, 1.0F / 6); }},
    {"sparsesigmoid", [](X x) { return hard_sigmoid(x, 0.5F); }},
    {"hardswish", hard_swish},
    {"hardsilu", hard_swish},
    {"hardtanh", [](X x) { return clip_by_value(x, -1, 1); }},
    {"hardshrink", [](X x) { return where(abs(x) > 0.5F, x, 0.0F); }},
    {"softshrink", [](X x) { return x - clip_by_value(x, -0.5, 0.5); }},
    {"tanhshrink", [](X x) { return x - tanh(x); }},
    {"squareplus", [](X x) { return (x + sqrt(square(x) + 4.0F)) * 0.5F; }},
    {"sparseplus", [](X x) { return where(x < 1.0F, square(relu(x + 1.0F)) * 0.25F, x); }},
    {"sparsemax", sparse_softmax},
    {"glu", gated_linear_unit},
};

LayerFunction define_activation(LayerSetup& setup, int) {
  setup.keep_mask();
  return unary_layer(activation_option(setup, options_of(setup)));
}

LayerFunction define_relu(LayerSetup& setup, int) {
  setup.keep_mask();
  const ConfigReader& config = options_of(setup);
  const bool capped = !config["max_value"].is_null();
  const float cap = float_option(config, "max_value", 0);
  const float slope = float_option(config, "negative_slope", 0);
  const float threshold = float_option(config, "threshold", 0);
  return unary_layer([=](X x) {
    if (slope == 0 && threshold == 0) return !capped ? relu(x) : cap == 6 ? relu6(x) : minimum(relu(x), cap);
    if (!capped && threshold == 0) return leaky_relu(x, slope);
    return where(x > threshold, capped ? minimum(x, cap) : x, (x - threshold) * slope);
  });
}

LayerFunction define_leaky_relu(LayerSetup& setup, int) {
  return unary_layer([alpha = float_option(options_of(setup), "alpha", 0.3)](X x) { return leaky_relu(x, alpha); });
}

LayerFunction define_elu(LayerSetup& setup, int) {
  return unary_layer([alpha = float_option(options_of(setup), "alpha", 1)](X x) { return elu(x, alpha); });
}

LayerFunction define_thresholded_relu(LayerSetup& setup, int) {
  return unary_layer([theta = float_option(options_of(setup), "theta", 1)](X x) { return where(x > theta, x, 0.0F); });
}

LayerFunction define_prelu(LayerSetup& setup, int) {
  setup.keep_mask();
  const Parameter alpha = setup.weight("alpha", "zeros");
  return unary_layer([alpha, shared = options_of(setup).get_ints("shared_axes", {})](X x) {
    require(x.rank() > 0, "it takes a batch, but got a scalar");
    Shape shape = x.shape();
    for (const std::int64_t axis : sorted_axes(shared, x.rank())) shape[axis] = 1;
    return prelu(x, alpha(shape.drop_first(1)));
  });
}

bool broadcasts_to(X mask, X x) {
  bool fits = mask.rank() <= x.rank();
  for (int i = 1; fits && i <= mask.rank(); ++i) fits = mask.dim(-i) == 1 || mask.dim(-i) == x.dim(-i);
  return fits;
}

LayerFunction define_softmax(LayerSetup& setup, int) {
  const Ints axes = options_of(setup).get_ints("axis", -1);
  const bool zero_masked = options_of(setup).get_bool("zero_masked", false);
  const bool broadcasts = options_of(setup).get_bool("broadcasts_mask", false);
  return [=](LayerCall& call) -> Tensors {
    const Tensor x = float_input(call);
    const Tensor& mask = call.masks[0];
    const bool masked = mask.defined() && (mask.rank() == x.rank() || (broadcasts && broadcasts_to(mask, x)));
    const Tensor y = softmax_over(masked ? mask_scores(x, mask, !zero_masked) : x, axes);
    return {masked && zero_masked ? where(mask, y, 0.0F) : y};
  };
}

}  // namespace

Tensor softmax_over(const Tensor& x, const Ints& axes) {
  return axes.size() == 1 ? softmax(x, require.axis(axes[0], x.rank())) : exp(x - log_sum_exp(x, axes, true));
}

Tensor (*find_activation(std::string_view name))(const Tensor&) {
  const std::string key = name_key(name);
  for (const NamedActivation& entry : kActivations) {
    if (entry.key == key) return entry.function;
  }
  return nullptr;
}

TensorMap activation_option(LayerSetup& setup, const ConfigReader& config, const std::string& key,
                            std::string_view fallback) {
  if (config[key].is_object() && &config == &options_of(setup)) {
    return [layer = declare_sublayer(setup, key)](const Tensor& x) { return layer(x); };
  }
  const std::string name = config.get_string(key, fallback);
  const auto function = find_activation(name);
  require(function != nullptr, "there is no activation named {}", name);
  return function;
}

std::span<const LayerClass> activation_classes() {
  static constexpr LayerClass kClasses[] = {
      {"Activation", define_activation}, {"ReLU", define_relu},
      {"LeakyReLU", define_leaky_relu},  {"ELU", define_elu},
      {"PReLU", define_prelu},           {"ThresholdedReLU", define_thresholded_relu},
      {"Softmax", define_softmax},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
