#include "layers/training/batches.h"

#include "data/rows.h"
#include "data/shuffling.h"
#include "data/stream.h"
#include "engine/random_scope.h"
#include "train/comparison.h"
#include "train/losses.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::training {
namespace {

Tensor weights_of_classes(const Tensor& y, const train::Loss& loss, const std::map<std::int32_t, float>& class_weight) {
  const bool one_hot = y.rank() > 1 && y.dim(-1) > 1 && !loss.name.starts_with("sparse");
  const Tensor classes = one_hot ? arg_max(y, -1) : cast(round(cast(y, DType::Float32)), DType::Int32);
  std::vector<float> weights;
  for (const std::int32_t label : classes.data<std::int32_t>()) {
    const auto found = class_weight.find(label);
    weights.push_back(found == class_weight.end() ? 1 : found->second);
  }
  return tensor(weights, classes.shape());
}

/// Either may be undefined, and one may be for samples while the other is for time steps.
Tensor combine_weights(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() ? a : b;
  const Tensor& finer = a.rank() > b.rank() ? a : b;
  const Tensor& coarser = a.rank() > b.rank() ? b : a;
  return cast(finer, DType::Float32) * train::spread_weights(Check{"sample_weight"}, coarser, finer.shape());
}

data::Shard own_shard() { return {distributed::rank(), distributed::size()}; }

/// The batch of rows `first` to `first + count`, or of the rows that those entries of `order` name.
Batch take_batch(const Tensors& arranged, std::int64_t first, std::int64_t count, std::span<const std::int32_t> order,
                 bool shared) {
  Batch batch{.samples = count};
  if (shared) {
    batch.fraction = own_shard().fraction_of(count);
    const data::RowSpan own = own_shard().rows_of(count);
    first += own.first;
    count = own.count;
  }
  batch.tensors.reserve(arranged.size() + 1);
  for (const Tensor& x : arranged) {
    batch.tensors.push_back(order.empty() ? data::row_range(x, first, count)
                                          : data::pick_rows(x, order.subspan(first, count)));
  }
  return batch;
}

Batch batch_of_example(const data::PendingExample& pending, const BatchFormat& format) {
  const Tensors example = pending.load();
  const auto inputs = static_cast<std::ptrdiff_t>(format.inputs);
  const auto outputs = static_cast<std::ptrdiff_t>(format.objective->output_count());
  Check{format.subject}(std::ssize(example) == inputs + outputs || std::ssize(example) == inputs + 2 * outputs,
                        "a batch must hold {} inputs, {} targets and perhaps their weights, but has {} tensors", inputs,
                        outputs, example.size());
  const auto targets = example.begin() + inputs;
  const auto weights = targets + outputs;
  Tensors arranged = format.arrange({example.begin(), targets}, {targets, weights}, {weights, example.end()});
  if (!pending.whole_rows) return whole_batch(arranged, format);
  return {std::move(arranged), *pending.whole_rows, own_shard().fraction_of(*pending.whole_rows)};
}

}  // namespace

Tensors BatchFormat::arrange(const Tensors& x, const Tensors& y, const Tensors& sample_weight) const {
  const Check check{subject};
  const std::size_t outputs = objective->output_count();
  check(x.size() == inputs, "the model has {} inputs, but got {}", inputs, x.size());
  check(y.size() == outputs, "the model has {} outputs, but got {} targets", outputs, y.size());
  check(sample_weight.empty() || sample_weight.size() == outputs, "there are {} sample weights for {} outputs",
        sample_weight.size(), outputs);
  check(class_weight.empty() || class_weight.size() == outputs, "there are {} sets of class weights for {} outputs",
        class_weight.size(), outputs);
  Tensors arranged = x;
  arranged.insert(arranged.end(), y.begin(), y.end());
  const std::int64_t samples = data::row_count(subject, arranged);
  check(samples > 0, "there are no samples");
  if (sample_weight.empty() && class_weight.empty()) return arranged;
  for (std::size_t i = 0; i < outputs; ++i) {
    const bool by_class = !class_weight.empty() && !class_weight[i].empty();
    const Tensor weight =
        combine_weights(sample_weight.empty() ? Tensor() : sample_weight[i],
                        by_class ? weights_of_classes(y[i], objective->loss(i), class_weight[i]) : Tensor());
    arranged.push_back(weight.defined() ? weight : ones({samples}));
  }
  data::row_count(subject, arranged);
  return arranged;
}

Batch whole_batch(const Tensors& arranged, const BatchFormat& format) {
  return take_batch(arranged, 0, arranged[0].dim(0), {}, format.shared);
}

BatchSource tensor_batches(const Tensors& arranged, const BatchFormat& format, const TensorBatchOptions& options) {
  Check{format.subject}(options.batch_size > 0, "the batch size must be positive, got {}", options.batch_size);
  evaluate(arranged);
  const std::int64_t samples = arranged[0].dim(0);
  const std::int64_t size = std::min(options.batch_size, samples);
  const std::int64_t batches = (samples + size - 1) / size;
  const auto open = [=, shared = format.shared](std::uint64_t seed, std::int64_t pass,
                                                std::int64_t skipped) -> BatchReader {
    std::vector<std::int32_t> order;
    if (options.shuffle) order = data::Shuffler(seed, pass).permutation(samples);
    return [=, order = std::move(order), next = skipped]() mutable -> std::optional<Batch> {
      if (next >= batches) return std::nullopt;
      const std::int64_t first = size * next++;
      return take_batch(arranged, first, std::min(size, samples - first), order, shared);
    };
  };
  return {open, batches,
          fmt::format("{} samples in {}batches of {}", samples, options.shuffle ? "shuffled " : "", size)};
}

BatchSource dataset_batches(const data::Dataset& dataset, const BatchFormat& format) {
  const auto open = [dataset, format](std::uint64_t seed, std::int64_t pass, std::int64_t skipped) -> BatchReader {
    // With a stream of its own, a dataset that shuffles or augments gives the same batches on each rank and each run.
    RandomState stream{.seed = data::Shuffler(seed, pass).next()};
    const RandomScope opening(stream);
    const data::Stream batches = data::stream_of(dataset.read(pass));
    const data::Demand demand = format.shared ? data::Demand{data::Demand::kSomeRows, own_shard()} : data::Demand{};
    while (skipped > 0 && batches(demand)) --skipped;
    return [batches, demand, format, stream]() mutable -> std::optional<Batch> {
      const RandomScope reading(stream);
      const std::optional<data::PendingExample> example = batches(demand);
      if (!example) return std::nullopt;
      return batch_of_example(*example, format);
    };
  };
  return {open, dataset.size(), "a dataset"};
}

}  // namespace weft::training
