// Turns a tensor's stored bytes into the form that ops compute on.
#pragma once

#include <memory>

#include "tflite/format/model_def.h"
#include "tflite/format/sparsity.h"

namespace weft::tflite {

struct Encoding {
  ByteRange range;
  /// Two int4 values to a byte, the first in the low bits.
  bool is_packed = false;
  std::shared_ptr<const Sparsity> sparsity = {};
};

/// A large weight of a local file stays there until a plan packs it, so that it is never in memory twice.
Tensor read_constant(ModelBytes& bytes, const TensorDef& tensor, const Encoding& encoding);

}  // namespace weft::tflite
