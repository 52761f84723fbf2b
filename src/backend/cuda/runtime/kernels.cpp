#include "backend/cuda/runtime/kernels.h"

#include <unordered_map>

#include "backend/cuda/codegen/device_headers.h"
#include "backend/cuda/runtime/compiler.h"
#include "backend/cuda/runtime/counts.h"
#include "backend/cuda/runtime/launch_queue.h"
#include "core/rounding.h"

namespace weft::cuda {
namespace {

constexpr std::size_t kMostIdleKernels = 1024;

using KernelTable = std::unordered_multimap<Fingerprint, KernelPtr, Fingerprint::Hash>;

// The device's lock guards these.
KernelTable& loaded_kernels = *new KernelTable;
std::uint64_t kernel_uses = 0;

KernelPtr find_kernel(const KernelTable& table, const Fingerprint& key, const Launch& launch, bool takes_arguments) {
  const auto [first, last] = table.equal_range(key);
  const auto found = std::find_if(first, last, [&](const auto& entry) {
    const LoadedKernel& kernel = *entry.second;
    for (std::size_t i = 0; i < launch.sizes.size(); ++i) {
      if (kernel.is_argument[i] ? !takes_arguments : kernel.sizes[i] != launch.sizes[i]) return false;
    }
    return true;
  });
  return found != last ? found->second : nullptr;
}

void unload_idle_kernels() {
  std::vector<KernelTable::iterator> idle;
  for (auto entry = loaded_kernels.begin(); entry != loaded_kernels.end(); ++entry) {
    if (entry->second.use_count() == 1) idle.push_back(entry);
  }
  if (idle.size() <= kMostIdleKernels) return;
  std::sort(idle.begin(), idle.end(), [](auto a, auto b) { return a->second->last_use > b->second->last_use; });
  require_success(driver().cuStreamSynchronize(flushed_stream()), "finish the queued work");
  // Unloading a quarter more than needed makes this synchronization rare.
  for (const auto entry : std::span(idle).subspan(kMostIdleKernels * 3 / 4)) {
    require_success(driver().cuModuleUnload(entry->second->module), "unload a kernel");
    loaded_kernels.erase(entry);
    ++counts().unloaded_kernels;
  }
}

}  // namespace

std::vector<KernelPtr> load_kernels(std::span<const Launch* const> launches, bool takes_arguments) {
  Device& device = Device::get();
  auto lock = device.lock();
  std::vector<KernelPtr> kernels;
  KernelTable missing;
  std::vector<std::pair<Fingerprint, KernelPtr>> made;
  std::vector<std::string> texts;
  for (const Launch* launch : launches) {
    const Fingerprint key = key_of_text(*launch);
    KernelPtr kernel = find_kernel(loaded_kernels, key, *launch, takes_arguments);
    if (kernel == nullptr) kernel = find_kernel(missing, key, *launch, takes_arguments);
    if (kernel == nullptr) {
      kernel = std::make_shared<LoadedKernel>(LoadedKernel{.is_argument = launch->is_argument, .sizes = launch->sizes});
      kernel->is_argument.resize(launch->sizes.size());
      missing.insert(made.emplace_back(key, kernel));
      texts.push_back(nvrtc_source(*launch));
    }
    kernel->last_use = ++kernel_uses;
    kernels.push_back(std::move(kernel));
  }
  if (made.empty()) return kernels;
  lock.unlock();
  const std::vector<std::string> programs =
      compile_programs(std::vector<std::string_view>(texts.begin(), texts.end()), device.target.architecture);
  lock.lock();
  unload_idle_kernels();
  for (std::size_t i = 0; i < made.size(); ++i) {
    LoadedKernel& kernel = *made[i].second;
    require_success(driver().cuModuleLoadData(&kernel.module, programs[i].data()), "load a kernel");
    require_success(driver().cuModuleGetFunction(&kernel.function, kernel.module, "run"), "find a kernel");
    loaded_kernels.insert(made[i]);
    ++counts().loaded_kernels;
  }
  return kernels;
}

void CopyBatch::add(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  constexpr std::uint32_t kPiecesPerBlock = 1024;
  const auto pieces = static_cast<std::uint32_t>((bytes + 15) / 16);
  if (pieces == 0) return;
  list_[count_++] = {from, to, pieces, blocks_};
  blocks_ += ceil_div(pieces, kPiecesPerBlock);
  if (count_ == std::size(list_)) flush();
}

void CopyBatch::flush() {
  if (count_ == 0) return;
  static const KernelPtr& kernel = *new KernelPtr([] {
    const Launch launch{.source = "copy_blocks(copies);",
                        .parameters = "const __grid_constant__ Copies copies",
                        .headers = {header::kCopy}};
    return load_kernels(std::array{&launch}, false)[0];
  }());
  for (std::size_t i = count_; i < std::size(list_); ++i) list_[i].first_block = blocks_;
  void* parameter = list_;
  require_success(
      driver().cuLaunchKernel(kernel->function, blocks_, 1, 1, 256, 1, 1, 0, flushed_stream(), &parameter, nullptr),
      "copy within the GPU");
  count_ = blocks_ = 0;
}

}  // namespace weft::cuda
