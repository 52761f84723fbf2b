// The optimizers, losses and metrics that only Keras has, against the values of Keras 3.16.
#include "layers/helpers.h"
#include "weft/train.h"

namespace weft::test {
namespace {

/// Keras trained a Dense layer on four samples, saved it, and trained it again.
struct OptimizerRun {
  const char* config;
  const char* weights;
  const char* variables;
  const char* final_kernel;
};

constexpr OptimizerRun kOptimizerRuns[] = {
    {"{'class_name': 'Adafactor', 'config': {'learning_rate': 0.1}}",
     "[0.365269, 0.385655, 0.00378072, -0.501749]@2x2; [0.411366, 0.0440758]",
     "4.0; 0.1; [0.454732, 0.134435]; [0.34462, 0.244547]; [0.531971, 0.377493, 0.15727, 0.1116]@2x2; 0.0; 0.0; "
     "[0.8107, 0.422502]",
     "[0.298317, 0.317151, -0.0121956, -0.586943]@2x2"},
    {"{'class_name': 'Ftrl', 'config': {'learning_rate': 0.1, 'l1_regularization_strength': 0.2, 'beta': 0.1}}",
     "[-0.113688, -0.105821, -0.0120844, -0.184392]@2x2; [0.0, -0.0111331]",
     "4.0; 0.1; [1.07527, 0.839765, 0.517877, 1.0045]@2x2; [1.49259, 1.27555, 0.299048, 2.23245]@2x2; [1.7989, "
     "1.39441]; [0.0224748, 0.342598]",
     "[-0.199369, -0.179836, 0.0, -0.275453]@2x2"},
    {"{'class_name': 'Lamb', 'config': {'learning_rate': 0.1, 'weight_decay': 0.2}}",
     "[0.295804, 0.311652, -0.0759604, -0.506955]@2x2; [0.295699, -0.0057313]",
     "4.0; 0.1; [0.165077, 0.129707, 0.0232904, 0.0940425]@2x2; [0.00271557, 0.00111881, 0.000242232, "
     "0.000760026]@2x2; [0.0803674, 0.00595369]; [0.00350565, 0.0016812]",
     "[0.141707, 0.132675, -0.109451, -0.601057]@2x2"},
    {"{'class_name': 'Lion', 'config': {'learning_rate': 0.1}}",
     "[0.120735, 0.154649, -0.12944, -0.578401]@2x2; [0.454649, 0.07056]",
     "4.0; 0.1; [0.0189934, 0.0145714, 0.00258853, 0.00981598]@2x2; [0.010081, 0.000395721]",
     "[-0.279265, -0.245351, -0.12944, -0.778401]@2x2"},
    {"{'class_name': 'Muon', 'config': {'learning_rate': 0.1}}",
     "[0.362878, 0.435497, 0.0836028, -0.455434]@2x2; [0.218933, -0.108641]",
     "4.0; 0.1; [1.93493, 1.53357, 0.454828, 1.12234]@2x2; [0.0552921, -0.0273858]; [0.00354034, 0.00199767]",
     "[0.283166, 0.408925, 0.115675, -0.534474]@2x2"},
    {"{'class_name': 'ScheduleFreeAdamW', 'config': {'learning_rate': 0.1, 'warmup_steps': 3}}",
     "[0.33383, 0.328386, -0.0669413, -0.522477]@2x2; [0.377054, 0.0328285]",
     "4.0; 0.1; [0.28697, 0.246125, -0.0703233, -0.602468]@2x2; [0.00277379, 0.00116751, 0.000244383, "
     "0.000814371]@2x2; [0.402227, 0.082456]; [0.0035585, 0.00175635]",
     "[0.242041, 0.212551, -0.0974056, -0.621358]@2x2"},
    {"{'class_name': 'SGD', 'config': {'learning_rate': 0.1, 'use_ema': true, 'ema_momentum': 0.5, "
     "'ema_overwrite_frequency': 3, 'momentum': 0.9}}",
     "[0.118331, 0.24906, -0.0117579, -0.539165]@2x2; [0.195594, -0.054536]",
     "4.0; 0.1; [0.118331, 0.24906, -0.0117579, -0.539165]@2x2; [0.195594, -0.054536]; [-0.174843, -0.137068, "
     "-0.0296077, -0.0971724]@2x2; [-0.0739068, 0.00431392]",
     "[-0.411544, -0.141435, -0.0571832, -0.796167]@2x2"},
    {"{'class_name': 'SGD', 'config': {'learning_rate': {'class_name': 'CosineDecayRestarts', 'config': "
     "{'initial_learning_rate': 0.3, 'first_decay_steps': 1, 't_mul': 2.0, 'm_mul': 0.8, 'alpha': 0.0}}}}",
     "[-0.0491656, 0.164416, 0.0153115, -0.559275]@2x2; [0.165673, -0.0614009]", "4.0",
     "[-0.177227, 0.0935686, 0.0747108, -0.563303]@2x2"},
    {"{'class_name': 'Nadam', 'config': {'learning_rate': 0.1}}",
     "[0.272927, 0.254286, -0.146242, -0.629977]@2x2; [0.285339, -0.0437811]",
     "4.0; 0.1; [0.164018, 0.129885, 0.00978643, 0.08545]@2x2; [0.00253508, 0.00103802, 0.000309172, 0.000818328]@2x2; "
     "[0.0591935, -0.0166796]; [0.00345263, 0.00164939]; 0.0590181",
     "[0.113823, 0.0702854, -0.1206, -0.732619]@2x2"},
    {"{'class_name': 'RMSprop', 'config': {'learning_rate': 0.1, 'centered': true}}",
     "[-0.0436466, -0.249041, -0.467975, -0.993011]@2x2; [0.0454625, -0.126023]",
     "4.0; 0.1; [0.159528, 0.0662039, 0.0853958, 0.09146]@2x2; [0.361617, 0.157856]; [0.15552, 0.123182, -0.0542691, "
     "0.0506332]@2x2; [-0.0222609, -0.0836855]",
     "[-0.315375, -0.34756, -0.122759, -0.805399]@2x2"},
    {"{'class_name': 'Adam', 'config': {'learning_rate': 0.1, 'gradient_accumulation_steps': 3, 'amsgrad': true}}",
     "[0.320737, 0.35465, -0.0294379, -0.4784]@2x2; [0.35465, -0.0294367]",
     "4.0; 0.1; [0.113051, 0.0432899, -0.265815, -0.101787]@2x2; [-0.404597, -0.15493]; [0.0648571, 0.0520501, "
     "0.0227858, 0.0416649]@2x2; [0.000420645, 0.000270922, 5.19193e-05, 0.000173597]@2x2; [0.0532494, 0.0120681]; "
     "[0.000283549, 1.45639e-05]; [0.000420645, 0.000270922, 5.19193e-05, 0.000173597]@2x2; [0.000283549, 1.45639e-05]",
     "[0.221688, 0.262301, -0.0845675, -0.55113]@2x2"},
};

io::ModelArtifacts dense_artifacts(const std::string& optimizer, const Tensors& weights,
                                   const Tensors& variables = {}) {
  io::ModelArtifacts artifacts{
      .topology =
          json(keras_chain("3.16.0", "[null, 2]", "{'class_name': 'Dense', 'config': {'name': 'd', 'units': 2}}")),
      .weights = {{"d/kernel", weights[0]}, {"d/bias", weights[1]}}};
  artifacts.topology.set("training_config", json("{'loss': 'mse', 'optimizer_config': " + optimizer + "}"));
  // A file lists them in the order of their names, where 10 comes before 2.
  for (std::size_t i = variables.size(); i-- > 0;)
    artifacts.weights.push_back({"optimizer/vars/" + std::to_string(i), variables[i], "optimizer"});
  return artifacts;
}

Tensors fitted(const LayersModel& model) {
  model.fit(wave({4, 2}, 0), wave({4, 2}, 9), {.epochs = 1, .batch_size = 1, .shuffle = false});
  const std::vector<Variable> weights = model.weights();
  return {weights.begin(), weights.end()};
}

TEST(KerasOptimizers, TrainAsKerasDoes) {
  for (const OptimizerRun& run : kOptimizerRuns) {
    const LayersModel model =
        load_layers_model(dense_artifacts(run.config, {wave({2, 2}, 1, 0.5F), wave({2}, 2, 0.5F)}));
    EXPECT_TRUE(are(fitted(model), run.weights, 1e-4)) << run.config;
    // Their options and their state survive a save.
    EXPECT_TRUE(are({fitted(load_layers_model(model.to_artifacts()))[0]}, run.final_kernel, 1e-4)) << run.config;
  }
}

TEST(KerasOptimizers, GoOnFromKerassVariables) {
  for (const OptimizerRun& run : kOptimizerRuns) {
    const LayersModel model =
        load_layers_model(dense_artifacts(run.config, literals(run.weights), literals(run.variables)));
    EXPECT_EQ(model.compile_options().optimizer.iterations(), 4) << run.config;
    EXPECT_TRUE(are({fitted(model)[0]}, run.final_kernel, 1e-4)) << run.config;
  }
}

TEST(KerasOptimizers, StartAfreshWhereTheVariablesDoNotFit) {
  const auto steps = [](const char* variables) {
    const io::ModelArtifacts artifacts = dense_artifacts("{'class_name': 'Lion', 'config': {'learning_rate': 0.1}}",
                                                         {ones({2, 2}), ones({2})}, literals(variables));
    return load_layers_model(artifacts).compile_options().optimizer.iterations();
  };
  EXPECT_EQ(steps("7.0; 0.1; [1.0, 1, 1, 1]@2x2; [1.0, 1]"), 7);
  EXPECT_EQ(steps("7.0; 0.1; [1.0, 1, 1, 1]@2x2"), 0);
  EXPECT_EQ(steps("7.0; 0.1; [1.0, 1]; [1.0, 1, 1, 1]@2x2"), 0);
}

class KerasObjectives : public testing::Test {
 protected:
  struct Row {
    const char* config;
    Tensor targets;
    double expected;
  };

