#include "weft/train/optimizer.h"

#include <cmath>
#include <numbers>

#include "support/harness.h"
#include "weft/compile.h"
#include "weft/json.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::train {
namespace {

using test::has_values;
using test::throws;

/// The published formula of one step in double precision: the change for a gradient, at step t from 1.
using Formula = std::function<double(double x, double g, int t, double& a, double& b, double& c)>;

struct OptimizerCase {
  std::string name;
  std::function<Optimizer()> make;
  Formula change;
};

double adam_direction(double g, int t, double& m, double& v, double epsilon) {
  m = 0.6 * m + 0.4 * g;
  v = 0.9 * v + 0.1 * g * g;
  return m / (1 - std::pow(0.6, t)) / (std::sqrt(v / (1 - std::pow(0.9, t))) + epsilon);
}

std::vector<OptimizerCase> optimizer_cases() {
  using D = double;
  return {
      {"sgd", [] { return sgd({0.1f}); }, [](D, D g, int, D&, D&, D&) { return 0.1 * g; }},
      {"momentum",
       [] {
         return momentum({0.1f, 0.5f});
       },
       [](D, D g, int, D& m, D&, D&) { return 0.1 * (m = 0.5 * m + g); }},
      {"nesterov",
       [] {
         return momentum({0.1f, 0.5f, true});
       },
       [](D, D g, int, D& m, D&, D&) { return 0.1 * (g + 0.5 * (m = 0.5 * m + g)); }},
      {"adagrad",
       [] {
         return adagrad({0.1f, 0.3f});
       },
       [](D, D g, int, D& s, D&, D&) { return 0.1 * g / std::sqrt(0.3 + (s += g * g)); }},
      {"adadelta counts the present gradient",
       [] {
         return adadelta({1, 0.9f, 0.01f});
       },
       [](D, D g, int, D& s, D& u, D&) {
         s = 0.9 * s + 0.1 * g * g;
         const D change = g * std::sqrt(u + 0.01) / std::sqrt(s + 0.01);
         u = 0.9 * u + 0.1 * change * change;
         return change;
       }},
      {"nadam",
       [] {
         return Optimizer::from_json(
             Json::parse(R"({"class_name": "Nadam", "config": {"learning_rate": 0.1, "beta_2": 0.9}})"));
       },
       [](D, D g, int t, D& m, D& v, D& product) {
         const auto momentum = [](int step) { return 0.9 * (1 - 0.5 * std::pow(0.96, step)); };
         product = (t == 1 ? 1 : product) * momentum(t);
         m = 0.9 * m + 0.1 * g;
         v = 0.9 * v + 0.1 * g * g;
         const D ahead = momentum(t + 1) * m / (1 - product * momentum(t + 1)) + (1 - momentum(t)) * g / (1 - product);
         return 0.1 * ahead / (std::sqrt(v / (1 - std::pow(0.9, t))) + 1e-7);
       }},
      {"rmsprop", [] { return rmsprop({0.1f}); },
       [](D, D g, int, D& s, D&, D&) { return 0.1 * g / std::sqrt((s = 0.9 * s + 0.1 * g * g) + 1e-7); }},
      {"centered rmsprop",
       [] {
         return rmsprop({0.1f, 0.8f, 0.5f, 0.01f, true});
       },
       [](D, D g, int, D& s, D& mean, D& m) {
         s = 0.8 * s + 0.2 * g * g;
         mean = 0.8 * mean + 0.2 * g;
         return m = 0.5 * m + 0.1 * g / std::sqrt(s - mean * mean + 0.01);
       }},
      {"adam",
       [] {
         return adam({0.1f, 0.6f, 0.9f, 0.05f});
       },
       [](D, D g, int t, D& m, D& v, D&) { return 0.1 * adam_direction(g, t, m, v, 0.05); }},
      {"adamw",
       [] {
         return adamw({0.1f, 0.2f, 0.6f, 0.9f, 0.05f});
       },
       [](D x, D g, int t, D& m, D& v, D&) { return 0.1 * (0.2 * x + adam_direction(g, t, m, v, 0.05)); }},
      {"amsgrad",
       [] {
         return adam({0.6f, 0, 0.5f, 0.01f, true});
       },
       [](D, D g, int t, D& v, D& most, D&) {
         most = std::max(most, v = 0.5 * v + 0.5 * g * g);
         return 0.6 * g / (std::sqrt(most / (1 - std::pow(0.5, t))) + 0.01);
       }},
      {"Keras's adam",
       [] {
         return Optimizer::from_json(
             Json::parse(R"({"class_name": "Custom>Adam", "config": {"learning_rate": 0.1, "beta_1": 0.6,
                                         "beta_2": 0.9, "epsilon": 0.05, "weight_decay": null, "clipnorm": null}})"));
       },
       [](D, D g, int t, D& m, D& v, D&) {
         return 0.1 * adam_direction(g, t, m, v, 0.05 / std::sqrt(1 - std::pow(0.9, t)));
       }},
      {"Keras's old sgd",
       [] {
         return Optimizer::from_json(Json::parse(
             R"({"class_name": "SGD", "config": {"lr": 0.1, "decay": 1, "momentum": 0.5, "clipvalue": 1.5}})"));
       },
       [](D, D g, int t, D& m, D&, D&) { return m = 0.5 * m + 0.1 / t * std::min(g, 1.5); }},
      {"adamax",
       [] {
         return adamax({0.1f, 0.6f, 0.9f, 0.01f, 0.5f});
       },
       [](D, D g, int t, D& m, D& u, D&) {
         m = 0.6 * m + 0.4 * g;
         u = std::max(0.9 * u, std::abs(g));
         return 0.1 / (1 + 0.5 * (t - 1)) / (1 - std::pow(0.6, t)) * m / (u + 0.01);
       }},
  };
}

