#include "backend/cuda/codegen/emitter.h"

namespace weft::cuda {

bool is_bf16_map(const Task& task, const Graph& graph) {
  constexpr std::int64_t kFewestElements = 1 << 20;
  const auto is_bf16 = [&](const auto& use) { return graph[use.value].dtype() == DType::BFloat16; };
  return task.anchor == kNoValue && task.count >= kFewestElements && task.count % 4 == 0 &&
         (std::any_of(task.reads.begin(), task.reads.end(), is_bf16) ||
          std::any_of(task.writes.begin(), task.writes.end(), is_bf16));
}

// Only the last block tests its positions, so that in the others all loads can start at once.
void emit_bf16_map(CudaEmitter& out, const Task& task) {
  CudaSource source(out);
  source.set_size("count", task.count).set("formula", source.formula(task, 4));
  source.add(R"(const auto work = [&](usize i) {
$formula};
const usize first = group * 4096 + local * 4;
if (group < $count / 4096) {
  UNROLL for (u32 j = 0; j < 4096; j += 1024) work(first + j);
} else {
  /*unroll 1*/ for (usize i = first; i < $count; i += 1024) work(i);
})");
  out.launches.push_back(source.launch(task.info, {}, ceil_div(task.count, 4096)));
}

}  // namespace weft::cuda
