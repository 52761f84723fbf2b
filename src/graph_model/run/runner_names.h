// What TensorFlow's ops use of the graph runner.
#pragma once

#include "runner/join.h"
#include "runner/loop_roller.h"
#include "runner/program.h"
#include "runner/tensor_values.h"

namespace weft::tf {

using runner::can_feed;
using runner::checked;
using runner::fits;
using runner::Frame;
using runner::Handle;
using runner::integers_of;
using runner::join;
using runner::LoopRoller;
using runner::mark_as_weight;
using runner::Program;
using runner::range_length;
using runner::reals_of;
using runner::require_room;
using runner::Step;
using runner::Value;
using runner::Values;
using runner::values_of;
using runner::with_arithmetic_of;

}  // namespace weft::tf
