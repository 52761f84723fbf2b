#include "backend/cuda/codegen/emitter.h"
#include "backend/cuda/lowering/passes.h"

namespace weft::cuda {
namespace {

void emit_library_call(Emitter& out, const Task& task) {
  Launch launch{.info = task.info, .maker = task.maker, .anchor = task.anchor};
  for (const plan::Load& operand : task.operands) launch.arguments.push_back({.value = operand.value, .is_read = true});
  launch.arguments.push_back({.value = task.writes[0].value, .is_written = true});
  if (task.maker != Maker::Host) {
    const BlasEpilogue epilogue = match_blas_epilogue(out.graph, task).value();
    for (const Read* read : {epilogue.bias, epilogue.addend}) {
      if (read != nullptr) launch.arguments.push_back({.value = read->value, .is_read = true});
    }
    launch.adds_bias = epilogue.bias != nullptr;
    launch.adds_addend = epilogue.addend != nullptr;
    launch.applies_relu = epilogue.relu;
  }
  launch.info.detail += task.maker == Maker::Cublas  ? " cuBLASLt"
                        : task.maker == Maker::Cudnn ? " cuDNN"
                                                     : " on the host";
  out.launches.push_back(std::move(launch));
}

void emit_task(Emitter& out, const Task& task) {
  if (task.maker != Maker::Generated) return emit_library_call(out, task);
  if (task.anchor == kNoValue) {
    Source source(out.graph);
    return out.emit_map(source, task, width_for(task.count), "0");
  }
  const GraphNode& node = out.graph[task.anchor];
  if (node.is(PrimKind::Reduction)) return emit_along_axes(out, task);
  if (node.is(PrimKind::MatMul)) return emit_product(out, task);
  if (node.is(PrimKind::Convolution) || node.is(PrimKind::Pool) || node.is(PrimKind::Resize)) {
    return emit_window(out, task);
  }
  emit_indexing(out, task);
}

RowProgram row_program(const Lowering& lowering, const Links& links, int index) {
  RowProgram rows{lowering.units[index]};
  for (const Task& task : rows.unit.tasks) {
    for (const Write& write : task.writes) {
      if (!lowering.is_output[write.value] && links.readers[write.value] == std::vector{index})
        rows.unstored.insert(write.value);
    }
  }
  return rows;
}

}  // namespace

void Emitter::emit_map(Source& source, const Task& task, int width, const std::string& anchor,
                       std::initializer_list<const char*> headers) {
  source.define_finish(task, width);
  source.line("const u32 i = (blockIdx.x * 256 + threadIdx.x) * {};", width);
  source.line("if (i < {}) finish(i, {});", task.count, anchor);
  launches.push_back(source.launch(task.info, headers, ceil_div(task.count / width, 256)));
}

Task storing_task(ValueId value, std::int64_t count, KernelInfo info) {
  return {.count = count, .writes = {{{plan::Operand::Anchor, 0}, value}}, .info = std::move(info)};
}

Program make_program(Graph graph, const PlanOptions& options, const Target& target) {
  Lowering lowering = lower(std::move(graph), options, target);
  const Links links(lowering);
  constexpr int kFirstWithTf32 = 80;
  Emitter out{lowering.graph, target, target.architecture >= kFirstWithTf32 ? options.precision : Precision::Float32};
  for (int index = 0; index < static_cast<int>(lowering.units.size()); ++index) {
    const Unit& unit = lowering.units[index];
    switch (unit.kind) {
      case Unit::Single:
        emit_task(out, unit.tasks[0]);
        break;
      case Unit::Reduction:
        emit_along_axes(out, unit.tasks[1], unit.tasks.data());
        break;
      case Unit::Rows:
        emit_rows(out, row_program(lowering, links, index));
        break;
      case Unit::Chain:
        emit_chain(out, unit);
        break;
      case Unit::Batch:
        emit_batch(out, unit);
        break;
    }
  }
  return {std::move(lowering.graph), std::move(lowering.storage), std::move(out.launches)};
}

}  // namespace weft::cuda
