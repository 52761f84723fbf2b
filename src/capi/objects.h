// The objects that both the C interface and its services make or use.
#pragma once

#include <atomic>
#include <exception>

#include "capi/table.h"
#include "weft/compile.h"

namespace weft::capi {

/// The outcome of `weft_call_later`.
struct Task : Object {
  Results results;
  std::exception_ptr failure;
  std::atomic<bool> finished = false;
};

/// A function of tensors that runs as one plan when a result is needed.
class Function : public Object {
 public:
  explicit Function(const CompiledFunction::Body& body) : body_(body), compiled_(body) {}

  /// A body that takes strings, or that reads values and so cannot be traced, runs at once.
  Tensors operator()(const Tensors& inputs);
  bool reads_values() const { return reads_values_; }

 private:
  CompiledFunction::Body body_;
  CompiledFunction compiled_;
  std::atomic<bool> reads_values_ = false;
};

}  // namespace weft::capi
