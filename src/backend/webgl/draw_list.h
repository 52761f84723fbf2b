// A graph as draws over numbered values. Making one needs no device.
#pragma once

#include <string>
#include <vector>

#include "backend/webgl/layout.h"
#include "core/backend.h"

namespace weft::webgl {

struct Draw {
  /// An input of at most four elements. If it is on the host when the plan runs, it goes into `numbers` from `at` on,
  /// and the number before `at` becomes 0, which tells the shader not to read the texture. That spares an optimizer's
  /// step dozens of uploads.
  struct SmallInput {
    ValueId value;
    std::size_t at;
  };

  KernelInfo info;
  /// The layout of each of `targets`.
  TextureLayout layout;
  /// The source that `glsl_of` takes. Sizes are uniforms, so draws of other shapes have the same text.
  std::string kernel = {};
  std::vector<ValueId> targets = {};
  std::vector<ValueId> textures = {};
  std::vector<std::uint32_t> numbers = {};
  std::vector<SmallInput> small_inputs = {};
};

struct DrawList {
  /// The lowered graph, with further nodes for the kernels' tables and scratch.
  Graph graph;
  /// As in `plan::Schedule`.
  std::vector<ValueId> storage;
  std::vector<Draw> draws;
};

/// Throws if a value is larger than a texture can be.
DrawList make_draw_list(Graph graph, const PlanOptions& options, const DeviceLimits& limits);

}  // namespace weft::webgl
