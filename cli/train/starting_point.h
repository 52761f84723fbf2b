// What a loaded model brings into its training: the optimizer's state, its classes, and low-rank updates.
#pragma once

#include "cli/commands.h"
#include "weft/layers/model.h"

namespace weft::cli {

/// Warns of what will not go on as it left off. Gives a line about the optimizer, or nothing.
std::string describe_start(const LayersModel& model, const TrainCommand& command);
void warn_of_other_classes(const std::vector<std::string>& learnt, const std::vector<std::string>& classes);
/// Randomizes one factor of each LoRA pair that is all zeros, and so would get no gradient. The outputs stay the same.
void initialize_lora(const LayersModel& model, const std::string& url);

}  // namespace weft::cli
