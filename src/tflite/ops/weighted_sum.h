// What convolutions and dense layers share: a product with weights that may be quantized, and a bias.
#pragma once

#include <functional>

#include "tflite/ops/op_call.h"

namespace weft::tflite {

struct WeightedSum {
  /// Positions among the node's inputs. It may lack the bias.
  int input = 0;
  int weights = 1;
  int bias = 2;
  /// The axis of the weights that becomes the last of the product.
  int output_axis;
  /// For dynamic-range quantization, where only the weights are quantized in the file and the input is quantized on
  /// each run: the axes along which the input shares one scale.
  Ints shared_axes;
  bool asymmetric = true;
};

using Product = std::function<Tensor(const Tensor& x, const Tensor& weights)>;

/// The node's result, with its activation. `x` stands for the input, and may have another shape.
Tensor weighted_sum(OpCall& call, const WeightedSum& sum, const Tensor& x, const Product& product);
/// The product of a float `x` and the weights, in real numbers.
Tensor real_product(OpCall& call, const WeightedSum& sum, const Tensor& x, const Product& product);

}  // namespace weft::tflite
