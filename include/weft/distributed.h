// Work that several processes share. Start a program with Open MPI's `mpirun`, and `fit` trains one model on all of
// them. Without mpirun there is one rank, nothing is loaded, and these functions return what they are given.
#pragma once

#include <cstdint>

#include "weft/tensor.h"

namespace weft::distributed {

/// The number of this process, from 0, and the number of processes. These two only read the launcher's environment
/// variables.
int rank();
int size();

enum class Reduction : std::uint8_t { Sum, Mean, Max, Min };

// Every rank must make the calls below, in the same order and from one thread at a time. The first joins the job.

/// Combines float32 or int32 tensors of one shape across the ranks, and gives each the result. Mean takes float32.
Tensor all_reduce(const Tensor& x, Reduction reduction = Reduction::Sum);
/// The value that `x` has on `root`. The others pass a tensor of the same shape and dtype.
Tensor broadcast(const Tensor& x, int root = 0);
/// Returns once every rank has called it.
void barrier();

}  // namespace weft::distributed
