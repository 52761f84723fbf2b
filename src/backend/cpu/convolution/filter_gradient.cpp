#include "backend/cpu/convolution/filter_gradient.h"

#include <algorithm>
#include <vector>

#include "backend/cpu/convolution/convolutions.h"
#include "backend/cpu/convolution/depthwise_microkernels.h"
#include "backend/cpu/gemm/panels.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

/// A product whose rows are the filter's taps and channels, and whose depth runs along the rows of dy.
class DirectFilterGradient final : public FilterGradient {
 public:
  DirectFilterGradient(const ConvShape& shape, int threads)
      : FilterGradient(shape, threads, shape.output_rows(), ceil_div(shape.taps() * shape.group_inputs(), kRowUnit)),
        padded_(shape),
        block_rows_(std::max<Index>(1, kBlockPixels / shape.width.output)),
        panels_(block_rows_, shape.width.output, shape.group_outputs()) {
    for (Index tap = 0; tap < shape.taps(); ++tap) {
      for (Index c = 0; c < shape.group_inputs(); ++c)
        tap_offsets_.push_back(padded_.tap_offset(tap) * shape.inputs + c);
    }
    for (Index row = 0; row < shape.output_rows(); ++row) {
      row_offsets_.push_back(padded_.window_start(row * shape.width.output) * shape.inputs);
    }
    needs.name = "direct";
    needs.thread_floats = checked_floats({block_rows_, shape.width.output, panels_.scratch_columns()});
    if (padded_.is_copy()) needs.shared_floats += padded_.pixels() * shape.inputs;
  }

 private:
  static constexpr Index kBlockPixels = 192;

  const float* prepare_input(const AlgorithmCall& call) const override {
    if (!padded_.is_copy()) return call.left;
    float* const copy = call.shared + (parts_ - 1) * part_floats();
    padded_.copy_all(call.left, shape_.inputs, copy, call.workers());
    return copy;
  }

  void sum(const AlgorithmCall& call, const float* input, Span rows, Index slice, float* sums,
           float* scratch) const override {
    const Span taps = Span::part(static_cast<Index>(tap_offsets_.size()), slices_, slice, kRowUnit);
    for (Index row = rows.begin; row < rows.end; row += block_rows_) {
      for (Index group = 0; group < shape_.groups; ++group) {
        const Rows left{.data = input + group * shape_.group_inputs(),
                        .count = taps.size(),
                        .depth = shape_.width.output,
                        .step = shape_.width.stride * shape_.inputs,
                        .row_offsets = tap_offsets_.data() + taps.begin,
                        .runs = std::min(block_rows_, rows.end - row),
                        .run_offsets = row_offsets_.data() + row};
        const Index column = group * shape_.group_outputs();
        const MatrixView dy{call.right + row * shape_.width.output * shape_.outputs + column, shape_.outputs};
        const Target target{.data = sums + taps.begin * shape_.outputs + column, .stride = shape_.outputs};
        panels_.multiply_unpacked(left, dy, panels_.all(), target, row > rows.begin, scratch);
      }
    }
  }

  PaddedInput padded_;
  Index block_rows_;
  Panels panels_;
  std::vector<Index> tap_offsets_;
  std::vector<Index> row_offsets_;
};

class DepthwiseFilterGradient final : public FilterGradient {
 public:
  DepthwiseFilterGradient(const ConvShape& shape, int threads)
      : FilterGradient(shape, threads, shape.output_rows(), 1) {
    needs.name = "depthwise";
  }

 private:
  void sum(const AlgorithmCall& call, const float* input, Span rows, Index, float* sums, float*) const override {
    const DepthwiseKernels& kernels = simd_table<DepthwiseKernels>();
    const ConvAxis& width = shape_.width;
    const Index channels = shape_.outputs;
    std::fill_n(sums, shape_.filter_floats(), 0.0F);
    for (Index y = rows.begin; y < rows.end; ++y) {
      shape_.for_filter_rows(y, [&](Index filter_row, Index input_row) {
        for (Index kx = 0; kx < width.taps; ++kx) {
          const Span inside = width.outputs_inside(kx);
          if (inside.size() == 0) continue;
          const Index pixel = input_row * width.input + width.position(inside.begin, kx);
          kernels.add_products({input + pixel * channels, width.stride * channels},
                               {call.right + (y * width.output + inside.begin) * channels, channels},
                               sums + (filter_row * width.taps + kx) * channels, inside.size(), channels);
        }
      });
    }
  }
};

}  // namespace

FilterGradient::FilterGradient(const ConvShape& shape, int threads, Index items, Index most_slices)
    : shape_(shape), items_(items) {
  const Index team = useful_threads(shape.multiply_adds(), threads);
  slices_ = shape.filter_floats() > kL2Floats ? std::min(team, most_slices) : 1;
  parts_ = std::min(items, ceil_div(team, slices_));
  needs.finishes_in_registers = false;
  needs.strided_output = false;
  needs.shared_floats = checked_floats({parts_ - 1, part_floats()});
}

void FilterGradient::run(const AlgorithmCall& call) const {
  const float* const input = prepare_input(call);
  float* const result = call.output.target.data;
  call.workers().run(parts_ * slices_, [&](Index task, int thread) {
    const Index part = task / slices_;
    sum(call, input, Span::part(items_, parts_, part), task % slices_,
        part == 0 ? result : call.shared + (part - 1) * part_floats(), call.scratch(thread));
  });
  const Index columns = shape_.outputs;
  const auto row_cost = static_cast<double>(parts_ * columns);
  call.workers().split(shape_.filter_floats() / columns, row_cost, [&](Index begin, Index end, int) {
    simd_table<DepthwiseKernels>().add_rows({call.shared + begin * columns, part_floats()}, nullptr,
                                            result + begin * columns, 0, parts_ - 1, (end - begin) * columns);
    call.output.complete(begin, end - begin, 0, columns);
  });
}

AlgorithmPtr make_direct_filter_gradient(const ConvShape& shape, const AlgorithmOptions& options) {
  return std::make_unique<DirectFilterGradient>(shape, options.plan.threads);
}

AlgorithmPtr make_depthwise_filter_gradient(const ConvShape& shape, const AlgorithmOptions& options) {
  return std::make_unique<DepthwiseFilterGradient>(shape, options.plan.threads);
}

}  // namespace weft::cpu
