#include "backend/cuda/codegen/source.h"

#include <bit>

#include "backend/cuda/codegen/device_headers.h"

namespace weft::cuda {

std::string_view type_name(DType dtype) {
  constexpr std::string_view kNames[] = {"float", "int", "bool", "u64"};
  return kNames[static_cast<int>(dtype)];
}

std::string float_literal(float value) {
  return fmt::format("__uint_as_float({:#x}u)", std::bit_cast<std::uint32_t>(value));
}

std::string program_text(std::initializer_list<const char*> headers, int threads, const std::string& parameters,
                         const std::string& body) {
  std::string text = header::kCommon;
  for (const char* header : headers) text += header;
  return text + fmt::format("extern \"C\" __global__ void __launch_bounds__({}) run({}) {{\n{}}}\n", threads,
                            parameters, body);
}

void Source::append(fmt::string_view text, fmt::format_args args) { text_ += fmt::vformat(text, args) + '\n'; }

std::string Source::parameter(ValueId value, DType dtype, std::int64_t offset, bool written) {
  const std::string type = fmt::format("{}{}*", written ? "" : "const ", type_name(dtype));
  const std::int64_t bytes = offset * static_cast<std::int64_t>(element_bytes(dtype));
  std::size_t index = 0;
  while (index < types_.size() &&
         (arguments_[index].value != value || arguments_[index].offset != bytes || types_[index] != type))
    ++index;
  if (index == types_.size()) {
    arguments_.push_back({value, bytes, !written, written});
    types_.push_back(type);
  }
  return fmt::format("p{}", index);
}

std::string Source::read_expression(const Read& read, int width) {
  const GraphNode& node = graph_[read.value];
  if (node.is(Prim::Constant) && node.type == TensorType{{}, DType::Float32} && node.constant->on_host()) {
    return fmt::format("splat<1>({})", float_literal(*node.constant->data<float>()));
  }
  const std::string from = input(read.value, read.dtype, read.map.offset);
  const bool repeats = read.map.repeats_over(width);
  if (repeats || read.map.keeps_runs(width)) {
    return fmt::format("load<{}>({} + {})", repeats ? 1 : width, from, read.map.expression("i"));
  }
  return fmt::format("each<{}>([&](int e) {{ return {}[{}]; }})", width, from, read.map.expression("i + e"));
}

void Source::print_write(const Write& write, const std::string& pack, int width) {
  const auto keeps_runs = [&](const IndexMap& map) { return map.keeps_runs(width); };
  const bool whole = std::all_of(write.maps.begin(), write.maps.end(), keeps_runs);
  line("{} {{ u32 to = i + e;",
       whole ? "if (constexpr int e = 0; true)" : fmt::format("UNROLL for (int e = 0; e < {}; ++e)", width));
  for (const IndexMap& map : write.maps) {
    line("to = {} + {};", map.expression("to"), &map == &write.maps.back() ? 0 : map.offset);
  }
  const std::string to =
      output(write.value, graph_[write.value].dtype(), write.maps.empty() ? 0 : write.maps.back().offset);
  if (whole) {
    line("store({} + to, {}); }}", to, pack);
  } else {
    line("{}[to] = {}[e]; }}", to, pack);
  }
}

void Source::print_reads(const Task& task, int width, const Registers& registers) {
  for (std::size_t i = 0; i < task.reads.size(); ++i) {
    const auto held = registers.names.find(task.reads[i].value);
    line("const auto r{} = {};", i,
         held != registers.names.end() ? held->second : read_expression(task.reads[i], width));
  }
}

void Source::print_results(const Task& task, int width, const Registers& registers) {
  const auto name = [](plan::Operand operand) {
    return operand.kind == plan::Operand::Anchor ? "a[e]"
           : operand.kind == plan::Operand::Load ? fmt::format("r{}[e]", operand.index)
                                                 : fmt::format("t{}", operand.index);
  };
  for (std::size_t i = 0; i < task.writes.size(); ++i) {
    line("Pack<{}, {}> w{};", type_name(graph_[task.writes[i].value].dtype()), width, i);
  }
  line("UNROLL for (int e = 0; e < {}; ++e) {{", width);
  for (std::size_t i = 0; i < task.code.size(); ++i) {
    const GraphNode& node = graph_[task.code[i].node];
    std::vector<std::string> operands;
    for (const plan::Operand operand : task.code[i].operands) operands.push_back(name(operand));
    line("const {} t{} = {};", type_name(node.dtype()), i, scalar_expression(node, operands));
  }
  for (std::size_t i = 0; i < task.writes.size(); ++i) line("w{}[e] = {};", i, name(task.writes[i].source));
  line("}}");
  for (std::size_t i = 0; i < task.writes.size(); ++i) {
    const Write& write = task.writes[i];
    if (const auto held = registers.names.find(write.value); held != registers.names.end())
      line("{} = w{};", held->second, i);
    if (!registers.unstored.contains(write.value)) print_write(write, fmt::format("w{}", i), width);
  }
}

void Source::formula(const Task& task, int width, const Registers& registers) {
  print_reads(task, width, registers);
  print_results(task, width, registers);
}

void Source::define_prepare(const Task& task) {
  line("const auto prepare = [&](u32 i) {{");
  print_reads(task, 1, {});
  line("return [=](auto a) {{");
  print_results(task, 1, {});
  line("}}; }};");
}

void Source::define_finish(const Task& task, int width) {
  line("const auto finish = [&](u32 i, auto a) {{");
  formula(task, width);
  line("}};");
}

// A plain cast: NVRTC 13.0 never finishes if `__cvta_global_to_generic` is given a word from shared memory.
std::string Source::block_from_table() const {
  std::string text = "{\n";
  for (std::size_t i = 0; i < types_.size(); ++i) {
    text += fmt::format("const auto p{0} = ({1})table[{0}];\n", i, types_[i]);
  }
  return text + text_ + "}\n";
}

Launch Source::launch(KernelInfo info, std::initializer_list<const char*> headers, std::int64_t blocks,
                      int threads) const {
  std::string parameters;
  for (std::size_t i = 0; i < types_.size(); ++i)
    parameters += fmt::format("{}{} __restrict__ p{}", i > 0 ? ", " : "", types_[i], i);
  return {std::move(info), arguments_, program_text(headers, threads, parameters, text_), blocks, threads};
}

}  // namespace weft::cuda
