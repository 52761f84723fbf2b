#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "core/check.h"
#include "core/node.h"
#include "engine/variable_state.h"
#include "train/optimizer_state.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::train {
namespace {

constexpr Check kOptimizerCheck{"optimizer"};

/// An undefined condition counts as true.
void replace_if(const Tensor& condition, Tensor& value, const Tensor& next) {
  value = condition.defined() ? where(condition, next, value) : next;
}

Tensor all_finite(const std::vector<VariableUpdate>& entries) {
  Tensor finite = true;
  for (const VariableUpdate& entry : entries) finite = logical_and(finite, all(is_finite(entry.grad)));
  return finite;
}

/// Takes the gradients in, and turns them into the means so far. Gives whether this step completes an update.
Tensor accumulate(std::vector<VariableUpdate>& entries, std::int64_t steps, const Tensor& count, const Tensor& finite) {
  const Tensor completes = (count + 1) % steps == 0;
  for (auto& [value, grad, slots, name] : entries) {
    const Tensor total = slots.back() + grad;
    replace_if(finite, slots.back(), where(completes, 0.0f, total));
    grad = total / static_cast<float>(steps);
  }
  return finite.defined() ? logical_and(completes, finite) : completes;
}

/// `updates` is the number of updates before this step.
void follow_average(const Averaging& averaging, const Tensor& updates, const Tensor& finite, Tensor& value,
                    Tensor& average) {
  const Tensor moved = average * averaging.momentum + value * (1 - averaging.momentum);
  replace_if(finite, average, averaging.keeps_start ? moved : where(updates == 0, value, moved));
  if (averaging.overwrite_every == 0) return;
  replace_if(finite, value, where((updates + 1) % averaging.overwrite_every == 0, average, value));
}

Variable untrained_variable(const Tensor& value) { return Variable(value, {.trainable = false}); }

/// The factor that brings a norm down to `limit`, or 1 if it is within it.
Tensor shrink_factor(const Tensor& sum_of_squares, float limit) { return limit / maximum(sqrt(sum_of_squares), limit); }

}  // namespace

std::vector<VariableGrad> clip_gradients(std::vector<VariableGrad> grads, const Clip& clip) {
  Check{"clip_gradients"}(clip.value >= 0 && clip.norm >= 0 && clip.global_norm >= 0,
                          "limits must not be negative, got {}, {} and {}", clip.value, clip.norm, clip.global_norm);
  Tensor total = 0.0f;
  for (auto& [variable, grad] : grads) {
    if (clip.value > 0) grad = clip_by_value(grad, -clip.value, clip.value);
    if (clip.norm > 0) grad *= shrink_factor(sum(square(grad)), clip.norm);
    if (clip.global_norm > 0) total += sum(square(grad));
  }
  if (clip.global_norm > 0) {
    const Tensor factor = shrink_factor(total, clip.global_norm);
    for (VariableGrad& entry : grads) entry.grad *= factor;
  }
  return grads;
}

Optimizer::State::State(UpdateRule update_rule, Schedule rate_schedule, const Clip& limits)
    : rule(std::move(update_rule)),
      schedule(std::move(rate_schedule)),
      clip(limits),
      rate(untrained_variable(rule.config.get_number("learningRate"))),
      iterations(untrained_variable(0)) {}

std::vector<Tensors> Optimizer::State::claim(const std::vector<Variable>& variables,
                                             std::vector<SavedSlots>& saved) const {
  std::multimap<std::string_view, std::size_t> by_name;
  for (std::size_t i = 0; i < saved.size(); ++i) by_name.emplace(saved[i].owner_name, i);
  const auto named = std::count_if(variables.begin(), variables.end(),
                                   [&](const Variable& variable) { return by_name.contains(variable.name()); });
  // TF.js renames a variable whose name is taken, so a full set with only some names right also goes by position.
  const bool names_match =
      trusts_names_ || named == std::ssize(variables) || (named > 0 && variables.size() != saved.size());
  std::vector<Tensors> starts(variables.size());
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    if (!names_match) {
      if (i < saved.size()) starts[i] = std::exchange(saved[i].values, {});
    } else if (const auto [first, last] = by_name.equal_range(variable.name()); first != last) {
      starts[i] = std::exchange(saved[first->second].values, {});
      by_name.erase(first);
    }
    for (const Tensor& value : starts[i]) {
      kOptimizerCheck(type_of(value) == TensorType{variable.shape()}, "the saved state for '{}' {} is {}",
                      variable.name(), variable.shape(), to_string(type_of(value)));
    }
    if (!starts[i].empty()) continue;
    for (const SlotSpec& slot : rule.slots)
      starts[i].push_back(slot.starts_as_weight ? variable.value() : fill(variable.shape(), slot.initial_value));
  }
  std::erase_if(saved, [](const SavedSlots& entry) { return entry.values.empty(); });
  return starts;
}

