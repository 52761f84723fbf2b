#include "backend/cpu/elementwise/region_code.h"

#include <algorithm>
#include <cmath>

#include "backend/cpu/elementwise/region_layout.h"
#include "backend/cpu/elementwise/scalar_ops.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

bool is_one_instruction(UnaryOp op) {
  using enum UnaryOp;
  constexpr UnaryOp kOps[] = {Abs, Neg, Sign, Square, Clamp, Step, Not, Ceil, Floor, Round};
  return std::find(std::begin(kOps), std::end(kOps), op) != std::end(kOps);
}

int position_of(const plan::Region& region, plan::Operand operand) {
  if (operand.kind == plan::Operand::Anchor) return 0;
  return 1 + operand.index + (operand.kind == plan::Operand::Load ? 0 : static_cast<int>(region.loads.size()));
}

class RegionTranslator {
 public:
  RegionTranslator(const Graph& graph, const plan::Region& region, plan::Operand held, RegionCode& code)
      : graph_(graph), region_(region), held_(held), code_(code), uses_(count_region_uses(region, held)) {}

  void translate() {
    for (int i = 0; i < region_.loads.size(); ++i) add_load(i);
    for (int i = 0; i < region_.code.size(); ++i) {
      const plan::Operand result{plan::Operand::Instruction, i};
      if (uses_[position_of(region_, result)] > 0 && result != held_) add_instruction(region_.code[i], slot(result));
    }
    for (int i = 0; i < region_.stores.size(); ++i) add_store(i);
    assign_tiles();
  }

 private:
  int slot(plan::Operand operand) const { return operand == held_ ? 0 : position_of(region_, operand); }

  DType dtype(plan::Operand operand) const {
    if (operand.kind == plan::Operand::Anchor) return DType::Float32;
    if (operand.kind == plan::Operand::Load) return region_.loads[operand.index].dtype;
    return graph_[region_.code[operand.index].node].dtype();
  }

  void add_load(int index) {
    if (uses_[RegionCode::load_slot(index)] == 0) return;
    const plan::Load& load = region_.loads[index];
    RegionCode::Load entry{index, load.dtype == DType::Bool, is_uniform(load, region_.shape)};
    if (!entry.uniform && (entry.is_bool || !is_contiguous(load, region_.shape))) entry.tile = code_.tiles++;
    uniform_[RegionCode::load_slot(index)] = entry.uniform;
    code_.loads.push_back(entry);
    code_.cost += entry.uniform ? 0 : 0.5;
  }

  /// The exponent, if it is a constant for which a few multiplications beat `pow`; otherwise 0.
  float small_whole_exponent(plan::Operand operand) const {
    if (operand.kind != plan::Operand::Load || !uniform_[slot(operand)]) return 0;
    const plan::Load& load = region_.loads[operand.index];
    if (load.dtype != DType::Float32 || !graph_[load.value].is(Prim::Constant)) return 0;
    const float exponent = graph_[load.value].constant->data<float>()[load.offset];
    return exponent == std::floor(exponent) && std::abs(exponent) <= 8 ? exponent : 0;
  }

  /// Sets the op's function and parameters, and returns its cost.
  double choose_function(const plan::Instruction& instruction, RegionCode::Op& op) const {
    constexpr double kPlain = 0.5, kTranscendental = 4, kScalar = 40;
    const GraphNode& node = graph_[instruction.node];
    const DType type = dtype(instruction.operands[0]);
    if (node.is(Prim::Unary)) {
      const UnaryAttrs& attrs = node.as<UnaryAttrs>();
      op.parameters = {static_cast<int>(attrs.op), attrs.alpha, attrs.beta};
      op.function = ops_.unary(attrs.op, type);
      if (op.function != nullptr) return is_one_instruction(attrs.op) ? kPlain : kTranscendental;
      op.function = scalar_unary_op(type);
      return kScalar;
    }
    if (const float exponent = node.is(BinaryOp::Pow) ? small_whole_exponent(instruction.operands[1]) : 0) {
      op.function = ops_.whole_power;
      op.parameters.alpha = exponent;
    } else if (node.is(Prim::Binary)) {
      op.parameters.code = static_cast<int>(node.as<BinaryOp>());
      op.function = ops_.binary(node.as<BinaryOp>(), type);
      if (op.function != nullptr) return node.is(BinaryOp::Atan2) ? kTranscendental : kPlain;
      op.function = scalar_binary_op(type);
      return kScalar;
    } else if (node.is(Prim::Compare)) {
      op.function = ops_.compare(node.as<CompareOp>(), type);
    } else {
      op.function = node.is(Prim::Select) ? ops_.select : ops_.cast(type, node.dtype());
    }
    return kPlain;
  }

