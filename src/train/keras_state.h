// How the variables of a Keras optimizer, which its files list by number, correspond to weft's slots.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "weft/json.h"
#include "weft/named_tensor.h"

namespace weft::train {

/// Before the number of each variable.
inline constexpr std::string_view kKerasStatePrefix = "optimizer/vars/";

struct KerasVariable {
  enum Kind : std::uint8_t {
    Slot,
    NegatedSlot,
    /// Adafactor's factors, which are the means of its slot over the last axis, and over the one before.
    RowMeans,
    ColumnMeans,
    /// Never read by the update: zeros of the weight's shape, and a scalar.
    Unused,
    UnusedScalar,
    /// Nadam's product of momenta, a scalar that follows from the step count.
    MomentumProduct,
  };

  Kind kind;
  /// Positions among the trainable weights, and in `UpdateRule::slots`.
  std::size_t weight = 0;
  std::size_t slot = 0;
};

/// The variables that follow the step count and, in Keras 3 without a schedule, the learning rate. `config` is the
/// optimizer as Keras wrote it, and `weights` are the trainable ones in Keras's order.
std::vector<KerasVariable> keras_variables(const Json& config, const NamedTensors& weights);

/// What `Optimizer::set_weights` takes. Empty if weft lacks the optimizer, or if the variables do not fit the weights,
/// as when a layer was frozen after training: Keras then starts afresh too.
NamedTensors state_from_keras(const Json& config, const NamedTensors& weights, NamedTensors variables);

}  // namespace weft::train
