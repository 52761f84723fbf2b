#include <cmath>

#include "layers/kinds/standard/noise.h"
#include "weft/ops/creation.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

/// The query, the value and the key. Each that is left out is the one before it.
struct AttentionInputs {
  Tensor query, value, key;
  Tensor query_mask, value_mask;

  explicit AttentionInputs(const LayerCall& call) {
    const std::size_t last = call.inputs.size() - 1;
    require(last < 3, "it takes a query, a value and a key, but was given {} inputs", last + 1);
    for (const Tensor& x : call.inputs) {
      require(x.rank() >= 3 && x.rank() == call.inputs[0].rank(),
              "it takes batches of sequences of one rank, but got the shapes {} and {}", call.inputs[0].shape(),
              x.shape());
    }
    query = cast(call.inputs[0], DType::Float32);
    value = cast(call.inputs[std::min<std::size_t>(1, last)], DType::Float32);
    key = cast(call.inputs[last], DType::Float32);
    query_mask = call.masks[0];
    value_mask = call.masks[std::min<std::size_t>(1, last)];
  }

  /// Which keys each query may see: it broadcasts to [batch, queries, keys]. Undefined if all may.
  Tensor visible_keys(bool causal) const {
    const Tensor mask = value_mask.defined() ? expand_dims(value_mask, -2) : Tensor();
    return causal ? both_masks(mask, distances() >= 0) : mask;
  }

  /// How far each query comes after each key: [1, queries, keys].
  Tensor distances() const {
    const auto steps = [](const Tensor& x) { return range(0, static_cast<double>(x.dim(1)), 1, DType::Int32); };
    return reshape(steps(query), {1, -1, 1}) - steps(value);
  }
};

struct AttentionWeighting {
  float dropout_rate;
  bool causal;
  /// Whether a query that may see no key gives zeros, rather than the mean of the values.
  bool zero_masked;
  /// See `mask_scores`.
  bool additive = !zero_masked;

  NoiseSource source;

  explicit AttentionWeighting(LayerSetup& setup)
      : dropout_rate(rate_option(options_of(setup), "dropout")),
        causal(options_of(setup).get_bool("causal", false)),
        zero_masked(options_of(setup).get_bool("zero_masked", false)),
        source(setup, options_of(setup)) {}

  bool is_causal(const LayerCall& call) const { return causal || call.arguments.get_bool("use_causal_mask", false); }

  Tensor weights(const Tensor& scores, const Tensor& mask) const {
    if (!mask.defined()) return softmax(scores);
    const Tensor y = softmax(mask_scores(scores, mask, additive));
    return zero_masked ? where(mask, y, 0.0F) : y;
  }
  Tensor mix(const LayerCall& call, const Tensor& weights, const Tensor& values) const {
    return matmul(call.training && dropout_rate > 0 ? source.next(call).dropout(weights, dropout_rate) : weights,
                  values);
  }
};

bool wants_scores(const LayerCall& call) { return call.arguments.get_bool("return_attention_scores", false); }

Tensors with_scores(const LayerCall& call, const Tensor& output, const Tensor& scores) {
  return wants_scores(call) ? Tensors{output, scores} : Tensors{output};
}

struct Projection {
  Parameter kernel, bias;

  Projection(LayerSetup& setup, const std::string& name, const std::string& folder) {
    const ConfigReader& config = options_of(setup);
    kernel = declare_weight(setup, config, "kernel",
                            {.name = name + "/kernel", .initializer = "glorot_uniform", .folder = folder});
    if (!config.get_bool("use_bias", true)) return;
    bias = declare_weight(setup, config, "bias", {.name = name + "/bias", .initializer = "zeros", .folder = folder});
  }

  /// Replaces the last `axes` axes of `x` with `features`.
  Tensor operator()(const Tensor& x, int axes, const Shape& features) const {
    const Shape leading = x.shape().drop_last(axes);
    const Shape inner = x.shape().drop_first(leading.rank());
    const Tensor matrix = reshape(kernel(inner.append(features)), {inner.elements(), features.elements()});
    const Tensor offset = bias(features);
    const Tensor y = matmul(reshape(x, {leading.elements(), inner.elements()}), matrix);
    return reshape(offset.defined() ? y + flatten(offset) : y, leading.append(features));
  }
};

