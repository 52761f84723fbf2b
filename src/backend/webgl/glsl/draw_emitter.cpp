#include "backend/webgl/glsl/draw_emitter.h"

#include <bit>

#include "backend/gpu/web/memory.h"
#include "backend/gpu/web/shader_text.h"

namespace weft::webgl {
namespace {

std::string declare_target(KernelSource& source, const Binding& binding, Draw& draw) {
  source.set("color", "color" + std::to_string(position_in(draw.targets, binding.value)));
  std::string text;
  if (binding.scalar) text += "void $store1(uint i, $T v) { $color |= lane_of(i) * bits_of(v); }\n";
  if (binding.vector) text += "void $store4(uint i, $V v) { $color = bits_of(v); }\n";
  return source.expand(text);
}

}  // namespace

DrawEmitter::DrawEmitter(const Lowering& lowering, const DeviceLimits& context)
    : Emitter(lowering), limits(context), wanted_blocks_(lowering.graph.nodes.size()) {
  for (const Unit& unit : lowering.units) {
    const Task& task = unit.tasks[0];
    if (task.anchor == kNoValue || !node(task).is(PrimKind::Convolution)) continue;
    for (int operand = 0; operand < (node(task).is(Prim::ConvGradFilter) ? 2 : 1); ++operand) {
      const Shape& image = operand_shape(task, operand);
      wanted_blocks_[task.operands[operand].value] = image.drop_first(image.rank() - 2).elements() / 4;
    }
  }
}

TextureLayout DrawEmitter::layout_of(ValueId value) const {
  const auto found = layouts_.find(value);
  return found != layouts_.end() ? found->second : TextureLayout::plain((*this)[value].type.elements());
}

ValueId DrawEmitter::plain_copy(ValueId value) {
  if (plain_copies_.contains(value)) return plain_copies_[value];
  const TensorType type = (*this)[value].type;
  const ValueId copy = plain_copies_[value] = scratch(type.elements(), type.dtype);
  KernelSource source(*this);
  source.set("x", source.reader(value, 4));
  map_elements(source, storing_task(copy, type.elements(), {"Copy", to_string(type.shape)}), 4, "return $x(i);");
  return copy;
}

std::string DrawEmitter::texel_reader(KernelSource& source, ValueId value) {
  return source.reader(value, 4) + "_texel";
}

TextureLayout DrawEmitter::checked_layout(ValueId value, const KernelInfo& user) const {
  const TextureLayout layout = layout_of(value);
  if (std::int64_t{1} << layout.shift > limits.texture_size) {
    fail("WebGL: {} {} needs a texture of {} texels, but the device's limit is {} by {}", user.name, user.detail,
         layout.texels, limits.texture_size, limits.texture_size);
  }
  return layout;
}

// Each input gets one vector of the uniform `numbers`, with the binding's offset and the texture's layout. A leaf of up
// to four elements gets a second vector, which holds those elements.
std::string DrawEmitter::declare_input(KernelSource& source, const Binding& binding, Draw& draw) const {
  const GraphNode& node = (*this)[binding.value];
  const TextureLayout layout = checked_layout(binding.value, draw.info);
  const std::size_t row = draw.numbers.size() / 4;
  for (const std::int64_t number :
       {binding.offset, std::int64_t{layout.shift}, std::int64_t{layout.width() - 1}, layout.block})
    draw.numbers.push_back(static_cast<std::uint32_t>(number));
  const bool is_small = node.is_leaf() && node.type.elements() <= 4;
  const bool is_known = is_small && node.constant != nullptr && node.constant->on_host();
  source.set("row", std::to_string(row)).set("next", std::to_string(row + 1));
  std::string texel = "numbers[$next]";
  if (!is_known) {
    source.set("unit", std::to_string(position_in(draw.textures, binding.value)));
    texel = std::string(is_small ? "numbers[$row].w == 0u ? numbers[$next] : " : "") +
            "texelFetch(textures[$unit], ivec3(at & numbers[$row].z, at >> numbers[$row].y, layer), 0)";
  }
  if (is_small) {
    const std::size_t at = draw.numbers.size();
    draw.numbers.resize(at + 4);
    if (is_known) copy_as_words(*node.constant, node.dtype(), &draw.numbers[at]);
    if (!is_known) draw.small_inputs.push_back({binding.value, at});
  }
  source.set("bits", std::countr_zero(static_cast<unsigned>(limits.targets))).set("last", limits.targets - 1);
  std::string text = "uvec4 ${load4}_texel(uint at, uint layer) { return " + texel + "; }\n";
  text += "uvec4 ${load4}_bits(uint i) {\n  uint at = (i + numbers[$row].x) >> 2;\n";
  text += node.is_leaf() ? "  return ${load4}_texel(at, 0u);\n}\n" : R"(  uint block = at / numbers[$row].w;
  return ${load4}_texel(at - (block - (block >> $bits)) * numbers[$row].w, block & $last);
}
)";
  if (binding.scalar) text += "$T $load1(uint i) { return $as(word_of(${load4}_bits(i), i + numbers[$row].x)); }\n";
  if (binding.vector) text += "$V $load4(uint i) { return $as(${load4}_bits(i)); }\n";
  return source.expand(text);
}

