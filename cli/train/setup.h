// What `train` and `bench --train` share: a model that is ready to learn, and tensors that fit it.
#pragma once

#include "cli/options.h"
#include "weft/layers/model.h"

namespace weft::cli {

/// A layers model, compiled from its training config and from the flags that override that.
LayersModel load_for_training(const ModelOptions& model, const ObjectiveOptions& objective);

/// `option` is the flag that named the files.
Tensors read_features(const LayersModel& model, const std::vector<std::string>& files, std::string_view option);
Tensors read_targets(const LayersModel& model, const std::vector<std::string>& files, std::string_view option);

/// One column of class numbers, as one-hot rows of this width. Messages start with `source`.
Tensor one_hot_targets(const Tensor& classes, std::int64_t width, const std::string& source);
/// The width of the one-hot rows that an output's loss takes, if it takes such rows in place of class numbers.
/// `named` says that the targets are known to be classes.
std::optional<std::int64_t> one_hot_width(const LayersModel& model, std::size_t output, bool named);

}  // namespace weft::cli
