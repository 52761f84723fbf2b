#include "backend/cuda/runtime/compiler.h"

#include <cuda.h>
#include <nvrtc.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <random>
#include <sstream>

#include "backend/cuda/runtime/nvidia_library.h"
#include "core/check.h"
#include "platform/machine.h"

namespace weft::cuda {
namespace {

struct Nvrtc {
  NvidiaLibrary library{fmt::format("libnvrtc.so.{}", CUDA_VERSION / 1000)};
  WEFT_IMPORT(nvrtcCompileProgram);
  WEFT_IMPORT(nvrtcCreateProgram);
  WEFT_IMPORT(nvrtcDestroyProgram);
  WEFT_IMPORT(nvrtcGetCUBIN);
  WEFT_IMPORT(nvrtcGetCUBINSize);
  WEFT_IMPORT(nvrtcGetErrorString);
  WEFT_IMPORT(nvrtcGetNumSupportedArchs);
  WEFT_IMPORT(nvrtcGetPTX);
  WEFT_IMPORT(nvrtcGetPTXSize);
  WEFT_IMPORT(nvrtcGetSupportedArchs);
  WEFT_IMPORT(nvrtcGetProgramLog);
  WEFT_IMPORT(nvrtcGetProgramLogSize);
  WEFT_IMPORT(nvrtcVersion);
};

const Nvrtc& nvrtc() {
  static const auto* loaded = new Nvrtc;
  return *loaded;
}

// The newest that NVRTC knows, and that is not newer than the card.
int known_architecture(int architecture) {
  int count = 0;
  nvrtc().nvrtcGetNumSupportedArchs(&count);
  std::vector<int> known(count);
  nvrtc().nvrtcGetSupportedArchs(known.data());
  std::erase_if(known, [&](int each) { return each > architecture; });
  if (known.empty())
    fail("cuda: NVRTC {} no longer knows compute capability {}", compiler_version(), architecture / 10.0);
  return *std::max_element(known.begin(), known.end());
}

std::string compile_program(const std::string& source, int architecture) {
  const Nvrtc& api = nvrtc();
  // Attention uses instructions that only Hopper has.
  const std::string target = fmt::format("--gpu-architecture=sm_{}{}", architecture, architecture == 90 ? "a" : "");
  // The driver compiles PTX for any later card.
  const int known = known_architecture(architecture);
  const bool as_ptx = known != architecture;
  const std::string chosen = as_ptx ? fmt::format("--gpu-architecture=compute_{}", known) : target;
  const char* const options[] = {chosen.c_str(), "--std=c++17", "--device-as-default-execution-space", "-w"};
  nvrtcProgram program = nullptr;
  nvrtcResult result = api.nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  if (result == NVRTC_SUCCESS) result = api.nvrtcCompileProgram(program, std::size(options), options);
  const bool compiled = result == NVRTC_SUCCESS;
  std::size_t size = 0;
  (!compiled ? api.nvrtcGetProgramLogSize : as_ptx ? api.nvrtcGetPTXSize : api.nvrtcGetCUBINSize)(program, &size);
  std::string output(size, '\0');
  (!compiled ? api.nvrtcGetProgramLog : as_ptx ? api.nvrtcGetPTX : api.nvrtcGetCUBIN)(program, output.data());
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
  std::error_code ignored;
  std::ostringstream stored;
  stored << std::ifstream(file, std::ios::binary).rdbuf();
  std::string code = stored.str();
  const std::size_t tail = hash_text("").size() + key.size();
  if (code.size() > tail && code.ends_with(hash_text(std::string_view(code).substr(0, code.size() - tail)) + key)) {
    std::filesystem::last_write_time(file, std::filesystem::file_time_type::clock::now(), ignored);
    return code.substr(0, code.size() - tail);
  }
  code = compile_program(std::string(source), architecture);
  std::filesystem::create_directories(folder, ignored);
  const std::string draft = fmt::format("{}.{}", file.string(), std::random_device()());
  std::ofstream(draft, std::ios::binary) << code << hash_text(code) << key;
  std::filesystem::rename(draft, file, ignored);
  constexpr int kWritesBetweenTrims = 64;
  constexpr std::uintmax_t kMostCachedBytes = 256 << 20;
  static std::atomic<unsigned> writes = 0;
  if (writes++ % kWritesBetweenTrims == 0) trim_kernel_cache(folder, kMostCachedBytes);
  return code;
}

}  // namespace

void trim_kernel_cache(const std::filesystem::path& folder, std::uintmax_t most_bytes) {
  std::vector<std::tuple<std::filesystem::file_time_type, std::uintmax_t, std::filesystem::path>> files;
  std::error_code error, ignored;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    // The folder may hold other things.
    const std::string name = entry->path().stem().string(), draft = entry->path().extension().string();
    if (name.size() != 16 || name.find_first_not_of("0123456789abcdef") != std::string::npos ||
        draft.find_first_not_of(".0123456789") != std::string::npos) {
      continue;
    }
    const std::uintmax_t bytes = entry->file_size(ignored);
    if (!ignored) files.emplace_back(entry->last_write_time(ignored), bytes, entry->path());
  }
  std::sort(files.rbegin(), files.rend());
  std::uintmax_t total = 0;
  for (const auto& [time, bytes, path] : files) {
    if ((total += bytes) > most_bytes) std::filesystem::remove(path, ignored);
  }
}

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
  static const std::size_t cores = platform::available_cores();
  for (std::size_t i = 1; i < std::min(cores, sources.size()); ++i) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& other : others) other.get();
  return programs;
}

}  // namespace weft::cuda
