// Decides which steps of a schedule run as separable chains.
#include <optional>

#include "backend/cpu/convolution/conv_shape.h"
#include "backend/cpu/convolution/separable_chain.h"

namespace weft::cpu {
namespace {

class ChainFinder {
 public:
  ChainFinder(const plan::Schedule& schedule, const PlanOptions& options)
      : schedule_(schedule),
        options_(options),
        reads_(schedule.graph.nodes.size()),
        reader_(reads_.size(), -1),
        writer_(reader_) {
    for (int i = 0; i < static_cast<int>(schedule.steps.size()); ++i) {
      for (const ValueId value : schedule.steps[i].inputs) {
        ++reads_[value];
        reader_[value] = i;
      }
      for (const plan::Store& store : schedule.steps[i].region.stores) writer_[store.value] = i;
    }
    for (const ValueId value : schedule.graph.outputs) ++reads_[schedule.storage[value]];
  }

  std::vector<std::vector<int>> find() const {
    std::vector<std::vector<int>> chains;
    std::vector<bool> taken(schedule_.steps.size());
    for (int i = 0; i < static_cast<int>(schedule_.steps.size()); ++i) {
      const std::optional<ConvShape> shape = convolution(i);
      if (!shape || !shape->is_depthwise() || shape->group_outputs() > 1 || !shape->is_planar()) continue;
      const int before = writer_[schedule_.steps[i].inputs[0]];
      const int after = reader_[schedule_.steps[i].region.stores[0].value];
      // Each strip of rows reads all the pointwise weights, so those must fit in the L2 cache beside it.
      Index room = kL2Floats / 2;
      std::vector<int> chain = {i};
      if (feeds(i, after) && take_weights(after, room) && shape->output_rows() >= 2 * options_.threads)
        chain.push_back(after);
      if (before >= 0 && !taken[before] && feeds(before, i) && worth_expanding(*shape) && take_weights(before, room)) {
        chain.insert(chain.begin(), before);
      }
      if (chain.size() == 1) continue;
      taken[chain.back()] = true;
      chains.push_back(std::move(chain));
    }
    return chains;
  }

 private:
  KernelSpec spec(int step) const { return {schedule_, schedule_.steps[step], options_}; }

  std::optional<ConvShape> convolution(int step) const {
    if (step < 0 || schedule_.steps[step].anchor == kNoValue) return std::nullopt;
    const KernelSpec at = spec(step);
    if (!at.anchor().is(Prim::Conv) || at.operand(0).elements() == 0) return std::nullopt;
    return ConvShape::of(at);
  }

  bool feeds(int from, int to) const {
    if (!convolution(from) || !convolution(to)) return false;
    const ValueId value = schedule_.steps[from].region.stores[0].value;
    return reads_[value] == 1 && schedule_.steps[to].inputs[0] == value &&
           spec(to).operand(0).shape == spec(from).anchor().shape();
  }

  bool take_weights(int step, Index& room) const {
    const ConvShape shape = *convolution(step);
    if (!shape.is_pointwise() || constant_weights(spec(step)) == nullptr || shape.filter_floats() > room) return false;
    room -= shape.filter_floats();
    return true;
  }

  /// Whether to fuse the pointwise convolution before the depthwise one. That pays if its result would not stay in the
  /// cache, and the rows that neighbouring threads must both compute are at most a quarter of all.
  bool worth_expanding(const ConvShape& shape) const {
    const Index shared_rows = (shape.height.window() - shape.height.stride) * (options_.threads - 1);
    const bool stays_cached = shape.input_pixels() * shape.inputs <= kL2Floats / 4 * options_.threads;
    return !stays_cached && 4 * shared_rows <= shape.input_rows() && shape.height.window() <= shape.height.input;
  }

  const plan::Schedule& schedule_;
  const PlanOptions& options_;
  std::vector<int> reads_;
  std::vector<int> reader_;
  std::vector<int> writer_;
};

}  // namespace

std::vector<std::vector<int>> find_separable_chains(const plan::Schedule& schedule, const PlanOptions& options) {
  if (!options.optimize || !options.allows("separable_chain")) return {};
  return ChainFinder(schedule, options).find();
}

}  // namespace weft::cpu
