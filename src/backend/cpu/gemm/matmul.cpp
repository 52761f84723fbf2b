#include "backend/cpu/gemm/matmul.h"

#include <algorithm>

#include "backend/cpu/gemm/panels.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

/// Up to this many rows, panels are packed just before their use. With more, all are packed first.
constexpr Index kMostRowsForEachPacking = 384;

class FloatMatMul final : public Algorithm {
 public:
  FloatMatMul(const MatMulShape& shape, const AlgorithmOptions& options)
      : shape_(shape),
        products_(shape.batch.elements()),
        panels_(
            1, shape.depth, shape.columns,
            !shape.attrs.transpose_a && (options.constant || shape.rows > 8) && options.plan.allows("narrow_product")),
        packed_(options.constant || panels_.narrow() || (shape.rows > kMostRowsForEachPacking && panels_.count() > 2)),
        depth_block_(choose_depth_block()),
        copies_left_(choose_to_copy_left()),
        split_(shape.rows, shape.depth, panels_, choose_row_block(), options.plan.threads, products_),
        team_(useful_threads(static_cast<double>(products_ * shape.rows) * static_cast<double>(panels_.floats()),
                             options.plan.threads)) {
    needs.name = panels_.narrow() ? "narrow gemm" : "gemm";
    needs.finishes_in_registers = !panels_.narrow();
    needs.strided_input = !shape.attrs.transpose_a;
    if (packed_) needs.prepared_floats = checked_floats({shape.right_batch.elements(), panels_.floats()});
    needs.layout = panels_.layout(shape.right_batch.elements(), 1, shape.attrs.transpose_b);
    needs.restores = true;
    needs.thread_floats = panel_scratch() + (copies_left_ ? split_.largest_rows() * copy_stride() : 0);
  }

  void prepare(const float* right, float* prepared, Workers& workers) const override {
    panels_.pack_all(right_view(right, 0), shape_.right_batch.elements(), right_floats(), prepared, workers);
  }

  void restore(const float* prepared, float* right) const override {
    const MatrixView strides = right_view(right, 0);
    for (Index m = 0; m < shape_.right_batch.elements(); ++m) {
      panels_.unpack(prepared + m * panels_.floats(), right + m * right_floats(), strides.row_stride,
                     strides.column_stride);
    }
  }

  void run(const AlgorithmCall& call) const override {
    const Index blocks = products_ * split_.tasks();
    const Index tasks = team_ == 1 ? 1 : std::min(blocks, 8 * team_);
    call.workers().run_last(tasks, [&](Index task, int thread) {
      const Span span = Span::part(blocks, tasks, task);
      for (Index block = span.begin; block < span.end; ++block) {
        run_block(call, block / split_.tasks(), block % split_.tasks(), call.scratch(thread));
      }
    });
  }

 private:
  Index choose_depth_block() const {
    // Packed weights are best read once from start to end, so the depth stays whole if enough rows of the left operand
    // fit in the L2 cache.
    if (panels_.narrow() || (packed_ && std::min(shape_.rows, 4 * kRowUnit) * shape_.depth <= kL2Floats / 2))
      return shape_.depth;
    // The rows of an unpacked matrix lie far apart, and only so many can be prefetched at once.
    if (!packed_ && shape_.rows <= 4 && !shape_.attrs.transpose_b && panels_.count() > 4) {
      return std::min<Index>(shape_.depth, 16);
    }
    const Index deepest = packed_ ? 512 : 384;
    return Span::largest(shape_.depth, ceil_div(shape_.depth, deepest), kLineFloats);
  }

  /// Whether to copy blocks of the left operand to scratch. Rows that lie a multiple of a large power of two apart
  /// compete for a few sets of the cache, and the copy gives them a stride that does not.
  bool choose_to_copy_left() const {
    if (shape_.attrs.transpose_a) return panels_.count() >= 4 && shape_.rows > kLineFloats;
    return panels_.count() >= 16 && shape_.depth % 512 == 0 && shape_.rows > 4 * kRowUnit;
  }

  Index choose_row_block() const {
    if (packed_ || panels_.count() <= 2) return cached_rows(depth_block_, panels_);
    return std::max(cached_rows(depth_block_, panels_),
                    std::min<Index>(kL2Floats / 2 / depth_block_, kMostRowsForEachPacking));
  }

  Index panel_scratch() const { return packed_ ? 0 : round_up(depth_block_ * panels_.scratch_columns(), kLineFloats); }
  Index copy_stride() const { return round_up(depth_block_, 2 * kLineFloats) + kLineFloats; }

  Index right_floats() const { return shape_.depth * shape_.columns + shape_.right_gap; }

  MatrixView right_view(const float* right, Index matrix) const {
    const float* data = right + matrix * right_floats();
    return shape_.attrs.transpose_b ? MatrixView{data, 1, shape_.depth} : MatrixView{data, shape_.columns};
  }

  Rows left_rows(const AlgorithmCall& call, Index matrix, Span rows, Span depth, float* copy) const {
    const bool transposed = shape_.attrs.transpose_a;
    const MatrixView whole = transposed
                                 ? MatrixView{call.left + matrix * shape_.rows * shape_.depth, 1, shape_.rows}
                                 : MatrixView{call.left + matrix * shape_.rows * call.left_stride, call.left_stride};
    const MatrixView block = whole.from(rows.begin, depth.begin);
    if (!copies_left_) return {block.data, rows.size(), depth.size(), block.row_stride, block.column_stride};
    const GemmKernels& kernels = simd_table<GemmKernels>();
    if (transposed) {
      kernels.transpose(block.data, block.column_stride, copy, copy_stride(), depth.size(), rows.size());
    } else {
      kernels.copy_rows(block.data, block.row_stride, copy, copy_stride(), rows.size(), depth.size());
    }
    return {copy, rows.size(), depth.size(), copy_stride()};
  }

