#include "backend/cpu/placement.h"

#include "backend/cpu/elementwise/region_layout.h"
#include "backend/cpu/movement/movement_kernels.h"
#include "plan/arena.h"

namespace weft::cpu {
namespace {

class Placer {
 public:
  Placer(LoweredGraph& lowered, const PlanOptions& options)
      : schedule_(lowered.schedule),
        graph_(schedule_.graph),
        launches_(lowered.launches),
        options_(options),
        values_(graph_.nodes.size()) {
    for (ValueId id = 0; id < graph_.size(); ++id) values_[id].place.root = id;
    for (const ValueId output : graph_.outputs) values_[schedule_.storage[output]].is_output = true;
    for (int i = 0; i < launches_.size(); ++i) {
      for (const ValueId output : launches_[i].outputs) values_[output].producer = i;
      if (launches_[i].kernel->traits.can_fail) last_that_can_fail_ = i;
    }
  }

  Placement place() {
    if (options_.allows("slice_as_view")) make_views();
    if (options_.optimize && options_.allows("concat_in_place")) {
      note_readers();
      // Last first, so that a concatenation knows its own place before its parts ask.
      for (auto launch = launches_.rbegin(); launch != launches_.rend(); ++launch) {
        place_parts(*launch);
        place_padded(*launch);
      }
    }
    find_lifetimes();
    if (options_.allows("overwrite_operands")) {
      for (int i = 0; i < launches_.size(); ++i) overwrite_operand(i);
    }
    first_writes_.assign(values_.size(), kNoValue);
    for (auto launch = launches_.rbegin(); launch != launches_.rend() && !donations_.empty(); ++launch) {
      for (const ValueId output : launch->outputs) first_writes_[resolve(output).root] = output;
    }
    return lay_out();
  }

 private:
  struct Value {
    Place place;
    bool is_output = false;
    int producer = -1;
    /// How many readers need it dense, and the row length in which the others see it: 0 if none, -1 if they differ.
    int dense_readers = 0;
    std::int64_t read_row_length = 0;
    /// For a root: the launches between which any part of it is in use.
    int first = INT32_MAX;
    int last = -1;
  };

  static std::int64_t row_length(const Shape& shape) { return shape.empty() ? 1 : shape.back(); }
  const plan::Step& first_step(const Launch& launch) const { return schedule_.steps[launch.steps.front()]; }
  bool in_arena(ValueId root) const { return values_[root].producer >= 0 && !values_[root].is_output; }
  /// Whether a value has memory of its own in the arena, which it could give up.
  bool is_movable(ValueId id) const { return values_[id].place.root == id && in_arena(id); }

  /// Follows a value to the root that finally holds it. A root can later be placed inside another value, but only once
  /// by each pass, so the chain is short.
  Place resolve(ValueId id) const {
    Place place = values_[id].place;
    while (values_[place.root].place.root != place.root) {
      place.offset += values_[place.root].place.offset;
      place.root = values_[place.root].place.root;
    }
    return place;
  }

  void put_inside(ValueId part, ValueId whole, std::size_t offset, std::int64_t row_stride = 0) {
    const Place place = resolve(whole);
    values_[part].place = {place.root, place.offset + offset, row_stride};
  }

  void make_views() {
    for (Launch& launch : launches_) {
      const plan::Step& step = first_step(launch);
      if (!is_plain_copy(step) || !is_movable(launch.outputs[0])) continue;
      const plan::Load& load = step.region.loads[0];
      if (!is_contiguous(load, step.region.shape)) continue;
      put_inside(launch.outputs[0], load.value, load.offset * element_bytes(load.dtype));
      launch.kernel = nullptr;
    }
  }

  void note_readers() {
    for (const Launch& launch : launches_) {
      for (std::size_t i = 0; i < launch.inputs.size(); ++i) {
        if (launch.inputs[i] == kNoValue) continue;
        Value& value = values_[launch.inputs[i]];
        if (i > 0 || !launch.kernel || !launch.kernel->traits.strided_input) {
          ++value.dense_readers;
          continue;
        }
        const plan::Step& step = first_step(launch);
        const std::int64_t length =
            row_length(step.anchor == kNoValue ? step.region.shape : graph_[graph_[step.anchor].inputs[0]].shape());
        value.read_row_length = value.read_row_length == 0 || value.read_row_length == length ? length : -1;
      }
    }
  }

  /// Whether a value's producer and readers, other than the concatenation or padding itself, accept rows of this length
  /// with gaps between them.
  bool may_be_strided(ValueId id, std::int64_t length) const {
    constexpr std::int64_t kShortestRow = 8;
    const Value& value = values_[id];
    const Launch& producer = launches_[value.producer];
    return length >= kShortestRow && producer.kernel->traits.strided_output &&
           (producer.outputs[0] == id || producer.kernel->traits.strided_later_outputs) &&
           row_length(schedule_.steps[producer.steps.back()].region.shape) == length && value.dense_readers == 1 &&
           (value.read_row_length == 0 || value.read_row_length == length);
  }

