#pragma once

#include "backend/cpu/convolution/conv_shape.h"

namespace weft::cpu {

/// The gradient of a convolution for its filter. The sum over pixels is cut into a fixed number of parts, which are
/// added in order, so the result does not depend on which thread took which.
class FilterGradient : public Algorithm {
 public:
  void run(const AlgorithmCall& call) const override;

 protected:
  /// The pixels are divided into `items` pieces, which the parts share. Each part needs a whole copy of the filter, so
  /// for a large filter the threads instead take up to `most_slices` slices of it.
  FilterGradient(const ConvShape& shape, int threads, Index items, Index most_slices);

  Index part_floats() const { return round_up(shape_.filter_floats(), kLineFloats); }

  virtual const float* prepare_input(const AlgorithmCall& call) const { return call.left; }
  /// Sets one slice of the filter in `sums` to the sum over the pixels of `items`.
  virtual void sum(const AlgorithmCall& call, const float* input, Span items, Index slice, float* sums,
                   float* scratch) const = 0;

  ConvShape shape_;
  Index items_;
  Index slices_;
  Index parts_;
};

}  // namespace weft::cpu
