#include <cmath>
#include <sstream>

#include "training/models.h"

namespace weft::test {
namespace {

/// y = w * x, with w = 1 at first.
Sequential line(const WeightOptions& kernel = {.initializer = "ones"}, train::CompileOptions options = {}) {
  const Sequential model{layers::input({.shape = {1}}),
                         layers::dense({.units = 1, .use_bias = false, .kernel = kernel})};
  if (!options.optimizer.defined()) options.optimizer = train::sgd({.learning_rate = 0.1F});
  if (options.loss.empty()) options.loss = {"mse"};
  model.compile(options);
  return model;
}

Tensor column(std::initializer_list<float> values) { return tensor(values, {-1, 1}); }
float slope_of(const LayersModel& model) { return values_of(model)[0].item(); }

TEST(Fit, LearnsAndReportsEachEpoch) {
  const Points points(200);
  const Sequential model = classifier();
  const train::History history = model.fit(points.x, points.y, {.epochs = 15, .validation_split = 0.2});
  ASSERT_EQ(history.epochs.size(), 15);
  EXPECT_LT(history["loss"].back(), history["loss"].front() / 3);
  EXPECT_GT(history["val_accuracy"].back(), 0.85);
  EXPECT_EQ(model.compile_options().optimizer.iterations(), 15 * 5);
  const train::Logs held_out = model.evaluate(slice_axis(points.x, 0, 160), slice_axis(points.y, 0, 160));
  EXPECT_DOUBLE_EQ(held_out["loss"], history["val_loss"].back());
}

TEST(Fit, WeighsAShortLastBatchByItsSamples) {
  const Sequential model = line({.initializer = "ones"}, {.metrics = {"mae"}});
  const train::Logs logs = model.evaluate(column({1, 2, 6}), column({0, 0, 0}), {.batch_size = 2});
  EXPECT_NEAR(logs["loss"], 41.0 / 3, 1e-5);
  EXPECT_NEAR(logs["mae"], 3, 1e-6);
}

TEST(Fit, OneStepFollowsTheGradient) {
  const Sequential model = line({.initializer = "ones", .regularizer = {.l2 = 0.5F}});
  // The loss is (1 + 4) / 2 + 0.5, and its gradient 5 + 1.
  EXPECT_NEAR(model.train_on_batch(column({1, 2}), column({0, 0}))["loss"], 3, 1e-6);
  EXPECT_NEAR(slope_of(model), 0.4, 1e-6);
}

TEST(Fit, SampleAndClassWeightsScaleTheLoss) {
  const Tensor x = column({2, 3});
  const Tensor y = column({0, 1});
  EXPECT_NEAR(line().evaluate(x, y, {.sample_weight = tensor({0.5F, 2.0F})})["loss"], (2 + 8) / 2.0, 1e-6);
  const train::History both = line().fit(
      x, y, {.validation_x = x, .validation_y = y, .class_weight = {{{1, 3}}}, .sample_weight = tensor({0.5F, 2.0F})});
  EXPECT_NEAR(both["loss"][0], (2 + 24) / 2.0, 1e-5);
  // The step's gradient is (0.5 * 8 + 6 * 12) / 2, and validation is not weighted.
  EXPECT_NEAR(both["val_loss"][0], (std::pow(-2.8 * 2, 2) + std::pow(-2.8 * 3 - 1, 2)) / 2, 1e-3);

  const Points points(12);
  const Sequential by_class = classifier();
  const Sequential by_sample = classifier();
  by_class.fit(points.x, points.y, {.shuffle = false, .class_weight = {{{0, 4}, {2, 0}}}});
  by_sample.fit(points.x, points.y,
                {.shuffle = false, .sample_weight = gather(tensor({4.0F, 1.0F, 0.0F}), points.classes)});
  EXPECT_TRUE(have_same_weights(by_class, by_sample));
}

TEST(Fit, ConstraintsHoldAfterEveryStep) {
  const Sequential model = line({.initializer = "ones", .constraint = constraints::max_norm(1.25F)});
  std::vector<float> slopes;
  model.fit(
      column({1, 1, 1}), column({2, 2, 2}),
      {.batch_size = 1, .callbacks = {{.on_batch_end = [&](train::Run&) { slopes.push_back(slope_of(model)); }}}});
  EXPECT_TRUE(has_values(tensor(slopes), {3}, {1.2, 1.25, 1.25}));
}

TEST(Fit, SeveralOutputsHaveTheirOwnLossesAndMetrics) {
  const SymbolicTensor x = input({.shape = {1}});
  const auto head = [&](const char* name) {
    return layers::dense({.units = 1, .kernel = {.initializer = "ones"}, .name = name})(x);
  };
  const LayersModel model({x}, {head("a"), head("b")});
  model.compile({.optimizer = "sgd", .loss = {"mse", "mae"}, .loss_weights = {1, 10}, .output_metrics = {{}, {"mse"}}});
  const train::Logs expected{{{"loss", 4 + 30}, {"a_loss", 4}, {"b_loss", 3}, {"b_mse", 9}}};
  EXPECT_EQ(model.train_on_batch(column({3}), {column({1}), column({0})}), expected);
}

TEST(Fit, MaskedStepsCountOnlyAsTfjsCountsThem) {
  const Sequential model{layers::input({.shape = {3, 1}}), layers::masking(),
                         layers::dense({.units = 1, .kernel = {.initializer = "ones"}})};
  const Tensor x = tensor({1.0F, 3.0F, 0.0F}, {1, 3, 1});
  const Tensor y = tensor({0.0F, 0.0F, 5.0F}, {1, 3, 1});
  model.compile({.loss = {"mse"}, .metrics = {"mae"}});
  EXPECT_NEAR(model.evaluate(x, y)["loss"], 35.0 / 3, 1e-5);
  model.compile({.loss = {"mse"}, .metrics = {"mae"}, .skip_masked_steps = true});
  EXPECT_EQ(model.evaluate(x, y), (train::Logs{{{"loss", 5}, {"mae", 2}}}));
}

TEST(Fit, FreezingTakesEffectWithoutAnotherCompile) {
  const Points points(8);
  const Sequential model = classifier();
  model.train_on_batch(points.x, points.y);
  model.layers()[0].set_trainable(false);
  const Tensors before = values_of(model);
  model.train_on_batch(points.x, points.y);
  EXPECT_TRUE(is_close(values_of(model)[0], before[0], 0));
  EXPECT_FALSE(is_close(values_of(model)[2], before[2], 0));
}

TEST(Fit, AStepIsTracedOnceForEachBatchShape) {
  int traces = 0;
  const train::Loss counted("counted", [&](const Tensor& y_true, const Tensor& y_pred) {
    ++traces;
    return mean(square(y_pred - y_true), -1);
  });
  const Sequential model{layers::dense({.units = 1})};
  model.compile({.optimizer = "sgd", .loss = {counted}});
  for (int call = 0; call < 3; ++call)
    model.fit(column({1, 2, 3, 4, 5}), column({0, 0, 0, 0, 0}), {.epochs = 3, .batch_size = 2});
  EXPECT_EQ(traces, 2);
}

TEST(Fit, TheSameSeedGivesTheSameWeights) {
  const Points points(50);
  const auto trained = [&](std::uint64_t seed) {
    const Sequential model = classifier({layers::dropout(0.3F), layers::batch_normalization()});
    const data::Dataset noisy =
        data::slices({points.x, points.y}).shuffle().batch(8).map([](const data::Example& batch) {
          return data::Example{batch[0] + random_normal(batch[0].shape()) * 0.1F, batch[1]};
        });
    set_seed(seed);
    model.fit(points.x, points.y, {.batch_size = 8});
    model.fit_dataset(noisy.prefetch(), {.epochs = 2});
    return model;
  };
  EXPECT_TRUE(have_same_weights(trained(1), trained(1)));
  EXPECT_FALSE(have_same_weights(trained(1), trained(2)));
}

TEST(FitDataset, MatchesFitOnTheSameBatches) {
  const Points points(20);
  const data::Dataset batches = data::slices({points.x, points.y}).batch(8);
  const Sequential from_tensors = classifier();
  const Sequential from_dataset = classifier();
  const Sequential from_stream = classifier();
  const train::History expected = from_tensors.fit(
      points.x, points.y,
      {.epochs = 2, .batch_size = 8, .shuffle = false, .validation_x = points.x, .validation_y = points.y});
  EXPECT_EQ(from_dataset.fit_dataset(batches, {.epochs = 2, .validation_data = batches}).logs, expected.logs);
  from_stream.fit_dataset(batches, {.epochs = 3, .batches_per_epoch = 2});
  EXPECT_TRUE(have_same_weights(from_dataset, from_tensors));
  EXPECT_TRUE(have_same_weights(from_stream, from_tensors));
}

TEST(Callbacks, RunInOrderAndCanStop) {
  std::string events;
  const auto note = [&](char letter) { return [&events, letter](train::Run&) { events += letter; }; };
  const train::Callback stopper{.on_batch_end = [](train::Run& run) {
    if (run.epoch() == 1) run.stop();
  }};
  const train::History history =
      line().fit(column({1, 2}), column({1, 2}),
                 {.epochs = 9,
                  .batch_size = 1,
                  .callbacks = {{note('T'), note('E'), note('B'), note('b'), note('e'), note('t')}, stopper}});
  EXPECT_EQ(events, "TEBbBbeEBbet");
  EXPECT_EQ(history.epochs, (std::vector<std::int64_t>{0, 1}));
  EXPECT_FALSE(history.interrupted);
}

TEST(Callbacks, EarlyStoppingRestoresTheBestWeights) {
  // The slope goes 1.2, 1.36, 1.488, 1.59 towards 2, and validation is best at 1.36.
  const Sequential model = line();
  const train::History history =
      model.fit(column({1}), column({2}),
                {.epochs = 50,
                 .validation_x = column({1}),
                 .validation_y = column({1.35F}),
                 .callbacks = {train::early_stopping({.patience = 2, .restore_best_weights = true})}});
  EXPECT_EQ(history.epochs.size(), 4);
  EXPECT_NEAR(slope_of(model), 1.36, 1e-6);
}

TEST(Callbacks, WriteLogs) {
  const TempDir folder;
  std::ostringstream screen;
  line().fit(column({1}), column({2}),
             {.epochs = 2,
              .callbacks = {train::csv_logger(folder / "log.csv"), train::tensorboard(folder / "board"),
                            train::progress_bar(screen)}});
  EXPECT_TRUE(io::read_bytes(folder / "log.csv").starts_with("epoch,loss\n0,1\n1,0.6"));
  EXPECT_FALSE(std::filesystem::is_empty(folder / "board/train"));
  EXPECT_NE(screen.str().find("ETA"), std::string::npos);
  EXPECT_NE(screen.str().find("loss 0.64"), std::string::npos);
}

TEST(Fit, NamesWhatIsWrong) {
  const Points points(4);
  const Sequential model = classifier();
  const data::Dataset batches = data::slices({points.x, points.y}).batch(2);
  const std::pair<std::function<void()>, const char*> cases[] = {
      {[&] { Sequential{layers::dense({.units = 3})}.fit(points.x, points.y); }, "compile()"},
      {[&] {
         model.compile({.optimizer = "sgd", .loss = {"mse", "mse"}});
       },
       "2 losses and 1 outputs"},
      {[&] {
         model.fit({points.x, points.x}, points.y);
       },
       "1 inputs, but got 2"},
      {[&] { model.fit(points.x, slice_axis(points.y, 0, 1)); }, "[4,4] and [3,3]"},
      {[&] { model.fit(points.x, points.classes); }, "use sparse_categorical_crossentropy"},
      {[&] { model.fit(points.y, points.y); }, "[4,3]"},
      {[&] {
         model.fit(zeros({0, 4}), zeros({0, 3}));
       },
       "no samples"},
      {[&] { model.fit(points.x, points.y, {.batch_size = 0}); }, "batch size"},
      {[&] { model.fit(points.x, points.y, {.validation_split = 0.9}); }, "none to train on"},
      {[&] { model.fit_dataset(batches.repeat()); }, "batches_per_epoch"},
      {[&] { model.fit_dataset(batches.take(0)); }, "empty"},
      {[&] { model.fit_dataset(data::slices({points.x}).batch(2)); }, "has 1 tensors"},
  };
  for (const auto& [action, message] : cases) EXPECT_TRUE(throws(action, message));
}

}  // namespace
}  // namespace weft::test
