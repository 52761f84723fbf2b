#include <cstring>

#include "backend/cpu/movement/block_copy.h"
#include "backend/cpu/movement/movement_kernels.h"
#include "backend/cpu/movement/strided_copy.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

StridedView stepped_view(const Shape& shape, const Ints& begin, const Ints& step) {
  StridedView view{0, contiguous_strides(shape)};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    view.offset += begin[axis] * view.strides[axis];
    view.strides[axis] *= step[axis];
  }
  return view;
}

StridedView source_view(const KernelSpec& spec) {
  if (spec.step.anchor == kNoValue) return {spec.step.region.loads[0].offset, spec.step.region.loads[0].strides};
  const GraphNode& node = spec.anchor();
  const Shape& input = spec.operand(0).shape;
  if (node.is(Prim::Slice)) return stepped_view(input, node.as<SliceAttrs>().begin, node.as<SliceAttrs>().step);
  if (node.is(Prim::Broadcast)) return {0, broadcast_strides(input, node.shape())};
  if (node.is(Prim::Reshape)) return {0, contiguous_strides(node.shape())};
  const Ints strides = contiguous_strides(input);
  StridedView view{0, {}};
  for (const std::int64_t axis : node.as<TransposeAttrs>().permutation) view.strides.push_back(strides[axis]);
  return view;
}

/// The copies that write the fill value to every element of a Pad's output that its input does not cover.
std::vector<StridedCopy> border_fills(const TensorType& output, const Shape& input, const PadAttrs& attrs) {
  std::vector<StridedCopy> fills;
  const StridedView fill{0, Ints::filled(input.size(), 0)};
  StridedView inside{0, contiguous_strides(output.shape)};
  if (input.elements() == 0 || attrs.step != Ints::filled(input.size(), 1)) {
    fills.emplace_back(output.shape, output.dtype, fill, inside);
    return fills;
  }
  Shape box = output.shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const std::int64_t begin = attrs.begin[axis], end = begin + input[axis];
    if (begin > 0) fills.emplace_back(box.with(axis, begin), output.dtype, fill, inside);
    if (end < box[axis]) {
      const StridedView after{inside.offset + end * inside.strides[axis], inside.strides};
      fills.emplace_back(box.with(axis, box[axis] - end), output.dtype, fill, after);
    }
    box[axis] = input[axis];
    inside.offset += begin * inside.strides[axis];
  }
  return fills;
}

class ConcatKernel final : public Kernel {
 public:
  explicit ConcatKernel(const KernelSpec& spec) {
    const GraphNode& node = spec.anchor();
    const int axis = node.as<AxisAttrs>().axis;
    element_bytes_ = static_cast<std::int64_t>(element_bytes(node.dtype()));
    rows_ = node.shape().slice(0, axis).elements();
    starts_.push_back(0);
    for (int i = 0; i < spec.operand_count(); ++i) {
      starts_.push_back(starts_.back() + spec.operand(i).shape.drop_first(axis).elements() * element_bytes_);
    }
    const auto is_wider = [](std::int64_t start, std::int64_t next) { return next - start != sizeof(float); };
    interleaves_ = element_bytes_ == sizeof(float) && rows_ > 1 && spec.operand_count() <= kMostInterleaved &&
                   std::adjacent_find(starts_.begin(), starts_.end(), is_wider) == starts_.end();
    traits.strided_output = axis == node.shape().rank() - 1;
  }

