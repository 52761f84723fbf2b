#include "backend/cpu/loop_body.h"

#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/gemm/shared_packing.h"
#include "core/weak_table.h"
#include "plan/constants.h"
#include "plan/optimize.h"

namespace weft::cpu {
namespace {

std::vector<int> find_needed_states(const LoopAttrs& loop, std::vector<ValueId> open) {
  const Graph& body = *loop.body;
  std::vector<bool> needed(body.nodes.size());
  std::vector<int> states;
  while (!open.empty()) {
    const ValueId id = open.back();
    open.pop_back();
    if (needed[id]) continue;
    needed[id] = true;
    open.insert(open.end(), body[id].inputs.begin(), body[id].inputs.end());
    if (!body[id].is_leaf()) continue;
    const auto operand = std::find(body.inputs.begin(), body.inputs.end(), id) - body.inputs.begin();
    if (operand >= loop.states) continue;
    states.push_back(static_cast<int>(operand));
    open.push_back(body.outputs[operand]);
  }
  std::sort(states.begin(), states.end());
  return states;
}

/// The operand's value, if it is a constant that is the same in every iteration, which the body can fold and pack.
/// Otherwise null.
BufferPtr constant_invariant(const KernelSpec& spec, int operand) {
  const LoopAttrs& loop = spec.anchor().as<LoopAttrs>();
  return operand >= loop.states + loop.sequences ? spec.graph()[spec.step.inputs[operand]].constant : nullptr;
}

/// Moves the Pack nodes of invariants out of the loop's body, into the graph that it returns.
Graph hoist_packing(Graph& step, const std::vector<ValueId>& invariants) {
  Graph prologue;
  for (const ValueId input : step.inputs) prologue.add_input(step[input].type);
  const std::vector<ValueId> operands = step.inputs;
  for (ValueId id = 0; id < step.size(); ++id) {
    if (!step[id].is(Prim::Pack)) continue;
    const ValueId matrix = step[id].inputs[0];
    if (std::find(invariants.begin(), invariants.end(), matrix) == invariants.end()) continue;
    const auto operand = std::find(operands.begin(), operands.end(), matrix) - operands.begin();
    prologue.outputs.push_back(prologue.add(step[id], {prologue.inputs[operand]}));
    step[id] = {{Prim::Input, step[id].type}};
    step.inputs.push_back(id);
  }
  return prologue;
}

LoopBody plan_loop_body(const KernelSpec& spec, const std::vector<ValueId>& wanted) {
  const LoopAttrs& loop = spec.anchor().as<LoopAttrs>();
  LoopBody planned{find_needed_states(loop, wanted)};
  Graph step = *loop.body;
  step.outputs.clear();
  for (const int state : planned.states) step.outputs.push_back(loop.body->outputs[state]);
  step.outputs.insert(step.outputs.end(), wanted.begin(), wanted.end());
  for (int i = 0; i < spec.operand_count(); ++i) {
    if (const BufferPtr constant = constant_invariant(spec, i)) step.freeze_input(i, constant);
  }
  plan::remove_dead_nodes(step);
  if (spec.options.optimize) step = plan::optimize(std::move(step), spec.options, backend());

  const auto invariants = [&] {
    return std::vector(step.inputs.begin() + loop.states + loop.sequences, step.inputs.end());
  };
  share_packing(step, spec.options, invariants());
  Graph prologue = hoist_packing(step, invariants());
  if (!prologue.outputs.empty()) planned.prologue = std::make_unique<Executable>(std::move(prologue), spec.options);
  planned.iteration = std::make_unique<Executable>(std::move(step), spec.options);
  const std::size_t prologue_bytes = planned.prologue != nullptr ? planned.prologue->footprint().code : 0;
  planned.charge = {Account::Plans, planned.iteration->footprint().code + prologue_bytes};
  return planned;
}

Fingerprint key_of_body(const KernelSpec& spec, const std::vector<ValueId>& wanted) {
  const LoopAttrs& loop = spec.anchor().as<LoopAttrs>();
  Fingerprint key = spec.options.fingerprint().add(loop.fingerprint).add(loop.states).add(loop.sequences);
  for (int i = 0; i < spec.operand_count(); ++i) {
    const BufferPtr constant = constant_invariant(spec, i);
    key.add(constant != nullptr ? constant->fingerprint() : Fingerprint{});
  }
  for (const ValueId value : wanted) key.add(value);
  return key;
}

}  // namespace

std::shared_ptr<const LoopBody> LoopBody::of(const KernelSpec& spec, const std::vector<ValueId>& wanted) {
  static auto& bodies = *new WeakTable<const LoopBody>;
  return bodies.find_or_make(key_of_body(spec, wanted),
                             [&] { return std::make_shared<const LoopBody>(plan_loop_body(spec, wanted)); });
}

}  // namespace weft::cpu
