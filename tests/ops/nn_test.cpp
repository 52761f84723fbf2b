// Convolution, pooling, activations, normalisation and losses.
#include "ops/gradient_kernels.h"
#include "ops/rows.h"

namespace weft::test {
namespace {

TEST(Conv, Values) {
  expect_rows({
      {kImage + "; " + kFilter, OP(conv2d(a, b), conv2d(a, b, {.strides = 2, .padding = Padding::Same})),
       "[37.0, 47, 67, 77]@1x2x2x1; [37.0, 21, 23, 9]@1x2x2x1"},
      {kImage + "; " + kFilter, OP(conv2d(a, b, {.dilations = 2}), conv2d(a, b, {.strides = 2, .padding = 1})),
       "[64.0]@1x1x1x1; [4.0, 18, 36, 77]@1x2x2x1"},
      {"[1.0, 2, 3, 4]@2x1x2; [1.0, 10]@1x1x2x1", OP(conv2d(a, b, {.data_format = DataFormat::ChannelsFirst})),
       "[31.0, 42]@1x1x2"},
      {"[1.0, 2, 3, 4]@1x1x4; [1.0, 10, 2, 20]@1x1x2x2", OP(conv2d(a, b)), "[5.0, 110]@1x1x2"},
      {"[[1.0], [2], [4]]; [1.0, 10]@2x1x1", OP(conv1d(a, b), conv1d(a, b, {.padding = Padding::Causal})),
       "[[21.0], [42]]; [[10.0], [21], [42]]"},
      {"[1.0, 2, 3]@1x3x1x1x1; [1.0, 10]@2x1x1x1x1",
       OP(conv3d(a, b, {.padding = Padding::Same}), conv3d_transpose(a, b, {1, 4, 1, 1, 1})),
       "[21.0, 32, 3]@1x3x1x1x1; [1.0, 12, 23, 30]@1x4x1x1x1"},
      {"[1.0, 2]@1x1x1x2; [1.0, 2, 3, 4]@1x1x2x2; [1.0, 1, 1, -1]@1x1x4x1",
       OP(depthwise_conv2d(a, b), separable_conv2d(a, b, c)), "[1.0, 2, 6, 8]@1x1x1x4; [1.0]@1x1x1x1"},
      {kImage + "; " + kFilter, OP(depthwise_conv2d(a, b, {.dilations = 2})), "[64.0]@1x1x1x1"},
      {"[1.0, 2, 3, 4]@1x2x2x1; " + kFilter,
       OP(conv2d_transpose(a, b, {1, 3, 3, 1}, {.strides = 2, .padding = Padding::Same})),
       "[1.0, 2, 2, 3, 4, 6, 3, 6, 4]@1x3x3x1"},
      {"[2.0]@1x1x1x1; " + kFilter, OP(conv2d_transpose(a, b, {1, 3, 3, 1}, {.dilations = 2})),
       "[2.0, 0, 4, 0, 0, 0, 6, 0, 8]@1x3x3x1"},
      {kImage + "; [1.0, 0, 0, 2]@1x2x2x1", OP(conv2d_backprop_filter(a, b, {2, 2, 1, 1})),
       "[11.0, 14, 20, 23]@2x2x1x1"},
      {kImage + "; [0.0, 9, 0, 0]@2x2x1", OP(dilation2d(a, b, {.padding = Padding::Same})),
       "[11.0, 12, 6, 14, 15, 9, 17, 18, 9]@1x3x3x1"},
      {kImage + "; " + kFilter + "; [-40.0]",
       OP(fused::conv2d(a, b, {}, {.bias = c, .activation = fused::Activation::Relu6})), "[0.0, 6, 6, 6]@1x2x2x1"},
      {kImage + "; " + kFilter + "; [-40.0]",
       OP(fused::depthwise_conv2d(a, b, {}, {.bias = c, .activation = fused::Activation::LeakyRelu})),
       "[-0.6, 7, 27, 37]@1x2x2x1"},
      {"[[1.0], [-2]]; [[3.0]]; [0.5]",
       OP(fused::matmul(a, b, {.activation = fused::Activation::Prelu, .prelu_weights = c})), "[[3.0], [-3]]"},
      {kImage + "; [1.0, 2]@1x1x2x1", OP(conv2d(a, b)),
       "!conv2d: the input [1,3,3,1] has 1 channels but the filter [1,1,2,1] takes 2"},
      {kImage + "; " + kFilter, OP(conv2d(a, b, {.strides = 0})), "!conv2d: strides [0] must be positive"},
      {kImage + "; " + kFilter, OP(conv2d_transpose(a, b, {1, 9, 9, 1})),
       "!conv2d_transpose: the convolution takes [1,9,9,1] to [1,8,8,1]"},
  });
}

TEST(Pool, Values) {
  expect_rows({
      {kImage, OP(max_pool(a, {.window = 2}), max_pool(a, {.window = 2, .strides = 2, .padding = Padding::Same})),
       "[5.0, 6, 8, 9]@1x2x2x1; [5.0, 6, 8, 9]@1x2x2x1"},
      {kImage, OP(avg_pool(a, {.window = 2}), avg_pool(a, {.window = 2, .strides = 2, .padding = Padding::Same})),
       "[3.0, 4, 6, 7]@1x2x2x1; [3, 4.5, 7.5, 9]@1x2x2x1"},
      {kImage, OP(max_pool(a, {.window = 2, .strides = 2, .padding = {0, Padding::Rounding::Ceil}})),
       "[5.0, 6, 8, 9]@1x2x2x1"},
      {kImage, OP(avg_pool(a, {.window = 2, .dilations = 2})), "[5.0]@1x1x1x1"},
      {"[1.0, 2, 4]@1x3x1x1x1", OP(max_pool3d(a, {.window = {2, 1, 1}})), "[2.0, 4]@1x2x1x1x1"},
      {"[1.0, 2, 4]@1x3x1x1x1", OP(avg_pool3d(a, {.window = {2, 1, 1}})), "[1.5, 3]@1x2x1x1x1"},
      {"[[1.0], [2], [4]]", OP(max_pool1d(a, {.window = 2}), avg_pool1d(a, {.window = 2})),
       "[[2.0], [4]]; [[1.5], [3]]"},
      {kImage, OP(both(max_pool_with_argmax(a, {.window = 2}))), "[5.0, 6, 8, 9]@1x2x2x1; [4, 5, 7, 8]@1x2x2x1"},
      {"[4.0, 4, 4, 4]@1x2x2x1; " + kImage,
       OP(avg_pool_grad(a, b, {.window = 2, .strides = 2, .padding = Padding::Same})),
       "[1.0, 1, 2, 1, 1, 2, 2, 2, 4]@1x3x3x1"},
      {"[1.0]", OP(max_pool(a, {.window = 2})), "!max_pool: the input must have rank 3 or 4, got [1]"},
  });
}

TEST(Activations, Values) {
  expect_rows({
      {"[-2.0, 0, 0.5, 7]", OP(relu(a)), "[0, 0, 0.5, 7]"},
      {"[-2.0, 0, 0.5, 7]", OP(relu6(a)), "[0, 0, 0.5, 6]"},
      {"[-2.0, 0, 0.5, 7]", OP(leaky_relu(a)), "[-0.4, 0, 0.5, 7]"},
      {"[-2.0, 0, 0.5, 7]", OP(elu(a)), "[-0.864665, 0, 0.5, 7]"},
      {"[-2.0, 0, 0.5, 7]", OP(selu(a)), "[-1.52017, 0, 0.525351, 7.35491]"},
      {"[-2.0, 0, 0.5, 7]", OP(sigmoid(a)), "[0.119203, 0.5, 0.622459, 0.999089]"},
      {"[-2.0, 0, 0.5, 7]", OP(log_sigmoid(a)), "[-2.12693, -0.693147, -0.474077, -0.000911466]"},
      {"[-2.0, 0, 0.5, 7]", OP(softplus(a)), "[0.126928, 0.693147, 0.974077, 7.00091]"},
      {"[-2.0, 0, 0.5, 7]", OP(softmax(a)), "[0.000123097, 0.000909573, 0.00149963, 0.997468]"},
      {"[-2.0, 0, 0.5, 7]", OP(log_softmax(a)), "[-9.00254, -7.00254, -6.50254, -0.00253546]"},
      {"[-200.0, 200]", OP(sigmoid(a), softplus(a), log_softmax(a)), "[0.0, 1]; [0.0, 200]; [-400.0, 0]"},
      {"[[0.0, 1], [0, 3]]", OP(softmax(a, 0)), "[[0.5, 0.119203], [0.5, 0.880797]]"},
      {"[-2.0, 3]; 0.5", OP(prelu(a, b)), "[-1.0, 3]"},
      {"[-1.0, 4]", OP(hard_sigmoid(a), hard_swish(a), swish(a)), "[0.3, 1]; [-0.333333, 4]; [-0.268941, 3.92806]"},
      {"[-1.0, 4]", OP(softsign(a)), "[-0.5, 0.8]"},
      {"['a']", OP(softsign(a)), "!softsign: string tensors are not supported"},
      {"[-1.0, 1]", OP(mish(a), gelu(a), gelu(a, true)),
       "[-0.303401, 0.865098]; [-0.158655, 0.841345]; [-0.158808, 0.841192]"},
  });
}

TEST(Normalization, Values) {
  expect_rows({
      {"[[1.0, 2], [3, 6]]; [1.0, 2]; [4.0, 9]", OP(batch_norm(a, b, c), batch_norm(a, b, c, b, c)),
       "[[0, 0], [0.999875, 1.33326]]; [[1, 2], [4.9995, 13.9993]]"},
      {"[[1.0, 3], [7, 3]]; [1.0, 2]", OP(normalize(a, 0, 16), layer_norm(a, b, 2, -1, 0)),
       "[[-0.6, 0], [0.6, 0]]; [[-1.0, 4], [3, 0]]"},
      {"[[3.0, 4], [0, 0]]", OP(l2_normalize(a)), "[[0.6, 0.8], [0, 0]]"},
      {"[1.0, 2, 3]@1x1x3", OP(local_response_normalization(a, {.depth_radius = 1, .beta = 0.75F})),
       "[0.260847, 0.262399, 0.414501]@1x1x3"},
      {"[1.0, 2]; [3.0, 0]", OP(moving_average(a, b, 0.6), moving_average(a, b, 0.6, 2)), "[1.8, 1.2]; [2.25, 0.75]"},
      {"[[0.1, 0.2, 0.3, 0.4], [-1, 1, 2, -2]]; [0.0, 1, 0, 1]; [[0.5]]",
       OP(both(basic_lstm_cell(1.0, a, b, c, {c, -c}))), "[[0.609277]]; [[0.489392]]"},
      {"[1.0]; [1.0, 2]", OP(batch_norm(a, b, b)), "!batch_norm: mean [2] is larger than x [1]"},
  });
}

TEST(Losses, Values) {
  expect_rows({
      {"[[0.0, 1], [1, 0]]; [[0.2, 0.6], [0.1, 0.9]]", OP(losses::absolute_difference(a, b)), "0.6"},
      {"[[0.0, 1], [1, 0]]; [[0.2, 0.6], [0.1, 0.9]]", OP(losses::mean_squared_error(a, b)), "0.455"},
      {"[[0.0, 1], [1, 0]]; [[0.2, 0.6], [0.1, 0.9]]", OP(losses::hinge_loss(a, b)), "1.1"},
      {"[[0.0, 1], [1, 0]]; [[0.2, 0.6], [0.1, 0.9]]", OP(losses::huber_loss(a, b)), "0.2275"},
      {"[[0.0, 1], [1, 0]]; [[0.2, 0.6], [0.1, 0.9]]", OP(losses::log_loss(a, b)), "1.33478"},
      {"[[0.0, 1], [1, 0]]; [[0.2, 0.6], [0.1, 0.9]]", OP(losses::sigmoid_cross_entropy(a, b)), "0.780294"},
      {"[[0.0, 1], [1, 0]]; [[0.2, 0.6], [0.1, 0.9]]", OP(losses::softmax_cross_entropy(a, b)), "0.842058"},
      {"[[0.6, 0.8]]; [[1.0, 0]]", OP(losses::cosine_distance(a, b, 1)), "0.4"},
      {"[[0.0, 1]]; [[2.0, -3]]", OP(losses::sigmoid_cross_entropy(a, b, {}, 0.2F)), "2.33776"},
      {"[[0.0, 1]]; [[2.0, -3]]", OP(losses::softmax_cross_entropy(a, b, {}, 0.2F)), "4.50672"},
      {"[1.0, 2, 4]; [3.0, 0, 0.5]", OP(losses::compute_weighted_loss(a, {b, losses::Reduction::None})), "[3.0, 0, 2]"},
      {"[1.0, 2, 4]; [3.0, 0, 0.5]", OP(losses::compute_weighted_loss(a, {b, losses::Reduction::Mean})), "1.42857"},
      {"[1.0, 2, 4]; [3.0, 0, 0.5]", OP(losses::compute_weighted_loss(a, {b, losses::Reduction::Sum})), "5.0"},
      {"[1.0, 2, 4]; [3.0, 0, 0.5]", OP(losses::compute_weighted_loss(a, {b, losses::Reduction::SumByNonzeroWeights})),
       "2.5"},
      {"[1.0]; [1.0, 2]", OP(losses::mean_squared_error(a, b)), "!mean_squared_error: labels [1] and predictions [2]"},
  });
}

}  // namespace
}  // namespace weft::test
