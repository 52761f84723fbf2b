#include "backend/gpu/codegen/kernel_source.h"

#include <bit>
#include <cmath>

#include "backend/gpu/codegen/emitter.h"
#include "backend/gpu/codegen/scalar_forms.h"

namespace weft::gpu {

std::string type_name(DType dtype, int width) {
  const std::string scalar = dtype == DType::Int32 ? "i32" : dtype == DType::Bool ? "flag" : "f32";
  return width == 1 ? scalar : "vec4<" + scalar + ">";
}

std::string literal(std::int64_t value) { return std::to_string(static_cast<std::uint32_t>(value)) + "u"; }

std::string float_literal(float value) {
  // WGSL refuses a constant expression that is not finite, but not the result of a function.
  return (std::isfinite(value) ? "bitcast<f32>(" : "from_bits(") + literal(std::bit_cast<std::uint32_t>(value)) + ")";
}

KernelSource& KernelSource::set(std::string_view name, std::string value) {
  if (holes_.empty()) holes_.reserve(32);
  holes_.emplace_back(name, std::move(value));
  return *this;
}

KernelSource& KernelSource::set_element(DType dtype, int width) {
  set("T", type_name(dtype)).set("V", type_name(dtype, width)).set("width", width);
  return set("each", width == 1 ? "" : "for_lanes").set("e", width == 1 ? "" : "[e]");
}

std::string KernelSource::expand(std::string_view text) const {
  const auto is_in_name = [](char c) { return c == '_' || (c >= '0' && c <= '9') || (c | 32) - 'a' + 0U < 26; };
  std::string result;
  result.reserve(text.size());
  for (std::size_t mark = text.find('$'); mark != std::string_view::npos; mark = text.find('$')) {
    const std::size_t braces = text.substr(mark).starts_with("${") ? 1 : 0, start = mark + 1 + braces;
    std::size_t end = start;
    while (end < text.size() && is_in_name(text[end])) ++end;
    const std::string_view name = text.substr(start, end - start);
    const auto found =
        std::find_if(holes_.rbegin(), holes_.rend(), [&](const auto& hole) { return hole.first == name; });
    if (found == holes_.rend()) fail("internal error: a kernel uses ${}, which is not set", name);
    result.append(text.substr(0, mark)).append(found->second);
    text.remove_prefix(end + braces);
  }
  result.append(text);
  return result;
}

KernelSource& KernelSource::add(std::string_view text) {
  text_.append(expand(text)).push_back('\n');
  return *this;
}

std::string KernelSource::size(std::int64_t value) {
  sizes_.push_back(value);
  return std::string("size").append(std::to_string(sizes_.size() - 1));
}

std::string KernelSource::index(const IndexMap& map, std::string_view position) {
  std::string sum;
  std::int64_t inner = 1;
  for (int axis = map.shape.rank() - 1; axis >= 0; inner *= map.shape[axis--]) {
    if (map.strides[axis] == 0) continue;
    sum.append(sum.empty() ? "(" : " + ").append(position);
    if (inner > 1) sum.append(" / ").append(size(inner));
    if (axis > 0) sum.append(" % ").append(size(map.shape[axis]));
    if (map.strides[axis] != 1) sum.append(" * ").append(size(map.strides[axis]));
  }
  return sum.empty() ? "usize(0)" : sum + ")";
}

std::size_t KernelSource::bind(ValueId value, DType storage, std::int64_t offset, bool written) {
  const auto found = std::find_if(bindings_.begin(), bindings_.end(), [&](const Binding& other) {
    return other.value == value && other.storage == storage && other.offset == offset && other.written == written;
  });
  const std::size_t number = found - bindings_.begin();
  if (found == bindings_.end()) bindings_.push_back({value, storage, offset, written});
  return number;
}

std::string KernelSource::accessor(ValueId value, int width, std::int64_t offset, bool written) {
  const std::size_t number = bind(value, out_[value].dtype(), offset, written);
  (width == 1 ? bindings_[number].scalar : bindings_[number].vector) = true;
  return (written ? "store" : "load") + std::to_string(number) + (width == 1 ? "x1" : "x4");
}

std::string KernelSource::reader(ValueId value, int width, std::int64_t offset) {
  return accessor(value, width, offset, false);
}

std::string KernelSource::writer(ValueId value, int width, std::int64_t offset) {
  return accessor(value, width, offset, true);
}

std::string KernelSource::store(const Write& write, const std::string& pack, int width) {
  if (write.maps.empty()) return writer(write.value, width) + "(i, " + pack + ");\n";
  const auto keeps_runs = [&](const IndexMap& map) { return map.keeps_runs(width); };
  const bool whole = std::all_of(write.maps.begin(), write.maps.end(), keeps_runs);
  std::string text = whole ? "{ var to: usize = i;" : "for_lanes { var to: usize = i + e;";
  for (const IndexMap& map : write.maps) {
    text += " to = " + index(map, "to");
    text += &map == &write.maps.back() ? ";" : " + " + size(map.offset) + ";";
  }
  return fmt::format("{} {}(to, {}{}); }}\n", text, writer(write.value, whole ? width : 1, write.maps.back().offset),
                     pack, whole ? "" : "[e]");
}

std::pair<std::string, std::string> KernelSource::split_formula(const Task& task, int width,
                                                                const Registers& registers) {
  const char* const lane = width == 1 ? "" : "[e]";
  std::string loads, results, for_lane, stores;
  std::vector<std::string> loaded;
  for (const Read& read : task.reads) {
    const GraphNode& node = out_[read.value];
    const std::string name = "x" + std::to_string(loaded.size());
    const bool repeats = read.map.repeats_over(width);
    const bool is_strided = !repeats && !read.map.keeps_runs(width);
    int count = repeats || is_strided ? 1 : width;
    std::string value;
    if (const auto held = registers.held.find(read.value); held != registers.held.end()) {
      value = held->second.name;
      count = held->second.width;
    } else if (out_.device.inlines_scalars && node.is(Prim::Constant) && node.type == TensorType{{}, DType::Float32} &&
               node.constant->on_host()) {
      value = "from_bits(u32(" + size(*node.constant->data<std::uint32_t>()) + "))";
    } else {
      value = reader(read.value, count, read.map.offset);
      value += "(" + index(read.map, is_strided ? "(i + e)" : "i") + ")";
    }
    (is_strided && count == 1 ? for_lane : loads) +=
        fmt::format("let {}: {} = {};\n", name, type_name(read.dtype, count), value);
    loaded.push_back(count == 1 ? name : name + lane);
  }
  const auto name_of = [&](plan::Operand operand) {
    if (operand.kind == plan::Operand::Anchor) return std::string("anchor") + lane;
    return operand.kind == plan::Operand::Load ? loaded[operand.index] : "t" + std::to_string(operand.index);
  };
  const auto type_of = [&](plan::Operand operand) {
    if (operand.kind == plan::Operand::Load) return task.reads[operand.index].dtype;
    return out_[operand.kind == plan::Operand::Anchor ? task.anchor : task.code[operand.index].node].dtype();
  };
  for (std::size_t i = 0; i < task.code.size(); ++i) {
    const GraphNode& node = out_[task.code[i].node];
    std::vector<std::string> operands;
    for (const plan::Operand operand : task.code[i].operands) operands.push_back(name_of(operand));
    for_lane += fmt::format("let t{}: {} = {};\n", i, type_name(node.dtype()),
                            scalar_expression(node, type_of(task.code[i].operands.back()), operands));
  }
  std::string kept;
  for (std::size_t i = 0; i < task.writes.size(); ++i) {
    const Write& write = task.writes[i];
    const std::string name = "y" + std::to_string(i);
    results += fmt::format("var {}: {};\n", name, type_name(out_[write.value].dtype(), width));
    for_lane += fmt::format("{}{} = {};\n", name, lane, name_of(write.source));
    if (const auto held = registers.held.find(write.value); held != registers.held.end())
      kept += held->second.name + " = " + name + ";\n";
    if (!registers.unstored.contains(write.value)) stores += store(write, name, width);
  }
  if (!registers.stores_if.empty()) stores = "if (" + registers.stores_if + ") {\n" + stores + "}\n";
  return {loads, fmt::format("{}{} {{\n{}}}\n{}{}", results, width == 1 ? "" : "for_lanes", for_lane, kept, stores)};
}

std::string KernelSource::formula(const Task& task, int width, const Registers& registers) {
  const auto [loads, rest] = split_formula(task, width, registers);
  return loads + rest;
}

void KernelSource::define_finish(const Task& task, int width) {
  set_element(out_[task.anchor != kNoValue ? task.anchor : task.writes[0].value].dtype(), width);
  text_ += expand("fn finish(i: usize, anchor: $V) {\n") + formula(task, width) + "}\n";
}

}  // namespace weft::gpu