  const Tensor kClasses = literal("[0, 2, 2, 1]"), kHot = one_hot(kClasses, 3, {.dtype = DType::Float32});
  const Tensor kShares = abs(wave({4, 3}, 1)) / sum(abs(wave({4, 3}, 1)), -1, true);
};

TEST_F(KerasObjectives, Losses) {
  const Row rows[] = {
      {"{'class_name': 'Dice', 'config': {}}", kHot, 0.683584},
      {"{'class_name': 'Tversky', 'config': {'alpha': 0.3, 'beta': 0.7, 'axis': -1}}", kHot, 0.683584},
      {"{'class_name': 'CategoricalGeneralizedCrossEntropy', 'config': {'q': 0.7}}", kClasses, 0.806116},
      {"{'class_name': 'Circle', 'config': {'gamma': 4.0}}", kClasses, 1.73305},
      {"{'class_name': 'SparseCategoricalCrossentropy', 'config': {'label_smoothing': 0.2}}", kClasses, 1.26871},
      {"{'class_name': 'SparseCategoricalFocalCrossentropy', 'config': {}}", kClasses, 0.183122},
  };
  for (const auto& [config, targets, expected] : rows)
    EXPECT_NEAR(mean(train::Loss::from_json(json(config))(targets, kShares)).item(), expected, 1e-5) << config;
  // Of the four equally likely paths through two steps, three spell the label.
  EXPECT_NEAR(train::Loss("ctc")(literal("[[1, 0]]"), zeros({1, 2, 2})).item(), -std::log(0.75), 1e-5);
}

TEST_F(KerasObjectives, Metrics) {
  const Row rows[] = {
      {"{'class_name': 'F1Score', 'config': {'average': 'macro'}}", kHot, 0.133333},
      {"{'class_name': 'F1Score', 'config': {'average': 'micro', 'threshold': 0.3}}", kHot, 0.363636},
      {"{'class_name': 'FBetaScore', 'config': {'average': 'weighted', 'beta': 2.0, 'threshold': 0.3}}", kHot,
       0.334821},
      {"{'class_name': 'MeanIoU', 'config': {'num_classes': 3, 'sparse_y_true': true, 'sparse_y_pred': false, 'axis': "
       "-1}}",
       kClasses, 0.0833333},
      {"{'class_name': 'BinaryIoU', 'config': {'target_class_ids': [0, 1], 'threshold': 0.3}}", kHot, 0.261111},
      {"{'class_name': 'SensitivityAtSpecificity', 'config': {'num_thresholds': 200, 'specificity': 0.5}}", kHot, 0.5},
      {"{'class_name': 'SpecificityAtSensitivity', 'config': {'num_thresholds': 200, 'sensitivity': 0.5}}", kHot,
       0.625},
      {"{'class_name': 'PrecisionAtRecall', 'config': {'num_thresholds': 200, 'recall': 0.5}}", kHot, 0.4},
      {"{'class_name': 'RecallAtPrecision', 'config': {'num_thresholds': 200, 'precision': 0.35}}", kHot, 1},
      {"{'class_name': 'PearsonCorrelation', 'config': {'axis': -1}}", kHot, -0.0867552},
      {"{'class_name': 'ConcordanceCorrelation', 'config': {'axis': -1}}", kHot, -0.0491145},
  };
  for (const auto& [config, targets, expected] : rows)
    EXPECT_NEAR(train::Metric::from_json(json(config))(targets, kShares), expected, 1e-5) << config;
}

TEST_F(KerasObjectives, ABareNameTakesItsFormFromTheShapes) {
  EXPECT_NEAR(train::Metric("f1")(kClasses, kShares), 0.133333, 1e-5);
  EXPECT_NEAR(train::Metric("mean_iou")(kHot, kShares), 0.0833333, 1e-5);
  const Tensor labels = literal("[[1.0], [1], [0], [0]]"), scores = literal("[[0.9], [0.2], [0.1], [0.3]]");
  EXPECT_NEAR(train::Metric("f1")(labels, scores), 2.0 / 3, 1e-5);
  EXPECT_NEAR(train::Metric("iou")(labels, scores), (1.0 / 2 + 2.0 / 3) / 2, 1e-5);
}

TEST_F(KerasObjectives, ALossOfTheWholeBatchTakesSampleWeights) {
  const LayersModel model = keras_model(3, "Identity", kShares, "'loss': 'dice'");
  EXPECT_NEAR(model.evaluate(kShares, kHot, {.sample_weight = literal("[1.0, 2, 2, 3]")})["loss"], 2 * 0.683584, 1e-5);
}

}  // namespace
}  // namespace weft::test
