// Each of these appends the dispatches of one step to its program.
#pragma once

#include "backend/webgpu/wgsl/region.h"

namespace weft::webgpu {

/// How many neighbours along an axis of this size one thread can take as a vector.
constexpr int width_for(std::int64_t size) { return size % 4 == 0 ? 4 : 1; }

/// A step with no anchor, or one whose anchor is all zeros.
void lower_region(const Kernel& kernel);
void lower_iota(const Kernel& kernel);
void lower_random(const Kernel& kernel);
void lower_pad(const Kernel& kernel);
void lower_concat(const Kernel& kernel);
void lower_gather(const Kernel& kernel);

void lower_scatter(const Kernel& kernel);
void lower_top_k(const Kernel& kernel);
void lower_search_sorted(const Kernel& kernel);

void lower_reduce(const Kernel& kernel);
void lower_arg_reduce(const Kernel& kernel);
void lower_scan(const Kernel& kernel);
void lower_softmax(const Kernel& kernel);
void lower_normalize(const Kernel& kernel);

void lower_matmul(const Kernel& kernel);
void lower_convolution(const Kernel& kernel);
void lower_pool(const Kernel& kernel);
void lower_pool_gradient(const Kernel& kernel);
void lower_resize(const Kernel& kernel);
void lower_resize_gradient(const Kernel& kernel);
void lower_fft(const Kernel& kernel);

}  // namespace weft::webgpu
