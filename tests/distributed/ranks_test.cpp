// What each rank runs. mpirun_test.cpp starts these, which is why they are disabled otherwise.
#include <csignal>
#include <cstdlib>
#include <sstream>

#include "training/models.h"
#include "weft/distributed.h"

namespace weft::test {
namespace {

using distributed::rank;
using distributed::Reduction;

constexpr double kRounding = 2e-5;

std::string shared_path(const std::string& name) {
  const char* const folder = std::getenv("WEFT_TEST_FOLDER");
  if (folder == nullptr) throw Error("WEFT_TEST_FOLDER is not set");
  return folder + ("/" + name);
}

void expect_same_history(const train::History& actual, const train::History& expected) {
  ASSERT_EQ(actual.epochs, expected.epochs);
  for (std::size_t i = 0; i < expected.logs.size(); ++i) {
    for (const auto& [name, value] : expected.logs[i]) EXPECT_NEAR(actual.logs[i][name], value, 1e-4) << name;
  }
}

void expect_same_on_all_ranks(const LayersModel& model) {
  for (const Tensor& weight : values_of(model)) EXPECT_TRUE(is_close(weight, distributed::broadcast(weight), 0));
}

/// `fit` gets options that differ in `data_parallel` alone.
void expect_as_one_process(const std::function<LayersModel()>& make,
                           const std::function<train::History(const LayersModel&, bool data_parallel)>& fit) {
  const LayersModel alone = make();
  const LayersModel together = make();
  if (rank() > 0) together.weights()[0].assign(together.weights()[0] + 1.0F);
  expect_same_history(fit(together, true), fit(alone, false));
  EXPECT_TRUE(have_same_weights(together, alone, kRounding));
  expect_same_on_all_ranks(together);
}

TEST(DISABLED_OnRanks, CollectivesCombineEveryRank) {
  const double n = distributed::size();
  ASSERT_GT(n, 1);
  const Tensor own = tensor({static_cast<float>(rank()), 1.0F});
  EXPECT_TRUE(has_values(distributed::all_reduce(own), {2}, {n * (n - 1) / 2, n}));
  EXPECT_TRUE(has_values(distributed::all_reduce(own, Reduction::Mean), {2}, {(n - 1) / 2, 1}));
  EXPECT_TRUE(has_values(distributed::all_reduce(rank(), Reduction::Max), {}, {n - 1}));
  EXPECT_TRUE(has_values(distributed::all_reduce(-rank(), Reduction::Min), {}, {1 - n}));
  EXPECT_TRUE(has_values(distributed::broadcast(own, 1), {2}, {1, 1}));
  EXPECT_TRUE(throws([] { distributed::all_reduce(zeros({rank() + 1})); }, "out of step"));
}

TEST(DISABLED_OnRanks, FitReachesTheWeightsOfOneProcess) {
  // The last batch has one sample, so some ranks get none. The wide layer fills more than one bucket.
  const Points points(23 + 6);
  const auto make = []() -> LayersModel {
    const Sequential model = classifier({layers::dense({.units = 300, .kernel = {.regularizer = {.l2 = 0.01F}}})}, 300);
    model.compile({.optimizer = train::momentum({.learning_rate = 0.01F, .clip = {.global_norm = 1}}),
                   .loss = {"categorical_crossentropy"},
                   .metrics = {"accuracy", "auc"}});
    return model;
  };
  expect_as_one_process(make, [&](const LayersModel& model, bool data_parallel) {
    return model.fit(points.x, points.y,
                     {.epochs = 2,
                      .batch_size = 11,
                      .seed = 4,
                      .validation_split = 0.2,
                      .class_weight = {{{1, 2}}},
                      .data_parallel = data_parallel});
  });
}

TEST(DISABLED_OnRanks, MaskedStepsAreCountedOverAllRanks) {
  const auto make = []() -> LayersModel {
    set_seed(2);
    const Sequential model{layers::input({.shape = {3}}),
                           layers::embedding({.input_dim = 3, .output_dim = 2, .mask_zero = true})};
    model.compile({.optimizer = "sgd", .loss = {"mse"}, .metrics = {"mae"}, .skip_masked_steps = true});
    model.weights();
    return model;
  };
  const Tensor words = tensor({1, 2, 1, 2, 0, 0, 0, 0, 0, 1, 1, 0, 2, 2, 2}, {5, 3});
  const data::Dataset batches = data::slices({words, random_tensor({5, 3, 2}, 1)}).batch(4);
  expect_as_one_process(make, [&](const LayersModel& model, bool data_parallel) {
    return model.fit_dataset(batches, {.epochs = 2, .data_parallel = data_parallel});
  });
}

/// Shuffled and noisy batches of 7, 7 and 1 points. `decoded` counts the points that are made.
data::Dataset noisy_batches(std::atomic<int>& decoded) {
  const Points points(15);
  const auto add_noise = [&decoded](const data::Example& point) {
    ++decoded;
    return data::Example{point[0] + random_normal({4}), point[1]};
  };
  return data::slices({points.x, points.y}).map(add_noise).shuffle().batch(7).prefetch();
}

TEST(DISABLED_OnRanks, EachRankDecodesOnlyItsOwnExamples) {
  std::atomic<int> by_all = 0;
  std::atomic<int> alone = 0;
  expect_as_one_process([]() -> LayersModel { return classifier(); },
                        [&](const LayersModel& model, bool data_parallel) {
                          return model.fit_dataset(noisy_batches(data_parallel ? by_all : alone),
                                                   {.epochs = 2, .seed = 1, .data_parallel = data_parallel});
                        });
  EXPECT_EQ(alone, 2 * 15);
  // The one point of the last batch is also the other ranks' stand-in.
  EXPECT_EQ(distributed::all_reduce(by_all.load()).item<std::int32_t>(), 2 * (14 + distributed::size()));
}

TEST(DISABLED_OnRanks, UnseededRanksReadDisjointRowsAndStayAlike) {
  const Sequential model = classifier({layers::batch_normalization(), layers::dropout(0.5F)});
  // Its mean over an epoch is that of all targets only if each is seen once.
  const train::Metric label("label", [](const Tensor& y_true, const Tensor&) { return sum(y_true, -1); });
  model.compile({.optimizer = "adam", .loss = {"mse"}, .metrics = {label}});
  set_seed(rank());
  const Tensor y = random_tensor({18, 3}, 2);
  const train::History history = model.fit_dataset(data::slices({Points(18).x, y}).shuffle().batch(6));
  EXPECT_NEAR(history["label"][0], sum(y).item() / 18, 1e-5);
  expect_same_on_all_ranks(model);
}

TEST(DISABLED_OnRanks, OnlyRankZeroWritesAndOneRankCanInterruptAll) {
  const Points points(12);
  const std::string own = shared_path(std::to_string(rank()));
  std::ostringstream screen;
  std::atomic<bool> interrupt = false;
  const train::Callback signal{.on_batch_end = [&](train::Run& run) { interrupt = rank() == 1 && run.epoch() == 1; }};
  const Sequential model = classifier();
  const train::History history =
      model.fit(points.x, points.y,
                {.epochs = 5,
                 .batch_size = 6,
                 .callbacks = {signal, train::progress_bar(screen), train::csv_logger(own + "/log.csv"),
                               train::checkpoint({own + "/run"})},
                 .interrupt = &interrupt});
  model.save(own + "/model");
  EXPECT_TRUE(history.interrupted);
  EXPECT_EQ(model.compile_options().optimizer.iterations(), 3);
  EXPECT_EQ(screen.str().empty(), rank() > 0);
  EXPECT_EQ(std::filesystem::exists(own), rank() == 0);
}

train::History fit_points(const LayersModel& model, train::FitOptions options) {
  std::atomic<int> decoded = 0;
  options.epochs = 3;
  options.seed = 5;
  return model.fit_dataset(noisy_batches(decoded), options);
}

TEST(DISABLED_Failure, RankOneIsKilled) {
  const train::Callback die{.on_batch_begin = [](train::Run& run) {
    if (rank() == 1 && run.epoch() == 1 && run.batch() == 1) std::raise(SIGKILL);
  }};
  fit_points(classifier(), {.callbacks = {train::checkpoint({.folder = shared_path("run"), .every_batches = 1}), die}});
  FAIL() << "the job went on without rank 1";
}

TEST(DISABLED_Failure, TheJobResumes) {
  const Sequential unbroken = classifier();
  const Sequential resumed = classifier();
  int steps = 0;
  const train::Callback count{.on_batch_end = [&](train::Run&) { ++steps; }};
  expect_same_history(fit_points(resumed, {.callbacks = {count}, .resume = shared_path("run")}),
                      fit_points(unbroken, {.data_parallel = false}));
  EXPECT_EQ(steps, 5);
  EXPECT_TRUE(have_same_weights(resumed, unbroken, kRounding));
}

TEST(DISABLED_Failure, RankOneEndsEarly) {
  distributed::barrier();
  if (rank() == 0) {
    EXPECT_TRUE(throws([] { fit_points(classifier(), {}); }, "rank 1 has ended"));
  }
}

}  // namespace
}  // namespace weft::test
