#include "weft/ops/pool.h"

#include "ops/arguments.h"
#include "ops/gradient_kernels.h"
#include "ops/primitives.h"
#include "ops/window.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

class Pooling {
 public:
  Pooling(std::string_view name, int spatial_axes, const Tensor& x, const PoolOptions& options)
      : check_{name},
        layout_(check_, x.shape(), spatial_axes, options.data_format),
        dtype_(x.dtype()),
        input_(layout_.to_primitive(is_integer(dtype_) && element_bytes(dtype_) == 8 ? cast(x, DType::Float64)
                                                                                     : as_float(check_, x))),
        placement_(place_window(check_, input_.shape(),
                                {spatial_axes, options.window, options.strides, options.dilations, options.padding})) {}

  Tensor largest() const { return layout_.from_primitive(prim::convert(pool(PoolOp::Max, input_.dtype()), dtype_)); }
  Tensor average() const { return layout_.from_primitive(pool(PoolOp::Average, input_.dtype())); }

  Tensor flat_positions(bool include_batch) const {
    const Shape& shape = input_.shape();
    const std::int64_t image_size = shape.drop_first(1).elements();
    checked_int32(check_, include_batch ? shape.elements() : image_size);
    Tensor positions = pool(PoolOp::ArgMax, DType::Int32) * shape.back() + prim::iota(shape.back());
    if (include_batch) positions += prim::iota(shape[0], 0, shape.rank()) * image_size;
    return layout_.from_primitive(positions);
  }

  Tensor gradient(PoolOp op, const Tensor& dy) const {
    const Tensor converted = layout_.to_primitive(cast(as_real(check_, dy), input_.dtype()));
    check_(converted.shape() == placement_.output, "the pool takes {} to {}, not to {} (all with channels last)",
           input_.shape(), placement_.output, converted.shape());
    return layout_.from_primitive(
        record({Prim::PoolGrad, type_of(input_), PoolAttrs{op, placement_.window}}, {converted, input_}));
  }

 private:
  Tensor pool(PoolOp op, DType dtype) const {
    return record({Prim::Pool, {placement_.output, dtype}, PoolAttrs{op, placement_.window}}, {input_});
  }

  Check check_;
  ImageLayout layout_;
  DType dtype_;
  Tensor input_;
  WindowPlacement placement_;
};

}  // namespace

Tensor max_pool1d(const Tensor& x, const PoolOptions& options) {
  return Pooling("max_pool1d", 1, x, options).largest();
}
Tensor avg_pool1d(const Tensor& x, const PoolOptions& options) {
  return Pooling("avg_pool1d", 1, x, options).average();
}
Tensor max_pool(const Tensor& x, const PoolOptions& options) { return Pooling("max_pool", 2, x, options).largest(); }
Tensor avg_pool(const Tensor& x, const PoolOptions& options) { return Pooling("avg_pool", 2, x, options).average(); }
Tensor max_pool3d(const Tensor& x, const PoolOptions& options) {
  return Pooling("max_pool3d", 3, x, options).largest();
}
Tensor avg_pool3d(const Tensor& x, const PoolOptions& options) {
  return Pooling("avg_pool3d", 3, x, options).average();
}

ValuesAndIndices max_pool_with_argmax(const Tensor& x, const PoolOptions& options, bool include_batch_in_index) {
  const Pooling pooling("max_pool_with_argmax", 2, x, options);
  return {pooling.largest(), pooling.flat_positions(include_batch_in_index)};
}

Tensor max_pool_grad(const Tensor& dy, const Tensor& x, const PoolOptions& options) {
  return Pooling("max_pool_grad", 2, x, options).gradient(PoolOp::Max, dy);
}

Tensor avg_pool_grad(const Tensor& dy, const Tensor& x, const PoolOptions& options) {
  return Pooling("avg_pool_grad", 2, x, options).gradient(PoolOp::Average, dy);
}

Tensor max_pool3d_grad(const Tensor& dy, const Tensor& x, const PoolOptions& options) {
  return Pooling("max_pool3d_grad", 3, x, options).gradient(PoolOp::Max, dy);
}

Tensor avg_pool3d_grad(const Tensor& dy, const Tensor& x, const PoolOptions& options) {
  return Pooling("avg_pool3d_grad", 3, x, options).gradient(PoolOp::Average, dy);
}

}  // namespace weft
