// The built-in losses: their names, options and formulas.
#pragma once

#include <span>

#include "train/losses.h"

namespace weft::train {

struct LossSettings : LossOptions {
  Library library = Library::Tfjs;
  /// Keras leaves a cross-entropy unclipped where it can find the logits, and reads hinge labels of 0 as -1. A loss
  /// with options follows Keras in any model, since TF.js's losses take no options.
  bool as_keras = false;
  /// One for all classes, or one for each.
  std::vector<double> alpha = {0.25};
  double gamma = 2;
  bool balance_classes = false;
  /// The axis of the classes.
  int axis = -1;
  std::optional<std::int64_t> ignored_class;
  Reduction reduction = Reduction::Mean;
  /// For the options that only one loss has.
  Json config;

  // These follow from the tensors of one call.
  /// False where Keras changes the predictions before it looks for their logits.
  bool finds_logits = true;
  /// Keras 3 spreads the smoothing of labels over the size of the last axis, whichever holds the classes.
  std::int64_t smoothed_classes = 0;
};

enum class TargetForm : std::uint8_t {
  LikePredictions,
  ClassNumbers,
  /// The loss checks them itself.
  Own,
};

struct LossDefinition {
  std::string_view name;
  /// Other names, as lookup keys.
  std::string_view aliases[2];
  Tensor (*compute)(const Tensor& y_true, const Tensor& y_pred, const LossSettings&);
  /// The keys of Keras's config that it reads, between spaces.
  std::string_view options = {};
  bool in_tfjs = true;
  TargetForm targets = TargetForm::LikePredictions;
  /// Whether its "axis" is the one of the classes.
  bool has_class_axis = true;
};

std::span<const LossDefinition> loss_definitions();

}  // namespace weft::train
