#include "backend/cuda/cases.h"

#include <cmath>

#include "weft/autodiff.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

Tensor whole_numbers(const Tensor& x, float scale) { return cast(x * scale, DType::Int32); }

GpuCase convolution_case(const std::string& name, const Shape& x, const Shape& filter, const ConvOptions& options) {
  const auto convolve = [=](const Tensors& in) {
    return (x.rank() == 5 ? conv3d : conv2d)(in[0], in[1], options) + in[2];
  };
  return {
      .name = name, .shapes = {x, filter, {filter.back()}}, .function = with_gradients(convolve), .has_products = true};
}

Tensor causal_attention(const Tensors& in) {
  const std::int64_t steps = in[0].dim(1);
  Tensors parts = unstack(transpose(in[0], {2, 0, 3, 1, 4}));
  const Tensor positions = range(0, static_cast<double>(steps), 1, DType::Int32);
  const Tensor scores =
      where(expand_dims(positions, 1) >= positions, matmul(parts[0], parts[1], false, true) * 0.25F, -1e9F);
  return transpose(matmul(softmax(scores), parts[2]), {0, 2, 1, 3});
}

Tensor unrolled_lstm(const Tensors& in) {
  Tensor h = in[2];
  Tensor c = in[2];
  Tensors outputs;
  for (const Tensor& x : unstack(in[0])) {
    const Tensors z = split(matmul(h, in[1] * 0.1F) + x, 4, -1);
    c = sigmoid(z[1]) * c + sigmoid(z[0]) * tanh(z[2]);
    outputs.push_back(h = sigmoid(z[3]) * tanh(c));
  }
  return stack(outputs, 1);
}

Tensors float_functions(Inputs in) {
  const Tensor& x = in[0];
  const Tensor above_one = abs(x) + 1.5F;
  return {
      sign(x) + ceil(x) + floor(x) + round(x * 4.0F) + step(x, 0.5F),
      sqrt(above_one) + rsqrt(above_one) + log(above_one) + log1p(abs(x)) + acosh(above_one) + reciprocal(above_one),
      exp(x) + expm1(x) + sin(x) + cos(x) + tan(x) + asin(x) + acos(x) + atan(x) + sinh(x) + cosh(x) + asinh(x),
      atanh(x * 0.5F) + erf(x) + erfc(x) + softplus(x) + selu(x) + leaky_relu(x) + hard_sigmoid(x) + hard_swish(x) +
          swish(x) + gelu(x),
      mod(x, in[1]) + floor_div(x, above_one) + pow(above_one, x) + atan2(x, in[1]) + prelu(x, in[1]) +
          squared_difference(x, in[1]),
      logical_xor(logical_not(x > in[1]), maximum(x, in[1]) == minimum(-x, in[1]))};
}

Tensors integer_functions(Inputs in) {
  const Tensor a = whole_numbers(in[0], 9);
  const Tensor b = whole_numbers(in[1], 4);
  return {floor_div(a, b) + mod(a, b) + pow(a, b) + abs(a) - square(b) + relu(-a),
          matmul(a, b, false, true),
          cumsum(a, 1),
          max(a, 0),
          all(a != 0, 1),
          arg_min(a, 1),
          topk(a, 3).indices};
}

Tensors indexing(Inputs in) {
  const Tensor indices = whole_numbers(abs(in[1]), 6);
  const Tensor rows = expand_dims(indices, 1);
  return {gather(in[0], indices, 0, 0, OutOfRange::Zero),
          tensor_scatter_update(in[0], rows, in[2]),
          tensor_scatter_add(in[0], rows, in[2]),
          tensor_scatter_max(in[0], rows, in[2]),
          lower_bound(cumsum(abs(in[0]), 1), in[0] + 2.0F),
          pad(in[0], {{1, 2}, {4, 0}}, 7.0F),
          pad(in[0], {{0, 0}, {1, 1}})};
}

