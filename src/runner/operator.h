// What a format makes of one node of its graphs.
#pragma once

#include <memory>
#include <string_view>

#include "core/fingerprint.h"
#include "runner/value.h"

namespace weft::runner {

class Interpreter;

/// Immutable, so that threads share it.
class Operator {
 public:
  virtual ~Operator() = default;

  /// Records the node's ops. It may move from `inputs`. The interpreter puts the node's name before any error.
  virtual Values run(Interpreter& interpreter, Values& inputs) const = 0;

  /// The node's own name, and that of its op.
  virtual std::string_view name() const = 0;
  virtual std::string_view type() const = 0;
  /// Adds everything but the inputs that the results depend on. Stages with equal fingerprints share their plans.
  virtual void add_to(Fingerprint& fingerprint) const = 0;
  /// Whether it may give dead values, as a Switch does on the branch that is not taken.
  virtual bool branches() const { return false; }
};

using OperatorPtr = std::shared_ptr<const Operator>;

/// Gives one value. A stored tensor becomes a weight, which plans fold and pack.
OperatorPtr constant_operator(std::string name, Value value);

// For `Operator::add_to`.
void add_text(Fingerprint& fingerprint, std::string_view text);
void add_type(Fingerprint& fingerprint, const Tensor& value);
/// Adds the type and the identity of the values. Only a tiny tensor's values are read.
void add_tensor(Fingerprint& fingerprint, const Tensor& value);

}  // namespace weft::runner
