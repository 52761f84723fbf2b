// The metrics that are averages over classes: F-scores, and intersection over union.
#pragma once

#include <string_view>

#include "train/config_reader.h"
#include "weft/train/objectives.h"

namespace weft::train {

/// Sets the metric's `sums` and `result`. False if the lookup key names none of these metrics.
bool define_class_metric(Metric& metric, std::string_view key, const ConfigReader& config);

}  // namespace weft::train
