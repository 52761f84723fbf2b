#pragma once

#include "backend/cpu/kernel.h"

namespace weft::cpu {

KernelPtr make_reduce_kernel(const KernelSpec& spec);
KernelPtr make_arg_reduce_kernel(const KernelSpec& spec);
KernelPtr make_scan_kernel(const KernelSpec& spec);
/// For Softmax, LogSoftmax and Normalize. It takes an epilogue.
KernelPtr make_row_kernel(const KernelSpec& spec);
KernelPtr make_fft_kernel(const KernelSpec& spec);

}  // namespace weft::cpu
