#include "autodiff/tape.h"

#include <algorithm>

#include "autodiff/rules.h"
#include "core/check.h"

namespace weft::autodiff {
namespace {

bool changes_nothing(const Operation& op, std::span<const Tensor> inputs) {
  return (op.is(Prim::Reshape) || op.is(Prim::Cast) || op.is(Prim::Broadcast)) && op.type == type_of(inputs[0]);
}

void propagate_custom(const TapeEntry& entry, const Tensor& dy, std::span<GradientSum* const> sums) {
  const Check check{"custom_grad"};
  const Tensors grads = entry.custom(dy);
  check(grads.size() == entry.inputs.size(), "the gradient function gave {} tensors for {} inputs", grads.size(),
        entry.inputs.size());
  for (std::size_t i = 0; i < grads.size(); ++i) {
    if (sums[i] == nullptr || !grads[i].defined()) continue;
    check(type_of(grads[i]) == type_of(entry.inputs[i]), "input {} is {}, but its gradient is {}", i,
          to_string(type_of(entry.inputs[i])), to_string(type_of(grads[i])));
    sums[i]->add(grads[i]);
  }
}

}  // namespace

Tensors backward(Tape tape, int result, const Tensor& dy, const std::vector<int>& sources) {
  return backward(std::move(tape), std::vector{result}, Tensors{dy}, sources);
}

Tensors backward(Tape tape, const std::vector<int>& results, const Tensors& dys, const std::vector<int>& sources) {
  std::vector<GradientSum> sums(tape.size());
  int last = -1;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i] >= 0) sums[results[i]].add(dys[i]);
    last = std::max(last, results[i]);
  }
  std::vector<GradientSum*> targets;
  for (int position = last; position >= 0; --position) {
    if (tape[position].inputs.empty()) continue;
    // Letting go of each entry in turn frees its values as early as possible.
    const TapeEntry entry = std::move(tape[position]);
    targets.clear();
    for (const int link : entry.links) targets.push_back(link < 0 ? nullptr : &sums[link]);
    if (entry.op && entry.op->is(Prim::Loop)) {
      propagate_loop(entry.output, entry.inputs, sums[position], targets);
      continue;
    }
    const Tensor gradient = sums[position].take(type_of(entry.output));
    if (!gradient.defined()) continue;
    if (entry.custom) {
      propagate_custom(entry, gradient, targets);
    } else {
      propagate({*entry.op, entry.inputs, entry.output, gradient}, targets);
    }
  }
  Tensors grads;
  for (const int source : sources)
    grads.push_back(source < 0 ? Tensor() : sums[source].take(type_of(tape[source].output)));
  return grads;
}

Recorder::Recorder(Tape& tape) : tape_(tape) {
  for (int position = 0; position < std::ssize(tape); ++position) {
    const TapeEntry& entry = tape[position];
    positions_[&Node::of(entry.output)] = position;
    // An input may be an alias of the entry that it links to.
    for (std::size_t i = 0; i < entry.links.size(); ++i) {
      if (entry.links[i] >= 0) positions_[&Node::of(entry.inputs[i])] = entry.links[i];
    }
  }
}

int Recorder::watch(const Tensor& tensor) {
  tape_.push_back({.output = tensor});
  return positions_[&Node::of(tensor)] = static_cast<int>(tape_.size()) - 1;
}

int Recorder::find(const Tensor& tensor) const {
  const auto found = positions_.find(&Node::of(tensor));
  return found == positions_.end() ? -1 : found->second;
}

TapeEntry* Recorder::append(std::optional<Operation> op, std::span<const Tensor> inputs, const Tensor& output) {
  std::vector<int> links;
  for (const Tensor& input : inputs) links.push_back(find(input));
  if (std::all_of(links.begin(), links.end(), [](int link) { return link < 0; })) return nullptr;
  positions_[&Node::of(output)] = static_cast<int>(tape_.size());
  tape_.push_back({output, std::move(op), Tensors(inputs.begin(), inputs.end()), std::move(links)});
  return &tape_.back();
}

void Recorder::add_custom(const Tensors& inputs, const Tensor& output,
                          const std::function<Tensors(const Tensor&)>& gradient) {
  if (TapeEntry* entry = append(std::nullopt, inputs, output)) entry->custom = gradient;
}

void Recorder::on_record(const Operation& op, std::span<const Tensor> inputs, const Tensor& output) {
  if (positions_.empty() || !is_differentiable(op.dtype())) return;
  if (!changes_nothing(op, inputs)) {
    append(op, inputs, output);
  } else if (const int position = find(inputs[0]); position >= 0) {
    // Sharing the entry lets `GradientSum` see all uses of the value together.
    positions_[&Node::of(output)] = position;
    aliases_.push_back(output);
  }
}

void Recorder::on_variable_read(const Variable& variable, const Tensor& value) {
  if (variable_hook) variable_hook(variable, value);
}

}  // namespace weft::autodiff
