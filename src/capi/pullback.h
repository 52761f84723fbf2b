#pragma once

#include <optional>

#include "autodiff/tape.h"
#include "capi/handles.h"

namespace weft::capi {

/// A forward pass, kept until its gradient is asked for. It records what this thread does until `close`.
class Pullback : public Object {
 public:
  Pullback() : recorder_(std::in_place, tape_) {}
  /// For a higher-order derivative: starts from a copy of the sources and the tape of `earlier`.
  explicit Pullback(const Pullback* earlier);

  /// Adds a source, and gives the tensor that the pass must use for it. Two sources may have the same value.
  Tensor watch(const Tensor& source);
  std::size_t source_count() const { return sources_.size(); }
  void close(const Tensors& results);
  /// Takes a gradient for each result, and gives one for each source: zeros where none arrives.
  Tensors pull(const Tensors& gradients) const& { return pull_along(tape_, gradients); }
  Tensors pull(const Tensors& gradients) && { return pull_along(std::move(tape_), gradients); }

 private:
  Tensors pull_along(autodiff::Tape tape, Tensors gradients) const;

  autodiff::Tape tape_;
  /// Positions on the tape, or -1.
  std::vector<int> sources_;
  std::vector<int> results_;
  std::vector<TensorType> source_types_;
  std::vector<TensorType> result_types_;
  std::optional<autodiff::Recorder> recorder_;
};

}  // namespace weft::capi
