#include "backend/cpu/convolution/depthwise_convolution.h"

#include <algorithm>

#include "backend/cpu/convolution/convolutions.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

class DepthwiseConvolution final : public Algorithm {
 public:
  explicit DepthwiseConvolution(const ConvShape& shape) : shape_(shape), multiplier_(shape.group_outputs()) {
    needs.name = "depthwise";
    needs.strided_input = true;
    needs.thread_floats = filter_row_floats(shape);
    if (multiplier_ > 1) needs.shared_floats = checked_floats({shape.input_pixels(), shape.outputs});
  }

  void run(const AlgorithmCall& call) const override {
    if (multiplier_ > 1) repeat_channels(call);
    const StridedRows input =
        multiplier_ > 1 ? StridedRows{call.shared, shape_.outputs} : StridedRows{call.left, call.left_stride};
    const Index rows = shape_.output_rows();
    Workers& workers = call.workers();
    const double cost = shape_.multiply_adds() / 4;
    // A small image with many channels is split by channels. The product before it was split that way too, so each
    // thread finds its input still in its own cache.
    if (shape_.input_pixels() < shape_.outputs) {
      const Index tasks = std::min<Index>(
          workers.threads(),
          workers.task_count(shape_.outputs / kChannelUnit, cost * kChannelUnit / static_cast<double>(shape_.outputs)));
      if (tasks > 1) {
        return workers.run(tasks, [&](Index task, int thread) {
          convolve(call, input, {0, rows}, Span::part(shape_.outputs, tasks, task, kChannelUnit), thread);
        });
      }
    }
    workers.split(rows, cost / static_cast<double>(rows), [&](Index begin, Index end, int thread) {
      convolve(call, input, {begin, end}, {0, shape_.outputs}, thread);
    });
  }

 private:
  static constexpr Index kChannelUnit = 2 * kLineFloats;

  void convolve(const AlgorithmCall& call, StridedRows input, Span rows, Span channels, int thread) const {
    const DepthwiseKernels& kernels = simd_table<DepthwiseKernels>();
    const Index width = shape_.width.output;
    auto* const filter_rows = reinterpret_cast<FilterRow*>(call.scratch(thread));
    DepthwiseRow row = depthwise_row(shape_, filter_rows, input.stride);
    row.channels = channels.size();
    for (Index y = rows.begin; y < rows.end; ++y) {
      row.row_count = 0;
      shape_.for_filter_rows(y, [&](Index filter_row, Index input_row) {
        filter_rows[row.row_count++] = {input.data + input_row * shape_.width.input * input.stride + channels.begin,
                                        call.right + filter_row * shape_.width.taps * shape_.outputs + channels.begin};
      });
      kernels.convolve_row(row, call.output.at(y * width, channels.begin));
      call.output.complete(y * width, width, channels.begin, channels.size());
    }
  }

  /// For a depth multiplier above 1: repeats each input channel, so that input and output channels match one to one.
  void repeat_channels(const AlgorithmCall& call) const {
    call.workers().split(shape_.input_pixels(), 4 * static_cast<double>(shape_.outputs),
                         [&](Index begin, Index end, int) {
                           float* to = call.shared + begin * shape_.outputs;
                           for (Index pixel = begin; pixel < end; ++pixel) {
                             for (Index c = 0; c < shape_.inputs; ++c)
                               to = std::fill_n(to, multiplier_, call.left[pixel * call.left_stride + c]);
                           }
                         });
  }

  ConvShape shape_;
  Index multiplier_;
};

}  // namespace

AlgorithmPtr make_depthwise_convolution(const ConvShape& shape) {
  return std::make_unique<DepthwiseConvolution>(shape);
}

}  // namespace weft::cpu
