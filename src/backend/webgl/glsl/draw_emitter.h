// Makes a draw of each kernel. A fragment runs the threads whose elements lie in its texel, one after another.
#pragma once

#include <map>

#include "backend/gpu/kernels/kernels.h"
#include "backend/webgl/draw_list.h"

namespace weft::webgl {

class DrawEmitter final : public Emitter {
 public:
  DrawEmitter(const Lowering& lowering, const DeviceLimits& context);

  const DeviceLimits& limits;
  std::vector<Draw> draws;

  bool is_output(ValueId value) const { return lowering_.is_output[value]; }
  TextureLayout layout_of(ValueId value) const;
  /// The kernel that writes the value has a thread for each texel of a layer. It leaves layer j's in `color<j>`, and a
  /// store goes to `color0`.
  void set_layout(ValueId value, const TextureLayout& layout) { layouts_.insert_or_assign(value, layout); }
  /// The texels in a line of the image, if a convolution reads the value. Otherwise 0.
  std::int64_t wanted_block(ValueId value) const { return wanted_blocks_[value]; }
  /// A copy of the value in a single layer. It is drawn the first time that it is asked for.
  ValueId plain_copy(ValueId value);
  /// The name of a function `uvec4 (uint at, uint layer)`, which gives the bits of a texel by its place in a layer.
  static std::string texel_reader(KernelSource& source, ValueId value);

  void emit_task(const Task& task) override;
  /// Each group is a single thread, and exactly `groups` of them run. Thread t must write the t-th run of each value,
  /// and nothing else.
  void launch(KernelSource& source, KernelInfo info, std::int64_t groups, int threads, std::string_view body) override;

 private:
  TextureLayout checked_layout(ValueId value, const KernelInfo& user) const;
  std::string declare_input(KernelSource& source, const Binding& binding, Draw& draw) const;

  std::map<ValueId, TextureLayout> layouts_;
  std::map<ValueId, ValueId> plain_copies_;
  std::vector<std::int64_t> wanted_blocks_;
};

}  // namespace weft::webgl
