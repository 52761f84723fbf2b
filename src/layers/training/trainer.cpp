#include "layers/training/trainer.h"

#include <algorithm>

#include "core/check.h"
#include "distributed/job.h"
#include "layers/text_nodes.h"
#include "train/logit_finder.h"
#include "train/optimizer_state.h"
#include "weft/ops/math.h"

namespace weft::training {
namespace {

std::vector<Variable> trainable_among(std::vector<Variable> weights) {
  std::erase_if(weights, [](const Variable& weight) { return !weight.trainable(); });
  return weights;
}

Tensors run_step(const CompiledFunction& alone, const distributed::ParallelFunction& together, Batch batch) {
  if (!batch.fraction) return alone(batch.tensors);
  distributed::require_agreement("a step", fmt::format("a batch of {} samples", batch.samples));
  batch.tensors.emplace_back(*batch.fraction);
  return together(batch.tensors, distributed::tensor_transport());
}

/// The weights that a forward pass changes by itself, such as batch normalization's averages.
class RunningStatistics {
 public:
  explicit RunningStatistics(const std::vector<ModelWeight>& weights) {
    for (const ModelWeight& weight : weights) {
      const Variable& variable = weight.variable;
      if (!variable.trainable() && variable.dtype() == DType::Float32) before_.emplace_back(variable, variable.value());
    }
  }

  std::vector<Variable> changed() const {
    std::vector<Variable> variables;
    for (const auto& [variable, value] : before_) {
      if (&Node::of(variable.value()) != &Node::of(value)) variables.push_back(variable);
    }
    return variables;
  }

