#pragma once

#include <atomic>
#include <mutex>

#include "core/tensor_type.h"
#include "weft/variable.h"

namespace weft {

/// What the copies of a `Variable` share. `load` and `store` go past any trace.
struct VariableState {
  static VariableState& of(const Variable& variable);

  Tensor load();
  void store(Tensor next);

  std::string name;
  TensorType type;
  std::atomic<bool> trainable;

 private:
  std::mutex mutex_;
  Tensor value_;
};

}  // namespace weft
