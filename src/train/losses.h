#pragma once

#include <optional>
#include <string_view>

#include "core/check.h"
#include "weft/json.h"
#include "weft/train/objectives.h"

namespace weft::train {

/// The built-in loss with this name, if there is one. `keras_config` is null for TF.js's form of the loss, and
/// otherwise holds the settings of Keras's.
std::optional<Loss> find_loss(std::string_view name, const Json& keras_config);

/// Whether TF.js's `compile` takes this name as a loss.
bool is_tfjs_loss(std::string_view name);

struct NamedConfig {
  std::string name;
  /// Null for a bare name.
  Json config;
};

/// Reads a name, a Keras class, or the wrappers that Keras puts around a function.
NamedConfig read_objective(const Json& json);

struct Compared {
  Tensor y_true;
  Tensor y_pred;
};

/// Both as float32 of one shape, with a last axis to reduce.
Compared align(const Check& check, const Tensor& y_true, const Tensor& y_pred);
/// Class numbers as int32, in the shape of `y_pred` without its last axis.
Tensor class_numbers(const Check& check, const Tensor& y_true, const Tensor& y_pred);
/// `weights`, whose axes are the first ones of `values`, in the shape of `values`.
Tensor spread_weights(const Check& check, const Tensor& weights, const Shape& values);

}  // namespace weft::train