 private:
  std::vector<std::pair<Variable, Tensor>> before_;
};

/// Makes the gradients, the figures and the running statistics those of the whole batch.
void combine_ranks(const RankShare& share, std::vector<VariableGrad>& grads, Tensors& figures,
                   const std::vector<Variable>& statistics) {
  Tensors terms = figures;
  for (const Variable& variable : statistics) terms.push_back(variable * share.fraction);
  // The backward pass reaches the last layers first.
  std::for_each(grads.rbegin(), grads.rend(), [&](const VariableGrad& entry) { terms.push_back(entry.grad); });
  const Tensors sums = share.sum_over_ranks(terms);
  auto next = sums.begin();
  for (Tensor& figure : figures) figure = *next++;
  for (const Variable& variable : statistics) variable.assign(*next++);
  std::for_each(grads.rbegin(), grads.rend(), [&](VariableGrad& entry) { entry.grad = *next++; });
}

/// Each rank normalizes its own part of a batch.
void refuse_synchronized_statistics(const Layer& model) {
  for (const Layer& layer : layer_impl::layers_within(model)) {
    Check{layer.name()}(!layer.trainable() || !layer_impl::state_of(layer).config.get_bool("synchronized", false),
                        "weft lacks synchronized = true when several ranks train together");
  }
}

/// An entry for each trainable weight, with a gradient or without, since saved state is found by position among them.
std::vector<VariableGrad> for_each_weight(const std::vector<Variable>& trainable,
                                          const std::vector<VariableGrad>& grads) {
  std::vector<VariableGrad> all;
  auto next = grads.begin();
  for (const Variable& variable : trainable) {
    all.push_back(next != grads.end() && next->variable == variable ? *next++ : VariableGrad{variable});
  }
  return all;
}

}  // namespace

Trainer::Trainer(const LayersModel::State& state, const train::CompileOptions& options, std::size_t input_count)
    : model(state),
      optimizer(options.optimizer),
      objective(options, state.output_names(), state.origin),
      input_count_(input_count),
      output_names_(state.output_names()),
      train_alone_([this](const Tensors& arguments) { return record_training(arguments, nullptr); }),
      test_alone_([this](const Tensors& arguments) { return record_test(arguments, nullptr); }),
      train_together_([this](const Tensors& arguments, auto& sums) { return record_training(arguments, &sums); }),
      test_together_([this](const Tensors& arguments, auto& sums) { return record_test(arguments, &sums); }) {}

bool Trainer::is_current() const {
  return output_names_ == model.output_names() &&
         (traced_for_.empty() || traced_for_ == trainable_among(model.layer.weights()));
}

bool Trainer::prepare_for_plan(Batch& batch, bool training) const {
  const layer_impl::Network& network = layer_impl::network_of(model.layer);
  const layer_impl::TextResults text =
      layer_impl::run_text_nodes(network, std::span(batch.tensors).first(input_count_), network.outputs, training);
  batch.tensors.insert(batch.tensors.begin() + static_cast<std::ptrdiff_t>(input_count_), text.values.begin(),
                       text.values.end());
  Check{model.layer.name()}(text.fit_a_plan || !batch.fraction,
                            "several ranks cannot train a model that works on strings amid its other layers");
  return text.fit_a_plan;
}

Tensors Trainer::train(Batch batch) const {
  if (!prepare_for_plan(batch, true)) return record_training(batch.tensors, nullptr);
  return run_step(train_alone_, train_together_, std::move(batch));
}

Tensors Trainer::test(Batch batch) const {
  if (!prepare_for_plan(batch, false)) return record_test(batch.tensors, nullptr);
  return run_step(test_alone_, test_together_, std::move(batch));
}

Tensors Trainer::prepared_inputs_of(const Tensors& arguments) const {
  const std::size_t count = input_count_ + layer_impl::network_of(model.layer).text.nodes.size();
  return {arguments.begin(), arguments.begin() + static_cast<std::ptrdiff_t>(count)};
}

void Trainer::assign_averages() const {
  train::Optimizer::State::of(optimizer).assign_averages(trainable_among(model.layer.weights()));
}

Tensors Trainer::inputs_of(const Tensors& batch) const {
  return {batch.begin(), batch.begin() + static_cast<std::ptrdiff_t>(input_count_)};
}

BatchFormat Trainer::format(std::string_view subject, bool data_parallel) const {
  return {subject, input_count_, &objective, data_parallel && distributed::size() > 1};
}

Tensors Trainer::record_figures(const Tensors& arguments, distributed::RankSums* sums, bool training) const {
  const Tensors inputs = prepared_inputs_of(arguments);
  const auto first_target = arguments.begin() + std::ssize(inputs);
  const auto first_weight = first_target + static_cast<std::ptrdiff_t>(objective.output_count());
  Targets targets{{first_target, first_weight}, {first_weight, arguments.end() - (sums != nullptr ? 1 : 0)}};
  if (sums != nullptr) targets.share.emplace(RankShare{arguments.back(), *sums});

  const train::LogitFinder logits;
  const ForwardPass pass = model.forward(inputs, training);
  Tensors penalties = pass.losses;
  // TF.js leaves the regularizers out of a test loss, and Keras does not.
  if (training || model.origin != Library::Tfjs) {
    for (const ModelWeight& weight : model.weights()) {
      if (weight.regularizer.defined()) penalties.push_back(weight.regularizer(weight.variable));
    }
  }
  return objective.figures(pass, targets, penalties);
}

Tensors Trainer::record_test(const Tensors& arguments, distributed::RankSums* sums) const {
  const Tensors figures = record_figures(arguments, sums, false);
  return sums != nullptr ? (*sums)(figures) : figures;
}

Tensors Trainer::record_training(const Tensors& arguments, distributed::RankSums* sums) const {
  const Check check{model.layer.name()};
  check(optimizer.defined(), "it was compiled without an optimizer, so it cannot be trained");
  if (sums != nullptr) refuse_synchronized_statistics(model.layer);
  model.build(prepared_inputs_of(arguments));
  const std::vector<ModelWeight> weights = model.weights();
  const std::vector<Variable> trainable = trainable_among(model.layer.weights());
  check(!trainable.empty(), "it has no trainable weights");
  if (traced_for_.empty()) traced_for_ = trainable;

  const RunningStatistics statistics(weights);
  Tensors figures;
  const auto loss = [&] { return (figures = record_figures(arguments, sums, true))[0]; };
  std::vector<VariableGrad> grads = variable_grads(loss, trainable).grads;
  if (sums != nullptr) combine_ranks({arguments.back(), *sums}, grads, figures, statistics.changed());
  optimizer.apply_gradients(for_each_weight(trainable, grads));
  for (const auto& [variable, regularizer, constraint] : weights) {
    if (constraint.defined() && variable.trainable()) variable.assign(constraint(variable));
  }
  return figures;
}

}  // namespace weft::training
