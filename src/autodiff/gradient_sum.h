#pragma once

#include <vector>

#include "core/primitive.h"
#include "weft/tensor.h"

namespace weft::autodiff {

/// Adds up the gradients that reach one value. Those of slices and of products are collected first, since one
/// concatenation or one large product costs far less than many small ones.
class GradientSum {
 public:
  void add(const Tensor& gradient);
  /// `gradient` is for the part of the value that this slice reads.
  void add_slice(const Tensor& gradient, const SliceAttrs& slice) { slices_.push_back({gradient, slice}); }
  /// Adds `transpose(left) * right`, both matrices.
  void add_product(const Tensor& left, const Tensor& right) {
    lefts_.push_back(left);
    rights_.push_back(right);
  }

  /// For a Loop: the gradient of one of its results.
  void add_result(const LoopResultAttrs& result, const Tensor& gradient) { results_.push_back({result, gradient}); }

  struct OfResult {
    LoopResultAttrs result;
    Tensor gradient;
  };
  std::vector<OfResult> take_results() { return std::exchange(results_, {}); }
  /// Removes the products from the sum, and returns their left and right operands.
  std::pair<Tensors, Tensors> take_products() { return {std::exchange(lefts_, {}), std::exchange(rights_, {})}; }

  /// The total, or an undefined tensor if nothing was added. This leaves the sum empty.
  Tensor take(const TensorType& type);

 private:
  struct Part {
    Tensor gradient;
    SliceAttrs slice;
  };

  void join_slices(const TensorType& type);
  /// Concatenates parts that differ only along `axis`. Returns those that overlap others, and so are still to add.
  std::vector<Part> join_along(int axis, std::vector<Part> parts, const TensorType& type);
  void add_padded(const Part& part, const TensorType& type);
  void join_products();

  Tensor total_;
  std::vector<Part> slices_;
  Tensors lefts_;
  Tensors rights_;
  std::vector<OfResult> results_;
};

}  // namespace weft::autodiff
