// The cells of recurrent layers.
#pragma once

#include "layers/kinds/standard/noise.h"

namespace weft::layer_impl {

/// A cell, made ready for one batch of sequences.
struct PreparedCell {
  /// All that the cell computes from its input alone, for every step at once: [time, batch, ..., gates * units].
  Tensor projected;
  Shape state_shape;
  /// From one step of `projected` and the states, the next states. The first is also the output.
  std::function<Tensors(const Tensor& projected, const Tensors& states)> step;
};

struct Cell {
  std::size_t state_count;
  /// `sequences` is [time, batch, ..., features].
  std::function<PreparedCell(const Tensor& sequences, const LayerCall& call)> prepare;
};

/// Where a cell's weights are kept. See `WeightDeclaration`.
struct CellPlace {
  std::string prefix;
  std::string folder;
  std::string alias;
};

/// `kind` is the class of a cell or of its layer, such as "GRUCell" or "GRU".
Cell declare_cell(LayerSetup& setup, std::string_view kind, const ConfigReader& config, const CellPlace& place);
/// 0 for the cells that work on vectors.
int spatial_rank_of_cell(std::string_view kind);

}  // namespace weft::layer_impl
