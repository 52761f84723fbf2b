#include "backend/cuda/runtime/compiler.h"

#include <cuda.h>
#include <nvrtc.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <sstream>

#include "backend/cuda/runtime/shared_library.h"
#include "core/check.h"
#include "core/machine.h"

namespace weft::cuda {
namespace {

struct Nvrtc {
  SharedLibrary library{fmt::format("libnvrtc.so.{}", CUDA_VERSION / 1000)};
  WEFT_IMPORT(nvrtcCompileProgram);
  WEFT_IMPORT(nvrtcCreateProgram);
  WEFT_IMPORT(nvrtcDestroyProgram);
  WEFT_IMPORT(nvrtcGetCUBIN);
  WEFT_IMPORT(nvrtcGetCUBINSize);
  WEFT_IMPORT(nvrtcGetErrorString);
  WEFT_IMPORT(nvrtcGetProgramLog);
  WEFT_IMPORT(nvrtcGetProgramLogSize);
  WEFT_IMPORT(nvrtcVersion);
};

const Nvrtc& nvrtc() {
  static const auto* loaded = new Nvrtc;
  return *loaded;
}

std::string compile_program(const std::string& source, int architecture) {
  const Nvrtc& api = nvrtc();
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  const char* const options[] = {target.c_str(), "--std=c++17", "--device-as-default-execution-space", "-w"};
  nvrtcProgram program = nullptr;
  nvrtcResult result = api.nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  if (result == NVRTC_SUCCESS) result = api.nvrtcCompileProgram(program, std::size(options), options);
  const bool compiled = result == NVRTC_SUCCESS;
  std::size_t size = 0;
  (compiled ? api.nvrtcGetCUBINSize : api.nvrtcGetProgramLogSize)(program, &size);
  std::string output(size, '\0');
  (compiled ? api.nvrtcGetCUBIN : api.nvrtcGetProgramLog)(program, output.data());
  api.nvrtcDestroyProgram(&program);
  if (!compiled) fail("cuda: a kernel does not compile ({}): {}", api.nvrtcGetErrorString(result), output.c_str());
  return output;
}

// Empty if there is nowhere to keep kernels.
std::filesystem::path kernel_cache_folder() {
  if (const char* chosen = std::getenv("WEFT_KERNEL_CACHE")) return chosen;
  const char* caches = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (caches != nullptr && *caches != '\0') return std::filesystem::path(caches) / "weft/kernels";
  return home != nullptr ? std::filesystem::path(home) / ".cache/weft/kernels" : "";
}

// A file is the machine code, its hash, then the whole key. So one that is damaged or for another kernel is passed
// over. The cache only saves time, so no failure to use it is an error.
std::string cached_program(std::string_view source, int architecture) {
  const std::filesystem::path folder = kernel_cache_folder();
  if (folder.empty()) return compile_program(std::string(source), architecture);
  const auto hash_text = [](std::string_view text) {
    return fmt::format("{:016x}", std::hash<std::string_view>{}(text));
  };
  const std::string key = fmt::format("{} sm_{}\n{}", compiler_version(), architecture, source);
  const std::filesystem::path file = folder / hash_text(key);
  std::ostringstream stored;
  stored << std::ifstream(file, std::ios::binary).rdbuf();
  std::string code = stored.str();
  const std::size_t tail = hash_text("").size() + key.size();
  if (code.size() > tail && code.ends_with(hash_text(std::string_view(code).substr(0, code.size() - tail)) + key)) {
    return code.substr(0, code.size() - tail);
  }
  code = compile_program(std::string(source), architecture);
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  const std::string draft = fmt::format("{}.{}", file.string(), gettid());
  std::ofstream(draft, std::ios::binary) << code << hash_text(code) << key;
  std::filesystem::rename(draft, file, ignored);
  return code;
}

}  // namespace

std::string compiler_version() {
  int major = 0;
  int minor = 0;
  nvrtc().nvrtcVersion(&major, &minor);
  return fmt::format("{}.{}", major, minor);
}

std::vector<std::string> compile_programs(std::span<const std::string_view> sources, int architecture) {
  std::vector<std::string> programs(sources.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < sources.size(); i = next++) programs[i] = cached_program(sources[i], architecture);
  };
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < std::min<std::size_t>(available_cores(), sources.size()); ++i) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& other : others) other.get();
  return programs;
}

}  // namespace weft::cuda
