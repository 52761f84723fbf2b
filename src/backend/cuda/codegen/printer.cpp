// Prints the language of `KernelSource` as CUDA. device/common.cuh has its types and functions.
#include "backend/cuda/codegen/device_headers.h"
#include "backend/cuda/codegen/launch_list.h"
#include "backend/gpu/codegen/declarations.h"
#include "backend/gpu/codegen/scalar_forms.h"
#include "core/check.h"

namespace weft::cuda {
namespace {

std::string translate(std::string_view text) {
  std::string result;
  int depth = 0;
  int function_depth = -1;
  const auto take = [&](std::string_view word) { return take_keyword(text, result, word); };
  while (!text.empty()) {
    if (take("let ")) {
      result += "const " + take_declaration(text, "=");
    } else if (take("var ")) {
      result += take_declaration(text, "=;");
    } else if (take("var<workgroup> ")) {
      result += "__shared__ " + take_declaration(text, ";");
    } else if (take("fn ")) {
      // A function becomes a lambda, since it uses the kernel's parameters.
      result += fmt::format("const auto {} = [&]", take_until(text, "("));
      result += take_parameters(text);
      function_depth = depth;
    } else if (take("/*unroll")) {
      result += fmt::format("\n#pragma unroll{}\n", take_until(text, "*"));
      text.remove_prefix(2);
    } else {
      result += text[0];
      depth += text[0] == '{' ? 1 : text[0] == '}' ? -1 : 0;
      if (text[0] == '}' && depth == function_depth) {
        result += ';';
        function_depth = -1;
      }
      text.remove_prefix(1);
    }
  }
  return result;
}

}  // namespace

Fingerprint key_of_text(const Launch& launch) {
  if (launch.text_key) return *launch.text_key;
  Fingerprint key = Fingerprint::start()
                        .add(launch.threads)
                        .add(launch.resident_blocks)
                        .add(launch.is_wide)
                        .add(std::ssize(launch.sizes));
  key.add_bytes(launch.headers.data(), std::span(launch.headers).size_bytes());
  return key.add_bytes(launch.parameters.data(), launch.parameters.size())
      .add_bytes(launch.source.data(), launch.source.size());
}

std::string nvrtc_source(const Launch& launch) {
  std::string text = launch.is_wide ? "#define WIDE\n" : "";
  text += header::kCommon;
  for (const char* header : launch.headers) text += header;
  if (launch.parameters.find("bf16*") != std::string::npos) text += header::kFastMath;
  std::string parameters = launch.parameters, constants;
  for (std::size_t i = 0; i < launch.sizes.size(); ++i) {
    if (i < launch.is_argument.size() && launch.is_argument[i]) {
      parameters += fmt::format(", const usize size{}", i);
    } else {
      constants += fmt::format("constexpr usize size{} = usize({}ll);\n", i, launch.sizes[i]);
    }
  }
  return text + fmt::format(R"(extern "C" __global__ void __launch_bounds__({0}{5}) run({1}) {{
const usize group = blockIdx.x, thread = group * {0} + threadIdx.x;
const u32 local = threadIdx.x;
{2}{3}{{
{4}}}
}}
)",
                            launch.threads, parameters, constants,
                            translate(functions_called_by(launch.source, shared_functions())), translate(launch.source),
                            launch.resident_blocks > 0 ? fmt::format(", {}", launch.resident_blocks) : "");
}

}  // namespace weft::cuda
