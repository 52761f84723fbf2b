#include "backend/webgpu/wgsl/shader.h"

#include "backend/gpu/web/shader_text.h"

namespace weft::webgpu {
namespace {

constexpr std::int64_t kMostGroupsPerAxis = 65535;

// Declares one binding's accessors, and the buffer if it is the first to use that.
void declare_binding(KernelSource& source, std::size_t number, bool is_uniform, Dispatch& dispatch) {
  const Binding& binding = source.bindings()[number];
  // Quantized codes are read as u32 words. That is the type of a stored bool, so they are declared as bools.
  const DType stored = is_extended(binding.storage) ? DType::Bool : binding.storage;
  // In WGSL a store to one component of a vector may write all four, and so race with other threads. A buffer that gets
  // scalar stores is therefore declared as scalars.
  bool has_vectors = false, stores_scalars = false;
  for (const Binding& other : source.bindings()) {
    has_vectors |= other.value == binding.value && other.vector;
    stores_scalars |= other.value == binding.value && other.written && other.scalar;
  }
  has_vectors = is_uniform || (has_vectors && !stores_scalars);
  const std::size_t known = dispatch.buffers.size();
  const std::string position =
      std::to_string(position_in(is_uniform ? dispatch.uniforms : dispatch.buffers, binding.value));
  source.set("number", std::to_string(number)).set("position", position).set("offset", binding.offset);
  source.set("T", type_name(stored)).set("V", type_name(stored, 4));
  source.set("element", type_name(stored, has_vectors ? 4 : 1)).set("access", binding.written ? "read_write" : "read");
  if (dispatch.buffers.size() > known)
    source.add("@group(0) @binding($position) var<storage, $access> buffer$position: array<$element>;");
  source.set("place", source.expand(is_uniform    ? "bitcast<$V>(uniforms[$position])"
                                    : has_vectors ? "buffer$position[(i + $offset) >> 2u]"
                                                  : "buffer$position[i + $offset]"));
  source.set("lane", has_vectors ? source.expand("[(i + $offset) & 3u]") : "");
  source.set("store", has_vectors ? source.expand("$place = v;")
                                  : source.expand("for_lanes { buffer$position[i + $offset + e] = v[e]; }"));
  source.set("x1", "x1").set("x4", "x4");
  if (binding.scalar) {
    source.add(binding.written ? "fn store$number$x1(i: u32, v: $T) { $place = v; }"
                               : "fn load$number$x1(i: u32) -> $T { return $place$lane; }");
  }
  if (binding.vector) {
    source.add(binding.written ? "fn store$number$x4(i: u32, v: $V) { $store }"
                               : "fn load$number$x4(i: u32) -> $V { return $place; }");
  }
}

}  // namespace

void ShaderEmitter::launch(KernelSource& source, KernelInfo info, std::int64_t groups, int threads,
                           std::string_view body) {
  const std::int64_t rows = ceil_div(groups, kMostGroupsPerAxis);
  Dispatch dispatch{.info = std::move(info),
                    .groups_x = static_cast<std::uint32_t>(ceil_div(groups, rows)),
                    .groups_y = static_cast<std::uint32_t>(rows)};
  for (std::size_t number = 0; number < source.bindings().size(); ++number) {
    declare_binding(source, number, value_of((*this)[source.bindings()[number].value]).is_uniform(), dispatch);
  }
  // The pipeline's layout is derived from the shader, and leaves out what the entry point does not mention.
  std::string mentions, sizes;
  for (std::size_t i = 0; i < dispatch.buffers.size(); ++i) mentions += fmt::format("_ = &buffer{}; ", i);
  if (!dispatch.uniforms.empty()) {
    source.add(fmt::format("@group(0) @binding({}) var<uniform> uniforms: array<vec4<u32>, {}>;",
                           dispatch.buffers.size(), dispatch.uniforms.size()));
    mentions += "_ = &uniforms;";
  }
  for (std::size_t i = 0; i < source.sizes().size(); ++i)
    sizes += fmt::format("const size{} = {}; ", i, literal(source.sizes()[i]));
  source.set("mentions", mentions).set("threads", threads).set("groups_x", rows == 1 ? 0 : dispatch.groups_x);
  source.set("sizes", sizes)
      .set("body", std::string(body))
      .add(R"(alias usize = u32; alias flag = u32; alias fwide = f32;
$sizes
@compute @workgroup_size($threads)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) local: u32) {
  $mentions
  let group = id.y * $groups_x + id.x;
  let thread = group * $threads + local;
  $body
})");
  dispatch.source = complete_shader_text(source.text(), "const");
  dispatches.push_back(std::move(dispatch));
}

}  // namespace weft::webgpu
