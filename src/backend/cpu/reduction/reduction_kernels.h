#pragma once

#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

KernelPtr make_reduce_kernel(const KernelSpec& spec);
KernelPtr make_arg_reduce_kernel(const KernelSpec& spec);
KernelPtr make_scan_kernel(const KernelSpec& spec);
/// For Softmax, LogSoftmax and Normalize. It takes an epilogue.
KernelPtr make_row_kernel(const KernelSpec& spec);
KernelPtr make_top_k_kernel(const KernelSpec& spec);
KernelPtr make_search_sorted_kernel(const KernelSpec& spec);
KernelPtr make_fft_kernel(const KernelSpec& spec);

}  // namespace weft::cpu
