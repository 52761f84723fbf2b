#include "backend/webgpu/wgsl/region.h"

#include "backend/webgpu/wgsl/expressions.h"
#include "core/check.h"

namespace weft::webgpu {
namespace {

std::string name_of_operand(plan::Operand operand) {
  if (operand.kind == plan::Operand::Anchor) return "anchor";
  return (operand.kind == plan::Operand::Load ? "x" : "t") + std::to_string(operand.index);
}

std::string load_expression(Shader& shader, const Shape& shape, const plan::Load& load, int width) {
  const Walk walk(shape, load.strides);
  const auto read = [&](int count, const std::string& index) {
    return fmt::format("{}({} + {})", shader.reader(load.value, count), literal(load.offset), walk.offset(index));
  };
  if (width == 1) return read(1, "i");
  const std::string vector = type_name(load.dtype, width);
  const auto is_aligned = [](std::int64_t count) { return count % 4 == 0; };
  if (is_aligned(walk.sizes.back())) {
    if (walk.strides.back() == 0) return vector + "(" + read(1, "i") + ")";
    if (walk.strides.back() == 1 && is_aligned(load.offset) &&
        std::all_of(walk.strides.begin(), walk.strides.end() - 1, is_aligned)) {
      return read(width, "i");
    }
  }
  std::string lanes;
  for (int lane = 0; lane < width; ++lane) lanes += read(1, "(i + " + literal(lane) + ")") + ", ";
  return vector + "(" + lanes + ")";
}

// The region's code on one element: `fn element(anchor, x0, x1, ...) -> Results`, with a member for each store.
void add_element_function(Shader& shader, DType anchor_type) {
  const Graph& graph = shader.kernel().graph();
  const plan::Region& region = shader.kernel().step().region;
  const auto type_of_operand = [&](plan::Operand operand) {
    if (operand.kind == plan::Operand::Anchor) return anchor_type;
    if (operand.kind == plan::Operand::Load) return region.loads[operand.index].dtype;
    return graph[region.code[operand.index].node].dtype();
  };
  std::string parameters;
  for (std::size_t i = 0; i < region.loads.size(); ++i) {
    parameters += fmt::format(", x{}: {}", i, type_name(region.loads[i].dtype));
  }
  std::string code;
  for (std::size_t i = 0; i < region.code.size(); ++i) {
    const plan::Instruction& instruction = region.code[i];
    std::vector<std::string> operands;
    for (const plan::Operand operand : instruction.operands) operands.push_back(name_of_operand(operand));
    code += fmt::format(
        "  let t{} = {};\n", i,
        elementwise_expression(graph[instruction.node], type_of_operand(instruction.operands.back()), operands));
  }
  std::string members;
  std::string results;
  for (std::size_t i = 0; i < region.stores.size(); ++i) {
    members += fmt::format("y{}: {}, ", i, type_name(type_of_operand(region.stores[i].source)));
    results += name_of_operand(region.stores[i].source) + ", ";
  }
  shader.add(fmt::format("struct Results {{ {} }}\nfn element(anchor: $T{}) -> Results {{\n{}  return Results({});\n}}",
                         members, parameters, code, results));
}

}  // namespace

void add_finish(Shader& shader, int width) {
  const Kernel& kernel = shader.kernel();
  const plan::Region& region = kernel.step().region;
  const DType anchor_type = kernel.step().anchor == kNoValue ? DType::Float32 : kernel.node().dtype();
  shader.set("T", type_name(anchor_type)).set("V", type_name(anchor_type, width));
  add_element_function(shader, anchor_type);

  std::string body;
  for (std::size_t i = 0; i < region.loads.size(); ++i) {
    body += fmt::format("  let x{} = {};\n", i, load_expression(shader, region.shape, region.loads[i], width));
  }
  for (int lane = 0; lane < width; ++lane) {
    const std::string pick = width == 1 ? "" : fmt::format("[{}]", lane);
    body += fmt::format("  let r{} = element(anchor{}", lane, pick);
    for (std::size_t i = 0; i < region.loads.size(); ++i) body += fmt::format(", x{}{}", i, pick);
    body += ");\n";
  }
  for (std::size_t i = 0; i < region.stores.size(); ++i) {
    const std::string value =
        width == 1 ? fmt::format("r0.y{}", i) : fmt::format("vec4(r0.y{0}, r1.y{0}, r2.y{0}, r3.y{0})", i);
    body += fmt::format("  {}(i, {});\n", shader.writer(region.stores[i].value, width), value);
  }
  shader.add("fn finish(i: u32, anchor: $V) {\n" + body + "}");
}

void map_elements(Shader& shader, int width, std::string_view body) {
  add_finish(shader, width);
  shader.set("width", width).add("fn compute_anchor(i: u32) -> $V {\n" + std::string(body) + "\n}");
  shader.dispatch_threads(shader.kernel().step().region.shape.elements() / width,
                          "finish(thread * $width, compute_anchor(thread * $width));");
}

}  // namespace weft::webgpu
