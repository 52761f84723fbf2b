#include "backend/gpu/codegen/repeats.h"

#include <unordered_map>

#include "backend/gpu/kernels/kernels.h"

namespace weft::gpu {
namespace {

// A fingerprint of all that a unit's kernels depend on, with its values numbered in the order in which they come up.
class UnitKey {
 public:
  UnitKey(const Emitter& out, const Unit& unit, int index) : out_(out) {
    words_.reserve(512);
    words_.insert(words_.end(), {unit.kind, unit.rows, unit.columns});
    for (const Task& task : unit.tasks) add_task(task);
    if (unit.kind == Unit::Rows) {
      const std::set<ValueId> unstored = out.fused_rows(index).unstored;
      for (const ValueId value : values) words_.push_back(unstored.contains(value));
    }
    key.add(words_);
  }

  std::size_t number_of(ValueId value) const { return std::find(values.begin(), values.end(), value) - values.begin(); }

  Fingerprint key = Fingerprint::start();
  std::vector<ValueId> values;

 private:
  void add_list(const Ints& list) {
    words_.push_back(std::ssize(list));
    words_.insert(words_.end(), list.begin(), list.end());
  }

  void add_map(const IndexMap& map) {
    add_list(map.shape);
    add_list(map.strides);
    words_.push_back(map.offset);
  }

  void add_value(ValueId value) {
    words_.push_back(static_cast<std::int64_t>(number_of(value)));
    if (words_.back() < std::ssize(values)) return;
    values.push_back(value);
    const GraphNode& node = out_[value];
    const bool is_inlined =
        node.is(Prim::Constant) && node.type == TensorType{{}, DType::Float32} && node.constant->on_host();
    words_.insert(words_.end(), {static_cast<std::int64_t>(node.dtype()),
                                 out_.varying_axes.empty() ? 0 : std::int64_t{out_.varying_axes[value]},
                                 is_inlined ? std::int64_t{*node.constant->data<std::uint32_t>()} : -1});
    add_list(node.shape());
    // A kernel's text depends on these too: it may compute an Iota instead of loading it, and take a small leaf as a
    // uniform.
    words_.insert(words_.end(), {node.is(Prim::Iota), !out_.takes_binding(value)});
    if (node.is(Prim::Constant) && node.dtype() == DType::Int32) key.add(node.constant->fingerprint());
  }

  void add_task(const Task& task) {
    for (const std::string* text : {&task.info.name, &task.info.detail}) key.add_bytes(text->data(), text->size());
    words_.insert(words_.end(), {task.count, std::ssize(task.operands), std::ssize(task.reads), std::ssize(task.code),
                                 std::ssize(task.writes), task.anchor != kNoValue});
    if (task.anchor != kNoValue) {
      append_key(out_.node(task), words_);
      add_value(task.anchor);
      for (const ValueId input : out_.node(task).inputs) add_value(input);
    }
    for (const plan::Load& load : task.operands) {
      add_value(load.value);
      add_list(load.strides);
      words_.push_back(load.offset);
    }
    for (const Read& read : task.reads) {
      add_value(read.value);
      add_map(read.map);
    }
    for (const plan::Instruction& instruction : task.code) {
      append_key(out_[instruction.node], words_);
      for (const plan::Operand operand : instruction.operands) words_.push_back(operand.index * 4 + operand.kind);
    }
    for (const Write& write : task.writes) {
      add_value(write.value);
      words_.insert(words_.end(), {write.source.index * 4 + write.source.kind, std::ssize(write.maps)});
      for (const IndexMap& map : write.maps) add_map(map);
    }
  }

  const Emitter& out_;
  std::vector<std::int64_t> words_;
};

struct EmittedUnit {
  std::vector<ValueId> values;
  std::size_t first_launch, end;
};

void copy_launches(Emitter& out, const LaunchAccess& launches, const EmittedUnit& earlier,
                   const std::vector<ValueId>& values) {
  std::map<ValueId, ValueId> scratch;
  const auto rename = [&](ValueId& value) {
    if (value < out.graph.size()) {
      value = values.at(std::find(earlier.values.begin(), earlier.values.end(), value) - earlier.values.begin());
    } else if (!out[value].is(Prim::Constant)) {
      if (!scratch.contains(value)) scratch[value] = out.scratch(out[value].type.elements(), out[value].dtype());
      value = scratch[value];
    }
  };
  for (std::size_t index = earlier.first_launch; index < earlier.end; ++index) launches.copy(index, rename);
}

}  // namespace

void emit_units(Emitter& out, const std::vector<Unit>& units, const LaunchAccess& launches) {
  std::unordered_map<Fingerprint, EmittedUnit, Fingerprint::Hash> emitted;
  for (int index = 0; index < std::ssize(units); ++index) {
    // A batch seldom repeats.
    if (units[index].kind == Unit::Batch || !launches.may_repeat(units[index])) {
      out.emit_unit(index);
      continue;
    }
    UnitKey form(out, units[index], index);
    if (const auto earlier = emitted.find(form.key); earlier != emitted.end()) {
      copy_launches(out, launches, earlier->second, form.values);
      continue;
    }
    const std::size_t first = launches.size();
    out.emit_unit(index);
    emitted[form.key] = {std::move(form.values), first, launches.size()};
  }
}

}  // namespace weft::gpu