/// How [batch, ..., heads, size] becomes [others..., heads, attended positions, size], and back.
struct HeadLayout {
  Ints order;
  int other_count = 0;

  HeadLayout(int input_rank, const Ints& attended) {
    for (int axis = 0; axis < input_rank - 1; ++axis) {
      if (!attended.contains(axis)) order.push_back(axis);
    }
    other_count = static_cast<int>(order.size());
    order.push_back(input_rank - 1);
    for (const std::int64_t axis : attended) order.push_back(axis);
    order.push_back(input_rank);
  }
  Shape positions(const Tensor& x) const {
    Shape sizes;
    for (std::size_t i = other_count + 1; i + 1 < order.size(); ++i) sizes.push_back(x.shape()[order[i]]);
    return sizes;
  }
  Tensor split(const Tensor& x) const {
    const Tensor moved = transpose(x, order);
    return reshape(moved, moved.shape().slice(0, other_count + 1).append({positions(x).elements(), x.dim(-1)}));
  }
  Tensor join(const Tensor& x, const Shape& sizes) const {
    Ints back = order;
    for (std::size_t i = 0; i < order.size(); ++i) back[order[i]] = static_cast<std::int64_t>(i);
    return transpose(reshape(x, x.shape().drop_last(2).append(sizes).append(x.dim(-1))), back);
  }
};

Ints attended_axes(const Ints& chosen, int rank) {
  if (chosen.empty()) return Shape(Ints::sequence(rank - 1)).drop_first(1);
  const Ints axes = sorted_axes(chosen, rank);
  require(axes[0] > 0 && axes.back() < rank - 1 && std::adjacent_find(axes.begin(), axes.end()) == axes.end(),
          "attention_axes {} must be distinct, and lie between the batch and the features", chosen);
  return axes;
}

// With `grouped`, several query heads share each head of keys and values.
LayerFunction define_multi_head(LayerSetup& setup, int grouped) {
  setup.keep_mask();
  const ConfigReader& config = options_of(setup);
  accept_arguments(setup, "attention_mask use_causal_mask return_attention_scores");
  // These choose a kernel and repeat the shapes of the inputs, so they change no result.
  config.ignore("flash_attention query_shape key_shape value_shape");
  const std::int64_t window = config.get_int("sliding_window", 0);
  const std::int64_t heads = size_option(config, grouped ? "num_query_heads" : "num_heads");
  const std::int64_t key_heads = size_option(config, "num_key_value_heads", heads);
  require(heads % key_heads == 0, "{} query heads cannot share {} key heads", heads, key_heads);
  const std::int64_t key_size = size_option(config, grouped ? "head_dim" : "key_dim");
  const std::int64_t value_size = size_option(config, "value_dim", key_size);
  const Shape output_shape = config.get_ints("output_shape", {});
  const Ints chosen_axes = config.get_ints("attention_axes", {});
  // In Keras's GroupedQueryAttention the projections are private attributes, so their folders start with an underscore.
  const std::string mark = grouped ? "_" : "";
  const Projection to_query(setup, "query", mark + "query_dense"), to_key(setup, "key", mark + "key_dense");
  const Projection to_value(setup, "value", mark + "value_dense");
  std::optional<Projection> to_gate;
  if (config.get_bool("use_gate", false)) to_gate.emplace(setup, "gate", "_gate_dense");
  const Projection to_output(setup, "attention_output", mark + "output_dense");
  const Json penalty = config["projection_regularizer"];
  return [=, settings = AttentionWeighting(setup)](LayerCall& call) {
    const auto noted = [&](const Tensor& projection) {
      if (call.wants_losses) penalize_activity(parse_regularizer(penalty), projection, call);
      return projection;
    };
    AttentionInputs in(call);
    // Keras 3 gives zeros for a fully masked query only where it cannot use its fused attention.
    AttentionWeighting weighting = settings;
    weighting.zero_masked &= weighting.dropout_rate > 0 || wants_scores(call) || in.query.rank() > 3;
    if (call.inputs.size() == 3) in.value_mask = both_masks(in.value_mask, call.masks[2]);
    const HeadLayout layout(in.query.rank(), attended_axes(chosen_axes, in.query.rank()));
    const auto shared = [&](const Tensor& x) {
      return layout.split(heads == key_heads ? x : repeat(x, heads / key_heads, -2));
    };
    const Tensor query =
        noted(to_query(in.query, 1, {heads, key_size})) * (1 / std::sqrt(static_cast<double>(key_size)));
    const Tensor key = noted(to_key(in.key, 1, {key_heads, key_size}));
    const Tensor value = noted(to_value(in.value, 1, {key_heads, value_size}));
    const Tensor scores = matmul(layout.split(query), shared(key), false, true);
    const Shape full_shape = scores.shape().drop_last(2).append(layout.positions(query)).append(layout.positions(key));

    Tensor mask = in.visible_keys(weighting.is_causal(call));
    if (window > 0) mask = both_masks(mask, abs(in.distances()) < window);
    if (in.query_mask.defined()) mask = both_masks(mask, expand_dims(in.query_mask, -1));
    if (const Tensor given = keyword(call, "attention_mask"); given.defined())
      mask = both_masks(mask, cast(given, DType::Bool));
    if (mask.defined()) {
      const int position_axes = 2 * layout.positions(query).rank();
      while (mask.rank() < full_shape.rank()) mask = expand_dims(mask, std::max(mask.rank() - position_axes, 0));
      if (position_axes > 2) mask = reshape(broadcast_to(mask, full_shape), scores.shape());
    }
    const Tensor weights = weighting.weights(scores, mask);
    Tensor mixed = layout.join(weighting.mix(call, weights, shared(value)), layout.positions(query));
    if (to_gate) mixed *= noted(sigmoid((*to_gate)(in.query, 1, {heads, value_size})));
    return with_scores(call, noted(to_output(mixed, 2, output_shape.empty() ? Shape{in.query.dim(-1)} : output_shape)),
                       reshape(weights, full_shape));
  };
}

