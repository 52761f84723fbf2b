// What TensorFlow's ops use of the graph runner.
#pragma once

#include "core/text.h"
#include "runner/graph_program.h"
#include "runner/loop_reroller.h"
#include "runner/tensor_values.h"

namespace weft::tf {

using runner::can_feed;
using runner::checked;
using runner::fits;
using runner::Frame;
using runner::GraphProgram;
using runner::Handle;
using runner::Instruction;
using runner::integers_of;
using runner::LoopReroller;
using runner::mark_as_weight;
using runner::range_length;
using runner::reals_of;
using runner::require_room;
using runner::Value;
using runner::Values;
using runner::values_of;
using runner::with_arithmetic_of;

}  // namespace weft::tf
