#pragma once

#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

/// For a step with no anchor.
KernelPtr make_region_kernel(const KernelSpec& spec);
/// Null unless the region is the update of Adam or AdamW.
KernelPtr make_adam_kernel(const KernelSpec& spec);
/// Null unless the region is the gates of an LSTM cell.
KernelPtr make_lstm_kernel(const KernelSpec& spec);
KernelPtr make_iota_kernel(const KernelSpec& spec);
KernelPtr make_random_kernel(const KernelSpec& spec);

}  // namespace weft::cpu