void Optimizer::State::adopt(const std::vector<Variable>& variables) {
  std::vector<Variable> newcomers;
  std::unordered_set<const void*> listed;
  for (const Variable& variable : variables) {
    if (!positions_.contains(variable.id()) && listed.insert(variable.id()).second) newcomers.push_back(variable);
  }
  if (newcomers.empty()) return;
  std::vector<SavedSlots> remaining = unclaimed_;
  const std::vector<Tensors> starts = claim(newcomers, remaining);
  // On copies, so that running out of memory changes nothing.
  std::vector<Slots> slots = slots_;
  std::unordered_map<const void*, std::size_t> positions = positions_;
  for (std::size_t i = 0; i < newcomers.size(); ++i) {
    positions[newcomers[i].id()] = slots.size();
    slots.push_back({newcomers[i]});
    for (const Tensor& value : starts[i]) slots.back().values.push_back(untrained_variable(value));
  }
  slots_ = std::move(slots);
  positions_ = std::move(positions);
  unclaimed_ = std::move(remaining);
}

void Optimizer::State::follow_keras() {
  if (!slots_.empty() || !unclaimed_.empty()) return;
  rule = make_update_rule(rule.class_name, Json(rule.config).set("asKeras", true));
}

Tensor Optimizer::State::advance(std::vector<VariableUpdate>& entries, const Tensor& base_rate,
                                 const Tensor& count) const {
  const Tensor finite = rule.skips_non_finite ? all_finite(entries) : Tensor();
  const bool accumulates = rule.accumulation_steps > 1;
  const Tensor updates = accumulates ? accumulate(entries, rule.accumulation_steps, count, finite) : finite;
  // A schedule counts all steps, and a rule only those that update.
  const Tensor step = cast(count, DType::Float32);
  const Tensor step_rate = schedule.function ? schedule.function(base_rate, step) : base_rate;
  const Tensor updates_so_far = accumulates ? floor_div(count, rule.accumulation_steps) : count;
  const Update update = rule.begin_step(step_rate, cast(updates_so_far, DType::Float32));
  const Tensor kept = rule.weight_decay == 0 ? Tensor() : 1.0f - step_rate * rule.weight_decay;
  std::vector<VariableGrad> grads;
  for (const VariableUpdate& entry : entries) grads.push_back({{}, entry.grad});
  grads = clip_gradients(std::move(grads), clip);
  for (std::size_t k = 0; k < entries.size(); ++k) {
    auto& [value, unclipped, slots, name] = entries[k];
    Tensors values(slots.begin(), slots.begin() + static_cast<std::ptrdiff_t>(rule.own_slots));
    const Tensor decayed = kept.defined() ? value * kept : value;
    const Tensor change = update(grads[k].grad, values, {name, decayed});
    for (std::size_t i = 0; i < values.size(); ++i) replace_if(updates, slots[i], values[i]);
    replace_if(updates, value, decayed - change);
    if (rule.averaging) follow_average(*rule.averaging, updates_so_far, finite, value, slots[rule.own_slots]);
  }
  Tensor next = count;
  replace_if(finite, next, count + 1);
  return next;
}

void Optimizer::State::apply(std::vector<VariableGrad> grads) {
  std::vector<Variable> variables;
  for (const auto& [variable, grad] : grads) {
    variables.push_back(variable);
    if (!grad.defined()) continue;
    kOptimizerCheck(variable.dtype() == DType::Float32, "'{}' is {}, not float32", variable.name(), variable.dtype());
    kOptimizerCheck(type_of(grad) == TensorType{variable.shape()}, "'{}' has shape {}, but its gradient is {}",
                    variable.name(), variable.shape(), to_string(type_of(grad)));
  }
  adopt(variables);
  std::erase_if(grads, [](const VariableGrad& entry) { return !entry.grad.defined(); });

  AssignmentBatch together;
  const auto slots_of = [&](const Variable& variable) -> auto& { return slots_[positions_.at(variable.id())].values; };
  std::vector<VariableUpdate> entries;
  for (const auto& [variable, grad] : grads) {
    entries.push_back({variable, grad, Tensors(slots_of(variable).begin(), slots_of(variable).end()), variable.name()});
  }
  iterations.assign(advance(entries, rate, iterations));
  for (std::size_t k = 0; k < entries.size(); ++k) {
    const Variable& variable = grads[k].variable;
    for (std::size_t i = 0; i < entries[k].slots.size(); ++i) slots_of(variable)[i].assign(entries[k].slots[i]);
    variable.assign(entries[k].value);
  }
  together.commit();
}