  void run_block(const AlgorithmCall& call, Index product, Index task, float* scratch) const {
    const Span rows = split_.rows_of(task);
    const Span panels = split_.panels_of(task);
    const Span columns = panels_.columns(panels);
    const Index first_row = product * shape_.rows + rows.begin;
    const Index left_matrix = shape_.matrix_of(shape_.left_batch, product);
    const Index right_matrix = shape_.matrix_of(shape_.right_batch, product);
    const Target finished = call.output.at(first_row, columns.begin);
    const Target partial{.data = finished.data, .stride = finished.stride};

    for (Index k = 0; k < shape_.depth; k += depth_block_) {
      const Span depth{k, std::min(k + depth_block_, shape_.depth)};
      const Rows left = left_rows(call, left_matrix, rows, depth, scratch + panel_scratch());
      const Target& target = depth.end == shape_.depth ? finished : partial;
      if (!packed_) {
        panels_.multiply_unpacked(left, right_view(call.right, right_matrix).from(k, 0), panels, target, k > 0,
                                  scratch);
      } else if (const float* packed = call.right + right_matrix * panels_.floats(); depth_block_ == shape_.depth) {
        panels_.multiply(left, packed, panels, target);
      } else {
        panels_.multiply_part(left, packed, k, panels, target, k > 0);
      }
    }
    call.output.complete(first_row, rows.size(), columns.begin, columns.size());
  }

  MatMulShape shape_;
  Index products_;
  Panels panels_;
  bool packed_;
  Index depth_block_;
  bool copies_left_;
  ProductSplit split_;
  Index team_;
};

class Int32MatMul final : public Kernel {
 public:
  explicit Int32MatMul(MatMulShape shape) : shape_(std::move(shape)) { traits.algorithm = "int32"; }

  void run(const KernelCall& call) const override {
    const auto cost = static_cast<double>(shape_.depth * shape_.columns);
    call.workers.split(shape_.batch.elements() * shape_.rows, cost, [&](Index begin, Index end, int) {
      for (Index row = begin; row < end; ++row) multiply_row(call, row / shape_.rows, row % shape_.rows);
    });
  }

 private:
  // Unsigned, so that sums wrap around.
  void multiply_row(const KernelCall& call, Index product, Index row) const {
    const Index rows = shape_.rows;
    const Index depth = shape_.depth;
    const Index columns = shape_.columns;
    const auto* a = call.input<std::uint32_t>(0) + shape_.matrix_of(shape_.left_batch, product) * rows * depth;
    const auto* b = call.input<std::uint32_t>(1) + shape_.matrix_of(shape_.right_batch, product) * depth * columns;
    auto* out = call.output<std::uint32_t>() + (product * rows + row) * columns;
    const Index column_step = shape_.attrs.transpose_b ? depth : 1;
    std::fill_n(out, columns, 0U);
    for (Index k = 0; k < depth; ++k) {
      const std::uint32_t value = a[shape_.attrs.transpose_a ? k * rows + row : row * depth + k];
      const std::uint32_t* weights = b + (shape_.attrs.transpose_b ? k : k * columns);
      for (Index column = 0; column < columns; ++column) out[column] += value * weights[column * column_step];
    }
  }

  MatMulShape shape_;
};

}  // namespace

MatMulShape MatMulShape::of(const KernelSpec& spec) {
  const Shape& left = spec.operand(0).shape;
  const Shape& result = spec.anchor().shape();
  const auto& attrs = spec.anchor().as<MatMulAttrs>();
  MatMulShape shape{result.dim(-2), left.dim(attrs.transpose_a ? -2 : -1), result.dim(-1), attrs};
  const Shape& right = spec.operand(1).shape;
  const Shape right_batch = right.drop_last(2);
  shape.right_gap = right.dim(-2) * right.dim(-1) - shape.depth * shape.columns;
  if (right_batch.elements() == 1 && !attrs.transpose_a) {
    shape.rows = result.drop_last(1).elements();
  } else {
    shape.left_batch = left.drop_last(2);
    shape.right_batch = right_batch;
    shape.batch = result.drop_last(2);
  }
  return shape;
}

Index MatMulShape::matrix_of(const Shape& operand_batch, Index index) const {
  Index matrix = 0;
  Index stride = 1;
  for (int axis = batch.rank() - 1; axis >= 0; --axis) {
    if (operand_batch[axis] > 1) matrix += index % batch[axis] * stride;
    stride *= operand_batch[axis];
    index /= batch[axis];
  }
  return matrix;
}

void multiply_first_rows_in_place(Graph& graph) {
  for (GraphNode& node : graph.nodes) {
    if (!node.is(Prim::MatMul) || node.dtype() != DType::Float32 || !graph[node.inputs[1]].is(Prim::Slice)) continue;
    const GraphNode& slice = graph[node.inputs[1]];
    const GraphNode& whole = graph[slice.inputs[0]];
    const std::size_t rank = slice.shape().size();
    if (!whole.is(Prim::Constant) &&
        slice.as<SliceAttrs>() == SliceAttrs{Ints::filled(rank, 0), Ints::filled(rank, 1)} &&
        whole.shape().with(-2, slice.shape().dim(-2)) == slice.shape()) {
      node.inputs[1] = slice.inputs[0];
    }
  }
}

AlgorithmPtr make_matmul(const MatMulShape& shape, const AlgorithmOptions& options) {
  return std::make_unique<FloatMatMul>(shape, options);
}

KernelPtr make_int32_matmul(const KernelSpec& spec) { return std::make_unique<Int32MatMul>(MatMulShape::of(spec)); }

}  // namespace weft::cpu
