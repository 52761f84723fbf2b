// Teaches a pretrained image model new classes: it keeps the layers up to FEATURE_LAYER, and trains a new head on them.
// IMAGE_FOLDER holds a folder of pictures for each class. Pixels are scaled to [-1, 1], as MobileNet expects.
//
//     transfer_learning LAYERS_MODEL FEATURE_LAYER IMAGE_FOLDER SAVE_FOLDER
#include <iostream>
#include <string>

#include "weft/weft.h"

namespace {

/// The frozen layers give the same features in every epoch, so they run once.
weft::data::Example extract_features(const weft::LayersModel& base, const weft::data::Dataset& images) {
  weft::Tensors features;
  weft::Tensors labels;
  for (const auto& [batch, batch_labels] : images.batch(16).prefetch()) {
    features.push_back(base.predict(batch));
    labels.push_back(batch_labels);
  }
  return {weft::concat(features), weft::concat(labels)};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) {
    std::cerr << "usage: transfer_learning LAYERS_MODEL FEATURE_LAYER IMAGE_FOLDER SAVE_FOLDER\n";
    return 2;
  }
  weft::set_seed(1);
  const weft::LayersModel pretrained = weft::load_layers_model(argv[1]);
  weft::SymbolicTensor cut = pretrained.symbolic_output(argv[2]);
  if (cut.shape().rank() == 4) cut = weft::layers::global_average_pooling2d({.name = "features"})(cut);
  const weft::LayersModel base(pretrained.symbolic_inputs(), {cut});
  base.set_trainable(false);

  const weft::Shape input = pretrained.symbolic_inputs()[0].shape();
  const auto side = [&](int axis) { return input.dim(axis) > 0 ? input.dim(axis) : 224; };
  const auto [features, labels] = extract_features(
      base, weft::data::image_folder(
                argv[3], {.height = side(1), .width = side(2), .scale = 1 / 127.5F, .offset = -1, .shuffle_seed = 1}));

  const weft::Layer classifier =
      weft::layers::dense({.units = labels.dim(1), .activation = weft::Activation::Softmax, .name = "new_classes"});
  const weft::Sequential head{weft::layers::dropout(0.2F), classifier};
  head.compile({.optimizer = weft::train::adam({.learning_rate = 0.01F}),
                .loss = {"categorical_crossentropy"},
                .metrics = {"accuracy"}});
  const weft::train::History history =
      head.fit(features, labels,
               {.epochs = 50,
                .validation_split = 0.2,
                .callbacks = {weft::train::progress_bar(std::cerr),
                              weft::train::early_stopping({.patience = 5, .restore_best_weights = true})}});

  weft::LayersModel(pretrained.symbolic_inputs(), {classifier(cut)}).save(argv[4]);
  std::cout << "held-out accuracy in the last epoch " << history["val_accuracy"].back() << "\nclasses:";
  for (const std::string& name : weft::data::image_classes(argv[3])) std::cout << ' ' << name;
  std::cout << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "transfer_learning: " << error.what() << '\n';
  return 1;
}
