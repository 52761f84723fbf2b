// A transposed convolution as an ordinary one: each of its pixels has, as channels, a block of the result that is one
// stride high and one stride wide.
#include <algorithm>
#include <atomic>

#include "backend/cpu/convolution/convolutions.h"
#include "backend/cpu/products/algorithm_choice.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

Index taps_per_phase(const ConvAxis& axis) { return ceil_div(axis.taps, axis.stride); }

/// Blocks are counted from the one that holds the first pixel of the result.
ConvAxis block_axis(const ConvAxis& axis) {
  const Index blocks = ceil_div(axis.pad % axis.stride + axis.input, axis.stride);
  return {axis.output, blocks, taps_per_phase(axis), 1, 1, taps_per_phase(axis) - 1 - axis.pad / axis.stride};
}

ConvShape block_shape(const ConvShape& shape) {
  return {shape.batch,
          {},
          block_axis(shape.height),
          block_axis(shape.width),
          shape.outputs,
          shape.height.stride * shape.width.stride * shape.inputs,
          1};
}

class SubpixelConvolution final : public Algorithm {
 public:
  SubpixelConvolution(const ConvShape& shape, const AlgorithmOptions& options)
      : shape_(shape),
        blocks_(block_shape(shape)),
        forward_(make_convolution(blocks_, staged_options(options, arrangement(shape)))) {
    needs = forward_->needs;
    needs.name = "sub-pixel " + needs.name;
    needs.finishes_in_registers = false;
    needs.strided_output = true;
    needs.shared_floats = block_offset() + checked_floats({blocks_.output_pixels(), blocks_.outputs});
    stage_weights(blocks_.filter_floats(), arrangement(shape));
    if (shape.height.taps % shape.height.stride == 0 && shape.width.taps % shape.width.stride == 0) return;
    // The stride does not divide the filter, so the filter is padded with zeros. Zero times an infinity or a NaN is
    // NaN, which would spread past its window, so such inputs take the scattering algorithm instead.
    fallback_ = make_scattered_products(shape, options);
    fallback_floats_ = round_up(fallback_->needs.prepared_floats, kLineFloats);
    needs.prepared_floats += fallback_floats_;
    needs.thread_floats = std::max(needs.thread_floats, fallback_->needs.thread_floats);
    needs.strided_input = false;
  }

  void prepare(const float* filter, float* prepared, Workers& workers) const override {
    if (fallback_ != nullptr) fallback_->prepare(filter, prepared, workers);
    prepared += fallback_floats_;
    float* const arranged = prepared + forward_->needs.prepared_floats;
    std::fill_n(arranged, blocks_.filter_floats(), 0.0F);
    const ConvAxis& down = shape_.height;
    const ConvAxis& across = shape_.width;
    for (Index y = 0; y < down.taps; ++y) {
      for (Index x = 0; x < across.taps; ++x, filter += shape_.inputs * shape_.outputs) {
        const Index tap = blocks_.taps() - 1 - y / down.stride * blocks_.width.taps - x / across.stride;
        const Index phase = y % down.stride * across.stride + x % across.stride;
        simd_table<GemmKernels>().transpose(filter, shape_.outputs,
                                            arranged + tap * blocks_.inputs * blocks_.outputs + phase * shape_.inputs,
                                            blocks_.outputs, shape_.inputs, shape_.outputs);
      }
    }
    if (forward_->needs.prepared_floats > 0) forward_->prepare(arranged, prepared, workers);
  }

  void run(const AlgorithmCall& call) const override {
    if (fallback_ != nullptr && !is_finite(call)) return fallback_->run(call);
    float* const blocks = call.shared + block_offset();
    const Output plain{{.data = blocks, .stride = blocks_.outputs}, &no_epilogue_, nullptr};
    forward_->run({call.left, call.left_stride, call.right + fallback_floats_, plain, call.shared, call.kernel});
    const Index width = shape_.width.input;
    call.workers().split(shape_.input_rows(), 2 * static_cast<double>(width * shape_.inputs),
                         [&](Index begin, Index end, int) {
                           for (Index row = begin; row < end; ++row) {
                             unfold_row(blocks, row, call.output.at(row * width));
                             call.output.complete(row * width, width, 0, shape_.inputs);
                           }
                         });
  }

 private:
  static Fingerprint arrangement(const ConvShape& shape) {
    return layout_of("sub-pixel", {shape.height.taps, shape.height.stride, shape.width.taps, shape.width.stride,
                                   shape.inputs, shape.outputs});
  }

  bool is_finite(const AlgorithmCall& call) const {
    std::atomic<bool> finite = true;
    const Index channels = shape_.outputs;
    call.workers().split(shape_.output_pixels(), static_cast<double>(channels) / 4, [&](Index begin, Index end, int) {
      const float* const first = call.left + begin * channels;
      if (simd_table<GemmKernels>().largest_magnitude(first, channels, end - begin, channels) >= kInfinityBits) {
        finite = false;
      }
    });
    return finite;
  }

  Index block_offset() const { return round_up(forward_->needs.shared_floats, kLineFloats) + kLineFloats; }

  void unfold_row(const float* blocks, Index row, const Target& target) const {
    const ConvAxis& down = shape_.height;
    const ConvAxis& across = shape_.width;
    const Index y = row % down.input + down.pad % down.stride;
    const Index block_row = row / down.input * blocks_.height.output + y / down.stride;
    blocks += block_row * blocks_.width.output * blocks_.outputs + y % down.stride * across.stride * shape_.inputs;
    for (Index x = 0; x < std::min(across.stride, across.input); ++x) {
      const Index column = x + across.pad % across.stride;
      const float* const from =
          blocks + column / across.stride * blocks_.outputs + column % across.stride * shape_.inputs;
      simd_table<GemmKernels>().move_rows(from, blocks_.outputs, target.data + x * target.stride,
                                          across.stride * target.stride, ceil_div(across.input - x, across.stride),
                                          shape_.inputs);
    }
  }

  ConvShape shape_;
  ConvShape blocks_;
  AlgorithmPtr forward_;
  AlgorithmPtr fallback_;
  Index fallback_floats_ = 0;
  Epilogue no_epilogue_;
};

}  // namespace

AlgorithmPtr make_subpixel_convolution(const ConvShape& shape, const AlgorithmOptions& options) {
  const auto suits = [](const ConvAxis& axis) {
    return axis.dilation == 1 && axis.pad >= 0 && axis.taps >= axis.stride;
  };
  if (!options.plan.allows("subpixel_convolution") || !shape.is_planar() || shape.groups > 1 || !suits(shape.height) ||
      !suits(shape.width)) {
    return nullptr;
  }
  // The sub-pixel form wastes work on zeros where the stride does not divide the filter. Scattering wastes none, but
  // adds each tap's sums to memory, which costs about this many multiply-adds for each sum.
  const double scatter_cost = shape.inputs < simd_table<GemmKernels>().lanes ? 48 : 12;
  const double allowed = shape.multiply_adds() * (1 + scatter_cost / static_cast<double>(shape.outputs));
  return block_shape(shape).multiply_adds() <= allowed ? std::make_unique<SubpixelConvolution>(shape, options)
                                                       : nullptr;
}

}  // namespace weft::cpu
