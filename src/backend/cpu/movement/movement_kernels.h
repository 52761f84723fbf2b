#pragma once

#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

/// Whether a step only stores one load: a broadcast, or a slice or transpose that keeps the last axis.
bool is_plain_copy(const plan::Step& step);
/// For such a step, or a Transpose, Slice, Broadcast or Reshape anchor.
KernelPtr make_copy_kernel(const KernelSpec& spec);
KernelPtr make_pad_kernel(const KernelSpec& spec);
/// It leaves alone an input that the plan has already put in its place in the output.
KernelPtr make_concat_kernel(const KernelSpec& spec);

KernelPtr make_gather_kernel(const KernelSpec& spec);
KernelPtr make_scatter_kernel(const KernelSpec& spec);
}  // namespace weft::cpu
