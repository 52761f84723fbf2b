// Each is the forward pass, the backward pass and an Adam update.
#include "../../examples/transformer.h"
#include "workloads.h"

namespace bench {
namespace {

using weft::Tensor;
namespace layers = weft::layers;

template <class Model>
Workload training(Model model, const Tensor& x, const Tensor& y, Tensor (*loss)(const Tensor&, const Tensor&)) {
  const weft::train::Optimizer adam = weft::train::adam();
  return {weft::CompiledFunction([=](const weft::Tensors& in) {
            return weft::Tensors{adam.minimize([&] { return loss(in[1], model(in[0])); })};
          }),
          {x, y}};
}

Workload language_model(const example::TransformerSize& size, std::int64_t batch) {
  const auto tokens = [&] {
    return weft::random_uniform_int({batch, size.context}, 0, static_cast<std::int32_t>(size.vocabulary));
  };
  return training(example::Transformer(size), tokens(), tokens(), example::cross_entropy);
}

constexpr auto kRelu = weft::Activation::Relu;

weft::SymbolicTensor padded(const weft::SymbolicTensor& x, std::int64_t border) {
  return border > 0 ? layers::zero_padding({{border, border}, {border, border}})(x) : x;
}

/// Padded as in torchvision.
weft::SymbolicTensor normalized_convolution(const weft::SymbolicTensor& x, std::int64_t filters, std::int64_t size,
                                            std::int64_t stride) {
  const weft::Layer convolution = layers::conv2d({.filters = filters,
                                                  .kernel_size = size,
                                                  .strides = stride,
                                                  .padding = stride == 1 ? weft::Padding::Same : weft::Padding::Valid,
                                                  .use_bias = false});
  return layers::batch_normalization({.momentum = 0.9F, .epsilon = 1e-5F})(
      convolution(stride == 1 ? x : padded(x, size / 2)));
}

}  // namespace

Workload mlp() {
  const weft::Sequential model{layers::input({.shape = {784}}), layers::dense({.units = 256, .activation = kRelu}),
                               layers::dense({.units = 128, .activation = kRelu}), layers::dense({.units = 10})};
  return training(model, weft::random_uniform({128, 784}), weft::random_uniform_int({128}, 0, 10),
                  example::cross_entropy);
}

Workload cnn() {
  const weft::Sequential model{layers::input({.shape = {28, 28, 1}}),
                               layers::conv2d({.filters = 32, .kernel_size = 3, .activation = kRelu}),
                               layers::conv2d({.filters = 64, .kernel_size = 3, .activation = kRelu}),
                               layers::max_pooling2d({.pool_size = 2}),
                               layers::flatten(),
                               layers::dense({.units = 128, .activation = kRelu}),
                               layers::dense({.units = 10})};
  return training(model, weft::random_uniform({128, 28, 28, 1}), weft::random_uniform_int({128}, 0, 10),
                  example::cross_entropy);
}

Workload lstm(std::int64_t units) {
  const weft::Sequential model{layers::input({.shape = {100}, .dtype = weft::DType::Int32}),
                               layers::embedding({.input_dim = 10000, .output_dim = 64}),
                               layers::lstm({.units = units, .recurrent_activation = weft::Activation::Sigmoid}),
                               layers::dense({.units = 1})};
  return training(
      model, weft::random_uniform_int({64, 100}, 0, 10000), weft::round(weft::random_uniform({64, 1})),
      [](const Tensor& labels, const Tensor& logits) { return weft::losses::sigmoid_cross_entropy(labels, logits); });
}

Workload gpt() { return language_model({.vocabulary = 65, .width = 384, .heads = 6, .layers = 6, .context = 256}, 64); }

Workload gpt2() {
  return language_model({.vocabulary = 50304, .width = 768, .heads = 12, .layers = 12, .context = 1024}, 8);
}

Workload resnet18() {
  const weft::SymbolicTensor images = weft::input({.shape = {224, 224, 3}});
  weft::SymbolicTensor x = layers::relu()(normalized_convolution(images, 64, 7, 2));
  x = layers::max_pooling2d({.pool_size = 3, .strides = 2})(padded(x, 1));
  for (const std::int64_t filters : {64, 128, 256, 512}) {
    for (const std::int64_t stride : {filters == 64 ? 1 : 2, 1}) {
      const weft::SymbolicTensor inner = layers::relu()(normalized_convolution(x, filters, 3, stride));
      const weft::SymbolicTensor shortcut = stride == 1 ? x : normalized_convolution(x, filters, 1, stride);
      x = layers::relu()(layers::add()({normalized_convolution(inner, filters, 3, 1), shortcut}));
    }
  }
  const weft::LayersModel model({images}, {layers::dense({.units = 1000})(layers::global_average_pooling2d()(x))});
  return training([model](const Tensor& batch) { return model(batch, {.training = true}); },
                  weft::random_uniform({128, 224, 224, 3}), weft::random_uniform_int({128}, 0, 1000),
                  example::cross_entropy);
}

}  // namespace bench
