// Large convolutions and their gradients, channels last, with the filter as [O, H, W, C].
#include "backend/cuda/libraries/call.h"
#include "core/check.h"

#if __has_include(<cudnn.h>)
#include <cudnn.h>

namespace weft::cuda {
namespace {

struct Cudnn {
  NvidiaLibrary library{fmt::format("libcudnn.so.{}", CUDNN_MAJOR)};
  WEFT_IMPORT(cudnnConvolutionBackwardData);
  WEFT_IMPORT(cudnnConvolutionBackwardFilter);
  WEFT_IMPORT(cudnnConvolutionBiasActivationForward);
  WEFT_IMPORT(cudnnConvolutionForward);
  WEFT_IMPORT(cudnnCreate);
  WEFT_IMPORT(cudnnCreateActivationDescriptor);
  WEFT_IMPORT(cudnnCreateConvolutionDescriptor);
  WEFT_IMPORT(cudnnCreateFilterDescriptor);
  WEFT_IMPORT(cudnnCreateTensorDescriptor);
  WEFT_IMPORT(cudnnDestroyActivationDescriptor);
  WEFT_IMPORT(cudnnDestroyConvolutionDescriptor);
  WEFT_IMPORT(cudnnDestroyFilterDescriptor);
  WEFT_IMPORT(cudnnDestroyTensorDescriptor);
  WEFT_IMPORT(cudnnGetConvolutionBackwardDataWorkspaceSize);
  WEFT_IMPORT(cudnnGetConvolutionBackwardFilterWorkspaceSize);
  WEFT_IMPORT(cudnnGetConvolutionForwardWorkspaceSize);
  WEFT_IMPORT(cudnnGetErrorString);
  WEFT_IMPORT(cudnnGetVersion);
  WEFT_IMPORT(cudnnSetActivationDescriptor);
  WEFT_IMPORT(cudnnSetConvolution2dDescriptor);
  WEFT_IMPORT(cudnnSetConvolutionMathType);
  WEFT_IMPORT(cudnnSetFilter4dDescriptor);
  WEFT_IMPORT(cudnnSetStream);
  WEFT_IMPORT(cudnnSetTensor4dDescriptor);
};

const Cudnn& cudnn() {
  static const auto* loaded = new Cudnn;
  return *loaded;
}

void require_cudnn(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) {
    fail("cuda: cuDNN failed: {}; WEFT_DISABLE_RULES=cudnn avoids it", cudnn().cudnnGetErrorString(status));
  }
}

cudnnHandle_t cudnn_handle() {
  static cudnnHandle_t handle = nullptr;
  if (handle == nullptr) require_cudnn(cudnn().cudnnCreate(&handle));
  return handle;
}

template <class T>
using Descriptor = std::unique_ptr<T, cudnnStatus_t (*)(T*)>;

template <class T>
Descriptor<T> make_descriptor(cudnnStatus_t (*create)(T**), cudnnStatus_t (*destroy)(T*)) {
  T* made = nullptr;
  require_cudnn(create(&made));
  return {made, destroy};
}

Descriptor<cudnnTensorStruct> describe_image(const Shape& shape, cudnnDataType_t type) {
  auto image = make_descriptor(cudnn().cudnnCreateTensorDescriptor, cudnn().cudnnDestroyTensorDescriptor);
  const auto size = [&](int axis) { return static_cast<int>(shape[axis]); };
  require_cudnn(
      cudnn().cudnnSetTensor4dDescriptor(image.get(), CUDNN_TENSOR_NHWC, type, size(0), size(3), size(1), size(2)));
  return image;
}

// The algorithms whose sums have a fixed order, and which take every shape.
constexpr auto kForward = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
constexpr auto kToInput = CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;
constexpr auto kToFilter = CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1;

class CudnnCall final : public Call {
 public:
  CudnnCall(const GraphNode& node, const Shape& x, const Shape& y, bool fused, Precision precision,
            cudnnDataType_t type)
      : prim_(node.prim),
        fused_(fused),
        x_(describe_image(x, type)),
        y_(describe_image(y, type)),
        bias_(describe_image({1, 1, 1, y[3]}, type)) {
    const Window& window = node.as<ConvAttrs>().window;
    require_cudnn(api_.cudnnSetFilter4dDescriptor(filter_.get(), type, CUDNN_TENSOR_NHWC, static_cast<int>(y[3]),
                                                  static_cast<int>(x[3]), window.size[0], window.size[1]));
    require_cudnn(api_.cudnnSetConvolution2dDescriptor(window_.get(), window.pad[0], window.pad[1], window.stride[0],
                                                       window.stride[1], window.dilation[0], window.dilation[1],
                                                       CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
    require_cudnn(api_.cudnnSetConvolutionMathType(
        window_.get(), precision == Precision::Float32 ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH));
    require_cudnn(api_.cudnnSetActivationDescriptor(relu_.get(), CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN, 0));
    cudnnHandle_t handle = cudnn_handle();
    require_cudnn(prim_ == Prim::Conv
                      ? api_.cudnnGetConvolutionForwardWorkspaceSize(handle, x_.get(), filter_.get(), window_.get(),
                                                                     y_.get(), kForward, &workspace_bytes)
                  : prim_ == Prim::ConvGradInput
                      ? api_.cudnnGetConvolutionBackwardDataWorkspaceSize(
                            handle, filter_.get(), y_.get(), window_.get(), x_.get(), kToInput, &workspace_bytes)
                      : api_.cudnnGetConvolutionBackwardFilterWorkspaceSize(
                            handle, x_.get(), y_.get(), window_.get(), filter_.get(), kToFilter, &workspace_bytes));
  }

  void queue(std::span<CUdeviceptr> arguments, CUdeviceptr workspace, CUstream stream) const override {
    cudnnHandle_t handle = cudnn_handle();
    require_cudnn(api_.cudnnSetStream(handle, stream));
    const float one = 1;
    const float zero = 0;
    const void* first = as_pointer(arguments[0]);
    const void* second = as_pointer(arguments[1]);
    void* result = as_pointer(arguments[2]);
    void* spare = as_pointer(workspace);
    if (fused_) {
      require_cudnn(api_.cudnnConvolutionBiasActivationForward(
          handle, &one, x_.get(), first, filter_.get(), second, window_.get(), kForward, spare, workspace_bytes, &zero,
          y_.get(), result, bias_.get(), as_pointer(arguments[3]), relu_.get(), y_.get(), result));
    } else if (prim_ == Prim::Conv) {
      require_cudnn(api_.cudnnConvolutionForward(handle, &one, x_.get(), first, filter_.get(), second, window_.get(),
                                                 kForward, spare, workspace_bytes, &zero, y_.get(), result));
    } else if (prim_ == Prim::ConvGradInput) {
      require_cudnn(api_.cudnnConvolutionBackwardData(handle, &one, filter_.get(), second, y_.get(), first,
                                                      window_.get(), kToInput, spare, workspace_bytes, &zero, x_.get(),
                                                      result));
    } else {
      require_cudnn(api_.cudnnConvolutionBackwardFilter(handle, &one, x_.get(), first, y_.get(), second, window_.get(),
                                                        kToFilter, spare, workspace_bytes, &zero, filter_.get(),
                                                        result));
    }
  }

 private:
  const Cudnn& api_ = cudnn();
  Prim prim_;
  bool fused_;
  Descriptor<cudnnTensorStruct> x_, y_, bias_;
  Descriptor<cudnnFilterStruct> filter_ =
      make_descriptor(api_.cudnnCreateFilterDescriptor, api_.cudnnDestroyFilterDescriptor);
  Descriptor<cudnnConvolutionStruct> window_ =
      make_descriptor(api_.cudnnCreateConvolutionDescriptor, api_.cudnnDestroyConvolutionDescriptor);
  Descriptor<cudnnActivationStruct> relu_ =
      make_descriptor(api_.cudnnCreateActivationDescriptor, api_.cudnnDestroyActivationDescriptor);
};

}  // namespace

std::string cudnn_version() {
  const std::size_t version = cudnn().cudnnGetVersion();
  return fmt::format("cuDNN {}.{}", version / 10000, version / 100 % 100);
}

std::unique_ptr<Call> make_cudnn_call(const Graph& graph, const Launch& launch, Precision precision) {
  const GraphNode& node = graph[launch.anchor];
  const auto [x, y] = convolution_images(graph, node);
  const bool is_bf16 = graph[launch.arguments[0].value].dtype() == DType::BFloat16;
  return std::make_unique<CudnnCall>(node, x, y, launch.applies_relu, precision,
                                     is_bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT);
}

}  // namespace weft::cuda

#else

namespace weft::cuda {

std::string cudnn_version() { fail("cuda: this weft was built without cuDNN's headers"); }
std::unique_ptr<Call> make_cudnn_call(const Graph&, const Launch&, Precision) { fail("{}", cudnn_version()); }

}  // namespace weft::cuda

#endif
