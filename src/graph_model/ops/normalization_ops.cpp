#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "ops/index_check.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"

namespace weft::tf {
namespace {

Values batch_norm_op(OpCall& call) {
  enum : std::uint8_t { X, Scale, Offset, Mean, Variance };
  const Tensor& x = call[X];
  const DataFormat format = call.data_format();
  Tensor mean = call[Mean];
  Tensor variance = call[Variance];
  Values outputs = {x, mean, variance};
  const double factor = call.float_attr("exponential_avg_factor");
  if (call.bool_attr("is_training")) {
    const Tensor last = format == DataFormat::ChannelsFirst ? move_axis(x, 1, -1) : x;
    const Tensor rows = reshape(last, {leading_axes(last, 1).elements(), last.dim(-1)});
    const Moments batch = moments(rows, 0);
    const auto count = static_cast<double>(rows.dim(0));
    const auto averaged = [&](const Tensor& old, const Tensor& now) {
      return factor == 1 ? now : old + (now - old) * factor;
    };
    outputs = {x, averaged(mean, batch.mean), averaged(variance, batch.variance * (count / std::max(count - 1, 1.0)))};
    mean = batch.mean;
    variance = batch.variance;
  }
  const auto shaped = [&](const Tensor& values) { return per_channel(values, x, format); };
  outputs[0] = batch_norm(x, shaped(mean), shaped(variance), shaped(call[Offset]), shaped(call[Scale]),
                          call.float_attr("epsilon"));
  outputs.insert(outputs.end(), {mean, variance, mean});
  return outputs;
}

Tensor global_batch_norm_op(OpCall& call) {
  enum : std::uint8_t { X, Mean, Variance, Beta, Gamma };
  const Tensor scale = call.bool_attr("scale_after_normalization") ? call[Gamma] : Tensor();
  return batch_norm(call[X], call[Mean], call[Variance], call[Beta], scale, call.float_attr("variance_epsilon"));
}

Tensor lrn_op(OpCall& call) {
  return local_response_normalization(call[0], {.depth_radius = call.small_attr("depth_radius"),
                                                .bias = call.float_attr("bias"),
                                                .alpha = call.float_attr("alpha"),
                                                .beta = call.float_attr("beta")});
}

Values cross_entropy_op(OpCall& call) {
  const Tensor& logits = call[0];
  const Tensor logs = log_softmax(logits);
  if (!is_integer(call[1].dtype())) return {-sum(logs * call[1], -1), softmax(logits) - call[1]};
  const Tensor classes = in_range({call.node().op}, call[1], logits.dim(-1), 0, "label");
  const Tensor labels = one_hot(classes, logits.dim(-1), {.dtype = logits.dtype()});
  return {-sum(mul_no_nan(logs, labels), -1), softmax(logits) - labels};
}

}  // namespace

OpDefs normalization_ops() {
  static constexpr OpDef kOps[] = {
      {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", batch_norm_op},
      {"BatchNormWithGlobalNormalization", global_batch_norm_op},
      {"LRN", lrn_op},
      {"LogSoftmax", +[](const Tensor& x) { return log_softmax(x); }},
      {"Softmax", +[](const Tensor& x) { return softmax(x); }},
      {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", cross_entropy_op},
  };
  return kOps;
}

}  // namespace weft::tf
