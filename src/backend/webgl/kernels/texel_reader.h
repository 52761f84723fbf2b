#pragma once

#include "backend/webgl/glsl/draw_emitter.h"

namespace weft::webgl {

/// How a product reads an operand: as runs of texels, such as rows or an image's lines. It finds a run once, and then
/// steps along it. Each string argument is a GLSL name, or an expression in brackets.
class TexelReader {
 public:
  enum class Needs : std::uint8_t {
    /// No run crosses from one block of the layout into another.
    WholeRuns,
    /// A block for each run, so that finding one divides nothing.
    OneRunToABlock,
    /// One layer.
    Plain,
  };

  /// If the value's layout does not meet `needs`, this first draws a plain copy.
  TexelReader(DrawEmitter& out, KernelSource& source, ValueId value, std::int64_t run_texels, Needs needs);

  /// Declares the `uint`s `NAME_start` and `NAME_layer`.
  std::string find(std::string_view name, std::string_view run) const;
  /// The bits of a texel, as a `uvec4`.
  std::string fetch(std::string_view at, std::string_view layer = "0u") const;

 private:
  std::string fetch_, length_, block_, runs_in_a_block_, layer_bits_, last_layer_;
};

}  // namespace weft::webgl