  void run(const KernelCall& call) const override {
    constexpr std::int64_t kBlockBytes = 16384;
    const std::int64_t row_bytes = starts_.back();
    const std::int64_t height = std::max<std::int64_t>(kBlockBytes / row_bytes, 1);
    const std::int64_t across = ceil_div(row_bytes, kBlockBytes);
    const double cost = static_cast<double>(std::min(rows_ * row_bytes, kBlockBytes)) / sizeof(float);
    call.workers.split(ceil_div(rows_, height) * across, cost, [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t block = begin; block < end; ++block) {
        const std::int64_t row = block / across * height, left = block % across * kBlockBytes;
        copy_block(call, row, std::min(height, rows_ - row), left, std::min(left + kBlockBytes, row_bytes));
      }
    });
  }

 private:
  /// Fills bytes [left, right) of some rows of the output.
  void copy_block(const KernelCall& call, std::int64_t row, std::int64_t rows, std::int64_t left,
                  std::int64_t right) const {
    const std::int64_t stride = call.output_stride(starts_.back() / element_bytes_) * element_bytes_;
    if (interleaves_) {
      const float* columns[kMostInterleaved];
      const auto count = static_cast<int>(starts_.size() - 1);
      for (int i = 0; i < count; ++i) columns[i] = call.input(i) + row;
      return simd_table<BlockCopies>().interleave(columns, count, call.output() + row * stride / 4, stride / 4, rows);
    }
    int i = static_cast<int>(std::upper_bound(starts_.begin(), starts_.end(), left) - starts_.begin()) - 1;
    for (; starts_[i] < right; ++i) {
      const std::int64_t width = starts_[i + 1] - starts_[i];
      if (width == 0 || call.inputs[i] == call.output<std::byte>() + starts_[i]) continue;
      const std::int64_t first = std::max(left, starts_[i]), bytes = std::min(right, starts_[i + 1]) - first;
      const std::byte* from = call.input<std::byte>(i) + row * width + first - starts_[i];
      std::byte* to = call.output<std::byte>() + row * stride + first;
      if (element_bytes_ < sizeof(float)) {
        for (std::int64_t r = 0; r < rows; ++r) std::memcpy(to + r * stride, from + r * width, bytes);
      } else {
        simd_table<BlockCopies>().copy({reinterpret_cast<const float*>(from), width / 4, 1},
                                       {reinterpret_cast<float*>(to), stride / 4, 1}, rows, bytes / 4);
      }
    }
  }

  static constexpr int kMostInterleaved = 64;

  /// Whether each input gives one element to a row, as in a stack along the last axis.
  bool interleaves_;
  std::int64_t element_bytes_;
  std::int64_t rows_;
  /// The byte at which each input starts in a row of the output, and then the row's length.
  std::vector<std::int64_t> starts_;
};

}  // namespace

bool is_plain_copy(const plan::Step& step) {
  const plan::Region& region = step.region;
  return step.anchor == kNoValue && region.code.empty() && region.loads.size() == 1 && region.stores.size() == 1;
}

KernelPtr make_copy_kernel(const KernelSpec& spec) {
  const bool anchored = spec.step.anchor != kNoValue;
  const Shape& shape = anchored ? spec.anchor().shape() : spec.step.region.shape;
  const DType dtype = anchored ? spec.anchor().dtype() : spec.step.region.loads[0].dtype;
  return make_kernel([copy = StridedCopy(shape, dtype, source_view(spec), {0, contiguous_strides(shape)})](
                         const KernelCall& call) { copy.run(call.inputs[0], call.outputs[0], call.workers); });
}

KernelPtr make_pad_kernel(const KernelSpec& spec) {
  const GraphNode& node = spec.anchor();
  const PadAttrs& attrs = node.as<PadAttrs>();
  const Shape& input = spec.operand(0).shape;
  std::vector<StridedCopy> copies = border_fills(node.type, input, attrs);
  const std::size_t fills = copies.size();
  const StridedView inside = stepped_view(node.shape(), attrs.begin, attrs.step);
  if (input.elements() > 0) copies.emplace_back(input, node.dtype(), StridedView{0, contiguous_strides(input)}, inside);
  const std::size_t start = inside.offset * element_bytes(node.dtype());
  return make_kernel([copies = std::move(copies), fills, start](const KernelCall& call) {
    const bool in_place = call.inputs[0] == call.output<std::byte>() + start;
    for (std::size_t i = 0; i < (in_place ? fills : copies.size()); ++i) {
      copies[i].run(call.inputs[i < fills ? 1 : 0], call.outputs[0], call.workers);
    }
  });
}

KernelPtr make_concat_kernel(const KernelSpec& spec) { return std::make_unique<ConcatKernel>(spec); }

}  // namespace weft::cpu
