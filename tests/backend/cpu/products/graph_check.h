// Builds a graph of primitives, and compares the CPU back end's plans for it with the reference.
#pragma once

#include <string>
#include <vector>

#include "core/backend.h"

namespace weft::test {

struct ConvCase {
  std::string name;
  Shape input;
  Shape filter;
  /// What the optimised plan for one thread must say of its algorithm.
  std::string algorithm = {};
  Window window = {};  ///< Its size is taken from the filter.
  /// If empty, the far padding equals the near one.
  Ints output = {};

  ConvAttrs attrs() const;
  Shape output_shape() const;
};

class GraphCheck {
 public:
  /// Random values, which are a constant of the graph or one of its inputs.
  ValueId values(const Shape& shape, bool constant, DType dtype = DType::Float32);
  ValueId scalar(float value) { return graph_.add_constant({}, Buffer::copy_of(&value, sizeof value)); }
  ValueId fixed_input(const Shape& shape, const std::vector<float>& elements);
  ValueId add(Prim prim, const Shape& shape, Attrs attrs, std::vector<ValueId> operands);
  ValueId unary(UnaryAttrs attrs, ValueId x) { return add(Prim::Unary, shape(x), attrs, {x}); }
  ValueId binary(BinaryOp op, ValueId a, ValueId b);
  /// With a constant filter.
  ValueId conv(ValueId x, const Shape& filter, const Window& window = {});
  Shape shape(ValueId value) const { return graph_[value].shape(); }

  /// Runs with several numbers of threads. Errors are measured against the largest finite expected value.
  void expect_reference(std::vector<ValueId> outputs, const std::string& algorithm, double tolerance = 2e-6);
  /// Runs the last outputs with `Precision::Bf16`. If `rounded`, the reference is given operands in bf16.
  void expect_bf16_reference(bool rounded) const;
  /// The algorithms of the plan for the last outputs.
  std::string algorithms(const PlanOptions& options) const;

 private:
  std::vector<BufferPtr> run(const Backend& backend, const PlanOptions& options) const;

  Graph graph_;
  std::vector<BufferPtr> inputs_;
};

}  // namespace weft::test
