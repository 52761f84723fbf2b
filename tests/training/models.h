// Small models and data that the tests of training share.
#pragma once

#include "support/harness.h"
#include "weft/layers.h"
#include "weft/ops.h"

namespace weft::test {

inline Tensors values_of(const LayersModel& model) {
  const std::vector<Variable> weights = model.weights();
  return {weights.begin(), weights.end()};
}

inline testing::AssertionResult have_same_weights(const LayersModel& a, const LayersModel& b, double tolerance = 0) {
  const Tensors first = values_of(a);
  const Tensors second = values_of(b);
  if (first.size() != second.size()) return testing::AssertionFailure() << "the numbers of weights differ";
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (testing::AssertionResult result = is_close(first[i], second[i], tolerance); !result)
      return result << " in weight " << i;
  }
  return testing::AssertionSuccess();
}

/// Points in four dimensions, and which of their first three coordinates is largest.
struct Points {
  explicit Points(std::int64_t count)
      : x(random_tensor({count, 4}, 5)),
        classes(arg_max(slice_axis(x, 1, 0, 3), 1)),
        y(one_hot(classes, 3, {.dtype = DType::Float32})) {}

  Tensor x;
  Tensor classes;
  Tensor y;
};

/// For `Points`. `middle` goes between its two dense layers. Each call gives the same weights.
inline Sequential classifier(const std::vector<Layer>& middle = {}, std::int64_t width = 8) {
  set_seed(7);
  Sequential model{layers::input({.shape = {4}}), layers::dense({.units = width, .activation = Activation::Tanh})};
  for (const Layer& layer : middle) model.add(layer);
  model.add(layers::dense({.units = 3, .activation = Activation::Softmax}));
  model.compile({.optimizer = train::adam({.learning_rate = 0.02F}),
                 .loss = {"categorical_crossentropy"},
                 .metrics = {"accuracy"}});
  model.weights();
  return model;
}

}  // namespace weft::test
