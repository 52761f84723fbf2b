// Recurrent layers run as loops, whose step is planned once for any length.
#include "layers/helpers.h"
#include "support/harness.h"
#include "weft/autodiff.h"

namespace weft::test {
namespace {

std::vector<Sequential> recurrent_models() {
  const layers::RecurrentOptions last{.units = 5, .recurrent_activation = Activation::Sigmoid};
  layers::RecurrentOptions all = last;
  all.return_sequences = true;
  layers::RecurrentOptions backwards = all;
  backwards.go_backwards = backwards.reset_after = true;
  const auto input = [] { return layers::input({.shape = {-1, 3}}); };
  std::vector<Sequential> models{
      Sequential{input(), layers::lstm(last)},
      Sequential{input(), layers::gru(backwards), layers::simple_rnn(last)},
      Sequential{input(), layers::masking(), layers::bidirectional(layers::lstm(all)), layers::gru(last)},
  };
  for (const Sequential& model : models) randomize(model.weights());
  return models;
}

/// The second sample is masked from its third step on.
Tensor sequences(std::int64_t steps) {
  const Tensor x = random_tensor({2, steps, 3}, 1);
  return steps <= 2 ? x : x * concat({ones({1, steps, 1}), pad(ones({1, 2, 1}), {{0, 0}, {0, steps - 2}, {0, 0}})}, 0);
}

TEST(RecurrentLoop, AgreesWithTheUnrolledSteps) {
  for (const Sequential& model : recurrent_models()) {
    for (const std::int64_t steps : {1, 2, 7, 70}) {
      SCOPED_TRACE(steps);
      const auto with_gradients = [&](Inputs in) {
        const auto loss = [&](const Tensor& x) { return sum(square(model(x))); };
        const auto penalty = [&](const Tensor& x) { return sum(square(grad(loss)(x))); };
        Tensors results{model(in[0]), grad(loss)(in[0]), grad(penalty)(in[0])};
        for (const auto& entry : variable_grads([&] { return loss(in[0]); }).grads) results.push_back(entry.grad);
        return results;
      };
      expect_matches_reference(with_gradients, {sequences(steps)}, 1e-4);
    }
  }
}

TEST(RecurrentLoop, HasTheGradientOfItsValues) {
  for (const Sequential& model : recurrent_models()) {
    expect_gradients([&](Inputs in) { return model(in[0]); }, {random_tensor({2, 5, 3}, 1)});
  }
}

TEST(RecurrentLoop, TakesNoMoreCodeForMoreSteps) {
  // A size of its own, as a step that another test has planned would be found again.
  const Sequential model{layers::input({.shape = {-1, 3}}), layers::bidirectional(layers::lstm({.units = 23}))};
  const auto code_for = [&](std::int64_t steps) {
    const Tensor x = random_tensor({2, steps, 3}, 1);
    const std::int64_t before = memory().plan_bytes;
    model.predict({x});
    return memory().plan_bytes - before;
  };
  const std::int64_t first = code_for(9);
  const std::int64_t second = code_for(10);
  EXPECT_LT(second, first) << "the step is planned only once";
  EXPECT_EQ(code_for(3000), second);
}

}  // namespace
}  // namespace weft::test
