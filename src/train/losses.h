#pragma once

#include <optional>
#include <string_view>

#include "train/library.h"
#include "weft/json.h"
#include "weft/train/objectives.h"

namespace weft::train {

/// The built-in loss with this name, if there is one. `keras_config` is null for a bare name.
std::optional<Loss> find_loss(std::string_view name, const Json& keras_config, Library library = Library::Tfjs);

/// The same loss or metric, as that library computes it. One that is a function of the user's stays as it is.
Loss as_in(Library library, Loss loss);
Metric as_in(Library library, Metric metric);
/// False for the metrics that Keras 3 does not hand a mask to.
bool obeys_mask(const Metric& metric);

/// Whether its sums are a total and a count.
bool is_mean(const Metric& metric);

/// How the values of a batch's samples become its loss.
enum class Reduction : std::uint8_t {
  Mean,
  Sum,
  /// Divides by the sum of the sample weights.
  WeightedMean,
  /// Keras takes the gradient of the sum, and reports the mean.
  None,
};
Reduction reduction_of(const Loss& loss);

/// Bool, for each sample: whether its class is not the ignored one. Undefined if the loss ignores none.
Tensor counted_classes(const Loss& loss, const Tensor& y_true, const Tensor& y_pred);
/// Whether TF.js's `compile` takes this name as a loss.
bool is_tfjs_loss(std::string_view name);

struct NamedConfig {
  std::string name;
  /// Null for a bare name.
  Json config;
};

/// Reads a name, a Keras class, or the wrappers that Keras puts around a function.
NamedConfig read_objective(const Json& json);

}  // namespace weft::train