  void place_parts(Launch& launch) {
    const ValueId anchor = first_step(launch).anchor;
    if (anchor == kNoValue || !graph_[anchor].is(Prim::Concat)) return;
    const GraphNode& node = graph_[anchor];
    const int axis = node.as<AxisAttrs>().axis;
    const bool contiguous = node.shape().slice(0, axis).elements() == 1;
    if (!contiguous && (axis != node.shape().rank() - 1 || element_bytes(node.dtype()) != sizeof(float))) return;

    const ValueId whole = launch.outputs[0];
    const std::int64_t own_stride = values_[whole].place.row_stride;
    const std::int64_t stride = contiguous ? 0 : own_stride != 0 ? own_stride : node.shape().back();
    std::size_t offset = 0;
    bool copies = false;
    for (std::size_t i = 0; i < launch.inputs.size(); ++i) {
      const ValueId part = launch.inputs[i];
      const std::int64_t length = graph_[node.inputs[i]].shape().drop_first(axis).elements();
      if (is_movable(part) && (contiguous || may_be_strided(part, length))) {
        put_inside(part, whole, offset, stride);
      } else {
        copies |= length > 0;
      }
      offset += length * element_bytes(node.dtype());
    }
    if (!copies) launch.kernel = nullptr;
  }

  /// Has the producer write straight into a padding of channels. The Pad kernel then fills only the border.
  void place_padded(const Launch& launch) {
    const ValueId anchor = first_step(launch).anchor;
    if (anchor == kNoValue || !graph_[anchor].is(Prim::Pad)) return;
    const GraphNode& node = graph_[anchor];
    const Shape& inner = graph_[node.inputs[0]].shape();
    const PadAttrs& attrs = node.as<PadAttrs>();
    if (inner.empty() || inner.drop_last(1) != node.shape().drop_last(1) || node.dtype() != DType::Float32 ||
        attrs.step != Ints::filled(inner.size(), 1)) {
      return;
    }
    if (is_movable(launch.inputs[0]) && may_be_strided(launch.inputs[0], inner.back())) {
      put_inside(launch.inputs[0], launch.outputs[0], attrs.begin.back() * sizeof(float), node.shape().back());
    }
  }

  void find_lifetimes() {
    for (int i = 0; i < launches_.size(); ++i) {
      if (!launches_[i].kernel) continue;
      for (const auto* list : {&launches_[i].inputs, &launches_[i].outputs}) {
        for (const ValueId id : *list) {
          if (id == kNoValue) continue;
          Value& root = values_[resolve(id).root];
          root.first = std::min(root.first, i);
          root.last = i;
        }
      }
    }
  }

  void overwrite_operand(int index) {
    const Launch& launch = launches_[index];
    const ValueId result = launch.outputs[0];
    if (!launch.kernel || values_[result].place.root != result) return;
    const std::size_t bytes = graph_[result].type.bytes();
    for (const int candidate : launch.kernel->traits.overwritable_inputs) {
      const ValueId root = resolve(launch.inputs[candidate]).root;
      const auto shares_root = [&](ValueId input) { return input != kNoValue && resolve(input).root == root; };
      if (values_[root].last != index || values_[root].is_output || graph_[root].is(Prim::Constant)) continue;
      if (graph_[root].type.bytes() != bytes || graph_[launch.inputs[candidate]].type.bytes() != bytes) continue;
      if (std::count_if(launch.inputs.begin(), launch.inputs.end(), shares_root) > 1) continue;
      if (graph_[root].is(Prim::Input)) {
        if (bytes >= Buffer::kLargeBytes && index > last_that_can_fail_) donations_.push_back({root, result});
      } else if (values_[result].is_output) {
        // The operand is made in the output's own memory.
        return put_inside(root, result, 0);
      } else {
        values_[root].last = values_[result].last;
        return put_inside(result, root, 0);
      }
    }
  }

  Placement lay_out() const {
    Placement placement{.arena_offsets = std::vector(values_.size(), Placement::kOutsideArena),
                        .scratch_offsets = std::vector<std::size_t>(launches_.size())};
    std::vector<plan::Lifetime> lifetimes;
    std::vector<std::size_t*> results;
    placement.places.reserve(values_.size());
    for (ValueId id = 0; id < graph_.size(); ++id) {
      placement.places.push_back(resolve(id));
      if (!is_movable(id)) continue;
      lifetimes.push_back({padded_bytes(graph_[id].type.bytes()), values_[id].first, values_[id].last});
      results.push_back(&placement.arena_offsets[id]);
    }
    for (int i = 0; i < launches_.size(); ++i) {
      if (!launches_[i].kernel) continue;
      const KernelTraits& traits = launches_[i].kernel->traits;
      const std::size_t bytes =
          padded_bytes(traits.shared_scratch_bytes) + padded_bytes(traits.thread_scratch_bytes) * options_.threads;
      if (bytes == 0) continue;
      lifetimes.push_back({bytes, i, i});
      results.push_back(&placement.scratch_offsets[i]);
    }
    const plan::ArenaLayout layout = plan::layout_arena(lifetimes, 64);
    for (std::size_t i = 0; i < results.size(); ++i) *results[i] = layout.offsets[i];
    placement.arena_bytes = layout.bytes;
    for (const auto& [input, result] : donations_) {
      // An output takes over an input's memory only if this result is the first thing written there. An earlier write
      // would destroy the input while it is still needed.
      const ValueId root = resolve(result).root;
      if (values_[root].is_output && first_writes_[root] == result &&
          graph_[root].type.bytes() == graph_[input].type.bytes())
        placement.donations.push_back({input, root});
    }
    return placement;
  }

  const plan::Schedule& schedule_;
  const Graph& graph_;
  std::vector<Launch>& launches_;
  const PlanOptions& options_;
  std::vector<Value> values_;
  int last_that_can_fail_ = -1;
  /// For each root, the first value that is written to it.
  std::vector<ValueId> first_writes_;
  /// Candidates for donation: each is an input, and the result of the last launch that reads it.
  std::vector<Donation> donations_;
};

}  // namespace

Placement place_values(LoweredGraph& lowered, const PlanOptions& options) { return Placer(lowered, options).place(); }

}  // namespace weft::cpu
