#include "train/comparison.h"

#include "weft/ops/creation.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::train {

AlignedPair align(const Check& check, const Tensor& y_true, const Tensor& y_pred) {
  AlignedPair pair{cast(y_true, DType::Float32), cast(y_pred, DType::Float32)};
  if (y_pred.shape().append(1) == y_true.shape()) pair.y_pred = expand_dims(pair.y_pred, -1);
  if (y_true.shape().append(1) == y_pred.shape()) pair.y_true = expand_dims(pair.y_true, -1);
  check(pair.y_true.shape() == pair.y_pred.shape(), "the targets have shape {}, but the predictions {}{}",
        y_true.shape(), y_pred.shape(),
        y_pred.rank() > 1 && y_true.size() * y_pred.dim(-1) == y_pred.size()
            ? ". For class numbers, use sparse_categorical_crossentropy"
            : "");
  return pair;
}

Tensor class_numbers(const Check& check, const Tensor& y_true, const Tensor& y_pred) {
  check(y_pred.rank() > 0, "the predictions need an axis of classes");
  const Shape samples = y_pred.shape().drop_last(1);
  check(y_true.shape() == samples || y_true.shape() == samples.append(1),
        "predictions of shape {} need class numbers of shape {}, got {}", y_pred.shape(), samples, y_true.shape());
  return reshape(cast(y_true, DType::Int32), samples);
}

Tensor spread_weights(const Check& check, const Tensor& weights, const Shape& values) {
  Shape shape = weights.shape();
  if (shape.rank() == values.rank() + 1 && shape.back() == 1) shape = shape.drop_last(1);
  check(shape.rank() <= values.rank() && shape == values.slice(0, shape.rank()),
        "weights of shape {} do not fit samples of shape {}", weights.shape(), values);
  shape = shape.append(Ints::filled(values.size() - shape.size(), 1));
  return broadcast_to(reshape(cast(weights, DType::Float32), shape), values);
}

Tensor cosine_between(const Tensor& a, const Tensor& b, int axis, Library library) {
  // Each library has its own floor for the squared length that it divides by.
  const float least = library == Library::Tfjs ? 1e-7f : library == Library::Keras2 ? 1e-12f : 1e-14f;
  return sum(l2_normalize(a, axis, least) * l2_normalize(b, axis, least), axis);
}

}  // namespace weft::train
