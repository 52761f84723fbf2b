#pragma once

#include "cli/train/training_data.h"

namespace weft::cli {

/// The weight of each class, from the values of --class-weight: "balanced", or "CLASS=WEIGHT" for some classes.
std::map<std::int32_t, float> class_weights(const std::vector<std::string>& flags, const LayersModel& model,
                                            const TrainingData& data);
/// Such as "cat 0.8, dog 1.33".
std::string class_weights_text(const std::map<std::int32_t, float>& weights, const std::vector<std::string>& classes);

}  // namespace weft::cli
