// Scopes that stay open while JavaScript records ops in them: the step of a loop, and work that the engine
// differentiates. Each is an object, which ends the scope when it is released.
#include <optional>

#include "autodiff/tape.h"
#include "capi/call.h"
#include "engine/loop_trace.h"
#include "weft/ops/creation.h"
#include "weft/ops/shape.h"

namespace weft::capi {
namespace {

struct OpenLoop : Object {
  /// The final states, and then the stacked outputs.
  Tensors results() const {
    Tensors results;
    for (const Tensor& state : next_states) results.push_back(trace.last(state));
    for (const Tensor& output : outputs) results.push_back(trace.stacked(output));
    return results;
  }

  LoopTrace trace;
  std::size_t states = 0;
  std::int64_t steps = 0;
  bool closed = false;
  Tensors next_states;
  Tensors outputs;
};

/// Gives the loop, and placeholders for the states and the rows. Gives nothing if the caller is to unroll it.
Results open_loop(const Call& c) {
  const Tensors states = c.tensors("states");
  const Tensors sequences = c.tensors("sequences");
  c.check()(!sequences.empty(), "there is no sequence");
  const auto cannot_carry = [](const Tensor& x) { return x.size() == 0 || x.dtype() == DType::String; };
  if (!LoopTrace::is_wanted() || std::any_of(states.begin(), states.end(), cannot_carry) ||
      std::any_of(sequences.begin(), sequences.end(), cannot_carry)) {
    return {};
  }
  const auto loop = std::make_shared<OpenLoop>();
  loop->states = states.size();
  loop->steps = sequences[0].dim(0);
  Tensors placeholders;
  for (const Tensor& state : states) placeholders.push_back(loop->trace.state(state));
  for (const Tensor& sequence : sequences) {
    c.check()(sequence.dim(0) == loop->steps, "the sequences have {} and {} steps", loop->steps, sequence.dim(0));
    placeholders.push_back(loop->trace.row(sequence));
  }
  return {loop, std::move(placeholders)};
}

/// Gives the final states, and then the stacked outputs. Gives nothing if a state changes its shape.
Results close_loop(const Call& c) {
  auto& loop = c.object<OpenLoop>("loop");
  const Tensors states = c.tensors("states");
  const Tensors outputs = c.tensors("outputs");
  c.check()(!std::exchange(loop.closed, true), "the loop is closed already");
  c.check()(states.size() == loop.states, "got {} of {} states", states.size(), loop.states);
  try {
    loop.trace.close(states, outputs);
  } catch (const TraceError&) {
    return {};
  }
  loop.trace.run(loop.steps);
  loop.next_states = states;
  loop.outputs = outputs;
  Tensors results = loop.results();
  loop.trace.drop_data();
  return results;
}

/// As `CloseLoop`, for other states and sequences of any length. Gives nothing if the step does not fit them.
Results repeat_loop(const Call& c) {
  auto& loop = c.object<OpenLoop>("loop");
  if (loop.next_states.empty() || !loop.trace.repeat(c.tensors("states"), c.tensors("sequences"))) return {};
  Tensors results = loop.results();
  loop.trace.drop_data();
  return results;
}

/// A forward pass, kept until its gradient is asked for.
struct Pullback : Object {
  autodiff::Tape tape;
  /// Until the pass ends.
  std::optional<autodiff::Recorder> recorder;
  int result = -1;
  std::vector<Shape> shapes;
  /// -1 for a source that is not differentiable.
  std::vector<int> positions;
  std::shared_ptr<Tensors> output_gradients = std::make_shared<Tensors>();
};

Results open_pullback(const Call& c) {
  const auto pullback = std::make_shared<Pullback>();
  for (const Tensor& source : c.tensors("sources")) pullback->shapes.push_back(source.shape());
  autodiff::Recorder& recorder = pullback->recorder.emplace(pullback->tape);
  for (const Tensor& source : c.held("sources")) {
    pullback->positions.push_back(autodiff::is_differentiable(source.dtype()) ? recorder.watch(source) : -1);
  }
  return ObjectPtr(pullback);
}

/// Gives the results again.
Results close_pullback(const Call& c) {
  auto& pullback = c.object<Pullback>("pullback");
  c.check()(pullback.recorder.has_value(), "the pass has ended already");
  const Tensors results = c.tensors("results");
  // The tape runs back from one tensor, so this one stands for all the results.
  const Tensor joint = 0.0F;
  pullback.recorder->add_custom(results, joint,
                                [gradients = pullback.output_gradients](const Tensor&) { return *gradients; });
  pullback.result = pullback.recorder->find(joint);
  pullback.recorder.reset();
  return results;
}

/// Takes a gradient for each result, and gives one for each source.
Results pull_back(const Call& c) {
  const auto& pullback = c.object<Pullback>("pullback");
  *pullback.output_gradients = c.tensors("gradients");
  std::vector<int> watched = pullback.positions;
  std::erase(watched, -1);
  const Tensors found =
      pullback.result < 0 ? Tensors(watched.size()) : autodiff::backward(pullback.tape, pullback.result, 1.0F, watched);
  pullback.output_gradients->clear();
  Tensors gradients;
  auto next = found.begin();
  for (std::size_t i = 0; i < pullback.shapes.size(); ++i) {
    const Tensor gradient = pullback.positions[i] < 0 ? Tensor() : *next++;
    gradients.push_back(gradient.defined() ? reshape(gradient, pullback.shapes[i]) : zeros(pullback.shapes[i]));
  }
  return gradients;
}

constexpr Row kScopeRows[] = {
    {"OpenLoop", "states sequences", "", open_loop},          {"CloseLoop", "states outputs", "loop", close_loop},
    {"RepeatLoop", "states sequences", "loop", repeat_loop},  {"OpenPullback", "sources", "", open_pullback},
    {"ClosePullback", "results", "pullback", close_pullback}, {"PullBack", "gradients", "pullback", pull_back},
};

}  // namespace

Rows scope_services() { return kScopeRows; }

}  // namespace weft::capi
