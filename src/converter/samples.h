// Which sizes a model is traced with, and checked with.
#pragma once

#include "core/tensor_type.h"
#include "weft/model.h"

namespace weft::converter {

/// The types of the inputs in one call.
using Sample = std::vector<TensorType>;

struct SampleSet {
  /// The model must take all of these.
  std::vector<Sample> traced;
  /// Far larger sizes, which show where the model cuts an axis short. It need not take them.
  std::vector<Sample> large;
  /// Small sizes, at which the result is compared with the model, if that takes them.
  std::vector<Sample> checked;
};

/// To be tried in turn. The first has all free sizes differ. The later ones are for models that need some to be equal,
/// small, or multiples of 32.
std::vector<SampleSet> sample_sets(const std::vector<TensorInfo>& inputs);

}  // namespace weft::converter
