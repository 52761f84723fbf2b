// Every differentiable op against central differences, and on each back end against the reference.
#include "ops/gradient_kernels.h"
#include "ops/rows.h"
#include "weft/autodiff.h"

namespace weft::test {
namespace {

struct GradientRow {
  std::vector<Shape> shapes;
  OpExpression op;
};

/// Inputs are random in [low, high). Several results are checked as one vector.
void expect_gradient_rows(std::initializer_list<GradientRow> rows, float low = -1, float high = 1) {
  for (const GradientRow& row : rows) {
    SCOPED_TRACE(row.op.text);
    Tensors inputs;
    for (const Shape& shape : row.shapes) inputs.push_back(random_tensor(shape, std::ssize(inputs), low, high));
    const auto joined = [&](Inputs in) {
      Tensors results = row.op(in);
      for (Tensor& result : results) result = flatten(result);
      return concat(results);
    };
    EXPECT_NO_THROW(expect_gradients(joined, inputs));
    expect_matches_reference([&](Inputs in) { return grads(joined)(in); }, inputs, 1e-4);
  }
}

TEST(OpGradients, Elementwise) {
  expect_gradient_rows({
      {{{5}}, OP(abs(a), -a, square(a), exp(a), expm1(a), sin(a), cos(a), tan(a), atan(a), sinh(a), cosh(a), tanh(a))},
      {{{5}},
       OP(asinh(a), erf(a), erfc(a), clip_by_value(a, -0.5, 0.5), sign(a), step(a), ceil(a), floor(a), round(a))},
      {{{7}}, OP(relu(a), relu6(a * 9), leaky_relu(a), elu(a), selu(a), sigmoid(a), log_sigmoid(a), softplus(a))},
      {{{7}}, OP(hard_sigmoid(a * 4), hard_swish(a * 4), softsign(a), swish(a), mish(a), gelu(a), gelu(a, true))},
      {{{3, 1}, {4}}, OP(a + b, a - b, a * b, maximum(a, b), minimum(a, b), squared_difference(a, b), prelu(a, b))},
      {{{3, 1}, {4}}, OP(where(a > b, a, b), mul_no_nan(a, b), add_n({b, b}))},
  });
  expect_gradient_rows(
      {
          {{{5}}, OP(reciprocal(a), sqrt(a), rsqrt(a), log(a), log1p(a), asin(a), acos(a), atanh(a), acosh(a + 1))},
          {{{3, 1}, {4}}, OP(a / b, div_no_nan(a, b), pow(a, b), atan2(a, b), mod(a, b), truncate_mod(-a, b))},
          {{{3, 1}, {4}}, OP(xlogy(a, b), xlog1py(a, b), xdivy(a, b))},
          {{{4}, {4}}, OP(complex(a, b) * conj(complex(b, a)), abs(complex(a, b)), angle(complex(a, b)))},
      },
      0.2F, 0.8F);
}

TEST(OpGradients, Reductions) {
  const Shape x = {2, 3, 4};
  expect_gradient_rows({
      {{x}, OP(sum(a, {0, 2}), mean(a, 1), prod(a, -1), max(a, 1), min(a), log_sum_exp(a, 0))},
      {{x}, OP(euclidean_norm(a, 1), norm(a, 1, 0), norm(a, 3, -1), norm(a, INFINITY, {1, 2}))},
      {{x}, OP(both(moments(a, {0, 1})))},
      {{x}, OP(cumsum(a, 1), cumsum(a, 2, {true, true}), cumprod(a, 1), cumprod(a, 2, {true, true}))},
      {{x}, OP(softmax(a), softmax(a, 0), log_softmax(a, 1), l2_normalize(a), normalize(a, 1), normalize(a, {1, 2}))},
      {{x, {4}, {4}}, OP(layer_norm(a, b, c), batch_norm(a, b, exp(c), c, b))},
      {{x}, OP(local_response_normalization(a, {.depth_radius = 1, .beta = 0.75F}))},
      {{{4, 3}}, OP(segment_sum(a, tensor({0, 0, 2, 2})), segment_mean(a, tensor({0, 0, 0, 2})))},
      {{{4, 3}}, OP(segment_max(a, tensor({0, 0, 2, 2})), segment_min(a, tensor({0, 0, 0, 2})))},
      {{{4, 3}}, OP(unsorted_segment_sum(a, tensor({1, -1, 1, 0}), 3), segment_prod(a, tensor({0, 0, 0, 2})))},
      {{{4, 3}}, OP(sparse::segment_mean(a, tensor({3, 0, 3}), tensor({0, 0, 1})))},
      {{{3}}, OP(bincount(tensor({1, 0, 1}), a, 2))},
  });
}

TEST(OpGradients, Movement) {
  const Shape x = {2, 4, 2, 4};
  expect_gradient_rows({
      {{x}, OP(transpose(a, {3, 0, 2, 1}), tile(a, {2, 1, 1, 2}), repeat(a, 2, 1), reverse(a, {0, 3}), roll(a, 1, 1))},
      {{x}, OP(slice(a, {1, 1}), strided_slice(a, {0, 3}, {2, 0}, {1, -2}), split(a, 2, 3)[1], unstack(a, 1)[2])},
      {{x}, OP(depth_to_space(a, 2), space_to_depth(a, 2), space_to_batch_nd(a, {3}, {{1, 1}}))},
      {{x}, OP(batch_to_space_nd(a, {2}, {{1, 0}}))},
      {{{2, 3}, {}}, OP(pad(a, {{1, 0}, {2, 1}}, b), mirror_pad(a, {{1, 1}, {2, 0}}, MirrorMode::Reflect))},
      {{{2, 3}, {3}}, OP(concat({a, a}, 1), stack({b, b}), broadcast_to(b, {2, 3}), diag(b), meshgrid({b, b})[0])},
      {{{2, 3}}, OP(gather(a, tensor({2, 0, 2}), 1), gather(a, literal("[[1, 1], [2, 0]]"), 1, 1))},
      {{{2, 3}}, OP(gather_nd(a, literal("[[1, 2], [1, 2]]")), take_along_axis(a, literal("[[1, 0, 1]]"), 0))},
      {{{2, 3}}, OP(reverse_sequence(a, tensor({2, 3}), 1), boolean_mask(a, literal("[true, false, true]"), 1))},
      {{{3, 2}}, OP(scatter_nd(literal("[[2], [0], [2]]"), a, {4, 2}))},
      {{{4}, {3}}, OP(tensor_scatter_update(a, tensor({2, 0, 2}), b), tensor_scatter_add(a, tensor({2, 0, 2}), b))},
      {{{4}, {3}}, OP(tensor_scatter_max(a, tensor({2, 0, 2}), b), tensor_scatter_min(a, tensor({2, 0, 2}), b))},
      {{{2}, {}}, OP(sparse_to_dense(tensor({2, 0}), a, {3}, b))},
      {{{3, 5}}, OP(topk(a, 2).values, sort(a, 0))},
      {{{3}, {}}, OP(ragged::to_tensor({}, a, b, {tensor({0, 1, 3})}, {ragged::Partition::RowSplits}))},
      {{{3}}, OP(ragged::gather({{tensor({0, 1, 3})}, a}, tensor({1, 1})).values, dropout(a, 0.5, {}, 1))},
  });
}

TEST(OpGradients, ProductsAndTransforms) {
  expect_gradient_rows({
      {{{2, 1, 3, 3}, {2, 3, 3}},
       OP(matmul(a, b), matmul(a, b, true), matmul(a, b, false, true), matmul(a, b, true, true))},
      {{{3, 3}, {3}}, OP(dot(a, b), outer_product(b, b), einsum("ii,j->j", {a, b}), einsum("ij,j->i", {a, b}))},
      {{{3, 3}, {3}}, OP(linalg::band_part(a, 1, 0), linalg::matrix_diag_part(a, 1), linalg::matrix_set_diag(a, b))},
      {{{2, 4}}, OP(linalg::gram_schmidt(a), linalg::matrix_diag(a))},
      {{{4, 3}}, OP(both(linalg::qr(a)))},
      {{{2, 6}, {2, 6}}, OP(spectral::fft(complex(a, b)), spectral::ifft(complex(a, b)))},
      {{{2, 5}, {2, 5}}, OP(spectral::rfft(a), spectral::irfft(complex(a, b)), spectral::irfft(complex(a, b), 7))},
      {{{11}}, OP(signal::frame(a, 4, 3, true), signal::stft(a, 4, 2))},
      {{{2, 3}, {5, 8}, {2, 2}}, OP(both(basic_lstm_cell(1.0, b, zeros({8}), a, {c, -c})))},
  });
}

TEST(OpGradients, Windows) {
  const Shape x = {2, 5, 6, 2}, filter = {2, 3, 2, 2}, volume = {1, 3, 4, 3, 2}, cube = {2, 2, 2, 2, 2};
  expect_gradient_rows({
      {{x, filter}, OP(conv2d(a, b, {.strides = 2, .padding = Padding::Same}))},
      {{x, filter}, OP(conv2d(a, b, {.padding = Padding::Same, .dilations = 2}))},
      {{{1, 4, 3, 4}, filter}, OP(conv2d(a, b, {.padding = 1, .data_format = DataFormat::ChannelsFirst}))},
      {{x, filter}, OP(depthwise_conv2d(a, b, {.strides = 2}), depthwise_conv2d(a, b, {.dilations = 2}))},
      {{x, filter, {1, 1, 4, 3}}, OP(separable_conv2d(a, b, c))},
      {{{1, 3, 2, 2}, filter}, OP(conv2d_transpose(a, b, {1, 5, 4, 2}, {.strides = 2, .padding = Padding::Same}))},
      {{{1, 3, 2, 2}, filter}, OP(conv2d_transpose(a, b, {1, 5, 6, 2}, {.dilations = 2}))},
      {{{1, 3, 2, 4}, filter}, OP(depthwise_conv2d_transpose(a, b, {1, 4, 4, 2}))},
      {{x, {2, 4, 4, 3}}, OP(conv2d_backprop_filter(a, b, {2, 3, 2, 3}))},
      {{{2, 6, 2}, {2, 2, 2}}, OP(conv1d(a, b, {.padding = Padding::Causal, .dilations = 2}))},
      {{{2, 3, 2}, {2, 2, 2}}, OP(conv1d_transpose(a, b, {2, 6, 2}, {.strides = 2}))},
      {{volume, cube}, OP(conv3d(a, b, {.strides = {1, 2, 1}}), conv3d_transpose(a, b, {1, 4, 5, 4, 2}))},
      {{x, {2, 2, 2}}, OP(dilation2d(a, b, {.padding = Padding::Same, .dilations = 2}))},
      {{x, filter, {2}}, OP(fused::conv2d(a, b, {}, {.bias = c, .activation = fused::Activation::Elu}))},
      {{x}, OP(max_pool(a, {3, 2, Padding::Same}), avg_pool(a, {3, 2, Padding::Same}), avg_pool(a, {2, 1, 1}))},
      {{x}, OP(max_pool(a, {.window = 2, .dilations = 2}), avg_pool(a, {.window = 2, .dilations = 2}))},
      {{volume}, OP(max_pool3d(a, {2}), avg_pool3d(a, {2, 2, Padding::Same}))},
  });
}

TEST(OpGradients, Images) {
  const Shape x = {2, 3, 5, 3};
  expect_gradient_rows({
      {{x}, OP(image::resize_bilinear(a, {5, 4}), image::resize_bilinear(a, {2, 7}, {.half_pixel_centers = true}))},
      {{x}, OP(image::resize_nearest_neighbor(a, {5, 4}), image::resize_nearest_neighbor(a, {2, 7}, {true}))},
      {{x}, OP(image::resize_bicubic(a, {4, 4}), image::resize_area(a, {2, 2}))},
      {{x, {2, 4}}, OP(image::crop_and_resize(a, b * 0.4 + 0.5, tensor({1, 0}), {2, 3}))},
      {{x}, OP(image::transform(a, literal("[[1, 0.2, -0.6, 0, 1, 0.3, 0, 0]]"), {image::Interpolation::Bilinear}))},
      {{x}, OP(image::rotate_with_offset(a, 0.5), image::flip_left_right(a), image::rgb_to_grayscale(a))},
  });
}

TEST(OpGradients, Losses) {
  const Shape x = {3, 4};
  expect_gradient_rows(
      {
          {{x, x}, OP(losses::absolute_difference(a, b), losses::hinge_loss(a, b), losses::huber_loss(a, b * 3))},
          {{x, x}, OP(losses::log_loss(a, b), losses::cosine_distance(a, b, 1), losses::sigmoid_cross_entropy(a, b))},
          {{x, x}, OP(losses::softmax_cross_entropy(a, b, {}, 0.1F))},
          {{x, x, {4}}, OP(losses::mean_squared_error(a, b, {c, losses::Reduction::Mean}))},
      },
      0.1F, 0.9F);
}

}  // namespace
}  // namespace weft::test
