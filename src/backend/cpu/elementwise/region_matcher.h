// For kernels that run one well-known region as a single loop.
#pragma once

#include <algorithm>

#include "backend/cpu/elementwise/region_layout.h"
#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

/// Takes a region's expressions apart. After a mismatch it gives meaningless operands, and `matched` is false.
class RegionMatcher {
 public:
  explicit RegionMatcher(const KernelSpec& spec) : graph_(spec.graph()), region_(spec.step.region) {}

  bool matched() const { return matched_; }
  void require(bool condition) { matched_ &= condition; }

  template <class Op>
  bool is(plan::Operand value, Op op) const {
    return value.kind == plan::Operand::Instruction && graph_[region_.code[value.index].node].is(op);
  }
  template <class Op>
  std::pair<plan::Operand, plan::Operand> operands(plan::Operand value, Op op) {
    require(is(value, op));
    if (!matched_) return {value, value};
    const std::vector<plan::Operand>& list = region_.code[value.index].operands;
    return {list.front(), list.back()};
  }

  /// These require a float32 load of some layout, and return its position among the kernel's inputs.
  int array(plan::Operand value) { return load(value, is_contiguous); }
  /// An array that may start inside its input, as a gradient does in a bucket that came from other ranks.
  std::pair<int, std::int64_t> part(plan::Operand value) {
    const int input = load(value, is_contiguous, true);
    return {input, matched_ ? region_.loads[input].offset : 0};
  }
  /// A matrix whose rows may lie apart, as the columns of one gate do.
  int matrix(plan::Operand value) {
    return load(
        value, [](const plan::Load& found, const Shape& shape) { return shape.rank() == 2 && found.strides[1] == 1; },
        true);
  }
  int scalar(plan::Operand value) { return load(value, is_uniform); }
  int store_of(plan::Operand value) {
    const auto stores = [&](const plan::Store& store) { return store.source == value; };
    const auto found = std::find_if(region_.stores.begin(), region_.stores.end(), stores);
    require(found != region_.stores.end());
    return static_cast<int>(found - region_.stores.begin());
  }

 private:
  int load(plan::Operand value, bool (*has_layout)(const plan::Load&, const Shape&), bool any_offset = false) {
    require(value.kind == plan::Operand::Load && region_.loads[value.index].dtype == DType::Float32 &&
            (any_offset || region_.loads[value.index].offset == 0) &&
            has_layout(region_.loads[value.index], region_.shape));
    return value.index;
  }

  const Graph& graph_;
  const plan::Region& region_;
  bool matched_ = true;
};

}  // namespace weft::cpu
