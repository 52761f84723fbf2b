#include "onnx/op_call.h"
#include "ops/index_check.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

/// The classes are on axis 1.
Tensor negative_log_likelihood(const OpCall& call, const Tensor& log_probabilities) {
  const Tensor& labels = call[1];
  Shape expected = log_probabilities.shape().with(1, 1);
  expected.erase(1);
  ensure_shape(labels, expected);
  const Tensor counts = call.has_attr("ignore_index") ? not_equal(labels, call.int_attr("ignore_index")) : Tensor(true);
  const Tensor classes = in_range({}, where(counts, labels, 0), log_probabilities.dim(1), 0, "label");
  const Tensor picked = squeeze(take_along_axis(log_probabilities, expand_dims(classes, 1), 1, OutOfRange::Zero), 1);
  const Tensor weights =
      call.has(2) ? gather(ensure_shape(call[2], {log_probabilities.dim(1)}), classes, 0, 0, OutOfRange::Zero)
                  : ones_like(picked);
  Tensor losses = where(counts, -picked * weights, 0.0F);
  const std::string_view reduction = call.string_attr("reduction");
  if (reduction == "none") return losses;
  return reduction == "sum" ? sum(losses) : sum(losses) / sum(where(counts, weights, 0.0F));
}

Tensor likelihood_loss_op(OpCall& call) { return negative_log_likelihood(call, call[0]); }

Tensors cross_entropy_loss_op(OpCall& call) {
  const Tensor log_probabilities = log_softmax(call[0], 1);
  return {negative_log_likelihood(call, log_probabilities), log_probabilities};
}

}  // namespace

OpDefs loss_ops() {
  static constexpr OpDef kOps[] = {
      {"NegativeLogLikelihoodLoss", {12}, 3, "ignore_index reduction=mean|sum|none", likelihood_loss_op},
      {"SoftmaxCrossEntropyLoss", {12}, 3, "ignore_index reduction=mean|sum|none", cross_entropy_loss_op},
  };
  return kOps;
}

}  // namespace weft::onnx
