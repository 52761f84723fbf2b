#include "cli/train/setup.h"

#include <cmath>

#include "cli/console.h"
#include "cli/model/files.h"
#include "cli/table/columns.h"
#include "layers/format/files.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::cli {
namespace {

void override_objective(train::CompileOptions& options, const ObjectiveOptions& flags) {
  try {
    if (!flags.optimizer.empty()) options.optimizer = train::Optimizer(flags.optimizer);
    if (!flags.losses.empty()) options.loss.clear();
    for (const std::string& name : flags.losses) options.loss.push_back(parse_loss(name, flags));
    if (!flags.metrics.empty()) {
      options.metrics.clear();
      options.output_metrics.clear();
    }
    for (const std::string& name : flags.metrics) options.metrics.emplace_back(name);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  if (!options.optimizer.defined()) options.optimizer = train::adam();
  if (flags.learning_rate) options.optimizer.set_learning_rate(*flags.learning_rate);
}

/// The parts of a config that the flags replace need not be ones that weft can read.
train::CompileOptions options_not_replaced(const ModelOptions& model, const ObjectiveOptions& flags) {
  io::ModelArtifacts artifacts = load_layers_artifacts(model.url, model.load_options());
  Json& config = artifacts.training_config;
  if (config.is_null()) config = artifacts.topology["training_config"];
  if (!flags.optimizer.empty()) config.set("optimizer_config", Json());
  if (!flags.losses.empty()) config.set("loss", Json());
  if (!flags.metrics.empty()) config.set("metrics", Json()).set("weighted_metrics", Json());
  try {
    return load_layers_model(std::move(artifacts)).compile_options();
  } catch (const Error& error) {
    if (!flags.optimizer.empty() && !flags.losses.empty()) return {};
    fail_data("{}: {}. --optimizer, --loss and --metric each replace their part of it", model.url, error.what());
  }
}

train::CompileOptions own_options(const LayersModel& layers, const ModelOptions& model, const ObjectiveOptions& flags) {
  try {
    return layers.compile_options();
  } catch (const Error&) {
    return options_not_replaced(model, flags);
  }
}

void require_file_for_each(const std::vector<TensorInfo>& infos, const std::vector<std::string>& files,
                           std::string_view option, std::string_view role) {
  if (files.size() == infos.size()) return;
  std::vector<std::string> names;
  for (const TensorInfo& info : infos) names.push_back(info.name);
  fail_usage("{} needs one file for each {} of the model ({}), got {}", option, role, join(names), files.size());
}

bool ends_with_sigmoid(const Json& config) {
  if (config["layers"].size() > 0) return ends_with_sigmoid(config["layers"].items().back()["config"]);
  return config["activation"] == Json("sigmoid") || config["function"] == Json("sigmoid");
}

Tensor read_samples(const std::string& file, DType dtype) {
  if (is_table_file(file)) fail_usage("{} is a table: give it with --csv, and its targets with --label", file);
  Tensor samples = io::load_tensor(file, dtype);
  if (samples.rank() == 0 || samples.dim(0) == 0) fail_data("{}: there are no samples in {}", file, type_text(samples));
  return samples;
}

}  // namespace

train::Loss parse_loss(const std::string& name, const ObjectiveOptions& flags) {
  try {
    return {name, train::LossOptions{.from_logits = flags.from_logits}};
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

void compile_with_flags(const LayersModel& model, train::CompileOptions options, const ObjectiveOptions& flags) {
  override_objective(options, flags);
  model.compile(options);
}

std::shared_ptr<Model> open_model_to_train(const ModelOptions& model) {
  io::LoadOptions loading = model.load_options();
  loading.map_files = false;
  return open_model(model, loading);
}

LayersModel compiled_for_training(const Model& loaded, const ModelOptions& model, const ObjectiveOptions& objective) {
  const auto* layers = dynamic_cast<const LayersModel*>(&loaded);
  if (layers == nullptr) {
    fail_data("{} is a graph model, and only layers models can be trained. With --images it gets a new head",
              model.url);
  }
  const train::CompileOptions options = own_options(*layers, model, objective);
  if (options.loss.empty() && objective.losses.empty())
    fail_usage("{} has no training config, so it needs --loss", model.url);
  compile_with_flags(*layers, options, objective);
  return *layers;
}

LayersModel load_for_training(const ModelOptions& model, const ObjectiveOptions& objective) {
  return compiled_for_training(*open_model_to_train(model), model, objective);
}

std::shared_ptr<Model> load_for_scoring(const ModelOptions& model, const ObjectiveOptions& objective) {
  std::shared_ptr<Model> loaded = open_model(model);
  const auto* layers = dynamic_cast<const LayersModel*>(loaded.get());
  ObjectiveOptions flags = objective;
  flags.optimizer = "sgd";  // Scoring takes no step, so weft need not know the model's optimizer.
  const train::CompileOptions options =
      layers != nullptr ? own_options(*layers, model, flags) : train::CompileOptions();
  if (layers != nullptr && !(options.loss.empty() && flags.losses.empty())) {
    compile_with_flags(*layers, options, flags);
  } else if (!flags.losses.empty()) {
    fail_usage("--loss is for layers models, and {} is not one", model.url);
  } else if (!flags.metrics.empty()) {
    fail_usage("--metric needs a layers model with a training config, or with --loss");
  }
  return loaded;
}

std::vector<train::Loss> losses_of(const Model& model) {
  const auto* layers = dynamic_cast<const LayersModel*>(&model);
  try {
    return layers != nullptr ? layers->compile_options().loss : std::vector<train::Loss>();
  } catch (const Error&) {
    return {};  // Only training needs the config, and training reports the error.
  }
}

bool takes_classes(const train::Loss& loss) {
  return loss.name.ends_with("crossentropy") || loss.name.starts_with("categorical");
}

bool gives_logits(const Model& model) {
  const std::vector<train::Loss> losses = losses_of(model);
  if (losses.size() != 1) return false;
  const bool takes_logits =
      losses[0].config["config"]["from_logits"] == Json(true) || losses[0].name.ends_with("hinge");
  // Keras accepts `from_logits` after a sigmoid, and many models have both. Their outputs are probabilities.
  return takes_logits && !ends_with_sigmoid(dynamic_cast<const LayersModel&>(model).layers().back().config());
}

std::optional<std::int64_t> class_count(const Model& model) {
  const std::vector<TensorInfo> outputs = model.outputs();
  if (outputs.size() != 1 || !outputs[0].shape || outputs[0].shape->rank() != 2) return std::nullopt;
  const std::int64_t width = outputs[0].shape->back();
  const std::vector<train::Loss> losses = losses_of(model);
  if (losses.empty()) return width > 1 ? std::optional(width) : std::nullopt;
  if (width < 1 || !takes_classes(losses[0]) || losses[0].ignored_class) return std::nullopt;
  return std::max<std::int64_t>(width, 2);
}

Tensors read_features(const Model& model, const std::vector<std::string>& files, std::string_view option) {
  const std::vector<TensorInfo> inputs = model.inputs();
  require_file_for_each(inputs, files, option, "input");
  Tensors features;
  for (std::size_t i = 0; i < files.size(); ++i) features.push_back(read_samples(files[i], inputs[i].dtype));
  return features;
}

Tensors read_targets(const Model& model, const std::vector<std::string>& files, std::string_view option) {
  require_file_for_each(model.outputs(), files, option, "output");
  Tensors targets;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const Tensor y = read_samples(files[i], DType::Float32);
    const std::optional<std::int64_t> width = one_hot_width(model, i, false);
    targets.push_back(width && y.size() == y.dim(0) ? one_hot_targets(y, *width, files[i]) : y);
  }
  return targets;
}

Tensor one_hot_targets(const Tensor& classes, std::int64_t width, const std::string& source) {
  const Tensor numbers = cast(flatten(classes), DType::Float32);
  for (const float number : numbers.data()) {
    if (number >= 0 && number < static_cast<float>(width) && number == std::floor(number)) continue;
    fail_data("{}: the model's classes are 0 to {}, but a label is {}", source, width - 1, number);
  }
  return cast(one_hot(cast(numbers, DType::Int32), width), DType::Float32);
}

std::optional<std::int64_t> one_hot_width(const Model& model, std::size_t output, bool named) {
  const std::optional<Shape> shape = model.outputs()[output].shape;
  if (!shape || shape->rank() != 2 || shape->back() < 2) return std::nullopt;
  const std::vector<train::Loss> losses = losses_of(model);
  if (losses.empty()) return std::nullopt;
  const std::string& loss = losses[losses.size() == 1 ? 0 : output].name;
  if (loss == "circle" || loss == "categorical_generalized_cross_entropy") return std::nullopt;
  if (loss.starts_with("sparse") || !(named || loss.starts_with("categorical"))) return std::nullopt;
  return shape->back();
}

}  // namespace weft::cli
