#include "backend/cpu/products/product_kernels.h"

#include <algorithm>
#include <cstring>

#include "backend/cpu/gemm/matmul.h"
#include "backend/cpu/products/algorithm_choice.h"
#include "backend/cpu/simd/simd_target.h"
#include "core/coarse.h"
#include "core/weight_store.h"

namespace weft::cpu {
namespace {

/// The result where an operand is empty.
class EmptySums final : public Algorithm {
 public:
  explicit EmptySums(const Shape& shape) : columns_(shape.back()), rows_(shape.elements() / columns_) {
    needs = {.name = "zeros", .finishes_in_registers = false, .strided_output = false};
  }

  void run(const AlgorithmCall& call) const override {
    std::fill_n(call.output.target.data, rows_ * columns_, 0.0F);
    call.output.complete(0, rows_, 0, columns_);
  }

 private:
  Index columns_;
  Index rows_;
};

/// A product of two untransposed matrices is a pointwise convolution, and is treated as one so that it can use bf16.
AlgorithmPtr choose_product(const MatMulShape& shape, const AlgorithmOptions& options) {
  if (shape.batch.elements() > 1 || shape.attrs != MatMulAttrs{}) return make_matmul(shape, options);
  return make_convolution({1, {}, {}, {shape.rows, shape.rows}, shape.depth, shape.columns, 1}, options);
}

AlgorithmPtr choose_algorithm(const KernelSpec& spec, const AlgorithmOptions& options) {
  const GraphNode& anchor = spec.anchor();
  const Shape& left = spec.operand(0).shape;
  const Shape& right = spec.operand(1).shape;
  if (left.elements() == 0 || right.elements() == 0) return std::make_unique<EmptySums>(anchor.shape());
  if (anchor.is(Prim::MatMul) && anchor.as<MatMulAttrs>().packed_b) {
    AlgorithmPtr product = make_matmul(MatMulShape::of(spec), {.plan = options.plan, .constant = true});
    product->needs.prepared_floats = 0;
    return product;
  }
  if (anchor.is(Prim::MatMul)) return choose_product(MatMulShape::of(spec), options);
  const auto& attrs = anchor.as<ConvAttrs>();
  if (anchor.is(Prim::Conv)) return make_convolution(ConvShape::of(spec), options);
  if (anchor.is(Prim::ConvGradInput)) return make_input_gradient(ConvShape::of(anchor.shape(), left, attrs), options);
  return make_filter_gradient(ConvShape::of(left, right, attrs), options);
}

std::size_t bytes_of(Index floats) { return static_cast<std::size_t>(floats) * sizeof(float); }

AlgorithmOptions options_for(const KernelSpec& spec, const BufferPtr& constant) {
  if (constant == nullptr) return {.plan = spec.options, .constant = false};
  return {.plan = spec.options,
          .constant = true,
          .is_prepared = [&constant](const Fingerprint& layout) { return is_packed(*constant, layout); },
          .is_coarse = [&constant] { return is_coarse(*constant); }};
}

BufferPtr prepare_constant(const std::shared_ptr<const Algorithm>& algorithm, const Buffer& weights) {
  const Algorithm::Needs& needs = algorithm->needs;
  WeightLayout layout{needs.layout, bytes_of(needs.prepared_floats - needs.staging_floats)};
  layout.pack = [&](const void* plain, void* packed) {
    const BufferPtr staging = needs.staging_floats > 0 ? Buffer::allocate(bytes_of(needs.prepared_floats)) : nullptr;
    Workers alone(1);
    algorithm->prepare(static_cast<const float*>(plain), staging ? staging->data<float>() : static_cast<float*>(packed),
                       alone);
    if (staging) std::memcpy(packed, staging->data(), layout.bytes);
  };
  if (needs.restores) {
    layout.unpack = [algorithm](const void* packed, void* plain) {
      algorithm->restore(static_cast<const float*>(packed), static_cast<float*>(plain));
    };
  }
  return pack_weights(weights, layout);
}

class ProductKernel final : public Kernel {
 public:
  ProductKernel(const KernelSpec& spec, const BufferPtr& constant)
      : algorithm_(choose_algorithm(spec, options_for(spec, constant))),
        stage_(spec, algorithm_->needs.finishes_in_registers),
        input_columns_(spec.operand(0).shape.back()),
        output_columns_(spec.anchor().shape().back()) {
    const Algorithm::Needs& needs = algorithm_->needs;
    if (constant != nullptr && needs.prepared_floats > 0) {
      traits.prepared_weights = {prepare_constant(algorithm_, *constant)};
      prepared_ = traits.prepared_weights[0]->data<float>();
      traits.absorbed_inputs = {1};
    } else if (needs.prepared_floats > 0) {
      prepared_each_run_ = round_up(needs.prepared_floats, kLineFloats) + kLineFloats;
    }
    traits.algorithm = needs.name;
    traits.shared_scratch_bytes = bytes_of(prepared_each_run_ + needs.shared_floats);
    traits.thread_scratch_bytes = bytes_of(needs.thread_floats);
    traits.strided_input = needs.strided_input;
    traits.strided_output = needs.strided_output;
  }

  void run(const KernelCall& call) const override {
    const float* right = prepared_ != nullptr ? prepared_ : call.input(1);
    if (prepared_each_run_ > 0) {
      algorithm_->prepare(right, call.shared(), call.workers);
      right = call.shared();
    }
    const Output output = stage_.bind(call.inputs, call.output(), call.output_stride(output_columns_));
    algorithm_->run(
        {call.input(0), call.input_stride(input_columns_), right, output, call.shared() + prepared_each_run_, call});
  }

 private:
  std::shared_ptr<const Algorithm> algorithm_;
  OutputStage stage_;
  Index input_columns_;
  Index output_columns_;
  const float* prepared_ = nullptr;
  Index prepared_each_run_ = 0;
};

}  // namespace

bool has_bf16_products() { return simd_table<GemmKernels>().multiply_pairs != nullptr; }

KernelPtr make_product_kernel(const KernelSpec& spec) {
  if (spec.anchor().dtype() == DType::Int32) return make_int32_matmul(spec);
  return std::make_unique<ProductKernel>(spec, constant_weights(spec));
}

}  // namespace weft::cpu
