#include "layers/training/objective.h"

#include <algorithm>

#include "train/comparison.h"
#include "train/losses.h"
#include "weft/autodiff.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::training {
namespace {

/// A sum needs no scaling by the rank's fraction of the batch, but must be 0 on a rank that has only a padding sample.
Tensor zero_if_padding(const Tensor& sums, const Targets& targets) {
  return targets.share ? where(targets.share->fraction > 0.0f, sums, 0.0f) : sums;
}

Tensor times_share(const Tensor& mean, const Targets& targets) {
  return targets.share ? mean * targets.share->fraction : mean;
}

/// Runs `compute`, and says in any error which output it was for.
template <class F>
Tensor for_output(const std::string& name, F compute) {
  try {
    return compute();
  } catch (const TraceError&) {
    throw;
  } catch (const Error& error) {
    fail("output '{}': {}", name, error.what());
  }
}

}  // namespace

Objective::Objective(const train::CompileOptions& options, const std::vector<std::string>& outputs, Library library)
    : library_(library), skip_masked_steps_(options.skip_masked_steps || library != Library::Tfjs) {
  const Check check{"compile"};
  const std::size_t count = outputs.size();
  check(options.loss.size() == 1 || options.loss.size() == count,
        "give one loss for all outputs or one for each, but there are {} losses and {} outputs", options.loss.size(),
        count);
  check(options.loss_weights.empty() || options.loss_weights.size() == count,
        "there are {} loss weights for {} outputs", options.loss_weights.size(), count);
  check(options.output_metrics.empty() || options.output_metrics.size() == count,
        "there are {} lists of metrics for {} outputs", options.output_metrics.size(), count);
  add_name("loss");
  for (std::size_t i = 0; i < count; ++i) {
    outputs_.push_back({outputs[i], as_in(library, options.loss[options.loss.size() == 1 ? 0 : i]),
                        options.loss_weights.empty() ? 1 : options.loss_weights[i]});
    if (count > 1) add_name(outputs[i] + "_loss");
    for (const train::Metric& metric : options.metrics) metrics_.push_back({i, metric});
    if (options.output_metrics.empty()) continue;
    for (const train::Metric& metric : options.output_metrics[i]) metrics_.push_back({i, metric});
  }
  for (auto& [output, metric, conclude] : metrics_) {
    metric = as_in(library, std::move(metric));
    conclude = host_op(metric.name, [result = metric.result](std::span<const HostArray> sums, HostArray& figure) {
      const std::vector<double> totals(sums[0].data().begin(), sums[0].data().end());
      figure.mutable_data()[0] = static_cast<float>(result(totals));
    });
    // Keras 2 saves the name with its prefix.
    const std::string prefix = count > 1 ? outputs[output] + "_" : "";
    add_name(library == Library::Keras2 && metric.name.starts_with(prefix) ? metric.name : prefix + metric.name);
  }
}

void Objective::add_name(const std::string& name) {
  std::string unique = name;
  for (int copy = 1; std::find(names_.begin(), names_.end(), unique) != names_.end(); ++copy) {
    unique = fmt::format("{}_{}", name, copy);
  }
  names_.push_back(std::move(unique));
}

Tensor Objective::counted_steps(std::size_t output, const ForwardPass& pass, const Targets& targets,
                                bool by_class) const {
  const Tensor counted = skip_masked_steps_ && output < pass.masks.size() ? pass.masks[output] : Tensor();
  const Tensor wanted =
      by_class ? counted_classes(loss(output), targets.values[output], pass.outputs[output]) : Tensor();
  return !wanted.defined() ? counted : counted.defined() ? logical_and(counted, wanted) : wanted;
}

Tensor Objective::output_loss(std::size_t output, const ForwardPass& pass, const Targets& targets) const {
  const train::Reduction reduction = reduction_of(loss(output));
  Tensor values = cast(loss(output)(targets.values[output], pass.outputs[output]), DType::Float32);
  // What each value adds to the divisor of the mean. Undefined for one each.
  Tensor counts = counted_steps(output, pass, targets, true);
  // A loss of the whole batch, such as Dice's, counts for each sample alike.
  if (values.rank() == 0 && (counts.defined() || !targets.weights.empty()))
    values = broadcast_to(values, (counts.defined() ? counts : targets.weights[output]).shape());
  if (counts.defined()) {
    counts = train::spread_weights(Check{"mask"}, counts, values.shape());
    values *= counts;
  }
  if (!targets.weights.empty()) {
    const Tensor weights = train::spread_weights(Check{"sample_weight"}, targets.weights[output], values.shape());
    values *= weights;
    if (reduction == train::Reduction::WeightedMean) counts = counts.defined() ? counts * weights : weights;
  }
  if (!counts.defined() && reduction != train::Reduction::Sum && reduction != train::Reduction::None) {
    return times_share(mean(values), targets);
  }
  Tensor total = zero_if_padding(sum(values), targets);
  if (reduction == train::Reduction::Sum) return total;
  if (reduction == train::Reduction::None) {
    return stop_gradient(times_share(mean(values), targets)) + (total - stop_gradient(total));
  }
  Tensor divisor = zero_if_padding(sum(counts), targets);
  if (targets.share) divisor = targets.share->sum_over_ranks({divisor})[0];
  return total / where(divisor == 0.0f, 1.0f, divisor);
}

