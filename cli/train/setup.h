// What `train`, `evaluate` and `bench --train` share: a model with its loss, and tensors that fit it.
#pragma once

#include "cli/options.h"
#include "weft/layers/model.h"

namespace weft::cli {

/// A layers model, compiled from its training config and from the flags that override that.
LayersModel load_for_training(const ModelOptions& model, const ObjectiveOptions& objective);

/// The same for a model that is already loaded.
LayersModel compiled_for_training(const Model& loaded, const ModelOptions& model, const ObjectiveOptions& objective);
/// A model of any format. A layers model is compiled if it has a loss, or the flags give one.
std::shared_ptr<Model> load_for_scoring(const ModelOptions& model, const ObjectiveOptions& objective);
/// Reads the weights at once instead of mapping their file, which may have changed by the time that frozen ones are
/// saved.
std::shared_ptr<Model> open_model_to_train(const ModelOptions& model);
void compile_with_flags(const LayersModel& model, train::CompileOptions options, const ObjectiveOptions& flags);
train::Loss parse_loss(const std::string& name, const ObjectiveOptions& flags);

/// Empty for a model that has none that weft can read.
std::vector<train::Loss> losses_of(const Model& model);
bool takes_classes(const train::Loss& loss);
/// Whether a single score tells two classes apart at 0, and not at 0.5.
bool gives_logits(const Model& model);
/// How many classes the model's one output chooses among, if its loss says that it does. With no loss, any row of
/// several values is taken for scores.
std::optional<std::int64_t> class_count(const Model& model);

/// `option` is the flag that named the files.
Tensors read_features(const Model& model, const std::vector<std::string>& files, std::string_view option);
Tensors read_targets(const Model& model, const std::vector<std::string>& files, std::string_view option);

/// One column of class numbers, as one-hot rows of this width. Messages start with `source`.
Tensor one_hot_targets(const Tensor& classes, std::int64_t width, const std::string& source);
/// The width of the one-hot rows that an output's loss takes, if it takes such rows in place of class numbers.
/// `named` says that the targets are known to be classes.
std::optional<std::int64_t> one_hot_width(const Model& model, std::size_t output, bool named);

}  // namespace weft::cli
