#include "backend/gpu/codegen/emitter.h"

#include "backend/gpu/kernels/kernels.h"

namespace weft::gpu {
namespace {

// One kernel for the independent tasks of a Batch. Each task gets a range of the workgroups.
void emit_side_by_side(Emitter& out, const Unit& unit) {
  KernelSource source(out);
  std::string body;
  std::int64_t groups = 0;
  for (const Task& task : unit.tasks) {
    const int width = out.map_width(task);
    const std::int64_t own = ceil_div(task.count / width, out.device.group_size);
    source.set_size("first", groups).set_size("groups", own).set_size("count", task.count).set("width", width);
    source.set("threads", out.device.group_size).set("formula", source.formula(task, width));
    body += source.expand(R"(if (group - $first < $groups) {
let i: usize = ((group - $first) * $threads + local) * $width;
if (i < $count) {
$formula} }
)");
    groups += own;
  }
  out.launch(source, batch_info(unit), groups, out.device.group_size, body);
}

}  // namespace

Emitter::Emitter(const Lowering& lowering)
    : graph(lowering.graph), device(lowering.device), lowering_(lowering), links_(lowering) {}

Ints Emitter::operand_strides(const Task& task, int index) const {
  const Shape& shape = operand_shape(task, index);
  Ints strides = task.operands[index].strides;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

bool Emitter::varies(ValueId value, int axis) const {
  if (value >= std::ssize(varying_axes)) return false;
  if (axis < 0) axis += graph[value].shape().rank();
  return axis >= 0 && axis < 32 && (varying_axes[value] >> axis & 1) != 0;
}

int Emitter::map_width(const Task& task) const {
  constexpr std::int64_t kFewestForVectors = 1 << 20;
  return task.count < kFewestForVectors && varies(task.writes[0].value, -1) ? 1 : width_for(task.count);
}

ValueId Emitter::scratch(std::int64_t count, DType dtype) {
  // The node only names memory and is never computed, so any primitive that is not a leaf would do.
  added_.push_back({{Prim::Broadcast, {{count}, dtype}}});
  return graph.size() + static_cast<ValueId>(added_.size()) - 1;
}

ValueId Emitter::table(const void* words, std::int64_t count, DType dtype) {
  return table(Buffer::copy_of(words, count * element_bytes(dtype)), dtype);
}

ValueId Emitter::table(BufferPtr words, DType dtype) {
  const ValueId id = scratch(static_cast<std::int64_t>(words->bytes() / element_bytes(dtype)), dtype);
  added_.back().prim = Prim::Constant;
  added_.back().constant = std::move(words);
  return id;
}

void Emitter::add_values_to(Graph& whole) {
  whole.nodes.reserve(whole.nodes.size() + added_.size());
  for (GraphNode& node : added_) whole.nodes.push_back(std::move(node));
  added_.clear();
}

FusedRows Emitter::fused_rows(int index) const {
  FusedRows rows{*this, lowering_.units[index]};
  for (const Task& task : rows.unit.tasks) {
    for (const Write& write : task.writes) {
      if (!lowering_.is_output[write.value] && links_.readers[write.value] == std::vector{index})
        rows.unstored.insert(write.value);
    }
  }
  return rows;
}

void Emitter::emit_unit(int index) {
  const Unit& unit = lowering_.units[index];
  if (unit.kind == Unit::Reduction) return emit_reduce(*this, unit.tasks[1], unit.tasks.data());
  if (unit.kind == Unit::Rows) return emit_rows(*this, fused_rows(index));
  if (unit.kind == Unit::Batch) return emit_side_by_side(*this, unit);
  emit_task(unit.tasks[0]);
}

void Emitter::emit_task(const Task& task) {
  KernelSource source(*this);
  if (task.anchor == kNoValue) return map_elements(source, task, map_width(task), "");
  // clang-format off
  switch (node(task).prim) {
    case Prim::Iota: return map_elements(source, task, 1, "return i32(i);");
    case Prim::Random: return emit_random(*this, task);
    case Prim::Pad: return emit_pad(*this, task);
    case Prim::Gather: return emit_gather(*this, task);
    case Prim::SearchSorted: return emit_search(*this, task);
    case Prim::Fft: return emit_fft(*this, task);
    case Prim::Reduce: return emit_reduce(*this, task);
    case Prim::Scan: return emit_scan(*this, task);
    case Prim::Conv: case Prim::ConvGradInput: case Prim::ConvGradFilter: return emit_direct_convolution(*this, task);
    case Prim::Pool: return emit_pool(*this, task);
    case Prim::PoolGrad: return emit_pool_gradient(*this, task);
    case Prim::Resize: return emit_resize(*this, task);
    case Prim::ResizeGrad: return emit_resize_gradient(*this, task);
    default: fail("this GPU has no kernel for {}", name_of(node(task)));
  }
  // clang-format on
}

void Emitter::define_fold(KernelSource& source, const std::string& name, Lanes lanes, int) const {
  source.set("fold", name).set("shares", name + "_shares").set("lanes", lanes.count).set("step", lanes.step);
  source.set("threads", device.group_size);
  source.add(lanes.count == 1 ? "fn $fold(local: u32, value: $V) -> $V { return value; }"
                              : R"(var<workgroup> $shares: array<$V, $threads>;
fn $fold(local: u32, value: $V) -> $V {
  let lane: u32 = local / $step % $lanes;
  var total: $V = value;
  $shares[local] = total;
  workgroupBarrier();
  /*unroll*/ for (var reach: u32 = $lanes / 2u; reach > 0u; reach /= 2u) {
    if (lane < reach) {
      let other: $V = $shares[local + reach * $step];
      $each { total$e = $combine(total$e, other$e); }
      $shares[local] = total;
    }
    workgroupBarrier();
  }
  return $shares[local - lane * $step];
})");
}

void Emitter::map_elements(KernelSource& source, const Task& task, int width, std::string_view anchor) {
  source.set_element((*this)[task.anchor != kNoValue ? task.anchor : task.writes[0].value].dtype(), width);
  if (!anchor.empty()) source.set("body", source.expand(anchor)).add("fn compute_anchor(i: usize) -> $V {\n$body\n}");
  source.set_size("count", task.count).set("formula", source.formula(task, width));
  source.set("anchor", anchor.empty() ? "" : source.expand("let anchor: $V = compute_anchor(i);"));
  launch(source, task.info, ceil_div(task.count / width, device.group_size), device.group_size,
         source.expand("let i: usize = thread * $width;\nif (i >= $count) { return; }\n$anchor\n$formula"));
}

Task storing_task(ValueId value, std::int64_t count, KernelInfo info) {
  return {.count = count, .writes = {{{plan::Operand::Anchor, 0}, value}}, .info = std::move(info)};
}

KernelInfo batch_info(const Unit& unit) {
  KernelInfo info{unit.tasks.back().info.name, fmt::format("{} arrays", unit.tasks.size())};
  for (const Task& task : unit.tasks) info.flops += task.info.flops;
  return info;
}

}  // namespace weft::gpu
