#include "backend/cpu/matrix/depthwise_convolution.h"

#include <algorithm>

#include "backend/cpu/matrix/convolutions.h"
#include "backend/cpu/simd_target.h"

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
    const float* const input = multiplier_ > 1 ? call.shared : call.left;
    const Index input_stride = multiplier_ > 1 ? shape_.outputs : call.left_stride;
    const DepthwiseKernels& kernels = simd_table<DepthwiseKernels>();
    const Index width = shape_.width.output;
    const double row_cost = static_cast<double>(width * shape_.filter_floats()) / 4;

    call.workers().split(shape_.output_rows(), row_cost, [&](Index begin, Index end, int thread) {
      auto* const rows = reinterpret_cast<FilterRow*>(call.scratch(thread));
      DepthwiseRow row = depthwise_row(shape_, rows, input_stride);
      for (Index y = begin; y < end; ++y) {
        row.row_count = 0;
        shape_.for_filter_rows(y, [&](Index filter_row, Index input_row) {
          rows[row.row_count++] = {input + input_row * shape_.width.input * input_stride,
                                   call.right + filter_row * shape_.width.taps * shape_.outputs};
        });
        kernels.convolve_row(row, call.output.at(y * width));
        call.output.complete(y * width, width, 0, shape_.outputs);
      }
    });
  }

 private:
  /// Gives each output channel an input channel of its own.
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
