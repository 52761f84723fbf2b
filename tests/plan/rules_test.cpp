#include "backend/reference/reference_backend.h"
#include "plan/optimize.h"
#include "plan/traced_graph.h"
#include "weft/autodiff.h"
#include "weft/compile.h"
#include "weft/ops.h"

namespace weft::plan {
namespace {

Tensor weights(const Shape& shape) { return test::random_tensor(shape, 9, 0.25, 1); }

std::string ops_left(const Graph& graph) {
  std::string names;
  for (const GraphNode& node : graph.nodes) {
    if (!node.is_leaf() && !node.is(Prim::Reshape)) names += (names.empty() ? "" : " ") + name_of(node);
  }
  return names;
}

Tensor with_batch_norm(const Tensor& x) {
  const Tensor each = weights({x.dim(-1)});
  return batch_norm(x, each, each, each, each);
}

Tensor channels_first_conv(const Tensor& x) {
  return transpose(conv2d(transpose(x, {0, 2, 3, 1}), weights({1, 1, x.dim(1), 5})), {0, 3, 1, 2});
}

struct RuleCase {
  std::string_view rule;
  Tensor (*function)(const Tensor& x);
  std::string_view expected;
};

using X = const Tensor&;
const Paddings kBorder = {{0, 0}, {1, 1}, {0, 1}, {0, 0}};

const RuleCase kRuleCases[] = {
    {"fold_constants",
     [](X x) {
       return x + exp(weights({6, 7, 4}));
     },
     "Add"},
    {"drop_neutral_operand", [](X x) { return exp(x * 1 - 0); }, "Exp"},
    {"drop_operand_broadcast", [](X x) { return x + broadcast_to(mean(x), x.shape()); }, "ReduceMean Add"},
    {"flatten_concat",
     [](X x) {
       return concat({concat({x, x}, 3), x}, 3);
     },
     "Concat"},
    {"slice_concat_part",
     [](X x) {
       return slice_axis(concat({exp(x), sin(x)}, 3), 3, 4, 4);
     },
     "Sin"},
    {"fold_pad",
     [](X x) {
       return conv2d(pad(x, kBorder), weights({3, 3, 4, 5}), {.strides = 2});
     },
     "Conv"},
    {"fold_pad", [](X x) { return max_pool(pad(relu(x), kBorder), {.window = 3, .strides = 2}); }, "Clamp MaxPool"},
    {"", [](X x) { return max_pool(pad(x, kBorder), {.window = 3}); }, "Pad MaxPool"},
    {"",
     [](X x) {
       return conv2d(pad(x, kBorder, 1.0), weights({3, 3, 4, 5}));
     },
     "Pad Conv"},
    {"convolve_before_resampling",
     [](X x) {
       return conv2d(image::resize_bilinear(x, {13, 14}), weights({1, 1, 4, 5}));
     },
     "Conv Resize"},
    {"",
     [](X x) {
       return conv2d(image::resize_bilinear(x, {3, 3}), weights({1, 1, 4, 2}));
     },
     "Resize Conv"},
    {"lift_channel_op_over_resampling",
     [](X x) {
       return with_batch_norm(
           conv2d(avg_pool(x, {.window = 3, .strides = 1, .padding = Padding::Same}), weights({1, 1, 4, 3})));
     },
     "Conv Add AvgPool"},
    {"convolve_without_upsampling",
     [](X x) {
       return conv2d(image::resize_nearest_neighbor(x, {12, 21}), weights({3, 4, 4, 5}), {.padding = Padding::Same});
     },
     "ConvGradInput"},
    {"convolve_without_upsampling",
     [](X x) {
       return conv2d(image::resize_nearest_neighbor(x, {12, 14}), weights({5, 2, 4, 3}));
     },
     "ConvGradInput"},
    {"",
     [](X x) {
       return conv2d(image::resize_nearest_neighbor(x, {12, 14}, {.align_corners = true}), weights({3, 3, 4, 3}));
     },
     "ConvGradInput"},
    {"",
     [](X x) {
       return conv2d(image::resize_nearest_neighbor(x, {12, 15}), weights({3, 3, 4, 3}));
     },
     "Resize Conv"},
    {"whole_image_average",
     [](X x) {
       return avg_pool(x, {.window = {6, 7}});
     },
     "ReduceMean"},
    {"dilation_from_blocks",
     [](X x) {
       const Tensor blocks = space_to_batch_nd(x, {2, 3}, {{2, 2}, {3, 5}});
       return batch_to_space_nd(conv2d(blocks, weights({3, 3, 4, 5})), {2, 3}, {{0, 0}, {0, 2}});
     },
     "Conv"},
    {"dilation_from_blocks",
     [](X x) {
       const Tensor blocks = space_to_batch_nd(reshape(x, {2, 42, 4}), {4}, {{4, 6}});
       return batch_to_space_nd(conv1d(blocks, weights({3, 4, 5})), {4}, {{0, 2}});
     },
     "Conv"},
    {"fold_crop",
     [](X x) {
       return slice_axis(conv2d(x, weights({3, 3, 4, 5}), {.padding = Padding::Same}), 1, 1, 4);
     },
     "Conv"},
    {"",
     [](X x) {
       return slice_axis(conv2d(x, weights({3, 3, 4, 5})), 1, 0, 3);
     },
     "Conv Slice"},
    {"activate_concat_parts",
     [](X x) {
       return relu(concat({exp(x), sin(x)}, 3));
     },
     "Exp Sin Clamp Clamp Concat"},
    {"crop_concat_parts",
     [](X x) {
       return slice_axis(concat({pad(x, kBorder), pad(exp(x), kBorder)}, 3), 2, 0, 7);
     },
     "Exp Pad Pad Concat"},
    {"crop_before_pad",
     [](X x) {
       return slice(pad(x, kBorder), {0, 0, 2, 1}, {2, 4, 6, 2});
     },
     "Slice Pad"},
    {"transpose_before_pad",
     [](X x) {
       return conv2d(transpose(pad(x, {{0, 0}, {0, 0}, {1, 0}, {1, 2}}), {0, 2, 3, 1}), weights({3, 3, 6, 5}));
     },
     "Transpose Conv"},
    {"sink_transpose",
     [](X x) {
       return swap_axes(exp(reshape(transpose(x, {0, 3, 1, 2}), {2, 4, 42})), 1, 2);
     },
     "Exp"},
    {"mask_before_pool_gradient",
     [](X x) { return grad([](X y) { return sum(sin(max_pool(relu(y), {.window = 3, .strides = 2}))); })(x); },
     "Clamp MaxPool Cos Mul Greater Select MaxPoolGrad"},
    {"fold_pad",
     [](X x) {
       return grad([](X y) { return sum(sin(max_pool(pad(relu(y), kBorder), {.window = 3, .strides = 2}))); })(x);
     },
     "Clamp MaxPool Cos Mul Greater Select MaxPoolGrad"},
    {"sum_before_pool_gradient",
     [](X x) {
       return sum(grad([](X y) { return sum(sin(max_pool(y, {.window = 2}))); })(x), {0, 1, 2});
     },
     "MaxPool Cos Mul ReduceSum"},
    {"stack_as_concat",
     [](X x) {
       return reshape(stack({exp(x), x}), {4, 6, 7, 4}) * concat({exp(x), x}, 0);
     },
     "Exp Concat Mul"},
    {"fold_transpose_into_matmul", [](X x) { return matmul(x, swap_axes(x, 2, 3)); }, "MatMul"},
    {"sink_transpose",
     [](X x) {
       const Tensor y = channels_first_conv(x);
       return channels_first_conv(concat({relu(y + weights({5, 1, 1})), y}, 1));
     },
     "Transpose Conv Add Clamp Concat Conv Transpose"},
    // A result that is read twice is computed once, although its transpose is the only reader at first.
    {"sink_transpose",
     [](X x) {
       const Tensor y = channels_first_conv(x);
       return channels_first_conv(relu(y * weights({5, 1, 1})) + y);
     },
     "Transpose Conv Mul Clamp Add Conv Transpose"},
    {"sink_transpose",
     [](X x) {
       const Tensor y = channels_first_conv(x);
       return channels_first_conv(where(y > 0, y, y * sigmoid(max(y, 1, true))));
     },
     "Transpose Conv Greater ReduceMax Sigmoid Mul Select Conv Transpose"},
    {"sink_transpose", [](X x) { return arg_max(channels_first_conv(x), 1); }, "Transpose Conv ArgMax"},
    {"sink_transpose",
     [](X x) {
       const Tensor y = channels_first_conv(x);
       return channels_first_conv(concat({y, y, x}, 1));
     },
     "Transpose Conv Concat Conv Transpose"},
    {"sink_transpose",
     [](X x) {
       const auto convolve = [](X sequence) {
         return conv1d(sequence, weights({1, 6, 6}), {.data_format = DataFormat::ChannelsFirst});
       };
       const Tensor sequence = reshape(x, {2, 6, 28});
       return convolve(tanh(convolve(sequence) + sequence));
     },
     "Transpose Conv Add Tanh Conv Transpose"},
    // Shuffling channels is one transpose with the channels last too.
    {"sink_transpose",
     [](X x) {
       const Tensor y = channels_first_conv(x), groups = reshape(concat({y, exp(y)}, 1), {2, 2, 5, 7, 4});
       return channels_first_conv(relu(slice_axis(reshape(swap_axes(groups, 1, 2), {2, 10, 7, 4}), 1, 3, 4)));
     },
     "Transpose Conv Exp Concat Transpose Slice Clamp Conv Transpose"},
    {"square_from_power", [](X x) { return pow(x, 3); }, "Square Mul"},
    {"merge_clamps", [](X x) { return minimum(maximum(x, -1), 2); }, "Clamp"},
    {"leaky_relu_from_max", [](X x) { return maximum(x * 0.1, x); }, "LeakyRelu"},
    {"prelu_from_pieces", [](X x) { return relu(x) + weights({4}) * relu(-x); }, "Prelu"},
    {"gated_activation", [](X x) { return sigmoid(x) * x; }, "Swish"},
    {"gated_activation", [](X x) { return x * (relu6(x + 3) / 6); }, "HardSwish"},
    {"gated_activation", [](X x) { return x * clip_by_value(x * (1.0 / 6) + 0.5, 0, 1); }, "HardSwish"},
    {"gated_activation", [](X x) { return 0.5 * x * (1 + erf(x / 1.4142135623730951)); }, "Gelu"},
    {"merge_activation_scales", [](X x) { return x * relu6(x + 3) * (1.0 / 6); }, "HardSwish"},
    {"", [](X x) { return x * relu6(x + 3.01); }, "Add Clamp Mul"},
    {"fold_batch_norm",
     [](X x) {
       return with_batch_norm(conv2d(x, weights({3, 3, 4, 5})) + weights({5}));
     },
     "Conv Add"},
    {"fold_batch_norm",
     [](X x) {
       return with_batch_norm(depthwise_conv2d(x, weights({3, 3, 4, 2})));
     },
     "GroupedConv Add"},
    {"fold_batch_norm",
     [](X x) {
       return with_batch_norm(conv2d_transpose(x, weights({2, 2, 3, 4}), {2, 7, 8, 3}));
     },
     "ConvGradInput Add"},
    {"fold_batch_norm",
     [](X x) {
       return with_batch_norm(matmul(x, weights({3, 4}), false, true));
     },
     "MatMul Add"},
    {"",
     [](X x) {
       return weights({5}) / conv2d(square(x) + 1, weights({1, 1, 4, 5}));
     },
     "Square Add Conv Div"},
    {"fold_input_scale",
     [](X x) {
       return conv2d(x * 0.5, weights({1, 1, 4, 5}));
     },
     "Conv"},
    {"normalize_from_pieces",
     [](X x) {
       const Tensor centred = x - mean(x, -1, true);
       return centred / sqrt(mean(square(centred), -1, true) + 1e-3);
     },
     "Normalize"},
    {"normalize_from_pieces",
     [](X x) {
       const Tensor centre = mean(x, -1, true);
       const Tensor scale = rsqrt(mean(squared_difference(x, centre), -1, true) + 1e-3) * weights({4});
       return x * scale + (weights({4}) - centre * scale);
     },
     "Normalize Mul Add"},
};

}  // namespace

TEST(Rules, EachRewritesItsPatternKeepsTheValuesAndCanBeSwitchedOff) {
  const Tensors inputs = test::random_inputs({{2, 6, 7, 4}});
  for (const RuleCase& row : kRuleCases) {
    SCOPED_TRACE(std::string(row.rule) + " -> " + std::string(row.expected));
    const auto function = [&](test::Inputs in) { return Tensors{row.function(in[0])}; };
    const Graph graph = test::traced_graph(function, inputs);
    EXPECT_EQ(ops_left(optimize(graph, {}, reference::backend())), row.expected);
    if (!row.rule.empty()) {
      const PlanOptions without{.disabled_rules = {std::string(row.rule)}};
      EXPECT_NE(ops_left(optimize(graph, without, reference::backend())), row.expected);
    }
    test::expect_matches_reference(CompiledFunction(function), inputs, 5e-5);
  }
}

}  // namespace weft::plan
