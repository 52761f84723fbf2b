#include "backend/webgl/glsl/printer.h"

#include "backend/gpu/codegen/declarations.h"
#include "backend/gpu/web/shader_text.h"

namespace weft::webgl {
namespace {

// `select` is a function, as a compiler has to branch around an operand of `?:` that calls one.
constexpr std::string_view kPrelude = R"(#version 300 es
precision highp float;
precision highp int;
precision highp usampler2DArray;
#define f32 float
#define fwide float
#define i32 int
#define u32 uint
#define usize uint
#define flag uint
#define vec4_f32 vec4
#define vec4_i32 ivec4
#define vec4_flag uvec4
#define bitcast_f32(x) uintBitsToFloat(bits_of(x))
#define bitcast_u32 bits_of
#define bitcast_flag bits_of
#define round roundEven
#define fma(a, b, c) ((a) * (b) + (c))
#define SELECT(T) T select(T a, T b, bool second) { return second ? b : a; }
SELECT(float) SELECT(int) SELECT(uint) SELECT(bool)
#define BITS(U, I, F) U bits_of(U x) { return x; } U bits_of(I x) { return U(x); } U bits_of(F x) { return floatBitsToUint(x); }
BITS(uint, int, float) BITS(uvec4, ivec4, vec4)
int bitcast_i32(float x) { return floatBitsToInt(x); }
int bitcast_i32(uint x) { return int(x); }
ivec4 bitcast_i32(uvec4 x) { return ivec4(x); }
uvec4 lane_of(uint i) { return uvec4(equal(uvec4(i & 3u), uvec4(0, 1, 2, 3))); }
uint word_of(uvec4 texel, uint i) {
  uvec2 pair = (i & 2u) == 0u ? texel.xy : texel.zw;
  return (i & 1u) == 0u ? pair.x : pair.y;
}
)";

// GLSL has no templates, so `vec4<f32>` becomes the prelude's `vec4_f32`.
std::string without_type_arguments(std::string text) {
  for (const std::string_view name : {"vec4<", "bitcast<"}) {
    for (std::size_t at = text.find(name); at != std::string::npos; at = text.find(name, at)) {
      text[at + name.size() - 1] = '_';
      text[text.find('>', at)] = ' ';
    }
  }
  return text;
}

}  // namespace

std::string glsl_of(std::string_view kernel) {
  const std::string whole = without_type_arguments(gpu::complete_shader_text(kernel, "const uint"));
  std::string result(kPrelude);
  for (std::string_view text = whole; !text.empty();) {
    if (gpu::take_keyword(text, result, "let ") || gpu::take_keyword(text, result, "var ")) {
      result += gpu::take_declaration(text, "=;");
    } else if (gpu::take_keyword(text, result, "fn ")) {
      const std::string_view name = gpu::take_until(text, "(");
      const std::string parameters = gpu::take_parameters(text);
      const std::string_view rest = gpu::take_until(text, "{");
      const std::size_t arrow = rest.find("->");
      result.append(arrow == std::string_view::npos ? "void " : rest.substr(arrow + 2)).append(name).append(parameters);
    } else {
      result += text[0];
      text.remove_prefix(1);
    }
  }
  return result;
}

}  // namespace weft::webgl
