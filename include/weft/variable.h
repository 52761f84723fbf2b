#pragma once

#include <memory>
#include <string>

#include "weft/tensor.h"

namespace weft {

struct VariableState;

struct VariableOptions {
  bool trainable = true;
  /// Left empty, the variable gets a unique name.
  std::string name = {};
};

/// A named slot that holds a tensor of fixed shape and type. Copies refer to the same slot.
class Variable {
 public:
  /// No variable.
  Variable() = default;
  explicit Variable(const Tensor& initial_value, VariableOptions options = {});

  bool defined() const { return state_ != nullptr; }
  /// The current value. A later `assign` does not change a tensor that was already taken.
  Tensor value() const;
  operator Tensor() const { return value(); }
  /// Replaces the value with one of the same shape and type. It computes that first, so a failure changes nothing.
  void assign(const Tensor& value) const;

  const std::string& name() const;
  const Shape& shape() const;
  DType dtype() const;
  bool trainable() const;
  void set_trainable(bool trainable) const;

  /// Equal for copies of one variable, so it can key a map.
  const void* id() const { return state_.get(); }
  bool operator==(const Variable& other) const { return state_ == other.state_; }

 private:
  friend struct VariableState;
  std::shared_ptr<VariableState> state_;
};

}  // namespace weft
