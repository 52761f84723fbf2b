// The Adam update, recognised from its elementwise ops. It reads or writes seven arrays for a dozen cheap operations,
// so memory limits it. One loop over all seven overlaps the arithmetic with the loads, which the interpreter's op-by-op
// passes cannot.
#include <optional>

#include "backend/cpu/elementwise/elementwise_kernels.h"
#include "backend/cpu/elementwise/region_matcher.h"
#include "backend/cpu/elementwise/vector_ops.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

using plan::Operand;

/// A running average, `before * decay + term * rate`, as positions among the kernel's inputs and outputs.
struct MomentSlots {
  MomentSlots(RegionMatcher& region, Operand sum) : after(region.store_of(sum)) {
    const auto [kept, added] = region.operands(sum, BinaryOp::Add);
    const auto [old_value, old_factor] = region.operands(kept, BinaryOp::Mul);
    const auto [new_value, new_factor] = region.operands(added, BinaryOp::Mul);
    before = region.array(old_value);
    decay = region.scalar(old_factor);
    term = new_value;
    rate = region.scalar(new_factor);
  }

  AdamUpdate::Moment bind(const KernelCall& call) const {
    return {call.input(before), call.output(after), *call.input(decay), *call.input(rate)};
  }

  int after, before, decay, rate;
  Operand term;
};

}  // namespace

KernelPtr make_adam_kernel(const KernelSpec& spec) {
  const std::vector<plan::Store>& stores = spec.step.region.stores;
  if (stores.size() != 3 || !spec.options.allows("adam_kernel")) return nullptr;
  RegionMatcher region(spec);
  const auto [start, change] = region.operands(stores.back().source, BinaryOp::Sub);
  const auto [numerator, denominator] = region.operands(change, BinaryOp::Div);
  const auto [first_sum, step_size] = region.operands(numerator, BinaryOp::Mul);
  const auto [root, least] = region.operands(denominator, BinaryOp::Add);
  const MomentSlots first(region, first_sum), second(region, region.operands(root, UnaryOp::Sqrt).first);
  region.require(region.operands(second.term, UnaryOp::Square).first == first.term);
  const bool decays = region.is(start, BinaryOp::Mul);
  const int weights = region.array(decays ? region.operands(start, BinaryOp::Mul).first : start);
  const int kept = decays ? region.scalar(region.operands(start, BinaryOp::Mul).second) : -1;
  const std::pair<int, std::int64_t> gradient = region.part(first.term);
  const int scale = region.scalar(step_size), epsilon = region.scalar(least);
  if (!region.matched()) return nullptr;

  const auto run = [=, count = spec.step.region.shape.elements()](const KernelCall& call) {
    const AdamUpdate update{call.input(gradient.first) + gradient.second,
                            first.bind(call),
                            second.bind(call),
                            call.input(weights),
                            call.output(2),
                            decays ? *call.input(kept) : 1,
                            *call.input(scale),
                            *call.input(epsilon)};
    call.workers.split(ceil_div(count, kMaxLanes), 4 * kMaxLanes, [&](std::int64_t begin, std::int64_t end, int) {
      simd_table<VectorOps>().adam(update, begin * kMaxLanes, std::min(end * kMaxLanes, count));
    });
  };
  return make_kernel(run, {.algorithm = "adam"});
}

}  // namespace weft::cpu