Tensor Objective::metric_sums(const OutputMetric& entry, const ForwardPass& pass, const Targets& targets) const {
  const auto& [output, metric, conclude] = entry;
  Tensor weights = metric.weighted && !targets.weights.empty() ? targets.weights[output] : Tensor();
  // In Keras, a metric does not know which class the loss ignores.
  Tensor counted = obeys_mask(metric) ? counted_steps(output, pass, targets, library_ == Library::Tfjs) : Tensor();
  if (counted.defined()) {
    counted = cast(counted, DType::Float32);
    weights =
        weights.defined() ? counted * train::spread_weights(Check{"sample_weight"}, weights, counted.shape()) : counted;
  }
  return zero_if_padding(metric.sums(targets.values[output], pass.outputs[output], weights), targets);
}

Tensors Objective::figures(const ForwardPass& pass, const Targets& targets, const Tensors& penalties) const {
  Tensors figures(1);
  const auto add_to_loss = [&](const Tensor& term) { figures[0] = figures[0].defined() ? figures[0] + term : term; };
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Tensor term = for_output(outputs_[i].name, [&] { return output_loss(i, pass, targets); });
    add_to_loss(outputs_[i].weight == 1 ? term : term * outputs_[i].weight);
    if (outputs_.size() > 1) figures.push_back(term);
  }
  for (const Tensor& penalty : penalties) add_to_loss(times_share(penalty, targets));
  for (const OutputMetric& entry : metrics_) {
    figures.push_back(for_output(outputs_[entry.output].name, [&] { return metric_sums(entry, pass, targets); }));
  }
  return figures;
}

std::optional<double> Objective::batch_weight(std::size_t figure, double samples) const {
  if (library_ == Library::Keras3 && figure > 0) return 1;
  const bool unreduced = reduction_of(loss(figure > 0 ? figure - 1 : 0)) == train::Reduction::None;
  return library_ == Library::Keras2 && unreduced ? std::optional(samples * samples) : std::nullopt;
}

void Objective::add(FigureTotals& totals, const Tensors& figures, std::int64_t samples) const {
  totals.sums.resize(figures.size());
  for (std::size_t i = 0; i < figures.size(); ++i) {
    const std::span<const float> values = figures[i].data();
    std::vector<double>& sums = totals.sums[i];
    sums.resize(std::max(sums.size(), values.size()));
    double weight = i < loss_count() ? static_cast<double>(samples) : 1;
    if (const std::optional<double> own = i < loss_count() ? batch_weight(i, weight) : std::nullopt) {
      sums.resize(2, static_cast<double>(totals.samples));
      sums[1] += weight = *own;
    }
    for (std::size_t j = 0; j < values.size(); ++j) sums[j] += values[j] * weight;
  }
  totals.samples += samples;
}

Tensors Objective::running_sums(const Tensors& figures, std::int64_t samples) const {
  Tensors sums;
  for (const Tensor& figure : figures) sums.push_back(stop_gradient(figure));
  for (std::size_t i = 0; i < loss_count(); ++i) {
    const auto count = static_cast<double>(samples);
    const Tensor weight = static_cast<float>(batch_weight(i, count).value_or(count));
    sums[i] = stack({sums[i] * weight, weight});
  }
  return sums;
}

Tensors Objective::figures_of_sums(const Tensors& sums) const {
  Check{"figures"}(sums.size() == names_.size(), "got {} sums for {} figures", sums.size(), names_.size());
  Tensors figures;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const OutputMetric* entry = i < loss_count() ? nullptr : &metrics_[i - loss_count()];
    if (entry != nullptr && !is_mean(entry->metric)) {
      figures.push_back(entry->conclude({sums[i]}, {}, DType::Float32));
      continue;
    }
    const Tensors terms = unstack(sums[i]);
    figures.push_back(div_no_nan(terms[0], terms[1]));
  }
  return figures;
}

train::Logs Objective::logs(const FigureTotals& totals) const {
  train::Logs logs;
  for (std::size_t i = 0; i < totals.sums.size(); ++i) {
    const double weights = totals.sums[i].size() > 1 ? totals.sums[i][1] : static_cast<double>(totals.samples);
    logs.emplace_back(names_[i], i < loss_count() ? totals.sums[i][0] / weights
                                                  : metrics_[i - loss_count()].metric.result(totals.sums[i]));
  }
  return logs;
}

}  // namespace weft::training
