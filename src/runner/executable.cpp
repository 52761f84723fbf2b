#include "runner/executable.h"

#include <algorithm>

#include "core/check.h"
#include "engine/record.h"
#include "runner/interpreter.h"
#include "weft/engine.h"
#include "weft/json.h"

namespace weft::runner {
namespace {

void refuse_strings_in_plan(const Tensors& tensors) {
  if (std::any_of(tensors.begin(), tensors.end(), [](const Tensor& x) { return x.dtype() == DType::String; })) {
    throw TraceError("the model takes or gives strings");
  }
}

}  // namespace

Executable::Executable(GraphProgram program, Values captured, Hooks hooks)
    : program_(std::move(program)), captured_(std::move(captured)), hooks_(std::move(hooks)) {}

Tensors Executable::interpret(const Tensors& inputs, PartitioningTracer* tracer) const {
  Values arguments;
  for (const Tensor& input : inputs) {
    arguments.emplace_back(hooks_.convert_input ? hooks_.convert_input(arguments.size(), input) : input);
  }
  arguments.insert(arguments.end(), captured_.begin(), captured_.end());
  Tensors outputs;
  for (Value& value : tracer != nullptr ? tracer->trace(hooks_.make_interpreter, std::move(arguments))
                                        : hooks_.make_interpreter(false)->run(program_, std::move(arguments))) {
    value.dereference();
    if (!value.tensor.defined()) {
      fail("'{}' is a list, table or variable, so it cannot be an output", program_.output_names[outputs.size()]);
    }
    if (hooks_.convert_output) value.tensor = hooks_.convert_output(outputs.size(), value.tensor);
    outputs.push_back(std::move(value.tensor));
  }
  if (tracer != nullptr) refuse_strings_in_plan(outputs);
  return outputs;
}

CompiledFunction Executable::compiled() const {
  Revision revision = hooks_.revision ? hooks_.revision() : Revision();
  const std::lock_guard lock(mutex_);
  if (!compiled_ || revision != compiled_revision_) {
    const auto tracer = std::make_shared<PartitioningTracer>(program_, program_.inputs.size() - captured_.size());
    compiled_.emplace([this, tracer](const Tensors& inputs) { return interpret(inputs, tracer.get()); });
    compiled_revision_ = std::move(revision);
  }
  return *compiled_;
}

Tensors Executable::run_segments(const Tensors& inputs) const {
  const SegmentCache::Scope scope(segments_);
  Tensors outputs = interpret(inputs, nullptr);
  if (std::none_of(outputs.begin(), outputs.end(), is_traced)) evaluate(outputs);
  return outputs;
}

Tensors Executable::run(const Tensors& inputs) const {
  if (traceable_.load(std::memory_order_relaxed)) {
    try {
      refuse_strings_in_plan(inputs);
      return compiled()(inputs);
    } catch (const TraceError&) {
      traceable_.store(false, std::memory_order_relaxed);
    }
  }
  return run_segments(inputs);
}

std::string Executable::describe(const Tensors& inputs, PlanFormat format) const {
  try {
    refuse_strings_in_plan(inputs);
    return compiled().describe(inputs, format);
  } catch (const TraceError&) {
    // There is no single plan, so list what one call launches.
  }
  const Profile launched = profile([&] { return run_segments(inputs); });
  constexpr std::string_view kTitle = "This graph depends on its data, so it runs in segments. One call launched:";
  const bool graphviz = format == PlanFormat::Graphviz;
  std::string text = graphviz ? fmt::format("digraph plan {{\n  label=\"{}\";\n  node [shape=box];\n", kTitle)
                              : fmt::format("{}\n", kTitle);
  for (std::size_t i = 0; i < launched.kernels.size(); ++i) {
    const KernelTiming& kernel = launched.kernels[i];
    const std::string label = kernel.name + " " + kernel.detail;
    text += graphviz ? fmt::format("  k{} [label={}];\n", i, Json(label).dump()) : fmt::format("{:4}  {}\n", i, label);
    if (graphviz && i > 0) text += fmt::format("  k{} -> k{};\n", i - 1, i);
  }
  return graphviz ? text + "}\n" : text;
}

}  // namespace weft::runner
