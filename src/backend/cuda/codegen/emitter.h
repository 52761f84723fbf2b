// The kernels that CUDA has beside the shared ones. Each family of primitives has a file.
#pragma once

#include "backend/cuda/codegen/device_headers.h"
#include "backend/cuda/codegen/source.h"
#include "backend/gpu/kernels/kernels.h"

namespace weft::cuda {

class CudaEmitter final : public gpu::Emitter {
 public:
  CudaEmitter(const Lowering& lowering, const Target& card, Precision arithmetic)
      : gpu::Emitter(lowering), target(card), precision(arithmetic) {}

  const Target& target;
  const Precision precision;
  std::vector<Launch> launches;

  void emit_unit(int index) override;
  void emit_task(const Task& task) override;
  void launch(KernelSource& source, KernelInfo info, std::int64_t groups, int threads, std::string_view body) override;
  void define_fold(KernelSource& source, const std::string& name, Lanes lanes, int width) const override;

  /// One thread for each `width` positions. `anchor` is an expression of `i` for their Pack.
  void emit_map(CudaSource& source, const Task& task, int width, const std::string& anchor,
                std::initializer_list<const char*> headers = {});
};

void emit_scatter(CudaEmitter& out, const Task& task);
void emit_top_k(CudaEmitter& out, const Task& task);
void emit_convolution(CudaEmitter& out, const Task& task);
/// MatMul and the convolutions. If `rows` is given, `task` is that unit's first, and the other tasks run on the rows of
/// the product's tile.
void emit_product(CudaEmitter& out, const Task& task, const FusedRows* rows = nullptr);
void emit_tiled_attention(CudaEmitter& out, const Task& task);
/// Whether the unit's rows are too long for the registers, or it has column sums.
bool needs_row_passes(const Unit& unit, const Graph& graph);
void emit_row_passes(CudaEmitter& out, const FusedRows& rows);
/// Whether the task is large elementwise work on bf16, which needs several packs in each thread to keep the memory
/// busy.
bool is_bf16_map(const Task& task, const Graph& graph);
void emit_bf16_map(CudaEmitter& out, const Task& task);
void emit_chain(CudaEmitter& out, const Unit& unit);
void emit_batch(CudaEmitter& out, const Unit& unit);

}  // namespace weft::cuda
