// The custom ops of MediaPipe's models.
#include "ops/primitives.h"
#include "runner/sampling.h"
#include "tflite/ops/op_call.h"
#include "weft/ops.h"

namespace weft::tflite {
namespace {

Tensor input_of_rank(const OpCall& call, int input, int rank) {
  Tensor x = call[input];
  if (x.rank() != rank || x.dtype() != DType::Float32) {
    fail("input {} must be float32 of rank {}, and is {} {}", input, rank, x.dtype(), x.shape());
  }
  return x;
}

/// TFLite's C structs number their paddings from 1.
bool pads_same(OpCall& call) {
  constexpr int kSame = 1, kValid = 2;
  const int code = call.int_option("padding");
  if (code != kSame && code != kValid) fail("padding {} is neither SAME nor VALID", code);
  return code == kSame;
}

Tensor transpose_conv_bias_op(OpCall& call) {
  call.unpack_custom_struct({"padding", "stride_w", "stride_h"});
  const Tensor x = input_of_rank(call, 0, 4), filter = input_of_rank(call, 1, 4);
  const Ints strides = {call.int_option("stride_h"), call.int_option("stride_w")};
  Shape shape = x.shape().with(3, filter.dim(0));
  Paddings paddings;
  for (const int axis : {1, 2}) {
    const std::int64_t stride = strides[axis - 1], last = x.dim(axis) - 1;
    if (stride < 1) fail("the strides {} must be positive", strides);
    const std::int64_t total = pads_same(call) ? std::max<std::int64_t>(0, filter.dim(axis) - last % stride - 1) : 0;
    shape[axis] = stride * last + filter.dim(axis) - total;
    paddings.emplace_back(total / 2, total - total / 2);
  }
  return conv2d_transpose(x, transpose(filter, {1, 2, 0, 3}), shape, {strides, paddings}) + input_of_rank(call, 2, 1);
}

struct PoolWindows {
  explicit PoolWindows(OpCall& call) {
    call.unpack_custom_struct(
        {"padding", "stride_w", "stride_h", "filter_width", "filter_height", "fused_activation_function"});
    options = {{call.int_option("filter_height"), call.int_option("filter_width")},
               {call.int_option("stride_h"), call.int_option("stride_w")},
               pads_same(call) ? Padding::Same : Padding::Valid};
  }

  /// The row or column of the image at which each window starts.
  Tensor starts(const Shape& image, const Shape& pooled, int axis) const {
    const std::int64_t stride = options.strides[axis - 1];
    const std::int64_t excess = (pooled[axis] - 1) * stride + options.window[axis - 1] - image[axis];
    return prim::iota(pooled[axis], axis, 4) * stride - std::max<std::int64_t>(excess, 0) / 2;
  }