void Optimizer::State::assign_averages(const std::vector<Variable>& variables) {
  if (!rule.averaging) return;
  adopt(variables);
  for (const Variable& variable : variables)
    variable.assign(slots_[positions_.at(variable.id())].values[rule.own_slots]);
}

NamedTensors Optimizer::State::weights() const {
  NamedTensors weights{{"iter", iterations}};
  for (std::size_t i = 0; i < rule.slots.size(); ++i) {
    const std::string suffix = "/" + rule.slots[i].suffix;
    for (const Slots& slots : slots_) weights.push_back({slots.owner.name() + suffix, slots.values[i]});
    for (const SavedSlots& saved : unclaimed_) weights.push_back({saved.owner_name + suffix, saved.values[i]});
  }
  return weights;
}

void Optimizer::State::set_weights(const NamedTensors& weights, const std::unordered_set<std::string>& model_names) {
  kOptimizerCheck(!weights.empty() && weights[0].value.rank() == 0, "the first weight must be the step count");
  const std::size_t per_variable = rule.slots.size();
  const std::size_t count = per_variable == 0 ? 0 : (weights.size() - 1) / per_variable;
  kOptimizerCheck(1 + count * per_variable == weights.size(),
                  "{} keeps the step count and {} weights for each variable, but got {} weights", rule.class_name,
                  per_variable, weights.size());
  std::vector<SavedSlots> saved(count);
  for (std::size_t i = 0; i < count; ++i) {
    saved[i].owner_name = weights[1 + i].name.substr(0, weights[1 + i].name.rfind('/'));
    for (std::size_t slot = 0; slot < per_variable; ++slot) {
      saved[i].values.push_back(weights[1 + slot * count + i].value);
    }
  }
  trusts_names_ = std::all_of(saved.begin(), saved.end(),
                              [&](const SavedSlots& entry) { return model_names.contains(entry.owner_name); });
  std::vector<Variable> owners;
  for (const Slots& slots : slots_) owners.push_back(slots.owner);
  const std::vector<Tensors> starts = claim(owners, saved);

  iterations.assign(cast(weights[0].value, DType::Int32));
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    for (std::size_t slot = 0; slot < per_variable; ++slot) slots_[i].values[slot].assign(starts[i][slot]);
  }
  unclaimed_ = std::move(saved);
}

Optimizer::State& Optimizer::state() const {
  kOptimizerCheck(defined(), "there is none. Make one with train::adam() or its kin");
  return *state_;
}

Tensor Optimizer::minimize(const std::function<Tensor()>& loss, const std::vector<Variable>& variables) const {
  // Also for what the forward pass assigns, such as the statistics of batch normalization.
  AssignmentBatch together;
  const VariableGrads result = variable_grads(loss, variables);
  // TF.js finds saved state by position among all trainable variables, with or without a gradient.
  std::vector<Variable> trainable = variables;
  std::erase_if(trainable, [](const Variable& variable) { return !variable.trainable(); });
  state().adopt(trainable);
  state().apply(result.grads);
  together.commit();
  return result.value;
}

void Optimizer::apply_gradients(const std::vector<VariableGrad>& grads) const { state().apply(grads); }

std::int64_t Optimizer::iterations() const { return state().iterations.value().item<std::int32_t>(); }

float Optimizer::learning_rate() const { return state().rate.value().item(); }

void Optimizer::set_learning_rate(float rate) const {
  kOptimizerCheck(std::isfinite(rate) && rate >= 0, "the rate must be finite and not negative, got {}", rate);
  state().rate.assign(rate);
}

NamedTensors Optimizer::weights() const { return state().weights(); }

void Optimizer::set_weights(const NamedTensors& weights) const { state().set_weights(weights); }

}  // namespace weft::train
