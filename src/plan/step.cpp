// Builds and describes one step.
#include "plan/grouping.h"

namespace weft::plan {
namespace {

bool is_member(const Group& group, ValueId id) { return std::binary_search(group.begin(), group.end(), id); }

Operand add_load(Region& region, Load load) {
  const auto same = std::find_if(region.loads.begin(), region.loads.end(), [&](const Load& other) {
    return other.value == load.value && other.offset == load.offset && other.dtype == load.dtype &&
           other.strides == load.strides;
  });
  const auto index = static_cast<int>(same - region.loads.begin());
  if (same == region.loads.end()) region.loads.push_back(std::move(load));
  return {Operand::Load, index};
}

std::optional<Step> step_over(const Shape& shape, const Graph& graph, const AccessMap& access, const Group& group) {
  Step step;
  Region& region = step.region;
  region.shape = shape;
  std::vector<Operand> results;
  results.reserve(group.size());
  if (group.size() > 1) {
    region.code.reserve(group.size());
    region.loads.reserve(group.size());
  }
  step.inputs.reserve(access.operands[group[0]].size() + group.size());
  for (const ValueId id : group) {
    if (access.roles[id] == Role::Anchor) {
      step.anchor = id;
      for (const Access& operand : access.operands[id]) {
        step.inputs.push_back(operand.load.value);
        if (traits_of(graph[id].prim).reads_views) step.views.push_back(operand.load);
      }
      results.push_back({Operand::Anchor, 0});
    } else {
      Instruction instruction{id, {}};
      instruction.operands.reserve(access.operands[id].size());
      for (const auto& [load, aligned] : access.operands[id]) {
        if (is_member(group, load.value)) {
          if (!aligned) return std::nullopt;
          instruction.operands.push_back(
              results[std::lower_bound(group.begin(), group.end(), load.value) - group.begin()]);
          continue;
        }
        std::optional<Ints> strides = restride(graph[id].shape(), load.strides, shape);
        if (!strides) return std::nullopt;
        instruction.operands.push_back(add_load(region, {load.value, load.dtype, load.offset, std::move(*strides)}));
      }
      const bool copies = access.roles[id] == Role::Copy;
      results.push_back(copies ? instruction.operands[0]
                               : Operand{Operand::Instruction, static_cast<int>(region.code.size())});
      if (!copies) region.code.push_back(std::move(instruction));
    }
    const std::vector<ValueId>& readers = access.readers[id];
    const auto inside = [&](ValueId reader) { return is_member(group, reader); };
    if (access.is_output[id] || !std::all_of(readers.begin(), readers.end(), inside)) {
      region.stores.push_back({results.back(), id});
    }
  }
  for (const Load& load : region.loads) step.inputs.push_back(load.value);
  return step;
}

}  // namespace

std::optional<Step> make_step(const Graph& graph, const AccessMap& access, const Group& group) {
  for (const ValueId id : group) {
    if (access.roles[id] == Role::Anchor) return step_over(graph[id].shape(), graph, access, group);
  }
  for (std::size_t i = 0; i < group.size(); ++i) {
    if (i > 0 && graph[group[i]].shape() == graph[group[i - 1]].shape()) continue;
    if (auto step = step_over(graph[group[i]].shape(), graph, access, group)) return step;
  }
  return std::nullopt;
}

std::string step_name(const Graph& graph, const Step& step) {
  constexpr std::size_t kMostNames = 6;
  const std::vector<Instruction>& code = step.region.code;
  if (code.empty()) return name_of(graph[step.region.stores[0].value]);
  std::string name = step.anchor != kNoValue ? name_of(graph[step.anchor]) : "";
  for (std::size_t i = 0; i < std::min(code.size(), kMostNames); ++i) {
    name += (name.empty() ? "" : "+") + name_of(graph[code[i].node]);
  }
  return code.size() > kMostNames ? name + "+" + std::to_string(code.size() - kMostNames) + " more" : name;
}

std::string step_shapes(const Graph& graph, const Step& step) {
  if (step.anchor == kNoValue) return "-> " + to_string(step.region.shape);
  constexpr std::size_t kMostShapes = 4;
  const std::vector<ValueId>& operands = graph[step.anchor].inputs;
  std::string text;
  for (std::size_t i = 0; i < std::min(operands.size(), kMostShapes); ++i)
    text += to_string(graph[operands[i]].shape()) + " ";
  return text + (operands.size() > kMostShapes ? "... -> " : "-> ") + to_string(step.region.shape);
}

double step_flops(const Graph& graph, const Step& step) {
  const double elementwise =
      static_cast<double>(step.region.code.size()) * static_cast<double>(step.region.shape.elements());
  return elementwise + (step.anchor != kNoValue ? graph.flops(step.anchor) : 0);
}

}  // namespace weft::plan
