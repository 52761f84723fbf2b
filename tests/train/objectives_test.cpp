#include "weft/train/objectives.h"

#include <cmath>

#include "support/harness.h"
#include "train/logit_finder.h"
#include "weft/autodiff.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"

namespace weft::train {
namespace {

using test::has_values;
using test::throws;

TEST(Loss, Values) {
  const Tensor y_true = tensor({0.0f, 1.0f}, {1, 2});
  const Tensor y_pred = tensor({0.2f, 0.6f}, {1, 2});
  const auto keras = [](const std::string& name, const std::string& config = "") {
    return Loss::from_json(Json::parse(R"({"class_name": ")" + name + R"(", "config": {)" + config + "}}"));
  };
  const std::pair<Loss, double> rows[] = {
      {"meanSquaredError", 0.1},
      {"mae", 0.3},
      {"mean_absolute_percentage_error", 50 * (0.2 / 1e-7 + 0.4)},
      {"msle", (std::pow(std::log(1.2), 2) + std::pow(std::log(0.8), 2)) / 2},
      {"hinge", 0.7},
      {keras("Hinge"), 0.8},
      {"squared_hinge", 0.58},
      {"categorical_hinge", 0.6},
      {"logcosh", (std::log(std::cosh(0.2)) + std::log(std::cosh(0.4))) / 2},
      {"poisson", (0.8 - std::log(0.6)) / 2},
      {"kullbackLeiblerDivergence", -std::log(0.6)},
      {"cosineProximity", -0.6 / std::sqrt(0.4)},
      {"categorical_crossentropy", -std::log(0.75)},
      {{"categorical_crossentropy", {.label_smoothing = 0.2f}}, -0.9 * std::log(0.75) - 0.1 * std::log(0.25)},
      {keras("CategoricalCrossentropy", R"("from_logits": true)"), std::log(1 + std::exp(-0.4))},
      {"binary_crossentropy", -std::log(0.8 * 0.6) / 2},
      {{"binary_crossentropy", {.from_logits = true}}, std::log((1 + std::exp(0.2)) * (1 + std::exp(-0.6))) / 2},
      {keras("Huber", R"("delta": 0.3)"), (0.02 + 0.3 * 0.25) / 2},
      {keras("BinaryFocalCrossentropy"), -(0.04 * std::log(0.8) + 0.16 * std::log(0.6)) / 2},
      {keras("CategoricalFocalCrossentropy"), -0.25 * 0.0625 * std::log(0.75)},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(row.first.config);
    EXPECT_TRUE(has_values(row.first(y_true, y_pred), {1}, {row.second}));
    EXPECT_TRUE(has_values(Loss::from_json(row.first.config)(y_true, y_pred), {1}, {row.second}));
    if (row.second < 10) test::expect_gradients([&](test::Inputs in) { return row.first(y_true, in[0]); }, {y_pred});
  }
  const Loss sparse = "sparse_categorical_crossentropy";
  EXPECT_TRUE(has_values(sparse(tensor({1}), y_pred), {1}, {-std::log(0.75)}));
  EXPECT_TRUE(has_values(sparse(tensor({0.0f}, {1, 1}), y_pred), {1}, {-std::log(0.25)}));
}

TEST(Loss, StartsFromLogitsWhereItCanFindThem) {
  const Tensor y_true = tensor({1.0f, 0.0f, 1.0f, 0.0f}, {2, 2});
  const Tensor logits = tensor({1.0f, 2.0f, -40.0f, 0.0f}, {2, 2});
  const Loss tfjs = "categorical_crossentropy", binary = "binary_crossentropy";
  const Tensor plain = tfjs(y_true, softmax(logits)), plain_binary = binary(y_true, sigmoid(logits));
  EXPECT_TRUE(has_values(plain, {2}, {std::log(1 + std::exp(1.0)), -std::log(1e-7)}));

  LogitFinder finder;
  EXPECT_TRUE(test::is_close(tfjs(y_true, softmax(logits)), plain));
  EXPECT_TRUE(test::is_close(binary(y_true, sigmoid(logits)), plain_binary));
  const Loss keras = Loss::from_json(Json::parse(R"({"class_name": "CategoricalCrossentropy", "config": {}})"));
  const auto [value, slope] = value_and_grad([&](const Tensor& x) { return keras(y_true, softmax(x)); })(logits);
  EXPECT_NEAR(value.data()[1], 40, 1e-4);
  EXPECT_NEAR(slope.data()[2], -1, 1e-6);
}

TEST(Loss, ExplainsMisuse) {
  EXPECT_TRUE(throws([] { Loss("softmax")(1.0f, 1.0f); }, "unknown loss 'softmax'"));
  EXPECT_TRUE(throws([] { Loss("cce")(zeros({4, 1}), zeros({4, 3})); }, "use sparse_categorical_crossentropy"));
  EXPECT_TRUE(throws(
      [] {
        Loss("sparse_categorical_crossentropy")(zeros({4, 3}), zeros({4, 3}));
      },
      "need class numbers of shape [4], got [4,3]"));
}

TEST(Metric, Values) {
  const Tensor labels = tensor({1.0f, 1.0f, 1.0f, 0.0f, 0.0f}, {5, 1});
  const Tensor scores = tensor({0.9f, 0.4f, 0.3f, 0.35f, 0.1f}, {5, 1});
  const double squared = 0.01 + 0.36 + 0.49 + 0.1225 + 0.01;
  const std::pair<Metric, double> binary[] = {
      {"accuracy", 0.6},
      {"precision", 1},
      {"Recall", 1.0 / 3},
      {"false_negatives", 2},
      {"true_negatives", 2},
      {"auc", 5.0 / 6},
      {"mse", squared / 5},
      {"rmse", std::sqrt(squared / 5)},
      {"r2_score", 1 - squared / 1.2},
      {"ce", -std::log(0.9 * 0.4 * 0.3 * 0.65 * 0.9) / 5},
      {Metric::from_json(Json::parse(R"({"class_name": "Precision", "config": {"thresholds": 0.2}})")), 0.75},
      {Metric::from_json(Json::parse(R"({"class_name": "MeanMetricWrapper", "config": {"fn": "binary_accuracy"}})")),
       0.6},
  };
  for (const auto& [metric, expected] : binary) EXPECT_NEAR(metric(labels, scores), expected, 1e-5) << metric.config;

  const Tensor classes = tensor({2, 1, 0});
  const Tensor predicted = tensor({0.1f, 0.2f, 0.7f, 0.5f, 0.4f, 0.1f, 0.1f, 0.3f, 0.6f}, {3, 3});
  const Metric top2 =
      Metric::from_json(Json::parse(R"({"class_name": "TopKCategoricalAccuracy", "config": {"k": 2}})"));
  for (const Tensor& targets : {classes, one_hot(classes, 3)}) {
    EXPECT_NEAR(Metric("acc")(targets, predicted), 1.0 / 3, 1e-6);
    EXPECT_NEAR(top2(targets, predicted), 2.0 / 3, 1e-6);
  }
  EXPECT_TRUE(has_values(Metric("acc").sums(classes, predicted, tensor({3.0f, 1.0f, 0.0f})), {2}, {3, 4}));
  EXPECT_TRUE(throws([] { Metric("f7")(1.0f, 1.0f); }, "unknown metric 'f7'"));
}

TEST(Metric, FunctionsOverABatch) {
  const Tensor y_true = tensor({1.0f, 1.0f, 1.0f, 0.0f});
  const Tensor y_pred = tensor({1.0f, 0.0f, 0.0f, 1.0f});
  EXPECT_TRUE(has_values(metrics::precision(y_true, y_pred), {}, {0.5}));
  EXPECT_TRUE(has_values(metrics::recall(y_true, y_pred), {}, {1.0 / 3}));
  EXPECT_TRUE(has_values(metrics::precision(y_true, zeros({4})), {}, {0}));
  EXPECT_TRUE(has_values(metrics::r2_score(y_true, y_pred), {}, {-3}));
}

}  // namespace
}  // namespace weft::train
