// Products in bf16, summed in float32. Two channels share one 32-bit word, so to the other algorithms this is a
// convolution with half the input channels and another multiply-add.
#include "backend/cpu/convolution/convolutions.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

class Bf16Convolution final : public Algorithm {
 public:
  Bf16Convolution(const ConvShape& shape, const AlgorithmOptions& options) : shape_(shape), paired_(shape) {
    paired_.inputs = ceil_div(shape.inputs, 2);
    forward_ = make_direct_convolution(paired_, {.plan = options.plan, .constant = true, .bf16_pairs = true});
    needs = forward_->needs;
    needs.name = "bf16 " + needs.name;
    needs.strided_input = true;
    stage_weights(paired_.filter_floats(), layout_of("bf16", {shape.taps(), shape.inputs}));
    needs.shared_floats = pairs_offset() + paired_.input_pixels() * paired_.inputs;
  }

  /// Channel c is paired with channel c + half, so that neither operand needs a shuffle.
  void prepare(const float* filter, float* prepared, Workers& workers) const override {
    float* const pairs = prepared + forward_->needs.prepared_floats;
    const Index tap_floats = shape_.inputs * shape_.outputs;
    simd_table<GemmKernels>().pair_halves(filter, tap_floats, pairs, shape_.taps(), tap_floats,
                                          paired_.inputs * shape_.outputs);
    forward_->prepare(pairs, prepared, workers);
  }

  void run(const AlgorithmCall& call) const override {
    float* const pairs = call.shared + pairs_offset();
    call.workers().split(shape_.input_pixels(), static_cast<double>(shape_.inputs), [&](Index begin, Index end, int) {
      simd_table<GemmKernels>().pair_halves(call.left + begin * call.left_stride, call.left_stride,
                                            pairs + begin * paired_.inputs, end - begin, shape_.inputs, paired_.inputs);
    });
    forward_->run({pairs, paired_.inputs, call.right, call.output, call.shared, call.kernel});
  }

 private:
  Index pairs_offset() const { return round_up(forward_->needs.shared_floats, kLineFloats) + kLineFloats; }

  ConvShape shape_;
  ConvShape paired_;
  AlgorithmPtr forward_;
};

}  // namespace

AlgorithmPtr make_bf16_convolution(const ConvShape& shape, const AlgorithmOptions& options) {
  // Converting the operands to bf16 pays only if each element then takes part in many products.
  constexpr Index kLeastUses = 32;
  if (options.plan.precision != Precision::Bf16 || simd_table<GemmKernels>().multiply_pairs == nullptr ||
      shape.groups > 1 || std::min(shape.inputs, shape.outputs) < kLeastUses ||
      (!options.constant && shape.output_pixels() < kLeastUses)) {
    return nullptr;
  }
  return std::make_unique<Bf16Convolution>(shape, options);
}

}  // namespace weft::cpu
