// Chooses the kernel of a convolution.
#include "backend/cuda/codegen/emitter.h"

namespace weft::cuda {
namespace {

// With fewer weights between a group's inputs and outputs, most of a product's tile would be padding.
constexpr std::int64_t kSmallestGroupForTiles = 64;
// The depthwise kernel holds a row of its window in registers.
constexpr int kWidestUnrolledWindow = 15;

void emit_depthwise(CudaEmitter& out, const Task& task, const ConvShapes& shapes, const Window& window) {
  const int last = shapes.y.rank() - 3;
  const std::int64_t columns = shapes.y[last + 1];
  const int width = width_for(shapes.groups);
  const bool fills_device = task.count / width >= 4096 * std::int64_t{out.target.processors};
  const bool overlaps = window.dilation[last] == 1 && window.stride[last] < window.size[last] && window.size[last] <= 7;
  const int strip = !fills_device || !overlaps ? 1 : window.stride[last] == 1 ? 4 : 2;
  const std::int64_t count = task.count / columns * ceil_div(columns, strip);
  Window spanning = window;
  spanning.size[last] += (strip - 1) * window.stride[last];
  spanning.stride[last] *= strip;
  CudaSource source(out);
  define_window(source, spanning, shapes.x, shapes.y.with(last + 1, ceil_div(columns, strip)));
  source.define_finish(task, width);
  source.set("x", source.input(task.operands[0])).set("filter", source.input(task.operands[1]));
  source.set("rows", shapes.taps / window.size[last]).set("taps", window.size[last]).set("stride", window.stride[last]);
  source.set("strip", strip).set("width", width);
  source.set_size("count", count).set_size("channels", shapes.groups).set_size("columns", columns);
  source.add(R"(if (thread * $width >= $count) return;
depthwise<$rows, $taps, $stride, $strip, $width>(thread * $width, $channels, $columns,
  $x, $filter, tap_source, tap_is_inside, finish);)");
  out.launches.push_back(source.launch(task.info, {header::kWindows}, ceil_div(count / width, 256)));
}

}  // namespace

void emit_convolution(CudaEmitter& out, const Task& task) {
  const GraphNode& node = out.node(task);
  const Window& window = node.as<ConvAttrs>().window;
  const ConvShapes shapes(out, task);
  const std::int64_t group_weights = shapes.group_inputs * shapes.group_outputs;
  if (group_weights >= kSmallestGroupForTiles || (shapes.groups == 1 && shapes.group_outputs >= 8))
    return emit_product(out, task);
  if (group_weights == 1 && node.is(Prim::Conv) && window.size[shapes.y.rank() - 3] <= kWidestUnrolledWindow) {
    return emit_depthwise(out, task, shapes, window);
  }
  emit_direct_convolution(out, task);
}

}  // namespace weft::cuda
