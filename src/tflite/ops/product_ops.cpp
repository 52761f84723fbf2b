#include "tflite/ops/weighted_sum.h"
#include "weft/ops/linalg.h"

namespace weft::tflite {
namespace {

Tensor fully_connected_op(OpCall& call) {
  const Tensor x = call[0];
  const Shape weights = call[1].shape();
  if (weights.rank() != 2) fail("the weights must be a matrix, and have shape {}", weights);
  const WeightedSum sum{.input = 0,
                        .weights = 1,
                        .bias = 2,
                        .output_axis = 0,
                        .shared_axes = {-1},
                        .asymmetric = call.flag("asymmetric_quantize_inputs")};
  const bool keeps_shape = call.flag("keep_num_dims");
  const Tensor y = weighted_sum(call, sum, reshape(x, {-1, weights[1]}),
                                [](const Tensor& rows, const Tensor& w) { return matmul(rows, w, false, true); });
  return keeps_shape ? reshape(y, x.shape().with(-1, weights[0])) : y;
}

Tensor batch_matmul_op(OpCall& call) {
  const bool swaps_x = call.flag("adj_x"), swaps_y = call.flag("adj_y");
  const WeightedSum sum{.input = 0,
                        .weights = 1,
                        .bias = 2,
                        .output_axis = call[1].rank() - (swaps_y ? 2 : 1),
                        .shared_axes = {-1},
                        .asymmetric = call.flag("asymmetric_quantize_inputs")};
  return weighted_sum(call, sum, swaps_x ? swap_axes(call[0], -1, -2) : call[0],
                      [&](const Tensor& x, const Tensor& y) { return matmul(x, y, false, swaps_y); });
}

}  // namespace

OpDefs product_ops() {
  static constexpr OpDef kOps[] = {
      {"BATCH_MATMUL", batch_matmul_op, Operands::Levels},
      {"FULLY_CONNECTED", fully_connected_op, Operands::Levels},
  };
  return kOps;
}

}  // namespace weft::tflite
