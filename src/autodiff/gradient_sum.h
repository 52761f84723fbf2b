#pragma once

#include <vector>

#include "core/primitive.h"
#include "weft/tensor.h"

namespace weft::autodiff {

/// Adds up the gradients that reach one value. Some kinds are put off until all have arrived, since together they
/// cost far less than one by one.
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
  /// The lefts and the rights of the products, which are then no longer part of the sum.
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
