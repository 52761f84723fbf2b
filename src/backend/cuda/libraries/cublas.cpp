// Large matrix products. cuBLASLt is column-major, so it is asked for the transpose: b' times a'.
#include <cublasLt.h>

#include "backend/cuda/libraries/call.h"
#include "core/check.h"

namespace weft::cuda {
namespace {

constexpr std::size_t kMostCublasWorkspace = std::size_t{32} << 20;

struct Cublas {
  NvidiaLibrary library{fmt::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR)};
  WEFT_IMPORT(cublasLtCreate);
  WEFT_IMPORT(cublasLtGetStatusString);
  WEFT_IMPORT(cublasLtGetVersion);
  WEFT_IMPORT(cublasLtMatmul);
  WEFT_IMPORT(cublasLtMatmulAlgoGetHeuristic);
  WEFT_IMPORT(cublasLtMatmulDescInit_internal);
  WEFT_IMPORT(cublasLtMatmulDescSetAttribute);
  WEFT_IMPORT(cublasLtMatmulPreferenceInit_internal);
  WEFT_IMPORT(cublasLtMatmulPreferenceSetAttribute);
  WEFT_IMPORT(cublasLtMatrixLayoutInit_internal);
};

const Cublas& cublas() {
  static const auto* loaded = new Cublas;
  return *loaded;
}

void require_cublas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) fail("cuda: cuBLASLt failed: {}", cublas().cublasLtGetStatusString(status));
}

cublasLtHandle_t cublas_handle() {
  static cublasLtHandle_t handle = nullptr;
  if (handle == nullptr) require_cublas(cublas().cublasLtCreate(&handle));
  return handle;
}

cublasComputeType_t cublas_compute_type(Precision precision) {
  if (precision == Precision::Tf32) return CUBLAS_COMPUTE_32F_FAST_TF32;
  return precision == Precision::Bf16 ? CUBLAS_COMPUTE_32F_FAST_16BF : CUBLAS_COMPUTE_32F;
}

class CublasCall final : public Call {
 public:
  CublasCall(const Graph& graph, const Launch& launch, Precision precision)
      : adds_bias_(launch.adds_bias), adds_addend_(launch.adds_addend) {
    const Cublas& api = cublas();
    const GraphNode& node = graph[launch.anchor];
    const auto is_bf16 = [&](int argument) {
      return graph[launch.arguments[argument].value].dtype() == DType::BFloat16;
    };
    require_cublas(api.cublasLtMatmulDescInit_internal(
        &product_, sizeof product_, is_bf16(0) ? CUBLAS_COMPUTE_32F : cublas_compute_type(precision), CUDA_R_32F));
    set(CUBLASLT_MATMUL_DESC_TRANSA, node.as<MatMulAttrs>().transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, node.as<MatMulAttrs>().transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, launch.applies_relu
                                           ? (adds_bias_ ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU)
                                           : (adds_bias_ ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT));
    const auto describe = [&](cublasLtMatrixLayoutOpaque_t& layout, const Shape& shape, int argument) {
      require_cublas(api.cublasLtMatrixLayoutInit_internal(
          &layout, sizeof layout, is_bf16(argument) ? CUDA_R_16BF : CUDA_R_32F, shape[1], shape[0], shape[1]));
    };
    describe(a_, graph[node.inputs[0]].shape(), 0);
    describe(b_, graph[node.inputs[1]].shape(), 1);
    describe(result_, node.shape(), 2);
    cublasLtMatmulPreferenceOpaque_t preference;
    require_cublas(api.cublasLtMatmulPreferenceInit_internal(&preference, sizeof preference));
    require_cublas(api.cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                            &kMostCublasWorkspace, sizeof kMostCublasWorkspace));
    if (is_bf16(2)) {
      // The parts of a deep product must be added in float32.
      constexpr std::uint32_t kSums = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
      require_cublas(api.cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                                              &kSums, sizeof kSums));
    }
    int found = 0;
    require_cublas(api.cublasLtMatmulAlgoGetHeuristic(cublas_handle(), &product_, &b_, &a_, &result_, &result_,
                                                      &preference, 1, &choice_, &found));
    if (found == 0)
      fail("cuda: cuBLASLt has no algorithm for {}; WEFT_DISABLE_RULES=cublas avoids it", launch.info.detail);
    workspace_bytes = choice_.workspaceSize;
  }

  void queue(std::span<CUdeviceptr> arguments, CUdeviceptr workspace, CUstream stream) const override {
    if (adds_bias_) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, arguments[3]);
    const float one = 1;
    const float addend_scale = adds_addend_ ? 1 : 0;
    require_cublas(cublas().cublasLtMatmul(
        cublas_handle(), &product_, &one, as_pointer(arguments[1]), &b_, as_pointer(arguments[0]), &a_, &addend_scale,
        as_pointer(adds_addend_ ? arguments.back() : arguments[2]), &result_, as_pointer(arguments[2]), &result_,
        &choice_.algo, as_pointer(workspace), workspace_bytes, stream));
  }

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) const {
    require_cublas(cublas().cublasLtMatmulDescSetAttribute(&product_, attribute, &value, sizeof value));
  }

  bool adds_bias_;
  bool adds_addend_;
  mutable cublasLtMatmulDescOpaque_t product_ = {};
  mutable cublasLtMatrixLayoutOpaque_t a_ = {}, b_ = {}, result_ = {};
  cublasLtMatmulHeuristicResult_t choice_ = {};
};

}  // namespace

std::string cublas_version() {
  const std::size_t version = cublas().cublasLtGetVersion();
  return fmt::format("cuBLASLt {}.{}", version / 10000, version / 100 % 100);
}

std::unique_ptr<Call> make_cublas_call(const Graph& graph, const Launch& launch, Precision precision) {
  return std::make_unique<CublasCall>(graph, launch, precision);
}

}  // namespace weft::cuda
