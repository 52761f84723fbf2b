// The loss to minimize, and the figures to report: that loss, the loss of each output, and the metrics.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "distributed/parallel_function.h"
#include "layers/model_state.h"
#include "weft/ops/host_op.h"

namespace weft::training {

/// The part that this rank has in a batch that several share.
struct RankShare {
  /// Its fraction of the samples, as a scalar. It is 0 for a rank that has only a padding sample.
  Tensor fraction;
  distributed::RankSums& sum_over_ranks;
};

struct Targets {
  Tensors values;
  /// Empty, or one for each output.
  Tensors weights;
  /// If set, the loss and the figures are this rank's terms of their sums over all ranks.
  std::optional<RankShare> share;
};

/// The figures of many batches, added up.
struct FigureTotals {
  std::int64_t samples = 0;
  std::vector<std::vector<double>> sums;
};

class Objective {
 public:
  /// Throws if the options do not fit the outputs.
  Objective(const train::CompileOptions& options, const std::vector<std::string>& outputs, Library library);

  /// The loss first, then each output's if there are several, then each metric's sums. `penalties` add to the loss.
  Tensors figures(const ForwardPass& pass, const Targets& targets, const Tensors& penalties) const;
  void add(FigureTotals& totals, const Tensors& figures, std::int64_t samples) const;
  train::Logs logs(const FigureTotals& totals) const;

  /// As `add` and `logs`, for a caller that cannot wait for values: sums that add up over batches, and their figures.
  Tensors running_sums(const Tensors& figures, std::int64_t samples) const;
  Tensors figures_of_sums(const Tensors& sums) const;

  const std::vector<std::string>& names() const { return names_; }
  std::size_t output_count() const { return outputs_.size(); }
  const train::Loss& loss(std::size_t output) const { return outputs_[output].loss; }

 private:
  struct Output {
    std::string name;
    train::Loss loss;
    float weight;
  };
  struct OutputMetric {
    std::size_t output;
    train::Metric metric;
    /// Its `result`, as an op.
    HostOp conclude = {};
  };

  void add_name(const std::string& name);
  Tensor output_loss(std::size_t output, const ForwardPass& pass, const Targets& targets) const;
  Tensor metric_sums(const OutputMetric& entry, const ForwardPass& pass, const Targets& targets) const;
  /// Undefined if every step of the output counts. The class that its loss ignores is left out if `by_class` is set.
  Tensor counted_steps(std::size_t output, const ForwardPass& pass, const Targets& targets, bool by_class) const;
  /// How much a batch counts in a loss figure, where Keras does not go by its samples. The second sum adds these up.
  std::optional<double> batch_weight(std::size_t figure, double samples) const;
  std::size_t loss_count() const { return names_.size() - metrics_.size(); }

  std::vector<Output> outputs_;
  std::vector<OutputMetric> metrics_;
  std::vector<std::string> names_;
  Library library_;
  bool skip_masked_steps_;
};

}  // namespace weft::training
