// Where the time of a run goes.
#pragma once

#include <functional>

#include "weft/json.h"
#include "weft/tensor.h"

namespace weft::cli {

/// For each kernel, in the order of launch: its name, detail, median time over several runs, and GFLOP/s.
Json profile_kernels(const std::function<Tensors()>& work);
/// Lists them, and then their totals by name.
void print_kernels(const Json& kernels);

}  // namespace weft::cli
