// The layers of `weft::layers`: each has its shape, a true gradient, and the same values after a save.
#include "layers/helpers.h"
#include "weft/autodiff.h"

namespace weft::test {
namespace {

struct BuiltinRow {
  Layer layer;
  /// Both without the batch axis.
  Shape input;
  Shape output;
  int input_count = 1;
};

std::vector<BuiltinRow> builtin_rows() {
  using namespace layers;
  constexpr auto kSame = Padding::Same;
  constexpr auto kSigmoid = Activation::Sigmoid;
  const Shape line = {4, 2}, image = {3, 4, 2}, volume = {2, 3, 2, 2};
  return {
      {dense({.units = 3, .activation = Activation::Tanh}), line, {4, 3}},
      {einsum_dense({.equation = "abc,cd->abd", .output_shape = {-1, 3}, .bias_axes = "d"}), line, {4, 3}},
      {conv1d({.filters = 4, .kernel_size = 2, .padding = Padding::Causal, .dilation_rate = 2, .groups = 2}),
       line,
       {4, 4}},
      {conv2d({.filters = 3, .kernel_size = {2, 3}, .strides = 2, .padding = kSame}), image, {2, 2, 3}},
      {conv3d({.filters = 1, .kernel_size = 2, .data_format = DataFormat::ChannelsFirst}), volume, {1, 2, 1, 1}},
      {conv1d_transpose({.filters = 1, .kernel_size = 3, .strides = 2}), line, {9, 1}},
      {conv2d_transpose({.filters = 1, .kernel_size = 3, .strides = 2, .padding = kSame}), image, {6, 8, 1}},
      {conv3d_transpose({.filters = 1, .kernel_size = 2}), volume, {3, 4, 3, 1}},
      {depthwise_conv1d({.kernel_size = 2}), line, {3, 2}},
      {depthwise_conv2d({.kernel_size = 2, .dilation_rate = 2, .depth_multiplier = 2}), image, {1, 2, 4}},
      {separable_conv1d({.filters = 3, .kernel_size = 2}), line, {3, 3}},
      {separable_conv2d({.filters = 3, .kernel_size = 2, .depth_multiplier = 2}), image, {2, 3, 3}},
      {max_pooling1d(), line, {2, 2}},
      {max_pooling2d({.padding = kSame}), image, {2, 2, 2}},
      {max_pooling3d(), volume, {1, 1, 1, 2}},
      {average_pooling1d({.strides = 1}), line, {3, 2}},
      {average_pooling2d({.pool_size = 3, .padding = kSame}), image, {1, 2, 2}},
      {average_pooling3d(), volume, {1, 1, 1, 2}},
      {global_max_pooling1d(), line, {2}},
      {global_max_pooling2d({.keep_dims = true}), image, {1, 1, 2}},
      {global_max_pooling3d(), volume, {2}},
      {global_average_pooling1d(), line, {2}},
      {global_average_pooling2d({.data_format = DataFormat::ChannelsFirst}), image, {3}},
      {global_average_pooling3d(), volume, {2}},
      {batch_normalization({.axis = 1}), line, line},
      {layer_normalization({.axes = {1, 2}}), line, line},
      {group_normalization({.groups = 2}), image, image},
      {rms_normalization(0.1F), line, line},
      {unit_normalization(1), line, line},
      {simple_rnn({.units = 3, .go_backwards = true}), line, {3}},
      {gru({.units = 3, .recurrent_activation = kSigmoid, .return_sequences = true}), line, {4, 3}},
      {gru({.units = 3, .recurrent_activation = kSigmoid, .reset_after = true}), line, {3}},
      {lstm({.units = 3, .recurrent_activation = kSigmoid, .return_sequences = true}), line, {4, 3}},
      {conv_lstm2d({.units = 1, .recurrent_activation = kSigmoid}, 2), volume, {2, 1, 1}},
      {bidirectional(simple_rnn({.units = 3, .return_sequences = true}), MergeMode::Multiply), line, {4, 3}},
      {time_distributed(conv1d({.filters = 1, .kernel_size = 2})), image, {3, 3, 1}},
      {multi_head_attention({.num_heads = 2, .key_dim = 3, .value_dim = 1, .causal = true}), line, line, 2},
      {attention(true), line, line, 2},
      {additive_attention(), line, line, 3},
      {activation(Activation::Mish), line, line},
      {layers::relu(6), line, line},
      {leaky_relu(), line, line},
      {prelu(1), line, line},
      {elu(0.5F), line, line},
      {thresholded_relu(-2), line, line},
      {softmax(1), line, line},
      {spatial_dropout2d(0), image, image},
      {add(), line, line, 3},
      {subtract(), line, line, 2},
      {multiply(), line, line, 2},
      {average(), line, line, 2},
      {maximum(), line, line, 2},
      {minimum(), line, line, 2},
      {concatenate(1), line, {8, 2}, 2},
      {dot(1, true), line, {2, 2}, 2},
      {flatten(), image, {24}},
      {reshape({2, -1}), line, {2, 4}},
      {permute({3, 1, 2}), image, {2, 3, 4}},
      {repeat_vector(2), {3}, {2, 3}},
      {zero_padding({{1, 0}, {0, 2}}), image, {4, 6, 2}},
      {cropping({{1, 2}}), line, {1, 2}},
      {up_sampling({2, 1}), image, {6, 4, 2}},
      {masking(), line, line},
      {rescaling(2, 1), line, line},
      {resizing(2, 5), image, {2, 5, 2}},
  };
}

struct Applied {
  LayersModel model;
  Tensors inputs;
};

Applied applied(const BuiltinRow& row) {
  SymbolicTensors symbols;
  Tensors inputs;
  for (int i = 0; i < row.input_count; ++i) {
    symbols.push_back(input({.shape = row.input}));
    inputs.push_back(random_tensor(Shape{2}.append(row.input), i + 1));
  }
  const LayersModel model(symbols, {row.layer(symbols)});
  randomize(model.weights());
  return {model, inputs};
}

TEST(BuiltinLayers, HaveTheirShapesAndSurviveASave) {
  for (const BuiltinRow& row : builtin_rows()) {
    SCOPED_TRACE(row.layer.name());
    const auto [model, inputs] = applied(row);
    EXPECT_EQ(model.outputs()[0].shape, Shape{-1}.append(row.output));
    const Tensor expected = model.apply(inputs)[0];
    EXPECT_TRUE(is_close(model.predict(inputs)[0], expected));
    io::ModelArtifacts saved = model.to_artifacts();
    saved.topology = Json::parse(saved.topology.dump());
    EXPECT_TRUE(is_close(load_layers_model(saved).predict(inputs)[0], expected));
  }
}

// The slope along one random direction of each weight.
void expect_weight_gradients(const LayersModel& model, const Tensors& inputs) {
  const auto loss = [&] {
    const Tensor y = model.apply(inputs, {.training = true})[0];
    return sum(y * random_tensor(y.shape(), 7));
  };
  if (model.trainable_weights().empty()) return;
  const VariableGrads gradients = variable_grads(loss, model.trainable_weights());
  for (const Variable& weight : model.trainable_weights()) {
    constexpr float kStep = 2e-3F;
    const Tensor value = weight.value(), direction = random_tensor(weight.shape(), 8);
    const auto loss_at = [&](float step) {
      weight.assign(value + direction * step);
      return loss().item();
    };
    const float slope = (loss_at(kStep) - loss_at(-kStep)) / (2 * kStep);
    weight.assign(value);
    EXPECT_TRUE(is_close(sum(gradients.at(weight) * direction), slope, 1e-2)) << weight.name();
  }
}

TEST(BuiltinLayers, GradientsMatchDifferences) {
  for (const BuiltinRow& row : builtin_rows()) {
    SCOPED_TRACE(row.layer.name());
    const Applied one = applied(row);
    expect_gradients([&](Inputs in) { return one.model.apply(in, {.training = true})[0]; }, one.inputs);
    expect_weight_gradients(one.model, one.inputs);
  }
}

TEST(BuiltinLayers, GradientsPassThroughMasksAndEmbeddings) {
  const Sequential model{
      layers::input({.shape = {3}, .dtype = DType::Int32}),
      layers::embedding({.input_dim = 4, .output_dim = 2, .mask_zero = true}),
      layers::bidirectional(layers::lstm({.units = 2, .recurrent_activation = Activation::Sigmoid}))};
  randomize(model.weights());
  expect_weight_gradients(model, {literal("[[1, 0, 3], [0, 2, 2]]")});
}

}  // namespace
}  // namespace weft::test
