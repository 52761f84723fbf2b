// Trains a convnet on Fashion-MNIST, which `apt install dataset-fashion-mnist` provides. It also runs under mpirun.
//
//     fashion_mnist [EPOCHS [DATA_FOLDER [SAVE_FOLDER]]]
#include <chrono>
#include <iostream>
#include <string>

#include "weft/weft.h"

namespace {

constexpr std::int64_t kBatchSize = 128;

weft::Sequential make_convnet() {
  namespace layers = weft::layers;
  constexpr weft::Activation kRelu = weft::Activation::Relu;
  return {
      layers::input({.shape = {28, 28, 1}}),
      layers::conv2d({.filters = 32, .kernel_size = 3, .padding = weft::Padding::Same, .activation = kRelu}),
      layers::max_pooling2d(),
      layers::conv2d({.filters = 64, .kernel_size = 3, .padding = weft::Padding::Same, .activation = kRelu}),
      layers::max_pooling2d(),
      layers::conv2d({.filters = 64, .kernel_size = 3, .activation = kRelu}),
      layers::flatten(),
      layers::dropout(0.2F),
      layers::dense({.units = 64, .activation = kRelu}),
      layers::dense({.units = 10, .activation = weft::Activation::Softmax}),
  };
}

/// The set is small enough to hold as two tensors. `fit_dataset` would stream it.
weft::data::Example load_all(const weft::data::Dataset& dataset) { return *dataset.batch(*dataset.size()).begin(); }

}  // namespace

int main(int argc, char** argv) try {
  const std::int64_t epochs = argc > 1 ? std::stoll(argv[1]) : 5;
  const std::string folder = argc > 2 ? argv[2] : "/usr/share/datasets/fashion-mnist";
  const auto [images, labels] = load_all(weft::data::mnist(folder));
  const auto [test_images, test_labels] = load_all(weft::data::mnist(folder, {.test = true}));

  weft::set_seed(1);
  const weft::Sequential model = make_convnet();
  const weft::train::Schedule decay = weft::train::cosine_decay({.steps = epochs * images.dim(0) / kBatchSize});
  model.compile({.optimizer = weft::train::adam({.learning_rate = 0.003F, .schedule = decay}),
                 .loss = {"categorical_crossentropy"},
                 .metrics = {"accuracy"}});

  const auto start = std::chrono::steady_clock::now();
  model.fit(images, labels,
            {.epochs = epochs, .batch_size = kBatchSize, .callbacks = {weft::train::progress_bar(std::cerr)}});
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const weft::train::Logs test = model.evaluate(test_images, test_labels, {.batch_size = kBatchSize});

  if (weft::distributed::rank() != 0) return 0;
  std::cout << "test accuracy " << test["accuracy"] << '\n'
            << "images per second " << static_cast<double>(epochs * images.dim(0)) / elapsed.count() << '\n';
  if (argc > 3) model.save(argv[3]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "fashion_mnist: " << error.what() << '\n';
  return 1;
}
