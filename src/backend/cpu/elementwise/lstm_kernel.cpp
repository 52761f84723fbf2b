// The gates of an LSTM cell, recognised from their elementwise ops. In a single loop, the processor overlaps the
// latencies of their five exponentials.
#include "backend/cpu/elementwise/elementwise_kernels.h"
#include "backend/cpu/elementwise/region_matcher.h"
#include "backend/cpu/elementwise/vector_ops.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

/// The operands of a product, the one that is an `op` first.
std::pair<plan::Operand, plan::Operand> factors_with(RegionMatcher& region, plan::Operand product, UnaryOp op) {
  const auto [a, b] = region.operands(product, BinaryOp::Mul);
  return region.is(a, op) ? std::pair{a, b} : std::pair{b, a};
}

}  // namespace

KernelPtr make_lstm_kernel(const KernelSpec& spec) {
  constexpr std::size_t kInstructions = 9;
  const plan::Region& given = spec.step.region;
  if (given.code.size() != kInstructions || !spec.options.allows("lstm_kernel")) return nullptr;
  RegionMatcher region(spec);
  const plan::Operand state{plan::Operand::Instruction, kInstructions - 1};
  const auto [output_gate, squashed] = factors_with(region, state, UnaryOp::Sigmoid);
  const plan::Operand cell = region.operands(squashed, UnaryOp::Tanh).first;
  auto [kept, added] = region.operands(cell, BinaryOp::Add);
  if (region.is(factors_with(region, kept, UnaryOp::Sigmoid).second, UnaryOp::Tanh)) std::swap(kept, added);
  const auto [forget_gate, old_cell] = factors_with(region, kept, UnaryOp::Sigmoid);
  const auto [input_gate, candidate] = factors_with(region, added, UnaryOp::Sigmoid);
  const auto under = [&](plan::Operand value, UnaryOp op) { return region.matrix(region.operands(value, op).first); };
  std::array<int, LstmRow::kInputs> inputs{};
  inputs[LstmRow::kInputGate] = under(input_gate, UnaryOp::Sigmoid);
  inputs[LstmRow::kForgetGate] = under(forget_gate, UnaryOp::Sigmoid);
  inputs[LstmRow::kCandidate] = under(candidate, UnaryOp::Tanh);
  inputs[LstmRow::kOutputGate] = under(output_gate, UnaryOp::Sigmoid);
  inputs[LstmRow::kOldCell] = region.matrix(old_cell);

  std::array<plan::Operand, LstmRow::kResults> results{};
  results[LstmRow::kInputGate] = input_gate;
  results[LstmRow::kForgetGate] = forget_gate;
  results[LstmRow::kCandidate] = candidate;
  results[LstmRow::kOutputGate] = output_gate;
  results[LstmRow::kNewCell] = cell;
  results[LstmRow::kNewCellTanh] = squashed;
  results[LstmRow::kNewState] = state;
  std::vector<std::size_t> stored;
  for (const plan::Store& store : given.stores) {
    stored.push_back(std::find(results.begin(), results.end(), store.source) - results.begin());
    region.require(stored.back() < results.size());
  }
  if (!region.matched()) return nullptr;

  const auto run = [=, loads = given.loads, rows = given.shape[0], units = given.shape[1]](const KernelCall& call) {
    call.workers.split(rows, 12.0 * units, [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t row = begin; row < end; ++row) {
        LstmRow cells{};
        for (int i = 0; i < LstmRow::kInputs; ++i)
          cells.inputs[i] = call.input(inputs[i]) + loads[inputs[i]].offset + row * loads[inputs[i]].strides[0];
        for (int i = 0; i < std::ssize(stored); ++i) cells.results[stored[i]] = call.output(i) + row * units;
        simd_table<VectorOps>().lstm(cells, units);
      }
    });
  };
  return make_kernel(run, {.algorithm = "lstm"});
}

}  // namespace weft::cpu