std::vector<GpuCase> make_gpu_cases() {
  static const HostOp doubled = host_op("Double", [](std::span<const HostArray> in, HostArray& out) {
    std::ranges::transform(in[0].data(), out.mutable_data().begin(), [](float x) { return 2 * x; });
  });
  return {
      {"float_functions", {{5, 12}, {12}}, float_functions},
      {"integer_functions", {{7, 37}, {7, 37}}, integer_functions},
      {"indexing", {{7, 8}, {50}, {50, 8}}, indexing},
      {"long_sort", {{2, 9001}}, [](Inputs in) { return Tensors{topk(in[0], 40).values}; }, {"Sort"}},
      {"random_numbers",
       {{33, 7}},
       [](Inputs in) {
         return Tensors{in[0] + random_uniform({33, 7}, 0, 1, 1) + truncated_normal({33, 7}, 0, 1, 2)};
       }},
      {"complex_numbers",
       {{3, 60}, {3, 60}},
       [](Inputs in) {
         const Tensor z = complex(in[0], in[1]);
         return Tensors{spectral::fft(z), concat({transpose(spectral::ifft(z)), transpose(reverse(z, 1))}, 1)};
       }},
      {"empty_operands",
       {{3, 0}, {0, 50}},
       [](Inputs in) {
         return Tensors{matmul(in[0], in[1]) + 1.0F, max(in[1], 0)};
       }},
      {"host_op",
       {{9, 11}},
       [](Inputs in) { return Tensors{exp(doubled({tanh(in[0])}, in[0].shape(), DType::Float32))}; },
       {"on the host"}},
      {"reductions",
       {{301, 5, 68}},
       [](Inputs in) {
         return Tensors{mean(in[0]), mean(square(in[0]), {0, 1}), min(in[0], {0, 2}), arg_max(in[0], 0),
                        cumsum(in[0], 0, {true, true})};
       },
       {"Square+", "joins its parts"}},
      {"softmax_in_one_kernel",
       {{37, 1003}},
       [](Inputs in) { return Tensors{log_softmax(in[0] * 3.0F)}; },
       {"in rows of 1003"},
       1},
      {"long_and_short_rows",
       {{3, 2052}, {70, 6}},
       [](Inputs in) {
         return Tensors{softmax(in[0]), normalize(in[1])};
       },
       {},
       2},
      {"layer_norm",
       {{4, 9, 96}, {96}, {96}},
       with_gradients([](const Tensors& in) { return layer_norm(in[0], in[1], in[2]); }),
       {"in rows of 96"}},
      {"odd_products",
       {{3, 1, 37, 21}, {2, 21, 19}},
       with_gradients([](const Tensors& in) { return tanh(matmul(in[0], in[1])); }),
       {},
       0,
       true},
      {"deep_product",
       {{20, 4000}, {4000, 24}},
       with_gradients([](const Tensors& in) { return matmul(in[0], in[1]); }),
       {"joins its parts"},
       0,
       true},
      {"tall_product",
       {{30000, 200}, {200, 92}},
       with_gradients([](const Tensors& in) { return matmul(in[0], in[1]); }),
       {"tiles of 128x96"},
       0,
       true,
       true},
      {"library_products",
       {{1500, 600}, {600, 604}, {604}, {1500, 604}},
       with_gradients([](const Tensors& in) { return tanh((matmul(in[0], in[1]) + in[2] + in[3]) * 0.01F); }),
       {"cuBLASLt"},
       0,
       true,
       true},
      {"library_epilogues",
       {{1500, 600}, {600, 604}, {604}, {1500, 604}, {8, 40, 40, 64}, {3, 3, 64, 128}, {128}},
       [](Inputs in) {
         return Tensors{relu(matmul(in[0], in[1]) + in[2] + in[3]),
                        relu(conv2d(in[4], in[5], {.padding = Padding::Same}) + in[6])};
       },
       {"cuBLASLt"},
       3,
       true,
       true},
      {"library_convolutions",
       {{8, 41, 41, 64}, {3, 3, 64, 128}},
       with_gradients([](const Tensors& in) { return conv2d(in[0], in[1]); }),
       {"cuDNN"},
       0,
       true,
       true},
      {"library_strides_and_dilations",
       {{16, 41, 41, 64}, {3, 3, 64, 160}},
       with_gradients([](const Tensors& in) {
         return mean(conv2d(in[0], in[1], {.strides = 2, .padding = Padding::Same}), {1, 2}) +
                mean(conv2d(in[0], in[1], {.dilations = 2}), {1, 2});
       }),
       {"cuDNN"},
       0,
       true,
       true},
      {"long_filter", {{1, 900, 4}, {300, 1, 4}}, [](Inputs in) { return Tensors{conv1d(in[0], in[1])}; }},
      {"attention_scores",
       {{2, 40, 3, 3, 16}},
       [](Inputs in) { return Tensors{causal_attention(in)}; },
       {"short"},
       3,
       true},
      {"thin_products",
       {{3, 1030}, {1030, 77}, {1, 260}, {260, 9000}, {131, 260}},
       [](Inputs in) {
         return Tensors{tanh(matmul(in[0], in[1]) * 0.1F), matmul(in[2], in[3]), matmul(in[2], in[4], false, true)};
       },
       {"thin"},
       3},
      {"decoding_attention",
       {{2, 6, 1, 40}, {2, 3, 301, 40}, {2, 3, 301, 136}, {301}, {2, 7, 5}},
       [](Inputs in) {
         return Tensors{attention(in[0], in[1], in[2], {.mask = in[3] > 0.5F}),
                        attention(in[4], in[4], in[4], {.mask = slice(in[3], {0}, {7}), .causal = true})};
       },
       {"short"}},
      {"positions_of_extremes",
       {{70, 130}},
       [](Inputs in) {
         return Tensors{arg_max(round(in[0] * 5.0F), 1), arg_min(log(in[0]), 0)};
       }},
      {"attention_gradient", {{2, 132, 3, 2, 8}}, with_gradients(causal_attention), {}, 0, true},
      {"recurrence", {{6, 5, 512}, {128, 512}, {5, 128}}, with_gradients(unrolled_lstm), {"Recurrence"}, 14},
      {"odd_recurrence", {{5, 3, 28}, {7, 28}, {3, 7}}, with_gradients(unrolled_lstm), {"Recurrence"}},
      convolution_case("three_channels", {2, 13, 11, 3}, {3, 3, 3, 10}, {.strides = 2, .padding = Padding::Same}),
      convolution_case("dilated_groups", {2, 9, 12, 16}, {2, 3, 8, 24}, {.padding = Padding::Same, .dilations = 2}),
      convolution_case("small_groups", {1, 5, 6, 7, 6}, {2, 2, 3, 2, 9}, {.strides = {1, 2, 1}}),
      convolution_case("depthwise", {3, 10, 9, 8}, {3, 3, 1, 8}, {.strides = 2, .padding = Padding::Same}),
      {"depthwise_strips",
       {{8, 131, 131, 64}, {3, 3, 64, 1}},
       [](Inputs in) {
         return Tensors{depthwise_conv2d(in[0], in[1], {.padding = Padding::Same}), depthwise_conv2d(in[0], in[1]),
                        depthwise_conv2d(in[0], in[1], {.strides = 2})};
       },
       {},
       0,
       false,
       true},
      {"concat_in_place",
       {{2, 7, 7, 8}, {1, 1, 8, 12}},
       [](Inputs in) {
         return Tensors{concat({relu(conv2d(in[0], in[1])), avg_pool(in[0], {3, 1, Padding::Same})}, 3)};
       },
       {},
       2},
      {"pooling", {{2, 9, 8, 4}}, with_gradients([](const Tensors& in) {
         return max_pool(in[0], {3, 2, Padding::Same}) + avg_pool(in[0], {2, 2, Padding::Same});
       })},
      {"resizing", {{2, 5, 7, 3}}, with_gradients([](const Tensors& in) {
         return image::resize_bilinear(in[0], {9, 4}) + image::resize_nearest_neighbor(in[0], {9, 4});
       })},
      {"one_optimizer_kernel",
       {{300, 8}, {8}, {8, 3}, {3}},
       [](Inputs in) {
         Tensors updated;
         for (const Tensor& x : in) updated.push_back(x - x / (sqrt(square(x)) + 0.1F));
         return updated;
       },
       {"4 arrays"},
       1},
  };
}

}  // namespace

GraphFunction with_gradients(const TensorsFunction& function) {
  return [function](Inputs in) {
    const auto weighed = [&](const Tensors& xs) {
      const Tensor y = function(xs);
      return y * sin(reshape(range(0, static_cast<double>(y.size())), y.shape()));
    };
    ValueAndGrads result = differentiate(weighed, in);
    result.grads.push_back(result.value);
    return result.grads;
  };
}

Tensors GpuCase::inputs(int seed) const {
  Tensors made;
  for (const Shape& shape : shapes) made.push_back(random_tensor(shape, 10 * seed + static_cast<int>(made.size())));
  return made;
}

const std::vector<GpuCase>& gpu_cases() {
  static const std::vector<GpuCase> cases = [] {
    std::vector<GpuCase> all = make_gpu_cases();
    for (GpuCase& row : training_cases()) all.push_back(std::move(row));
    return all;
  }();
  return cases;
}

}  // namespace weft::test