// The second element starts at the minimum, so its gradient is always zero.
Variable start() { return Variable(tensor({1.0f, 0.0f}), {.name = "x"}); }

void descend(const Optimizer& optimizer, const Variable& x, int steps) {
  const auto step = compile([&] { return optimizer.minimize([&] { return sum(square(x)); }); });
  for (int i = 0; i < steps; ++i) step();
}

TEST(Optimizer, FollowsItsFormula) {
  for (const auto& [name, make, change] : optimizer_cases()) {
    SCOPED_TRACE(name);
    double expected = 1, a = 0, b = 0, c = 0;
    for (int t = 1; t <= 4; ++t) expected -= change(expected, 2 * expected, t, a, b, c);

    const Variable compiled = start(), eager = start();
    descend(make(), compiled, 4);
    EXPECT_TRUE(has_values(compiled, {2}, {expected, 0}));
    const Optimizer optimizer = make();
    for (int t = 0; t < 4; ++t) optimizer.apply_gradients({{eager, eager * 2.0f}});
    EXPECT_TRUE(has_values(eager, {2}, {expected, 0}));
    EXPECT_EQ(optimizer.iterations(), 4);
  }
}

TEST(Optimizer, GoesOnFromItsSavedConfigAndState) {
  for (const OptimizerCase& row : optimizer_cases()) {
    SCOPED_TRACE(row.name);
    const Variable x = start();
    const Optimizer first = row.make();
    descend(first, x, 2);
    const Variable renamed(x.value());
    const Optimizer second = Optimizer::from_json(first.to_json());
    second.set_weights(first.weights());
    EXPECT_EQ(second.weights().size(), first.weights().size());
    descend(first, x, 2);
    descend(second, renamed, 2);
    EXPECT_EQ(renamed.value().to_vector(), x.value().to_vector());
  }
}

TEST(Optimizer, SavesUnderTfjsNames) {
  const Variable a(1.0f, {.name = "a"}), b(tensor({2.0f}), {.name = "b"});
  const Optimizer optimizer = "adam";
  optimizer.minimize([&] { return sum(square(b)); }, {a, b});
  std::string names;
  for (const NamedTensor& weight : optimizer.weights()) names += weight.name + " ";
  EXPECT_EQ(names, "iter a/m b/m a/v b/v ");
  EXPECT_EQ(optimizer.to_json(), Json::parse(R"({"class_name": "Adam", "config":
      {"learningRate": 0.001, "beta1": 0.9, "beta2": 0.999, "epsilon": 1e-7}})"));

  const Optimizer reordered = "adam";
  reordered.set_weights(optimizer.weights());
  reordered.apply_gradients({{b, zeros({1})}, {a, 0.0f}});
  EXPECT_TRUE(has_values(reordered.weights()[1].value, {1}, {0.9 * 0.1 * 4}));
}

