#include "backend/webgl/kernels/texel_reader.h"

#include <bit>

namespace weft::webgl {

TexelReader::TexelReader(DrawEmitter& out, KernelSource& source, ValueId value, std::int64_t run_texels, Needs needs) {
  const bool may_have_layers = !out[value].is_leaf() && needs != Needs::Plain;
  TextureLayout layout = out.layout_of(value);
  const bool suits = needs == Needs::WholeRuns ? layout.block % run_texels == 0
                                               : needs == Needs::OneRunToABlock && layout.block == run_texels;
  if (layout.layers > 1 && !suits) layout = out.layout_of(value = out.plain_copy(value));
  fetch_ = DrawEmitter::texel_reader(source, value);
  length_ = source.size(run_texels);
  if (!may_have_layers) return;
  // These are uniforms even for a value of one layer, so that one shader serves plain and layered values.
  const std::int64_t block = layout.layers > 1 ? layout.block : run_texels;
  block_ = source.size(block);
  if (needs == Needs::WholeRuns) runs_in_a_block_ = source.size(block / run_texels);
  layer_bits_ = source.size(std::countr_zero(static_cast<unsigned>(layout.layers)));
  last_layer_ = source.size(layout.layers - 1);
}

std::string TexelReader::find(std::string_view name, std::string_view run) const {
  if (block_.empty()) return fmt::format("uint {0}_start = {1} * {2}, {0}_layer = 0u;\n", name, run, length_);
  const std::string block = runs_in_a_block_.empty() ? std::string(run) : fmt::format("{} / {}", run, runs_in_a_block_);
  const std::string rest =
      runs_in_a_block_.empty() ? "" : fmt::format(" + {} * {} - {}_block * {}", run, length_, name, block_);
  return fmt::format("uint {0}_block = {1}, {0}_start = ({0}_block >> {2}) * {3}{4}, {0}_layer = {0}_block & {5};\n",
                     name, block, layer_bits_, block_, rest, last_layer_);
}

std::string TexelReader::fetch(std::string_view at, std::string_view layer) const {
  return fmt::format("{}({}, {})", fetch_, at, layer);
}

}  // namespace weft::webgl
