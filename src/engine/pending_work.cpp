#include "engine/pending_work.h"

#include <algorithm>

#include "engine/evaluate.h"
#include "engine/thread_state.h"

namespace weft {
namespace {

constexpr std::int64_t kLeastPendingBound = std::int64_t{1} << 20;
constexpr std::int64_t kMostPendingBound = std::int64_t{64} << 20;

/// What was left when this thread last computed its work: the work of others, and work that failed.
constinit thread_local std::int64_t pending_floor = 0;

/// False if it fails. The tensors then stay pending, and the failure goes to whoever reads them.
bool try_to_evaluate(std::span<const Tensor> tensors) {
  try {
    evaluate(tensors, {});
    return true;
  } catch (const std::exception&) {
    thread_state.run.throw_if_cancelled();
    return false;
  }
}

}  // namespace

void bound_pending_work() {
  const std::int64_t pending = balance(Account::Pending);
  pending_floor = std::min(pending_floor, pending);
  if (pending - pending_floor <= kLeastPendingBound) return;
  if (pending - pending_floor <= std::clamp(budget() / 4, kLeastPendingBound, kMostPendingBound)) return;
  pending_floor = pending;
  Tensors held = Node::held_on_this_thread();
  std::erase_if(held, [](const Tensor& tensor) { return Node::of(tensor).is(Prim::Loop); });
  if (!try_to_evaluate(held)) {
    for (const Tensor& tensor : held) try_to_evaluate({&tensor, 1});
  }
  held.clear();
  pending_floor = balance(Account::Pending);
}

void note_pending_work(Node& node, std::span<const Tensor> operands) {
  const auto holds_memory = [](const Tensor& operand) { return Node::of(operand).holds_memory(); };
  if (node.trace == 0 && std::any_of(operands.begin(), operands.end(), holds_memory)) node.list_as_holding();
}

}  // namespace weft
