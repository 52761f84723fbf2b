// Scopes that stay open while JavaScript records ops in them: a trace, the step of a loop, and work that the engine
// differentiates. Each is an object, which ends the scope when it is released.
#include <algorithm>

#include "capi/call.h"
#include "capi/pullback.h"
#include "engine/foreign_function.h"
#include "engine/loop_trace.h"

namespace weft::capi {
namespace {

struct TracedFunction : Object, ForeignFunction {
  using ForeignFunction::ForeignFunction;
};

struct OpenTrace : Object, ForeignFunction::Tracer {
  using Tracer::Tracer;
};

Results make_function(const Call& c) {
  using Kind = ForeignFunction::Kind;
  return ObjectPtr(std::make_shared<TracedFunction>(c.flag("inline") ? Kind::Inline : Kind::Planned));
}

/// Gives nothing if the function has to be traced for these inputs first.
Results call_traced(const Call& c) {
  return c.object<TracedFunction>("function").call(c.tensors("inputs")).value_or(Tensors());
}

Results forget_traces(const Call& c) {
  c.object<TracedFunction>("function").forget();
  return {};
}

/// Gives the trace, and placeholders for the inputs. Gives nothing if the caller is to run op by op.
Results open_trace(const Call& c) {
  if (!c.object<TracedFunction>("function").can_run()) return {};
  const auto trace = std::make_shared<OpenTrace>(c.tensors("inputs"));
  return {trace, trace->placeholders()};
}

Results close_trace(const Call& c) {
  c.object<OpenTrace>("trace").finish(c.object<TracedFunction>("function"), c.tensors("outputs"), c.ints("weights"));
  return {};
}

struct OpenLoop : Object {
  LoopTrace trace;
  std::vector<TensorType> state_types;
  std::int64_t steps = 0;
  bool closed = false;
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
  for (const Tensor& state : states) loop->state_types.push_back(type_of(state));
  loop->steps = sequences[0].dim(0);
  Tensors placeholders;
  for (const Tensor& state : states) placeholders.push_back(loop->trace.state(state));
  for (const Tensor& sequence : sequences) {
    c.check()(sequence.dim(0) == loop->steps, "the sequences have {} and {} steps", loop->steps, sequence.dim(0));
    placeholders.push_back(loop->trace.row(sequence));
  }
  return {loop, std::move(placeholders)};
}

/// Gives the final states, and then the stacked outputs. Gives nothing if a state changes its type.
Results close_loop(const Call& c) {
  auto& loop = c.object<OpenLoop>("loop");
  const Tensors states = c.tensors("states");
  const Tensors outputs = c.tensors("outputs");
  c.check()(!std::exchange(loop.closed, true), "the loop is closed already");
  c.check()(states.size() == loop.state_types.size(), "got {} of {} states", states.size(), loop.state_types.size());
  for (std::size_t i = 0; i < states.size(); ++i) {
    if (type_of(states[i]) != loop.state_types[i]) return {};
  }
  loop.trace.close(states, outputs);
  loop.trace.run(loop.steps);
  Tensors results;
  for (const Tensor& state : states) results.push_back(loop.trace.last(state));
  for (const Tensor& output : outputs) results.push_back(loop.trace.stacked(output));
  return results;
}

/// Gives the pullback, and the tensors that the pass must use for the sources.
Results open_pullback(const Call& c) {
  const auto pullback =
      c.has("earlier") ? std::make_shared<Pullback>(&c.object<Pullback>("earlier")) : std::make_shared<Pullback>();
  Tensors sources = c.tensors("sources");
  for (std::size_t i = pullback->source_count(); i < sources.size(); ++i) sources[i] = pullback->watch(sources[i]);
  return {pullback, std::move(sources)};
}

/// Gives the results again.
Results close_pullback(const Call& c) {
  c.object<Pullback>("pullback").close(c.tensors("results"));
  return c.tensors("results");
}

Results pull_back(const Call& c) { return c.object<Pullback>("pullback").pull(c.tensors("gradients")); }

constexpr Row kScopeRows[] = {
    {"MakeFunction", "", "inline", make_function},
    {"CallTraced", "inputs", "function", call_traced},
    {"ForgetTraces", "", "function", forget_traces},
    {"OpenTrace", "inputs", "function", open_trace},
    {"CloseTrace", "outputs", "trace function weights", close_trace},
    {"OpenLoop", "states sequences", "", open_loop},
    {"CloseLoop", "states outputs", "loop", close_loop},
    {"OpenPullback", "sources", "earlier", open_pullback},
    {"ClosePullback", "results", "pullback", close_pullback},
    {"PullBack", "gradients", "pullback", pull_back},
};

}  // namespace

Rows scope_services() { return kScopeRows; }

}  // namespace weft::capi
