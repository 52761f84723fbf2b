#include "backend/cuda/runtime/kernels.h"

#include <map>
#include <set>

#include "backend/cuda/codegen/device_headers.h"
#include "backend/cuda/runtime/compiler.h"
#include "core/rounding.h"

namespace weft::cuda {

std::vector<CUfunction> load_kernels(std::span<const std::string_view> sources) {
  static auto& known = *new std::map<std::string, CUfunction, std::less<>>;
  Device& device = Device::get();
  auto lock = device.lock();
  std::set<std::string_view> distinct;
  for (const std::string_view source : sources) {
    if (!known.contains(source)) distinct.insert(source);
  }
  const std::vector<std::string_view> missing(distinct.begin(), distinct.end());
  lock.unlock();
  const std::vector<std::string> programs = compile_programs(missing, device.target.architecture);
  lock.lock();
  for (std::size_t i = 0; i < missing.size(); ++i) {
    CUmodule module = nullptr;
    CUfunction kernel = nullptr;
    require_success(driver().cuModuleLoadData(&module, programs[i].data()), "load a kernel");
    require_success(driver().cuModuleGetFunction(&kernel, module, "run"), "find a kernel");
    known.emplace(missing[i], kernel);
  }
  std::vector<CUfunction> kernels;
  for (const std::string_view source : sources) kernels.push_back(known.find(source)->second);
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
  static CUfunction kernel =
      load_kernels(std::vector<std::string_view>{std::string(header::kCommon) + header::kCopy})[0];
  for (std::size_t i = count_; i < std::size(list_); ++i) list_[i].first_block = blocks_;
  void* parameter = list_;
  require_success(
      driver().cuLaunchKernel(kernel, blocks_, 1, 1, 256, 1, 1, 0, Device::get().stream, &parameter, nullptr),
      "copy within the GPU");
  count_ = blocks_ = 0;
}

}  // namespace weft::cuda
