#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"

namespace weft::tf {
namespace {

Values batch_norm_op(OpCall& call) {
  const Tensor& x = call[0];
  const DataFormat format = call.data_format();
  Tensor mean = call[3];
  Tensor variance = call[4];
  Values outputs = {x, mean, variance};
  // Graphs for TF.js may leave the flag out although they are not training, but then they do give the moments.
  if (call.bool_attr("is_training", mean.size() == 0 || call.has_attr("exponential_avg_factor"))) {
    const Tensor last = format == DataFormat::ChannelsFirst ? move_axis(x, 1, -1) : x;
    const Tensor rows = reshape(last, {-1, last.dim(-1)});
    const Moments batch = moments(rows, 0);
    const auto count = static_cast<double>(rows.dim(0));
    const double factor = call.float_attr("exponential_avg_factor", 1.0F);
    const auto averaged = [&](const Tensor& old, const Tensor& now) {
      return factor == 1 ? now : old + (now - old) * factor;
    };
    outputs = {x, averaged(mean, batch.mean), averaged(variance, batch.variance * (count / std::max(count - 1, 1.0)))};
    mean = batch.mean;
    variance = batch.variance;
  }
  const auto shaped = [&](const Tensor& values) { return per_channel(values, x, format); };
  outputs[0] = batch_norm(x, shaped(mean), shaped(variance), shaped(call[2]), shaped(call[1]),
                          call.float_attr("epsilon", 1e-4F));
  outputs.insert(outputs.end(), {mean, variance, mean});
  return outputs;
}

Tensor global_batch_norm_op(OpCall& call) {
  const Tensor scale = call.bool_attr("scale_after_normalization") ? call[4] : Tensor();
  return batch_norm(call[0], call[1], call[2], call[3], scale, call.float_attr("variance_epsilon"));
}

Tensor lrn_op(OpCall& call) {
  return local_response_normalization(call[0], {.depth_radius = call.small_attr("depth_radius", 5),
                                                .bias = call.float_attr("bias", 1.0F),
                                                .alpha = call.float_attr("alpha", 1.0F),
                                                .beta = call.float_attr("beta", 0.5F)});
}

Values cross_entropy_op(OpCall& call) {
  const Tensor& logits = call[0];
  const Tensor labels =
      call[1].dtype() == DType::Int32 ? one_hot(call[1], logits.dim(-1), {.dtype = DType::Float32}) : call[1];
  return {-sum(mul_no_nan(log_softmax(logits), labels), -1), softmax(logits) - labels};
}

}  // namespace

OpDefs normalization_ops() {
  static constexpr OpDef kOps[] = {
      {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", batch_norm_op,
       "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
      {"BatchNormWithGlobalNormalization", global_batch_norm_op},
      {"LRN", lrn_op},
      {"LogSoftmax", +[](const Tensor& x) { return log_softmax(x); }},
      {"Softmax", +[](const Tensor& x) { return softmax(x); }},
      {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", cross_entropy_op, "loss backprop"},
  };
  return kOps;
}

}  // namespace weft::tf