void DrawEmitter::launch(KernelSource& source, KernelInfo info, std::int64_t groups, int, std::string_view body) {
  const std::vector<Binding>& bindings = source.bindings();
  const ValueId target = std::find_if(bindings.begin(), bindings.end(), std::mem_fn(&Binding::written))->value;
  Draw draw{.info = info, .layout = checked_layout(target, info)};
  draw.numbers = {static_cast<std::uint32_t>(draw.layout.shift), static_cast<std::uint32_t>(groups), 0, 0};
  std::string accessors;
  for (std::size_t number = 0; number < bindings.size(); ++number) {
    const Binding& binding = bindings[number];
    const std::string stem = (binding.written ? "store" : "load") + std::to_string(number);
    source.set(binding.written ? "store1" : "load1", stem + "x1")
        .set(binding.written ? "store4" : "load4", stem + "x4");
    source.set("T", type_name(binding.storage)).set("V", type_name(binding.storage, 4));
    source.set("as", "bitcast<" + type_name(binding.storage) + ">");
    accessors += binding.written ? declare_target(source, binding, draw) : declare_input(source, binding, draw);
  }

  std::string& text = draw.kernel;
  for (std::size_t i = 0; i < source.sizes().size(); ++i) {
    const std::size_t at = draw.numbers.size();
    text += fmt::format("#define size{} numbers[{}].{}\n", i, at / 4, "xyzw"[at % 4]);
    draw.numbers.push_back(static_cast<std::uint32_t>(source.sizes()[i]));
  }
  draw.numbers.resize(round_up(std::ssize(draw.numbers), 4));
  text += fmt::format("uniform uvec4 numbers[{}];\n", draw.numbers.size() / 4);
  if (!draw.textures.empty()) text += fmt::format("uniform usampler2DArray textures[{}];\n", draw.textures.size());
  std::string results;
  for (std::size_t i = 0; i < draw.targets.size() * draw.layout.layers; ++i) {
    text += fmt::format("layout(location = {0}) out uvec4 target{0};\nuvec4 color{0} = uvec4(0u);\n", i);
    results += fmt::format("  target{0} = color{0};\n", i);
  }
  const std::int64_t in_a_texel = draw.layout.layers > 1 ? 1 : 4 * groups / (*this)[target].type.elements();
  source.set("threads", in_a_texel).set("results", results).set("body", std::string(body));
  source.set("run", in_a_texel == 1 ? "if (texel < numbers[0].y) run(texel);"
                                    : source.expand("for (uint t = texel * $threads; t < min((texel + 1u) * $threads, "
                                                    "numbers[0].y); t++) run(t);"));
  text += accessors + source.text() + source.expand(R"(void run(uint thread) {
  uint group = thread, local = 0u;
  $body
}
void main() {
  uint texel = (uint(gl_FragCoord.y) << numbers[0].x) + uint(gl_FragCoord.x);
  $run
$results}
)");
  draws.push_back(std::move(draw));
}

}  // namespace weft::webgl
