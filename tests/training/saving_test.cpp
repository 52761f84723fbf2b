// Training configs and optimizers in saved models, and checkpoints.
#include "training/models.h"

namespace weft::test {
namespace {

using Fit = std::function<train::History(const LayersModel&, train::FitOptions)>;

/// Interrupts a run after each of these numbers of steps, and resumes it in a new model.
void expect_exact_resume(const std::function<LayersModel()>& make, const Fit& fit, std::initializer_list<int> stops) {
  const train::Callback slow_down{.on_epoch_begin = [](train::Run& run) {
    if (run.batch() == 0) run.optimizer().set_learning_rate(run.optimizer().learning_rate() / 2);
  }};
  const LayersModel unbroken = make();
  const train::History expected = fit(unbroken, {.epochs = 3, .callbacks = {slow_down}});
  for (const int stop : stops) {
    SCOPED_TRACE(stop);
    const TempDir folder;
    std::atomic<bool> interrupt = false;
    int steps = 0;
    const train::Callback signal{.on_batch_end = [&](train::Run&) { interrupt = ++steps >= stop; }};
    const train::Callback save = train::checkpoint({.folder = folder / "saved"});
    EXPECT_TRUE(
        fit(make(), {.epochs = 3, .callbacks = {slow_down, signal, save}, .interrupt = &interrupt}).interrupted);
    EXPECT_EQ(steps, stop);

    const LayersModel resumed = make();
    set_seed(99);
    EXPECT_EQ(fit(resumed, {.epochs = 3, .callbacks = {slow_down}, .resume = folder / "saved"}).logs, expected.logs);
    EXPECT_TRUE(have_same_weights(resumed, unbroken));
  }
}

LayersModel noisy_classifier() { return classifier({layers::dropout(0.3F), layers::batch_normalization()}); }

TEST(Resume, TensorsEndAsAnUnbrokenRun) {
  const Points points(20);
  const Fit fit = [&](const LayersModel& model, train::FitOptions options) {
    options.batch_size = 6;
    options.validation_split = 0.2;
    return model.fit(points.x, points.y, options);
  };
  expect_exact_resume(noisy_classifier, fit, {1, 3, 5});
}

TEST(Resume, AShuffledAugmentedStreamEndsAsAnUnbrokenRun) {
  const Points points(20);
  const Fit fit = [&](const LayersModel& model, train::FitOptions options) {
    options.batches_per_epoch = 3;
    const auto augment = [](const data::Example& batch) {
      return data::Example{batch[0] + random_normal({4}), batch[1]};
    };
    const RandomState before = random_state();
    const data::Dataset stream = data::slices({points.x, points.y}).shuffle().batch(5).map(augment).prefetch();
    set_random_state(before);
    return model.fit_dataset(stream, options);
  };
  expect_exact_resume(noisy_classifier, fit, {4, 7});
}

TEST(Resume, StatefulLayersKeepTheirStates) {
  const auto make = []() -> LayersModel {
    set_seed(3);
    const Sequential model{layers::input({.shape = {2, 1}, .batch_size = 2}),
                           layers::gru({.units = 2, .stateful = true})};
    model.compile({.optimizer = "adam", .loss = {"mse"}});
    model.weights();
    return model;
  };
  const Fit fit = [](const LayersModel& model, train::FitOptions options) {
    options.batch_size = 2;
    options.shuffle = false;
    return model.fit(random_tensor({4, 2, 1}, 1), random_tensor({4, 2}, 2), options);
  };
  expect_exact_resume(make, fit, {3});
}

TEST(Resume, EarlyStoppingKeepsItsBestWeights) {
  const Points points(8);
  const Fit fit = [&](const LayersModel& model, train::FitOptions options) {
    // The validation labels are wrong, so the first epoch is the best.
    options.epochs = 9;
    options.batch_size = 4;
    options.validation_x = points.x;
    options.validation_y = (1.0F - points.y) / 2.0F;
    options.callbacks.push_back(train::early_stopping({.patience = 2, .restore_best_weights = true}));
    const train::History history = model.fit(points.x, points.y, options);
    EXPECT_TRUE(history.interrupted || history.epochs.size() == 3);
    return history;
  };
  expect_exact_resume([] { return classifier(); }, fit, {2, 5});
}

TEST(Resume, RefusesWhatDoesNotFit) {
  const Points points(8);
  const TempDir folder;
  const train::Callback save{.on_batch_end = [&](train::Run& run) { run.save_checkpoint(folder / "run"); }};
  classifier().fit(points.x, points.y, {.batch_size = 4, .callbacks = {save}});
  classifier().save(folder / "plain");
  const auto resume = [&](const LayersModel& model, const char* name, std::int64_t batch_size) {
    return
        [=, &points, &folder] { model.fit(points.x, points.y, {.batch_size = batch_size, .resume = folder / name}); };
  };
  EXPECT_TRUE(throws(resume(classifier(), "plain", 4), "not a checkpoint"));
  EXPECT_TRUE(throws(resume(classifier(), "run", 2), "8 samples in shuffled batches of 4"));
  EXPECT_TRUE(throws(resume(classifier({}, 5), "run", 4), "[4,8] in it, but [4,5]"));
}

TEST(SavedTraining, ALoadedModelTrainsOnAsTheOriginal) {
  const Points points(8);
  train::Metric weighted("mae");
  weighted.weighted = true;
  const std::pair<train::CompileOptions, bool> cases[] = {
      {{.optimizer = "rmsprop", .loss = {"categorical_crossentropy"}, .metrics = {"accuracy"}}, true},
      {{.optimizer = "adamw", .loss = {"mse"}}, false},
      {{.optimizer = train::adam({.schedule = train::cosine_decay({.steps = 3}), .clip = {.norm = 0.1F}}),
        .loss = {{"categorical_crossentropy", {.label_smoothing = 0.1F}}},
        .metrics = {"auc", weighted},
        .loss_weights = {2}},
       false},
  };
  for (const auto& [options, tfjs_reads_it] : cases) {
    const Sequential model = classifier();
    model.compile(options);
    model.train_on_batch(points.x, points.y);
    const TempDir folder;
    model.save(folder / "model");
    EXPECT_EQ(!io::load(folder / "model").training_config.is_null(), tfjs_reads_it);
    const LayersModel loaded = load_layers_model(folder / "model");
    const Tensor weights = random_tensor({8}, 3, 0, 1);
    EXPECT_EQ(loaded.train_on_batch(points.x, points.y, weights), model.train_on_batch(points.x, points.y, weights));
    EXPECT_TRUE(have_same_weights(loaded, model));
  }
}

TEST(SavedTraining, ReadsKerasConfigsByOutput) {
  const SymbolicTensor x = input({.shape = {1}});
  const auto head = [&](const char* name) {
    return layers::dense({.units = 1, .kernel = {.initializer = "ones"}, .name = name})(x);
  };
  io::ModelArtifacts artifacts = LayersModel({x}, {head("a"), head("b"), head("c")}).to_artifacts();
  artifacts.training_config = Json::parse(R"({
    "loss": {"b": {"class_name": "Huber", "config": {"delta": 2.0}}, "a": "mse"},
    "loss_weights": {"a": 0.5},
    "metrics": {"c": ["mae"]},
    "optimizer_config": {"class_name": "SGD", "config": {"name": "SGD", "learning_rate": 0.25}}})");
  const LayersModel model = load_layers_model(artifacts);
  const Tensor zero = zeros({1, 1});
  EXPECT_EQ(model.evaluate(zero + 4.0F, {zero, zero, zero}),
            (train::Logs{{{"loss", 14}, {"a_loss", 16}, {"b_loss", 6}, {"c_loss", 0}, {"c_mae", 4}}}));
  EXPECT_EQ(model.compile_options().optimizer.learning_rate(), 0.25F);

  artifacts.training_config.set("loss", "my_own_loss");
  const LayersModel custom = load_layers_model(artifacts);
  EXPECT_TRUE(throws([&] { custom.evaluate(zero, {zero, zero, zero}); }, "unknown loss 'my_own_loss'"));
}

}  // namespace
}  // namespace weft::test
