#include "backend/cuda/cases.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

Tensor counting(std::int64_t count) { return range(0, static_cast<double>(count), 1, DType::Int32); }

GpuCase attention_case(const std::string& name, std::vector<Shape> shapes, const TensorsFunction& function,
                       std::vector<std::string> launches = {"for the queries", "for the keys and values"}) {
  return {.name = name,
          .shapes = std::move(shapes),
          .function = with_gradients(function),
          .has_products = true,
          .bf16_launches = std::move(launches)};
}

Tensor causal(const Tensors& in) { return attention(in[0] * 3.0F, in[1], in[2], {.causal = true}); }
Tensor unmasked(const Tensors& in) { return attention(in[0], in[1], in[2], {.scale = 0.5}); }

// Query 5 sees no key, and so takes the mean of all values. The others see a band, and have a bias as well.
Tensor banded(const Tensors& in) {
  const Tensor queries = expand_dims(counting(in[0].dim(-2)), 1), distance = queries - counting(in[1].dim(-2));
  const Tensor scores = matmul(in[0], in[1], false, true) + cast(distance, DType::Float32) * -0.01F;
  const Tensor seen = logical_and(logical_and(distance >= 0, distance < 70), queries != 5);
  return matmul(softmax(where(seen, scores, -1e9F)), in[2]);
}

// Each sequence has a length of its own, which the plan is given, and the rows start at odd addresses.
Tensor padded(const Tensors& in) {
  const auto part = [&](std::int64_t index) { return slice_axis(in[0], -1, 1 + 16 * index, 16); };
  const Tensor lengths = cast(abs(slice(in[0], {0, 0, 0, 0}, {-1, 1, 1, 1})) * 130.0F, DType::Int32) + 1;
  const Tensor bias = where(counting(in[0].dim(-2)) < lengths, 0.0F, -3.4e38F);
  return matmul(softmax(matmul(part(0), part(1), false, true) + bias), part(2));
}

GpuCase cross_entropy_case(const std::string& name, std::int64_t rows, std::int64_t classes) {
  const auto function = [=](Inputs in) {
    const Tensor labels = cast(abs(in[1]) * static_cast<float>(classes), DType::Int32);
    const auto loss = [&](const Tensors& xs) {
      return losses::softmax_cross_entropy(one_hot(labels, classes), xs[0] * 4.0F, {}, 0.1F) * static_cast<float>(rows);
    };
    const ValueAndGrads result = differentiate(loss, {in[0]});
    return Tensors{result.grads[0], result.value};
  };
  return {name, {{rows, classes}, {rows}}, function, {"in rows of " + std::to_string(classes)}, 3, false, true};
}

Tensor batch_normalized(const Tensor& x, const Tensor& offset, const Tensor& scale) {
  const Moments batch = moments(x, {0, 1, 2});
  return batch_norm(x, batch.mean, batch.variance, offset, scale);
}

Tensor residual_block(const Tensors& in) {
  const Tensor x = matmul(in[0], in[1] * 0.1F) + in[2];
  const Tensor hidden = gelu(matmul(layer_norm(x, in[2], in[3]), in[4] * 0.1F) + in[5]);
  return mean(layer_norm(x + matmul(hidden, in[4], false, true), in[2], in[3]) * in[0], 1);
}

}  // namespace

std::vector<GpuCase> training_cases() {
  const std::vector<std::string> sums = {"column sums"};
  return {
      attention_case("causal_grouped_attention", {{2, 4, 150, 40}, {2, 2, 201, 40}, {2, 2, 201, 24}}, causal),
      attention_case("widest_attention", {{2, 64, 128}, {2, 128, 128}, {2, 128, 128}}, unmasked),
      attention_case("too_wide_attention", {{2, 20, 136}, {2, 30, 136}, {2, 30, 8}}, unmasked, {"in rows of 30"}),
      attention_case("banded_attention", {{3, 200, 16}, {3, 210, 16}, {3, 210, 72}}, banded),
      attention_case("padded_attention", {{3, 2, 140, 50}}, padded),
      cross_entropy_case("cross_entropy", 70, 9000),
      cross_entropy_case("odd_cross_entropy", 64, 8193),
      cross_entropy_case("cross_entropy_past_shared_memory", 64, 60000),
      {"batch_normalization",
       {{7, 37, 31, 40}, {40}, {40}},
       with_gradients([](const Tensors& in) { return tanh(batch_normalized(in[0] + 3.0F, in[1], in[2])) + in[0]; }),
       {"2 column sums"},
       0,
       true,
       true},
      {"wide_layer_norm",
       {{300, 1208}, {1208}, {1208}},
       with_gradients([](const Tensors& in) { return layer_norm(in[0], in[1], in[2]); }),
       sums,
       0,
       false,
       true},
      {"narrow_layer_norm",
       {{11003, 24}, {24}, {24}},
       with_gradients([](const Tensors& in) { return layer_norm(in[0], in[1], in[2]); }),
       sums,
       0,
       false,
       true},
      {"residual_block",
       {{4104, 328}, {328, 328}, {328}, {328}, {328, 520}, {520}},
       with_gradients(residual_block),
       sums,
       0,
       true,
       true,
       {"Cast"}},
      {"normalized_convolutions",
       {{40, 151, 141, 3}, {7, 7, 3, 64}, {3, 3, 64, 40}, {64}, {64}},
       [](Inputs in) {
         const auto network = [&](const Tensors& weights) {
           const Tensor first = conv2d(in[0], weights[0], {.strides = 2, .padding = Paddings{{3, 3}, {2, 3}}});
           const Tensor pooled = avg_pool(tanh(batch_normalized(first, weights[2], weights[3])), {2, 2});
           return mean(square(conv2d(pooled, weights[1])), {1, 2});
         };
         const ValueAndGrads result = differentiate(network, Tensors(in.begin() + 1, in.end()));
         return Tensors{result.value, result.grads[0], result.grads[1], result.grads[3]};
       },
       sums,
       0,
       true,
       true,
       {"Gather", "[40,151,70,32]"}},
      {"padded_max_pool",
       {{3, 12, 9, 8}},
       with_gradients([](const Tensors& in) {
         return max_pool(pad(relu(in[0]), {{0, 0}, {1, 1}, {1, 1}, {0, 0}}), {3, 2});
       }),
       {"ArgMax"}},
  };
}

}  // namespace weft::test
