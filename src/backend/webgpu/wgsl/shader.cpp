#include "backend/webgpu/wgsl/shader.h"

#include <bit>
#include <cctype>
#include <cmath>

#include "backend/webgpu/wgsl/library.h"
#include "core/check.h"

namespace weft::webgpu {
namespace {

constexpr std::int64_t kMostGroupsPerAxis = 65535;

}  // namespace

std::string type_name(DType dtype, int width) {
  const std::string scalar = dtype == DType::Float32 ? "f32" : dtype == DType::Int32 ? "i32" : "u32";
  return width == 1 ? scalar : "vec4<" + scalar + ">";
}

std::string literal(std::int64_t value) { return std::to_string(static_cast<std::uint32_t>(value)) + "u"; }

std::string float_literal(float value) {
  // WGSL refuses a constant expression that is not finite, but not the result of a function.
  if (!std::isfinite(value)) return "from_bits(" + literal(std::bit_cast<std::uint32_t>(value)) + ")";
  return "bitcast<f32>(" + literal(std::bit_cast<std::uint32_t>(value)) + ")";
}

bool Kernel::has_empty_input() const {
  const auto is_empty = [&](ValueId id) { return graph()[id].type.elements() == 0; };
  return std::any_of(node().inputs.begin(), node().inputs.end(), is_empty);
}

ValueId Kernel::add_scratch(DType dtype, std::int64_t elements) const {
  program.values.push_back({dtype, elements});
  return static_cast<ValueId>(program.values.size() - 1);
}

ValueId Kernel::add_table(DType dtype, const void* words, std::size_t count) const {
  program.values.push_back({dtype, static_cast<std::int64_t>(count), true, Buffer::copy_of(words, count * kWordBytes)});
  return static_cast<ValueId>(program.values.size() - 1);
}

Shader& Shader::set(std::string_view name, std::string value) {
  variables_.insert_or_assign(std::string(name), std::move(value));
  return *this;
}

std::string Shader::expand(std::string_view text) const {
  std::string result;
  for (std::size_t mark = text.find('$'); mark != std::string_view::npos; mark = text.find('$')) {
    std::size_t end = mark + 1;
    while (end < text.size() && (std::isalnum(static_cast<unsigned char>(text[end])) != 0 || text[end] == '_')) ++end;
    const auto found = variables_.find(text.substr(mark + 1, end - mark - 1));
    if (found == variables_.end())
      fail("internal error: a shader uses {}, which is not set", text.substr(mark, end - mark));
    result.append(text.substr(0, mark)).append(found->second);
    text.remove_prefix(end);
  }
  return result.append(text);
}

Shader& Shader::add(std::string_view text) {
  text_.append(expand(text)).push_back('\n');
  return *this;
}

std::string Shader::accessor(ValueId value, int width, bool written) {
  auto found =
      std::find_if(bindings_.begin(), bindings_.end(), [&](const Binding& each) { return each.value == value; });
  if (found == bindings_.end()) found = bindings_.insert(found, {value, written});
  (width == 1 ? found->scalar : found->vector) = true;
  return fmt::format("{}{}x{}", written ? "store" : "load", found - bindings_.begin(), width);
}

std::string Shader::reader(ValueId value, int width) { return accessor(value, width, false); }
std::string Shader::writer(ValueId value, int width) { return accessor(value, width, true); }

std::string Shader::declare_buffer(const Binding& binding, std::size_t name, std::size_t position) const {
  const DType dtype = kernel_.program.values[binding.value].dtype;
  const int width = binding.vector ? 4 : 1;
  const std::string element = type_name(dtype, width);
  std::string text = fmt::format("@group(0) @binding({}) var<storage, {}> buffer{}: array<{}>;\n", position,
                                 binding.written ? "read_write" : "read", name, element);
  const std::string place = fmt::format("buffer{}[{}]", name, binding.vector ? "i >> 2u" : "i");
  if (binding.written)
    return text + fmt::format("fn store{}x{}(i: u32, v: {}) {{ {} = v; }}\n", name, width, element, place);
  text += fmt::format("fn load{}x{}(i: u32) -> {} {{ return {}; }}\n", name, width, element, place);
  if (binding.vector && binding.scalar) {
    text += fmt::format("fn load{}x1(i: u32) -> {} {{ return {}[i & 3u]; }}\n", name, type_name(dtype), place);
  }
  return text;
}

std::string Shader::declare_uniform(const Binding& binding, std::size_t name, std::size_t position) const {
  const Value& value = kernel_.program.values[binding.value];
  return fmt::format(
      "fn load{0}x4(i: u32) -> {2} {{ return bitcast<{2}>(uniforms[{1}]); }}\n"
      "fn load{0}x1(i: u32) -> {3} {{ return load{0}x4(0u)[{4}]; }}\n",
      name, position, type_name(value.dtype, 4), type_name(value.dtype), value.elements == 1 ? "0" : "i & 3u");
}

void Shader::dispatch(std::int64_t groups, std::string_view body) {
  const std::int64_t rows = ceil_div(groups, kMostGroupsPerAxis);
  Dispatch dispatch{
      kernel_.index, {}, static_cast<std::uint32_t>(ceil_div(groups, rows)), static_cast<std::uint32_t>(rows)};
  // The pipeline's layout is derived from the shader, and leaves out what the entry point does not mention.
  std::string mentions;
  for (std::size_t name = 0; name < bindings_.size(); ++name) {
    const Binding& binding = bindings_[name];
    if (kernel_.program.values[binding.value].is_uniform()) {
      text_ += declare_uniform(binding, name, dispatch.uniforms.size());
      dispatch.uniforms.push_back(binding.value);
    } else {
      text_ += declare_buffer(binding, name, dispatch.buffers.size());
      mentions += fmt::format("_ = &buffer{}; ", name);
      dispatch.buffers.push_back(binding.value);
    }
  }
  if (!dispatch.uniforms.empty()) {
    text_ += fmt::format("@group(0) @binding({}) var<uniform> uniforms: array<vec4<u32>, {}>;\n",
                         dispatch.buffers.size(), dispatch.uniforms.size());
    mentions += "_ = &uniforms;";
  }
  set("mentions", mentions).set("group_size", kGroupSize).set("groups_x", rows == 1 ? 0 : dispatch.groups_x);
  set("body", expand(body)).add(R"(@compute @workgroup_size($group_size)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) local: u32) {
  $mentions
  let group = id.y * $groups_x + id.x;
  let thread = group * $group_size + local;
  $body
})");
  dispatch.source = with_library_functions(std::move(text_));
  kernel_.program.dispatches.push_back(std::move(dispatch));
}

void Shader::dispatch_threads(std::int64_t threads, std::string_view body) {
  dispatch(ceil_div(threads, kGroupSize), "if (thread >= " + literal(threads) + ") { return; }\n" + std::string(body));
}

}  // namespace weft::webgpu
