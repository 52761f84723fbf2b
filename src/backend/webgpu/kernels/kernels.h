// The kernels that WebGPU has beside the shared ones. Each appends the dispatches of one task.
#pragma once

#include "backend/webgpu/wgsl/shader.h"

namespace weft::webgpu {

void lower_matmul(const Kernel& kernel);
void lower_convolution(const Kernel& kernel);

}  // namespace weft::webgpu
