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

constexpr auto kRelu = weft::Activation::Relu;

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

Workload lstm() {
  const weft::Sequential model{layers::input({.shape = {100}, .dtype = weft::DType::Int32}),
                               layers::embedding({.input_dim = 10000, .output_dim = 64}),
                               layers::lstm({.units = 128, .recurrent_activation = weft::Activation::Sigmoid}),
                               layers::dense({.units = 1})};
  return training(
      model, weft::random_uniform_int({64, 100}, 0, 10000), weft::round(weft::random_uniform({64, 1})),
      [](const Tensor& labels, const Tensor& logits) { return weft::losses::sigmoid_cross_entropy(labels, logits); });
}

Workload gpt() {
  const example::Transformer model({.vocabulary = 65, .width = 384, .heads = 6, .layers = 6, .context = 256});
  return training(model, weft::random_uniform_int({64, 256}, 0, 65), weft::random_uniform_int({64, 256}, 0, 65),
                  example::cross_entropy);
}

}  // namespace bench
