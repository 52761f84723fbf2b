#include <limits>

#include "backend/cpu/reduction/reduction_kernels.h"
#include "backend/cpu/reduction/row_ops.h"
#include "backend/cpu/runtime/element_type.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

template <class T, ReduceOp kOp>
void fold_scalars(const Fold& fold) {
  using Total = std::conditional_t<std::is_same_v<T, float>, double, T>;
  constexpr T kLargest = sizeof(T) == 1 ? 1 : std::numeric_limits<T>::max();
  for (std::int64_t i = 0; i < fold.count; ++i) {
    const T* from = static_cast<const T*>(fold.from) + i * fold.step;
    Total total = kOp == ReduceOp::Max   ? std::numeric_limits<T>::lowest()
                  : kOp == ReduceOp::Min ? kLargest
                                         : kOp == ReduceOp::Prod;
    for (std::int64_t j = 0; j < fold.length; ++j) {
      const Total value = from[j * fold.stride];
      if constexpr (kOp == ReduceOp::Sum) total = wrapping_add(total, value);
      if constexpr (kOp == ReduceOp::Prod) total = wrapping_multiply(total, value);
      if constexpr (kOp == ReduceOp::Max) total = std::max(total, value);
      if constexpr (kOp == ReduceOp::Min) total = std::min(total, value);
    }
    static_cast<T*>(fold.to)[i] = static_cast<T>(total);
  }
}

FoldFunction fold_function(ReduceOp op, DType dtype) {
  if (dtype == DType::Bool) {
    const bool any = op == ReduceOp::Max || op == ReduceOp::Sum;
    return any ? fold_scalars<std::uint8_t, ReduceOp::Max> : fold_scalars<std::uint8_t, ReduceOp::Min>;
  }
  const bool floats = dtype == DType::Float32;
  const RowOps& ops = simd_table<RowOps>();
  if (op == ReduceOp::Prod) return floats ? fold_scalars<float, ReduceOp::Prod> : fold_scalars<int, ReduceOp::Prod>;
  if (op == ReduceOp::Max) return floats ? ops.max : fold_scalars<std::int32_t, ReduceOp::Max>;
  if (op == ReduceOp::Min) return floats ? ops.min : fold_scalars<std::int32_t, ReduceOp::Min>;
  return floats ? ops.sum : fold_scalars<std::int32_t, ReduceOp::Sum>;
}

/// Reduces by passes, each of which folds short runs of one axis. Sums so form a tree, which keeps them accurate, gives
/// threads work even when there is one output, and does not depend on their number.
class ReduceKernel final : public Kernel {
 public:
  explicit ReduceKernel(const KernelSpec& spec)
      : fold_(fold_function(spec.anchor().as<ReduceAttrs>().op, spec.anchor().dtype())),
        element_bytes_(static_cast<std::int64_t>(element_bytes(spec.anchor().dtype()))) {
    const ReduceAttrs& attrs = spec.anchor().as<ReduceAttrs>();
    const std::int64_t outputs = spec.anchor().type.elements(), inputs = spec.operand(0).elements();
    if (attrs.op == ReduceOp::Mean)
      divisor_ = static_cast<float>(static_cast<double>(inputs) / static_cast<double>(outputs));
    if (inputs <= outputs) {
      passes_.push_back({1, inputs / outputs, outputs, 1, 1});
      return;
    }
    Shape shape = spec.operand(0).shape;
    const auto reduced = [&](int axis) { return attrs.axes.contains(axis) || shape[axis] == 1; };
    for (int begin = 0, end = 0; begin < shape.rank(); begin = end + 1) {
      for (end = begin; end < shape.rank() && reduced(end);) ++end;
      add_passes(shape.slice(0, begin).elements(), shape.slice(begin, end).elements(),
                 shape.drop_first(end).elements());
      std::fill(shape.begin() + begin, shape.begin() + end, 1);
    }
    // Passes take turns to write two areas, and each writes less than the one before.
    if (passes_.size() > 1) second_area_ = round_up(passes_[0].outputs() * element_bytes_ + Buffer::kSlack, 64);
    traits.shared_scratch_bytes = second_area_ + (passes_.size() > 2 ? passes_[1].outputs() * element_bytes_ : 0);
  }

  void run(const KernelCall& call) const override {
    const std::byte* from = call.input<std::byte>(0);
    for (std::size_t i = 0; i < passes_.size(); ++i) {
      const bool last = i + 1 == passes_.size();
      std::byte* to = last ? call.output<std::byte>() : call.shared_scratch + i % 2 * second_area_;
      run_pass(passes_[i], from, to, last ? divisor_ : 1, call.workers);
      from = to;
    }
  }

 private:
  /// From [outer, length, inner] to [outer, runs, inner].
  struct Pass {
    std::int64_t outer, length, inner, run_length, runs;
    std::int64_t outputs() const { return outer * runs * inner; }
  };

  void add_passes(std::int64_t outer, std::int64_t length, std::int64_t inner) {
    const std::int64_t longest = inner == 1 ? 4096 : 128;
    while (length > 1) {
      const std::int64_t run_length = ceil_div(length, ceil_div(length, longest));
      passes_.push_back({outer, length, inner, run_length, ceil_div(length, run_length)});
      length = passes_.back().runs;
    }
  }

  void run_pass(const Pass& pass, const std::byte* from, std::byte* to, float divisor, Workers& workers) const {
    if (pass.inner == 1 && pass.runs == 1) {
      return workers.split(pass.outer, pass.length * 0.5 + 16, [&](std::int64_t begin, std::int64_t end, int) {
        fold_({from + begin * pass.length * element_bytes_, to + begin * element_bytes_, end - begin, pass.length,
               pass.length, 1, divisor});
      });
    }
    constexpr std::int64_t kStrip = 256;
    const std::int64_t strips = ceil_div(pass.inner, kStrip);
    const double cost = 0.5 * static_cast<double>(pass.run_length * std::min(pass.inner, kStrip));
    workers.split(pass.outer * pass.runs * strips, cost, [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t run = task / strips, column = task % strips * kStrip;
        const std::int64_t first = run % pass.runs * pass.run_length;
        const std::int64_t source = (run / pass.runs * pass.length + first) * pass.inner + column;
        fold_({from + source * element_bytes_, to + (run * pass.inner + column) * element_bytes_,
               std::min(kStrip, pass.inner - column), 1, std::min(pass.run_length, pass.length - first), pass.inner,
               divisor});
      }
    });
  }

  FoldFunction fold_;
  std::int64_t element_bytes_;
  float divisor_ = 1;
  std::vector<Pass> passes_;
  std::size_t second_area_ = 0;
};

}  // namespace

KernelPtr make_reduce_kernel(const KernelSpec& spec) { return std::make_unique<ReduceKernel>(spec); }

}  // namespace weft::cpu
