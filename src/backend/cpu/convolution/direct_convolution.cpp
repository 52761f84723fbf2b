// Convolution as a product whose rows are windows of the input, read where they lie.
#include <algorithm>
#include <vector>

#include "backend/cpu/convolution/convolutions.h"
#include "backend/cpu/gemm/panels.h"

namespace weft::cpu {
namespace {

/// How many neighbouring taps are contiguous in the input.
Index taps_in_a_run(const ConvShape& shape) {
  return shape.groups == 1 && shape.width.dilation == 1 ? shape.width.taps : 1;
}

class DirectConvolution final : public Algorithm {
 public:
  DirectConvolution(const ConvShape& shape, const AlgorithmOptions& options)
      : shape_(shape),
        padded_(shape),
        run_depth_(taps_in_a_run(shape) * shape.group_inputs()),
        panels_(shape.taps() / taps_in_a_run(shape), run_depth_, shape.group_outputs(),
                options.plan.allows("narrow_product"), options.bf16_pairs),
        split_(shape.output_pixels(), shape.taps() * shape.inputs, panels_, choose_task_rows(), options.plan.threads),
        block_rows_(cached_rows(shape.height.taps * shape.width.stride * shape.group_inputs(), panels_)) {
    for (Index tap = 0; tap < shape.taps(); tap += taps_in_a_run(shape)) {
      run_offsets_.push_back(padded_.tap_offset(tap) * shape.inputs);
    }
    needs.name = panels_.narrow() ? "narrow direct" : "direct";
    needs.finishes_in_registers = !panels_.narrow();
    needs.strided_input = padded_.is_copy();
    needs.prepared_floats = checked_floats({shape.groups, panels_.floats()});
    needs.layout = panels_.layout(1, shape.groups, false);
    needs.restores = true;
    needs.thread_floats = offset_floats();
    if (padded_.is_copy()) plan_padding();
  }

  void prepare(const float* filter, float* prepared, Workers& workers) const override {
    panels_.pack_all({filter, shape_.outputs}, shape_.groups, shape_.group_outputs(), prepared, workers);
  }

  void restore(const float* prepared, float* filter) const override {
    for (Index group = 0; group < shape_.groups; ++group) {
      panels_.unpack(prepared + group * panels_.floats(), filter + group * shape_.group_outputs(), shape_.outputs);
    }
  }

  void run(const AlgorithmCall& call) const override {
    if (needs.shared_floats > 0) padded_.copy_all(call.left, call.left_stride, call.shared, call.workers());
    call.workers().run(split_.tasks(), [&](Index task, int thread) { run_task(call, task, call.scratch(thread)); });
  }

 private:
  /// A task gets enough output pixels that few input rows are padded twice, by it and by its neighbour.
  Index choose_task_rows() const {
    const Index pixel_floats = shape_.inputs * shape_.height.stride * shape_.width.stride;
    return std::max({kL2Floats / 4 / pixel_floats, 2 * shape_.width.output * (shape_.height.taps - 1), 16 * kRowUnit});
  }

  /// Each task makes a padded copy of the input that it reads, which stays in its cache. If the tasks overlap so much
  /// that this would copy the input more than twice, they share one copy.
  void plan_padding() {
    Index largest = 0;
    Index total = 0;
    for (Index part = 0; part < split_.row_parts; ++part) {
      const Index pixels = padded_.pixels_read(split_.rows_of(part * split_.column_parts)).size();
      largest = std::max(largest, pixels);
      total += pixels * split_.column_parts;
    }
    if (total <= 2 * padded_.pixels()) {
      needs.thread_floats += largest * shape_.inputs;
    } else {
      needs.shared_floats = padded_.pixels() * shape_.inputs;
    }
  }

  Index offset_floats() const { return round_up(2 * (block_rows_ + kRowUnit), kLineFloats); }

  void run_task(const AlgorithmCall& call, Index task, float* scratch) const {
    const Span pixels = split_.rows_of(task);
    const Span panels = split_.panels_of(task);
    const Span columns = panels_.columns(panels);
    const float* input = padded_.is_copy() ? call.shared : call.left;
    Index origin = 0;
    if (padded_.is_copy() && needs.shared_floats == 0) {
      const Span read = padded_.pixels_read(pixels);
      padded_.copy(call.left, call.left_stride, read, scratch + offset_floats());
      input = scratch + offset_floats();
      origin = read.begin;
    }

    auto* const offsets = reinterpret_cast<Index*>(scratch);
    const Index blocks = ceil_div(pixels.size(), block_rows_);
    for (Index b = 0; b < blocks; ++b) {
      const Span part = Span::part(pixels.size(), blocks, b, kRowUnit);
      const Span block{pixels.begin + part.begin, pixels.begin + part.end};
      padded_.window_offsets(block, offsets);
      Rows rows{.data = input + (padded_.window_start(block.begin) - origin) * shape_.inputs,
                .count = block.size(),
                .depth = run_depth_,
                .row_offsets = offsets,
                .runs = static_cast<Index>(run_offsets_.size()),
                .run_offsets = run_offsets_.data()};
      for (Index group = 0; group < shape_.groups; ++group, rows.data += shape_.group_inputs()) {
        const Index column = group * shape_.group_outputs() + columns.begin;
        panels_.multiply(rows, call.right + group * panels_.floats(), panels, call.output.at(block.begin, column));
        call.output.complete(block.begin, block.size(), column, columns.size());
      }
    }
  }

  ConvShape shape_;
  PaddedInput padded_;
  Index run_depth_;
  Panels panels_;
  ProductSplit split_;
  Index block_rows_;
  std::vector<Index> run_offsets_;
};

}  // namespace

AlgorithmPtr make_direct_convolution(const ConvShape& shape, const AlgorithmOptions& options) {
  return std::make_unique<DirectConvolution>(shape, options);
}

}  // namespace weft::cpu