  std::vector<RegionCode::Op>::iterator producer_of(int result) {
    return std::find_if(code_.ops.begin(), code_.ops.end(), [&](const auto& op) { return op.result == result; });
  }

  /// Turns a sum and a product that only it reads into one `multiply_add`, which saves a pass over the tile.
  void absorb_product(RegionCode::Op& sum) {
    for (int side = 0; side < 2; ++side) {
      const auto product = producer_of(sum.operands[side]);
      if (product == code_.ops.end() || product->uniform || uses_[product->result] != 1) continue;
      if (product->function != ops_.binary(BinaryOp::Mul, DType::Float32)) continue;
      const int addend = sum.operands[1 - side];
      sum = {ops_.multiply_add, {}, 3, {product->operands[0], product->operands[1], addend}, sum.result};
      code_.ops.erase(product);
      return;
    }
  }

  void add_instruction(const plan::Instruction& instruction, int result) {
    RegionCode::Op op{.arity = static_cast<int>(instruction.operands.size()), .result = result, .uniform = true};
    for (int i = 0; i < op.arity; ++i) {
      op.operands[i] = slot(instruction.operands[i]);
      op.uniform &= uniform_[op.operands[i]];
    }
    code_.cost += choose_function(instruction, op);
    const GraphNode& node = graph_[instruction.node];
    if (node.is(BinaryOp::Add) && node.dtype() == DType::Float32) absorb_product(op);
    uniform_[result] = op.uniform;
    code_.ops.push_back(op);
  }

  void add_store(int store) {
    const plan::Operand source = region_.stores[store].source;
    auto producer = producer_of(slot(source));
    if (producer == code_.ops.end() || producer->uniform || producer->store != RegionCode::kNone) {
      const int result = static_cast<int>(uses_.size()) + store;
      producer = code_.ops.insert(code_.ops.end(), {ops_.copy, {}, 1, {slot(source)}, result});
    }
    if (dtype(source) == DType::Bool) {
      code_.bool_stores.push_back({producer->result, store});
    } else {
      producer->store = store;
    }
    code_.cost += 0.5;
  }

  /// A result's tile is used again after its last reader, so that the few that are live stay in the L1 cache.
  void assign_tiles() {
    int readers[RegionCode::kMaxSlots] = {};
    int tile_of[RegionCode::kMaxSlots];
    std::fill(std::begin(tile_of), std::end(tile_of), RegionCode::kNone);
    for (const RegionCode::Op& op : code_.ops) {
      for (int i = 0; i < op.arity; ++i) ++readers[op.operands[i]];
    }
    for (const RegionCode::BoolStore& store : code_.bool_stores) ++readers[store.slot];
    std::vector<int> spare;
    for (RegionCode::Op& op : code_.ops) {
      for (int i = 0; i < op.arity; ++i) {
        const int operand = op.operands[i];
        if (--readers[operand] == 0 && tile_of[operand] != RegionCode::kNone) spare.push_back(tile_of[operand]);
      }
      if (op.uniform || op.store != RegionCode::kNone) continue;
      if (spare.empty()) spare.push_back(code_.tiles++);
      op.tile = tile_of[op.result] = spare.back();
      spare.pop_back();
    }
  }

  const Graph& graph_;
  const plan::Region& region_;
  const plan::Operand held_;
  RegionCode& code_;
  const std::vector<int> uses_;
  const VectorOps& ops_ = simd_table<VectorOps>();
  bool uniform_[RegionCode::kMaxSlots] = {};
};

}  // namespace

std::vector<int> count_region_uses(const plan::Region& region, plan::Operand held) {
  std::vector<int> uses(1 + region.loads.size() + region.code.size());
  for (const plan::Store& store : region.stores) ++uses[position_of(region, store.source)];
  for (int i = static_cast<int>(region.code.size()) - 1; i >= 0; --i) {
    const plan::Operand result{plan::Operand::Instruction, i};
    if (result == held || uses[position_of(region, result)] == 0) continue;
    for (const plan::Operand operand : region.code[i].operands) ++uses[position_of(region, operand)];
  }
  return uses;
}

RegionCode::RegionCode(const Graph& graph, const plan::Region& region, plan::Operand held) {
  RegionTranslator(graph, region, held, *this).translate();
}

}  // namespace weft::cpu