using ScoreFunction = std::function<Tensor(const Tensor& query, const Tensor& key)>;

LayerFunction single_head(LayerSetup& setup, ScoreFunction score) {
  accept_arguments(setup, "use_causal_mask return_attention_scores");
  setup.keep_mask();
  return [score, weighting = AttentionWeighting(setup)](LayerCall& call) {
    const AttentionInputs in(call);
    const Tensor weights = weighting.weights(score(in.query, in.key), in.visible_keys(weighting.is_causal(call)));
    const Tensor y = weighting.mix(call, weights, in.value);
    return with_scores(call, in.query_mask.defined() ? where(mask_for(in.query_mask, y.rank()), y, 0.0F) : y, weights);
  };
}

Tensor pair_sums(const Tensor& query, const Tensor& key) { return expand_dims(query, -2) + expand_dims(key, -3); }
Tensor scaled_by(const Tensor& x, const Tensor& scale) { return scale.defined() ? x * scale : x; }

LayerFunction define_attention(LayerSetup& setup, int) {
  const Parameter scale = options_of(setup).get_bool("use_scale", false) ? setup.weight("scale", "ones") : Parameter();
  const bool takes_dot_product =
      choice_option<bool>(options_of(setup), "score_mode", {{"dot", true}, {"concat", false}});
  if (takes_dot_product) {
    return single_head(
        setup, [=](const Tensor& q, const Tensor& k) { return scaled_by(matmul(q, k, false, true), scale({})); });
  }
  return single_head(setup,
                     [=, weight = setup.weight("concat_score_weight", "ones")](const Tensor& q, const Tensor& k) {
                       return sum(tanh(scaled_by(pair_sums(q, k), scale({}))), -1) * weight({});
                     });
}

LayerFunction define_additive_attention(LayerSetup& setup, int) {
  const Parameter scale =
      options_of(setup).get_bool("use_scale", true) ? setup.weight("scale", "glorot_uniform") : Parameter();
  return single_head(setup, [=](const Tensor& q, const Tensor& k) {
    return sum(scaled_by(tanh(pair_sums(q, k)), scale({q.dim(-1)})), -1);
  });
}

}  // namespace

std::span<const LayerClass> attention_classes() {
  static constexpr LayerClass kClasses[] = {
      {"MultiHeadAttention", define_multi_head, 0},
      {"GroupedQueryAttention", define_multi_head, 1},
      {"Attention", define_attention},
      {"AdditiveAttention", define_additive_attention},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
