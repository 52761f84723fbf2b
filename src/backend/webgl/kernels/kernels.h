// The kernels that WebGL has beside the shared ones. Each appends the draws of one task.
#pragma once

#include "backend/webgl/glsl/draw_emitter.h"

namespace weft::webgl {

void draw_concat(DrawEmitter& out, const Task& task);
void draw_pad(DrawEmitter& out, const Task& task);
void draw_scan(DrawEmitter& out, const Task& task);
/// These take what `fit_graph` leaves.
void draw_matmul(DrawEmitter& out, const Task& task);
void draw_convolution(DrawEmitter& out, const Task& task);
void draw_filter_gradient(DrawEmitter& out, const Task& task, const ConvShapes& shapes);

}  // namespace weft::webgl
