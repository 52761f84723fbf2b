#include "train/joint_losses.h"

#include "core/check.h"
#include "weft/ops.h"

namespace weft::train {
namespace {

/// The logarithm of zero, but finite, so that gradients stay so.
constexpr float kImpossible = -1e30f;

Tensor shifted_states(const Tensor& x, std::int64_t count, const Tensor& fill) {
  return slice_axis(pad(x, {{0, 0}, {count, 0}}, fill), 1, 0, x.dim(1));
}

}  // namespace

Tensor ctc_loss(const Tensor& labels, const Tensor& logits, const Tensor& label_lengths, const Tensor& logit_lengths,
                std::int64_t blank) {
  const Check check{"ctc"};
  check(labels.rank() == 2 && logits.rank() == 3 && labels.dim(0) == logits.dim(0),
        "it needs labels [batch, length] and logits [batch, steps, classes], got {} and {}", labels.shape(),
        logits.shape());
  if (blank < 0) blank += logits.dim(2);
  // The states are a blank, the first label, a blank, and so on to a last blank.
  const std::int64_t count = 2 * labels.dim(1) + 1;
  const Tensor positions = range(0, static_cast<double>(count), 1, DType::Int32);
  const Tensor last = reshape(label_lengths * 2, {-1, 1}), steps = reshape(logit_lengths, {-1, 1});
  const Tensor spread = pad(repeat(labels, 2, 1), {{0, 0}, {1, 0}});
  const Tensor states = where(logical_and(positions % 2 == 1, positions < last), spread, blank);
  const Tensor may_skip = logical_and(positions % 2 == 1, states != shifted_states(states, 2, -1));
  const Tensors emissions = unstack(gather(log_softmax(logits), states, 2, 1), 1);

  // As in TensorFlow, labels that cannot fit in the steps give a large loss, and not an infinite one.
  constexpr float kUnlikelyStart = -706.8936f;
  Tensor paths = broadcast_to(where(positions == 0, 0.0f, kUnlikelyStart), states.shape());
  for (std::size_t step = 0; step < emissions.size(); ++step) {
    const Tensor skipped = where(may_skip, shifted_states(paths, 2, kImpossible), kImpossible);
    const Tensor reached = log_sum_exp(stack({paths, shifted_states(paths, 1, kImpossible), skipped}), 0);
    paths = where(steps > static_cast<int>(step), reached + emissions[step], paths);
  }
  return -log_sum_exp(where(logical_or(positions == last, positions == last - 1), paths, kImpossible), 1);
}

Tensor circle_loss(const Tensor& labels, const Tensor& embeddings, double gamma, double margin, bool skips_own_pair) {
  Check{"circle"}(embeddings.rank() == 2 && labels.size() == embeddings.dim(0),
                  "it needs one label for each row of the embeddings, got the shapes {} and {}", labels.shape(),
                  embeddings.shape());
  const Tensor distances = relu(1.0f - matmul(embeddings, embeddings, false, true));
  const Tensor same = reshape(labels, {-1, 1}) == flatten(labels);
  const Tensor pairs = skips_own_pair ? logical_and(same, eye(labels.size()) == 0.0f) : same;
  const Tensor pulls = relu(distances + margin) * (distances - margin) * gamma;
  const Tensor pushes = relu(1 + margin - distances) * (1 - margin - distances) * gamma;
  return softplus(log_sum_exp(where(pairs, pulls, kImpossible), 1) + log_sum_exp(where(same, kImpossible, pushes), 1));
}

}  // namespace weft::train