TEST(Optimizer, ACompiledStepFollowsTheRateAndRestoredState) {
  const Variable x(0.0f);
  const Optimizer optimizer = momentum({1, 0.5f});
  int traces = 0;
  const auto step = compile([&] {
    ++traces;
    optimizer.minimize([&] { return -x; });
  });
  step();
  const NamedTensors saved = optimizer.weights();
  step();
  optimizer.set_weights(saved);
  optimizer.set_learning_rate(10);
  step();
  EXPECT_TRUE(has_values(x, {}, {1 + 1.5 + 15}));
  EXPECT_EQ(traces, 1);
}

TEST(Optimizer, Schedules) {
  struct Row {
    Schedule schedule;
    float step;
    double rate;
  };
  const Schedule warm = cosine_decay({.steps = 8, .alpha = 0.5f, .warmup_steps = 4});
  const Schedule stairs = piecewise_constant({2, 5}, {3, 2, 1});
  const Row rows[] = {
      {exponential_decay({2, 0.25f}), 3, 2 * 0.125},
      {exponential_decay({2, 0.25f, true}), 3, 2 * 0.25},
      {inverse_time_decay({2, 3}), 2, 0.5},
      {polynomial_decay({4, 1, 2}), 2, 1.25},
      {polynomial_decay({4, 1, 2}), 9, 1},
      {warm, 1, 0.5},
      {warm, 6, 1.5 + std::cos(std::numbers::pi / 4) / 2},
      {warm, 99, 1},
      {stairs, 2, 3},
      {stairs, 3, 2},
      {stairs, 6, 1},
  };
  for (const Row& row : rows) EXPECT_TRUE(has_values(row.schedule.function(2.0f, row.step), {}, {row.rate}));

  const Variable x(0.0f);
  const Optimizer keras =
      Optimizer::from_json(Json::parse(R"({"class_name": "SGD", "config": {"learning_rate": {"class_name":
      "ExponentialDecay", "config": {"initial_learning_rate": 4, "decay_steps": 1, "decay_rate": 0.5}}}})"));
  for (int i = 0; i < 3; ++i) keras.apply_gradients({{x, -1.0f}});
  EXPECT_TRUE(has_values(x, {}, {7}));
}

TEST(Optimizer, ClipsGradients) {
  const std::vector<VariableGrad> grads{{{}, tensor({3.0f, -4.0f})}, {{}, tensor({12.0f})}};
  EXPECT_TRUE(has_values(clip_gradients(grads, {.value = 3.5f})[0].grad, {2}, {3, -3.5}));
  EXPECT_TRUE(has_values(clip_gradients(grads, {.norm = 6})[0].grad, {2}, {3, -4}));
  EXPECT_TRUE(has_values(clip_gradients(grads, {.norm = 6})[1].grad, {1}, {6}));
  EXPECT_TRUE(has_values(clip_gradients(grads, {.global_norm = 6.5f})[0].grad, {2}, {1.5, -2}));
}

TEST(Optimizer, ExplainsMisuse) {
  EXPECT_TRUE(throws([] { Optimizer("sophia").iterations(); }, "unknown optimizer 'sophia'"));
  EXPECT_TRUE(throws([] { adam({.beta1 = 1}); }, "Adam: beta1 must be below 1"));
  EXPECT_TRUE(throws([] { sgd({-1}); }, "learningRate must be finite and not negative"));
  EXPECT_TRUE(throws([] { piecewise_constant({1}, {1}); }, "1 boundaries need 2 rates"));
  EXPECT_TRUE(throws([] { sgd().apply_gradients({{start(), 1.0f}}); }, "'x' has shape [2], but its gradient is"));
  EXPECT_TRUE(throws([] { adam().set_weights({{"iter", 1}, {"x/m", 1.0f}}); }, "2 weights for each variable"));
  const Optimizer restored = momentum();
  restored.set_weights({{"iter", 1}, {"x/momentum", zeros({3})}});
  EXPECT_TRUE(throws([&] { descend(restored, start(), 1); }, "the saved state for 'x' [2] is float32[3]"));
}

}  // namespace
}  // namespace weft::train