  PoolOptions options;
};

/// As in MediaPipe, an index is the position in its window, as a float with 0.1 added.
Tensors max_pool_argmax_op(OpCall& call) {
  const PoolWindows windows(call);
  const Tensor x = input_of_rank(call, 0, 4);
  const auto [values, flat] = max_pool_with_argmax(x, windows.options);
  const Tensor pixels = flat / x.dim(3);
  const Tensor rows = pixels / x.dim(2) - windows.starts(x.shape(), values.shape(), 1);
  const Tensor columns = pixels % x.dim(2) - windows.starts(x.shape(), values.shape(), 2);
  return {call.activated(values), cast(rows * windows.options.window[1] + columns, DType::Float32) + 0.1F};
}

Tensor max_unpool_op(OpCall& call) {
  const PoolWindows windows(call);
  const Tensor x = input_of_rank(call, 0, 4);
  const Tensor taps = cast(ensure_shape(call[1], x.shape()), DType::Int32);
  const Ints& window = windows.options.window;
  if (window[0] < 1 || window[1] < 1) fail("the window {} must be positive", window);
  const Shape shape{x.dim(0), x.dim(1) * window[0], x.dim(2) * window[1], x.dim(3)};
  if (shape.elements() > INT32_MAX) fail("the result {} is too large", shape);
  const Tensor rows = windows.starts(shape, x.shape(), 1) + truncate_div(taps, window[1]);
  const Tensor columns = windows.starts(shape, x.shape(), 2) + truncate_mod(taps, window[1]);
  const Tensor inside =
      logical_and(logical_and(rows >= 0, rows < shape[1]), logical_and(columns >= 0, columns < shape[2]));
  const Tensor places =
      ((prim::iota(shape[0], 0, 4) * shape[1] + rows) * shape[2] + columns) * shape[3] + prim::iota(shape[3]);
  return reshape(prim::scatter(ScatterOp::Assign, zeros({1, 1, shape.elements(), 1}),
                               reshape(where(inside, places, -1), {1, x.size()}), reshape(x, {1, 1, x.size(), 1})),
                 shape);
}

/// Version 1 of each of these ops has other options and another meaning.
void require_second_version(const OpCall& call) {
  if (call.def().version != 2) fail("version {} is not supported, only version 2", call.def().version);
}

/// The matrix that takes the pixels of a crop to the upright box around some landmarks.
Tensor landmarks_to_matrix_op(OpCall& call) {
  require_second_version(call);
  call.unpack_custom_map();
  const Tensor points = reshape(input_of_rank(call, 0, 3), {-1, 3});
  const auto coordinates = [&](const Ints& indices) {
    return unstack(gather(points, tensor(std::vector<std::int32_t>(indices.begin(), indices.end()))), 1);
  };
  const Tensors left = coordinates(call.int_option("left_rotation_idx")),
                right = coordinates(call.int_option("right_rotation_idx"));
  const Tensor turn = call.float_option("target_rotation_radians") - atan2(right[1] - left[1], right[0] - left[0]);
  const Tensor c = cos(turn), s = sin(turn);

  const Tensors subset = coordinates(call.ints_option("subset_idxs"));
  const Tensor u = c * subset[0] - s * subset[1], v = s * subset[0] + c * subset[1];
  const auto width = static_cast<float>(call.int_option("output_width")),
             height = static_cast<float>(call.int_option("output_height"));
  const float scale_x = call.float_option("scale_x"), scale_y = call.float_option("scale_y");
  if (u.size() == 0 || !(std::min({width, height, scale_x, scale_y}) > 0))
    fail("its subset, sizes and scales must not be empty or negative");
  const Tensor step_u = (max(u) - min(u)) * scale_x / width, step_v = (max(v) - min(v)) * scale_y / height;
  const Tensor first_u = (min(u) + max(u)) * 0.5F - step_u * (width / 2),
               first_v = (min(v) + max(v)) * 0.5F - step_v * (height / 2);
  const Tensor none = zeros({1});
  return reshape(concat({c * step_u, s * step_v, none, c * first_u + s * first_v, -s * step_u, c * step_v, none,
                         c * first_v - s * first_u, tensor<float>({0, 0, 1, 0, 0, 0, 0, 1})}),
                 {1, 4, 4});
}

/// Coordinate `row` of the points (x, y, 0, 1) under the matrix in input 1.
Tensor transformed(const OpCall& call, int row, const Tensor& x, const Tensor& y) {
  const Tensors entries = unstack(slice(reshape(call[1], {16}), 4 * row, 4));
  return entries[0] * x + entries[1] * y + entries[3];
}

Tensor transform_landmarks_op(OpCall& call) {
  require_second_version(call);
  call.unpack_custom_map();
  Tensors coordinates = unstack(input_of_rank(call, 0, 3), 2);
  if (coordinates.size() != 2 && coordinates.size() != 3)
    fail("landmarks {} must have 2 or 3 coordinates", call[0].shape());
  const Tensor x = coordinates[0], y = coordinates[1];
  for (const int row : {0, 1}) coordinates[row] = transformed(call, row, x, y);
  return stack(coordinates, 2);
}

Tensor sample_bilinear(const Tensor& images, const Tensor& x, const Tensor& y) {
  return runner::sample(images, {runner::linear_taps(y), runner::linear_taps(x)});
}

Tensor transform_tensor_op(OpCall& call) {
  require_second_version(call);
  call.unpack_custom_map();
  const Tensor image = input_of_rank(call, 0, 4);
  const Tensor columns = reshape(range(0, std::max(call.int_option("output_width"), 0)), {1, 1, -1}) + 0.5F;
  const Tensor rows = reshape(range(0, std::max(call.int_option("output_height"), 0)), {1, -1, 1}) + 0.5F;
  const Tensor x = transformed(call, 0, columns, rows) - 0.5F, y = transformed(call, 1, columns, rows) - 0.5F;
  const Tensor inside =
      logical_and(logical_and(x >= 0, x <= image.dim(2) - 1), logical_and(y >= 0, y <= image.dim(1) - 1));
  return where(expand_dims(inside, -1), sample_bilinear(image, x, y), 0.0F);
}

Tensor resampler_op(OpCall& call) {
  call.unpack_custom_map();
  const Tensors places = unstack(ensure_shape(input_of_rank(call, 1, 4), {-1, -1, -1, 2}), 3);
  return sample_bilinear(input_of_rank(call, 0, 4), places[0], places[1]);
}

}  // namespace

OpDefs mediapipe_ops() {
  static constexpr OpDef kOps[] = {
      {"Convolution2DTransposeBias", transpose_conv_bias_op},
      {"Landmarks2TransformMatrix", landmarks_to_matrix_op},
      {"MaxPoolingWithArgmax2D", max_pool_argmax_op},
      {"MaxUnpooling2D", max_unpool_op},
      {"Resampler", resampler_op},
      {"TransformLandmarks", transform_landmarks_op},
      {"TransformTensorBilinear", transform_tensor_op},
  };
  return kOps;
}

}  // namespace weft::tflite
