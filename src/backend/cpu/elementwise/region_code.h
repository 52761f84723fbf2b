// A region's instructions, translated to vector ops on numbered slots.
#pragma once

#include <vector>

#include "backend/cpu/elementwise/vector_ops.h"
#include "plan/schedule.h"

namespace weft::cpu {

/// The most that `FusionPolicy` may allow: the interpreter keeps its state on the stack.
inline constexpr int kMaxRegionLoads = 24;
inline constexpr int kMaxRegionInstructions = 64;
inline constexpr int kMaxRegionStores = 8;

/// Slot 0 is the value that an epilogue is handed. The loads follow, and then the ops' results.
struct RegionCode {
  static constexpr int kMaxSlots = 2 + kMaxRegionLoads + kMaxRegionInstructions + kMaxRegionStores;
  static constexpr int kNone = -1;

  struct Load {
    int index;  ///< Into `Region::loads`.
    bool is_bool;
    /// Whether the load reads the same element at all positions, as a broadcast scalar does.
    bool uniform;
    /// The scratch tile that the load is copied to when it cannot be read in place, or kNone if it always can.
    int tile = kNone;
  };

  struct Op {
    OpFunction function;
    OpParameters parameters;
    int arity;
    int operands[3];
    int result;
    /// Whether every operand is the same at all positions. Such an op is computed once for a block, on a single vector.
    bool uniform = false;
    /// The result goes to a temporary tile, or straight to a store.
    int tile = kNone;
    int store = kNone;
  };

  /// Bools are computed as lanes and then narrowed to bytes.
  struct BoolStore {
    int slot;
    int store;
  };

  /// Translates what the stores need, given that slot 0 has `held`.
  RegionCode(const Graph& graph, const plan::Region& region, plan::Operand held);

  static int load_slot(int index) { return 1 + index; }

  std::vector<Load> loads;
  std::vector<Op> ops;
  std::vector<BoolStore> bool_stores;
  int tiles = 0;
  /// The work for one position, in the units of `Workers::split`.
  double cost = 0;
};

/// For the anchor, each load and each instruction in turn: how many operands and stores name it, leaving out the
/// instructions that are not needed once `held` is given.
std::vector<int> count_region_uses(const plan::Region& region, plan::Operand held);

}  // namespace weft::cpu
