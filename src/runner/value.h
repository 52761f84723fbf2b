// What flows along a graph's edges.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/tensor.h"

namespace weft::runner {

/// A list, table, variable or the like.
class Handle {
 public:
  virtual ~Handle() = default;
  /// Defined for a variable of TensorFlow 1, which every op may read as a tensor.
  virtual Tensor referenced() const { return {}; }
  /// False for a variable or a table that has been given no values.
  virtual bool initialized() const { return true; }
  /// For a copy that was made in the traced iteration of a rolled loop, the handle that it was copied from. Otherwise
  /// this.
  virtual const Handle* origin() const { return this; }
};

struct Value {
  /// Dead: on a branch that was not taken.
  Value() = default;
  Value(Tensor value) : tensor(std::move(value)), alive(true) {}
  Value(std::shared_ptr<Handle> value) : handle(std::move(value)), alive(true) {}

  /// What a control edge carries.
  static Value token() { return Tensor(); }
  /// Replaces a reference to a variable with its value.
  void dereference() {
    if (handle == nullptr) return;
    if (Tensor value = handle->referenced(); value.defined()) *this = std::move(value);
  }

  Tensor tensor;
  std::shared_ptr<Handle> handle;
  bool alive = false;
};

using Values = std::vector<Value>;

inline Values values_of(const Tensors& tensors) { return {tensors.begin(), tensors.end()}; }

}  // namespace weft::runner
