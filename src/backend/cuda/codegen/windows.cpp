// Pooling, resizing, and the convolutions that are no matrix products.
#include "backend/cuda/codegen/emitter.h"
#include "core/sampling.h"

namespace weft::cuda {
namespace {

// With fewer weights between a group's inputs and outputs, most of a product's tile would be padding.
constexpr std::int64_t kSmallestGroupForTiles = 64;
// The depthwise kernel holds a row of its window in registers.
constexpr int kWidestUnrolledWindow = 15;

void emit_depthwise(Emitter& out, const Task& task, const ConvShapes& shapes, const Window& window) {
  const int last = shapes.y.rank() - 3;
  const std::int64_t columns = shapes.y[last + 1];
  const int width = width_for(shapes.groups);
  const bool fills_device = task.count / width >= 4096 * std::int64_t{out.target.processors};
  const bool overlaps = window.dilation[last] == 1 && window.stride[last] < window.size[last] && window.size[last] <= 7;
  const int strip = !fills_device || !overlaps ? 1 : window.stride[last] == 1 ? 4 : 2;
  const std::int64_t count = task.count / columns * ceil_div(columns, strip);
  Source source(out.graph);
  define_windows(source, window, shapes.x, shapes.y);
  source.define_finish(task, width);
  source.line("const u32 i = (blockIdx.x * 256 + threadIdx.x) * {};", width);
  const std::string x = source.input(task.operands[0]);
  source.line("if (i < {}) depthwise<G, {}, {}, {}>(i, {}, {}, finish);", count, shapes.groups, strip, width, x,
              source.input(task.operands[1]));
  out.launches.push_back(source.launch(task.info, {header::kWindows}, ceil_div(count / width, 256)));
}

void emit_convolution(Emitter& out, const Task& task) {
  const GraphNode node = out.node(task);
  const Window& window = node.as<ConvAttrs>().window;
  const ConvShapes shapes(out, task);
  const std::int64_t group_weights = shapes.group_inputs * shapes.group_outputs;
  if (group_weights >= kSmallestGroupForTiles || (shapes.groups == 1 && shapes.group_outputs >= 8))
    return emit_product(out, task);
  if (group_weights == 1 && node.is(Prim::Conv) && window.size[shapes.y.rank() - 3] <= kWidestUnrolledWindow) {
    return emit_depthwise(out, task, shapes, window);
  }
  const int width = group_weights == 1 && !node.is(Prim::Conv) ? width_for(shapes.groups) : 1;
  const auto call = [&](Source& source, const char* function, const char* position) {
    define_windows(source, window, shapes.x, shapes.y);
    const std::string first = source.input(task.operands[0]);
    return fmt::format("{}<G, {}, {}, {}{}>({}, {}, {})", function, shapes.groups, shapes.group_inputs,
                       shapes.group_outputs, node.is(Prim::Conv) ? "" : fmt::format(", {}", width), position, first,
                       source.input(task.operands[1]));
  };
  if (node.is(Prim::ConvGradFilter)) {
    const auto term = [&](Source& source) { source.line("return {};", call(source, "grouped_filter_term", "o, r")); };
    return emit_reduction(
        out, task, {task.count, shapes.y.drop_last(1).elements(), true, width, DType::Float32, ReduceOp::Sum, term},
        header::kWindows);
  }
  Source source(out.graph);
  out.emit_map(source, task, width, call(source, node.is(Prim::Conv) ? "grouped" : "grouped_input_gradient", "i"),
               {header::kWindows});
}

void emit_pool(Emitter& out, const Task& task) {
  constexpr const char* kFunctions[] = {"max_pool", "average_pool", "arg_max_pool"};
  const GraphNode node = out.node(task);
  const auto& [op, window] = node.as<PoolAttrs>();
  const Shape other = out.operand_shape(task, 0);
  const int width = width_for(other.back());
  Source source(out.graph);
  const bool forward = node.is(Prim::Pool);
  define_windows(source, window, forward ? other : node.shape(), forward ? node.shape() : other);
  const std::string first = source.input(task.operands[0]);
  const std::string call =
      forward ? fmt::format("{}<G, {}, {}>(i, {})", kFunctions[static_cast<int>(op)], other.back(), width, first)
              : fmt::format("pool_gradient<G, {}, {}, {}>(i, {}, {})", other.back(), width, op != PoolOp::Average,
                            first, source.input(task.operands[1]));
  out.emit_map(source, task, width, call, {header::kWindows});
}

// The taps of each output row and column, then for each input row and column the range of outputs that read it.
ValueId add_resize_table(Graph& graph, const ResizeAttrs& attrs, const Shape& x, const Shape& y) {
  struct Row {
    std::int32_t low, high;
    float weight;
  };
  std::vector<Row> table;
  std::vector<Row> readers;
  for (const int axis : {1, 2}) {
    const std::size_t first = readers.size();
    readers.resize(first + x[axis]);
    for (std::int32_t position = 0; position < y[axis]; ++position) {
      const ResizeTap tap = resize_tap(attrs, position, x[axis], y[axis]);
      table.push_back({static_cast<std::int32_t>(tap.low), static_cast<std::int32_t>(tap.high), tap.weight});
      for (const std::int64_t input : {tap.low, tap.high}) {
        Row& range = readers[first + input];
        range = {range.high == 0 ? position : range.low, position + 1, 0};
      }
    }
  }
  table.insert(table.end(), readers.begin(), readers.end());
  return graph.add_constant({{static_cast<std::int64_t>(table.size()), 3}, DType::Int32},
                            Buffer::copy_of(table.data(), table.size() * sizeof(Row)));
}

void emit_resize(Emitter& out, const Task& task) {
  const GraphNode node = out.node(task);
  const bool forward = node.is(Prim::Resize);
  const Shape x = forward ? out.operand_shape(task, 0) : node.shape();
  const Shape y = forward ? node.shape() : out.operand_shape(task, 0);
  const ValueId table = add_resize_table(out.graph, node.as<ResizeAttrs>(), x, y);
  const int width = width_for(x[3]);
  Source source(out.graph);
  const std::string first = source.input(task.operands[0]);
  const std::string call = fmt::format("{}<{}, {}, {}, {}, {}, {}{}>(i, {}, {})",
                                       forward ? "resized" : "resize_gradient", x[1], x[2], y[1], y[2], x[3], width,
                                       !forward                                             ? ""
                                       : node.as<ResizeAttrs>().mode == ResizeMode::Nearest ? ", true"
                                                                                            : ", false",
                                       first, source.input(table, DType::Int32));
  out.emit_map(source, task, width, call, {header::kWindows});
}

}  // namespace

ConvShapes::ConvShapes(const Emitter& out, const Task& task) {
  const GraphNode node = out.node(task);
  std::tie(x, y) = convolution_images(out.graph, node);
  groups = node.as<ConvAttrs>().groups;
  group_inputs = x.back() / groups;
  group_outputs = y.back() / groups;
  taps = (node.is(Prim::ConvGradFilter) ? node.shape() : out.operand_shape(task, 1)).drop_last(2).elements();
}

void define_windows(Source& source, const Window& window, const Shape& x, const Shape& y) {
  std::string axes = x.rank() == 4 ? "Axis<1, 1, 1, 1, 1, 0>, " : "";
  for (int axis = 0; axis < x.rank() - 2; ++axis) {
    axes += fmt::format("{}Axis<{}, {}, {}, {}, {}, {}>", axis > 0 ? ", " : "", x[axis + 1], y[axis + 1],
                        window.size[axis], window.stride[axis], window.dilation[axis], window.pad[axis]);
  }
  source.line("using G = Windows<{}>;", axes);
}

void emit_window(Emitter& out, const Task& task) {
  const GraphNode& node = out.graph[task.anchor];
  if (node.is(PrimKind::Convolution)) return emit_convolution(out, task);
  if (node.is(PrimKind::Pool)) return emit_pool(out, task);
  emit_resize(out, task);
}

}  // namespace weft::cuda
