// Transfer learning: a new classifier on a pretrained model, which stays as it is.
#include <algorithm>
#include <cmath>

#include "cli/model/files.h"
#include "cli/model/pictures.h"
#include "cli/progress.h"
#include "cli/train/job.h"
#include "cli/train/setup.h"
#include "model_loader/picture_features.h"
#include "weft/convert.h"
#include "weft/engine.h"
#include "weft/layers/builtin.h"
#include "weft/ops/creation.h"
#include "weft/ops/linalg.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/transfer.h"

namespace weft::cli {
namespace {

constexpr const char* kHeadOutput = "probabilities";

/// The frozen base model: how to compute its features, and how to save it together with a head.
struct FeatureExtractor {
  std::function<Tensor(const Tensor& pictures)> features;
  std::function<io::ModelArtifacts(const LayersModel& head)> with_head;
};

FeatureExtractor layers_base(const LayersModel& model, const std::string& last_layer) {
  const LayersModel base = without_top(model, last_layer);
  base.set_trainable(false);
  return {[base](const Tensor& pictures) { return base.predict(pictures); },
          [base](const LayersModel& head) {
            const LayersModel whole = chain(base, head);
            train::CompileOptions options = head.compile_options();
            // Drop the optimizer's state: it belongs to the kernel from before the features' scaling was folded in.
            options.optimizer = train::Optimizer::from_json(options.optimizer.to_json());
            whole.compile(options);
            return whole.to_artifacts();
          }};
}

/// For a model without layers, which can be saved with a new head only by tracing both into a graph.
FeatureExtractor graph_base(const std::shared_ptr<Model>& model, const std::string& output, const TensorInfo& input) {
  const auto features = [model, output](const Tensor& pictures) { return picture_features(*model, pictures, output); };
  const auto with_head = [=](const LayersModel& head) {
    const auto whole = [&](const Tensors& x) { return Tensors{head(features(x[0]))}; };
    try {
      return to_graph_model(whole, {input}, {kHeadOutput});
    } catch (const FreeSizeError&) {
      return to_graph_model(whole, {{input.name, input.shape->with(0, 1), input.dtype}}, {kHeadOutput});
    }
  };
  return {compile(features), with_head};
}

/// The features and the one-hot classes of all examples.
std::pair<Tensor, Tensor> features_of(const FeatureExtractor& base, const Examples& examples, const data::Dataset& part,
                                      std::int64_t batch_size, Progress& progress) {
  std::vector<float> features, labels;
  for (const data::Example& batch : part.batch(batch_size).prefetch()) {
    const Tensor values = cast(base.features(examples.inputs(batch)[0]), DType::Float32);
    features.insert(features.end(), values.data().begin(), values.data().end());
    for (const std::int32_t label : batch[1].data<std::int32_t>()) labels.push_back(static_cast<float>(label));
    progress.advance(batch[1].size());
  }
  return {tensor(features, {std::ssize(labels), -1}),
          one_hot_targets(tensor(labels), std::ssize(examples.names.classes), examples.source)};
}

LayersModel make_head(std::int64_t width, std::int64_t classes, const Model& base, const ObjectiveOptions& flags) {
  std::string name = kHeadOutput;
  if (const auto* layers = dynamic_cast<const LayersModel*>(&base)) {
    const std::vector<Layer> all = layers->layers();
    while (std::any_of(all.begin(), all.end(), [&](const Layer& layer) { return layer.name() == name; }))
      name += "_new";
  }
  const Sequential head({layers::input({.shape = {width}}),
                         layers::dense({.units = classes,
                                        .activation = flags.from_logits ? Activation::Linear : Activation::Softmax,
                                        .kernel = {.initializer = "zeros"},
                                        .name = name})},
                        "with_new_head");
  // Adam moves each weight by about the learning rate, so a step changes the scores more if there are more features.
  const float rate = 0.05F / std::sqrt(static_cast<float>(width));
  compile_with_flags(head,
                     {.optimizer = train::adam({.learning_rate = rate}),
                      .loss = {"categorical_crossentropy"},
                      .metrics = {"accuracy"}},
                     flags);
  return head;
}

/// Models that take pictures of any size were nearly all trained on 224 by 224.
DataSources with_picture_size(DataSources from, const TensorInfo& input, const DataSchema& known) {
  const data::PictureOptions form =
      PictureFeed(input, known.pictures_for(from.picture), "--images gives pictures").preparation();
  if (form.height == 0 || form.width == 0) from.picture.resize = "224x224";
  return from;
}

}  // namespace

TrainingJob new_head_job(const std::shared_ptr<Model>& model, const TrainCommand& command, Sampling sampling) {
  require_weights(*model, command.model);
  if (model->inputs().size() != 1)
    fail_data("{} has {} inputs, but a new head needs a model of one picture", command.model.url,
              model->inputs().size());
  TensorInfo input = model->inputs()[0];
  const DataSchema known{.pictures = DataSchema::of(*model).pictures};
  sampling.shuffle_seed.reset();
  const Examples examples = picture_examples(*model, with_picture_size(command.data, input, known), sampling, known);
  const std::int64_t classes = std::ssize(examples.names.classes);
  if (classes < 2)
    fail_data("{} has only one class, and a classifier needs a folder for each of two or more", examples.source);

  const Tensor sample = examples.inputs(*examples.training.batch(1).read(0)())[0];
  input.shape = sample.shape().with(0, input.shape ? (*input.shape)[0] : -1);
  const auto* layers = dynamic_cast<const LayersModel*>(model.get());
  const FeatureExtractor base =
      layers != nullptr ? layers_base(*layers, command.base_output) : graph_base(model, command.base_output, input);
  const std::int64_t width = base.features(sample).size();
  const LayersModel head = make_head(width, classes, *model, command.objective);
  // Try the conversion now, so that a model that cannot be saved fails before its features are computed.
  if (layers == nullptr && !command.save.empty()) base.with_head(head);

  const std::int64_t count = *examples.training.size();
  const std::int64_t batch_size = batch_size_for(*model, std::min<std::int64_t>(command.batch_size, 8));
  Progress progress("Features", count + (examples.validation ? *examples.validation->size() : 0), command.quiet);
  const auto [x, y] = features_of(base, examples, examples.training, batch_size, progress);
  // Centred features of unit size suit one learning rate, whatever the base.
  const Tensor center = mean(x, 0);
  const float spread = std::sqrt(mean(square(x - center)).item());
  if (!(spread > 0) || !std::isfinite(spread)) {
    fail_data("{} gives {} features for all pictures; check --scale, or name others with --base-output",
              command.model.url, spread == 0 ? "the same" : "no finite");
  }
  TrainingData data{.x = {(x - center) / spread},
                    .y = {y},
                    .names = examples.names,
                    .description = fmt::format("{} ({} examples)", examples.source, with_commas(count))};
  if (examples.validation) {
    const auto [held_x, held_y] = features_of(base, examples, *examples.validation, batch_size, progress);
    data.validation_x = {(held_x - center) / spread};
    data.validation_y = {held_y};
  }
  const auto save = [=, names = examples.names](const std::string& url) {
    const Tensor kernel = head.weights()[0].value() / spread;
    head.set_weights({kernel, head.weights()[1].value() - sum(expand_dims(center, 1) * kernel, 0)});
    io::ModelArtifacts whole = base.with_head(head);
    whole.user_defined_metadata = names.stored_in(std::move(whole.user_defined_metadata));
    io::save(whole, url);
  };
  return {head, std::move(data), save,
          fmt::format("A new head learns from {} features of the frozen base", with_commas(width))};
}

}  // namespace weft::cli
