#pragma once

#include "weft/json.h"
#include "weft/train/optimizer.h"

namespace weft::train {

/// Reads one of Keras's schedule classes with its config, which is also the form in which schedules are saved.
Schedule schedule_from_json(const Json& json);
/// The learning rate that a Keras schedule decays from.
double peak_rate(const Json& json);

}  // namespace weft::train
