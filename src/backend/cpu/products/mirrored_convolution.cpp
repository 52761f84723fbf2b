// The gradient of an unstrided convolution for its input, as a forward convolution.
#include "backend/cpu/products/algorithm_choice.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

ConvAxis reversed(const ConvAxis& axis) {
  return {axis.output, axis.input, axis.taps, 1, axis.dilation, (axis.taps - 1) * axis.dilation - axis.pad};
}

/// Convolves dy with the filter, mirrored and with its two channel axes swapped.
class MirroredConvolution final : public Algorithm {
 public:
  MirroredConvolution(const ConvShape& shape, const AlgorithmOptions& options)
      : shape_(shape),
        forward_(make_convolution({shape.batch, reversed(shape.depth), reversed(shape.height), reversed(shape.width),
                                   shape.outputs, shape.inputs, shape.groups},
                                  staged_options(options, arrangement(shape)))) {
    needs = forward_->needs;
    needs.name = "mirrored " + needs.name;
    stage_weights(shape.filter_floats(), arrangement(shape));
  }

  void prepare(const float* filter, float* prepared, Workers& workers) const override {
    float* const mirrored = prepared + forward_->needs.prepared_floats;
    const Index tap_floats = shape_.group_inputs() * shape_.outputs;
    const GemmKernels& kernels = simd_table<GemmKernels>();
    workers.split(shape_.taps(), 2 * static_cast<double>(tap_floats), [&](Index begin, Index end, int) {
      for (Index tap = begin; tap < end; ++tap) {
        const float* from = filter + (shape_.taps() - 1 - tap) * tap_floats;
        for (Index group = 0; group < shape_.groups; ++group) {
          kernels.transpose(from + group * shape_.group_outputs(), shape_.outputs,
                            mirrored + tap * tap_floats + group * shape_.group_inputs(), shape_.inputs,
                            shape_.group_inputs(), shape_.group_outputs());
        }
      }
    });
    if (forward_->needs.prepared_floats > 0) forward_->prepare(mirrored, prepared, workers);
  }

  void run(const AlgorithmCall& call) const override { forward_->run(call); }

 private:
  static Fingerprint arrangement(const ConvShape& shape) {
    return layout_of("mirrored", {shape.taps(), shape.inputs, shape.outputs, shape.groups});
  }

  ConvShape shape_;
  AlgorithmPtr forward_;
};

}  // namespace

AlgorithmPtr make_mirrored_convolution(const ConvShape& shape, const AlgorithmOptions& options) {
  return std::make_unique<MirroredConvolution>(shape, options);
}

}  // namespace weft::cpu
