// The metrics that follow from counts of true and false positives: those counts, precision, recall, AUC and
// the best points of its curves.
#pragma once

#include <string_view>

#include "train/config_reader.h"
#include "weft/train/objectives.h"

namespace weft::train {

/// Sets the metric's `sums` and `result`. False if the lookup key names none of these metrics.
bool define_confusion_metric(Metric& metric, std::string_view key, const ConfigReader& config);

}  // namespace weft::train
