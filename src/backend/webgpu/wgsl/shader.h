// Prints kernels as WGSL. Sizes are written into the text, so the driver folds every index computation.
#pragma once

#include "backend/gpu/kernels/kernels.h"
#include "backend/webgpu/dispatch_list.h"

namespace weft::webgpu {

/// The largest workgroup that every adapter allows, even in compatibility mode.
inline constexpr std::int64_t kGroupSize = 128;
/// Work is split until there are about this many threads, which keeps a large GPU busy.
inline constexpr std::int64_t kEnoughThreads = 32768;

class ShaderEmitter final : public Emitter {
 public:
  ShaderEmitter(const Lowering& lowering, const PlanOptions& plan, const DeviceLimits& adapter)
      : Emitter(lowering), options(plan), limits(adapter) {}

  const PlanOptions& options;
  const DeviceLimits& limits;
  std::vector<Dispatch> dispatches;

  void emit_task(const Task& task) override;
  void launch(KernelSource& source, KernelInfo info, std::int64_t groups, int threads, std::string_view body) override;
};

/// One task, to be turned into dispatches.
struct Kernel {
  ShaderEmitter& out;
  const Task& task;

  const GraphNode& node() const { return out.node(task); }
  ValueId input(int i) const { return task.operands[i].value; }
  const Shape& input_shape(int i) const { return out.operand_shape(task, i); }
};

/// A dispatch that is written in WGSL itself. There `usize` and `flag` are u32, and a flag is 0 or 1.
class Shader : public KernelSource {
 public:
  explicit Shader(const Kernel& kernel) : KernelSource(kernel.out), kernel_(kernel) {}
  const Kernel& kernel() const { return kernel_; }

  /// `body` sees `group`, `local` and `thread`, and must check its bounds, since the number of groups may be rounded
  /// up.
  void dispatch(std::int64_t groups, std::string_view body) {
    kernel_.out.launch(*this, kernel_.task.info, groups, kGroupSize, expand(body));
  }

 private:
  const Kernel& kernel_;
};

/// Declares `fn finish(i: u32, anchor: $V)`, which does the task's elementwise work on `width` elements from element i.
inline void add_finish(Shader& shader, int width) { shader.define_finish(shader.kernel().task, width); }

}  // namespace weft::webgpu
