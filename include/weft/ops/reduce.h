// Reductions and scans. Without axes, a reduction covers them all. A negative axis counts from the end.
#pragma once

#include "weft/tensor.h"

namespace weft {

/// `sum` and `prod` turn bool into int32, and `mean` always gives float32.
Tensor sum(const Tensor& x, const Ints& axes = {}, bool keep_dims = false);
Tensor prod(const Tensor& x, const Ints& axes = {}, bool keep_dims = false);
Tensor mean(const Tensor& x, const Ints& axes = {}, bool keep_dims = false);
Tensor max(const Tensor& x, const Ints& axes = {}, bool keep_dims = false);
Tensor min(const Tensor& x, const Ints& axes = {}, bool keep_dims = false);
Tensor all(const Tensor& x, const Ints& axes = {}, bool keep_dims = false);
Tensor any(const Tensor& x, const Ints& axes = {}, bool keep_dims = false);
Tensor log_sum_exp(const Tensor& x, const Ints& axes = {}, bool keep_dims = false);
/// The first position of the largest, or smallest, value.
Tensor arg_max(const Tensor& x, int axis = 0);
Tensor arg_min(const Tensor& x, int axis = 0);

struct Moments {
  Tensor mean;
  Tensor variance;
};

Moments moments(const Tensor& x, const Ints& axes = {}, bool keep_dims = false);
/// The root of the sum of squares. Over two axes, this is the Frobenius norm.
Tensor euclidean_norm(const Tensor& x, const Ints& axes = {}, bool keep_dims = false);
/// The vector norm of any positive `order`, or of plus or minus infinity. Over two axes it is a matrix norm:
/// 1 for the largest column sum, infinity for the largest row sum, and 2 for Frobenius.
Tensor norm(const Tensor& x, double order = 2, const Ints& axes = {}, bool keep_dims = false);

struct ScanOptions {
  /// Leaves each entry out of its own result.
  bool exclusive = false;
  bool reverse = false;
};

Tensor cumsum(const Tensor& x, int axis = 0, const ScanOptions& options = {});
Tensor cumprod(const Tensor& x, int axis = 0, const ScanOptions& options = {});

}  // namespace weft
