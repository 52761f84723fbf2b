#include "backend/cuda/runtime/launch_queue.h"
#include "backend/cuda/runtime/counts.h"

#include <unordered_map>
#include <utility>

namespace weft::cuda {
namespace {

// Launching a CUDA graph costs about as much as launching this many kernels.
constexpr std::size_t kShortestSequence = 4;
constexpr int kRunsThatRepayAGraph = 3;
constexpr std::size_t kMostSequences = 64;

std::vector<void*> addresses_of(std::vector<CUdeviceptr>& arguments) {
  std::vector<void*> addresses;
  addresses.reserve(arguments.size());
  for (CUdeviceptr& argument : arguments) addresses.push_back(&argument);
  return addresses;
}

class Sequence {
 public:
  Sequence() = default;
  Sequence(const Sequence&) = delete;
  Sequence& operator=(const Sequence&) = delete;
  ~Sequence() { clear(); }

  /// Counts a run, and tells whether the sequence has come often enough to get a CUDA graph.
  bool repeats() { return runs_ == kRunsThatRepayAGraph || ++runs_ == kRunsThatRepayAGraph; }

  void launch(std::vector<KernelLaunch> launches, CUstream stream) {
    const Driver& api = driver();
    const bool is_new = ready_ == nullptr;
    if (is_new) {
      clear();
      require_success(api.cuGraphCreate(&graph_, 0), "make a graph");
      nodes_.resize(launches.size());
      launches_.resize(launches.size());
    }
    for (std::size_t i = 0; i < launches.size(); ++i) {
      KernelLaunch& next = launches[i];
      if (!is_new && next == launches_[i]) continue;
      std::vector<void*> arguments = addresses_of(next.arguments);
      const CUDA_KERNEL_NODE_PARAMS node{next.kernel->function, next.blocks,     1, 1, next.threads, 1, 1,
                                         next.shared_bytes,     arguments.data()};
      require_success(
          is_new ? api.cuGraphAddKernelNode(&nodes_[i], graph_, i > 0 ? &nodes_[i - 1] : nullptr, i > 0 ? 1 : 0, &node)
                 : api.cuGraphExecKernelNodeSetParams(ready_, nodes_[i], &node),
          "put a kernel into a graph");
      launches_[i] = std::move(next);
    }
    if (is_new) require_success(api.cuGraphInstantiateWithFlags(&ready_, graph_, 0), "prepare a graph");
    require_success(api.cuGraphLaunch(ready_, stream), "launch a graph");
  }

 private:
  void clear() {
    if (ready_ != nullptr) driver().cuGraphExecDestroy(std::exchange(ready_, nullptr));
    if (graph_ != nullptr) driver().cuGraphDestroy(std::exchange(graph_, nullptr));
  }

  int runs_ = 0;
  CUgraph graph_ = nullptr;
  CUgraphExec ready_ = nullptr;
  std::vector<CUgraphNode> nodes_;
  /// The launches with the arguments that the graph now has.
  std::vector<KernelLaunch> launches_;
};

std::vector<KernelLaunch>& held_launches = *new std::vector<KernelLaunch>;
std::atomic<bool> holds_launches = false;
thread_local int submission_depth = 0;

void submit_sequence(std::vector<KernelLaunch> launches, CUstream stream) {
  static auto& sequences = *new std::unordered_map<Fingerprint, Sequence, Fingerprint::Hash>;
  if (launches.size() >= kShortestSequence) {
    Fingerprint key = Fingerprint::start();
    for (const KernelLaunch& launch : launches) key.add(reinterpret_cast<std::intptr_t>(launch.kernel.get()));
    if (sequences.size() == kMostSequences && !sequences.contains(key)) sequences.clear();
    if (Sequence& sequence = sequences[key]; sequence.repeats()) {
      ++counts().sequence_graphs;
      return sequence.launch(std::move(launches), stream);
    }
  }
  for (KernelLaunch& launch : launches) require_success(launch.submit(stream), "launch a kernel");
}

}  // namespace

CUresult KernelLaunch::submit(CUstream stream) {
  return driver().cuLaunchKernel(kernel->function, blocks, 1, 1, threads, 1, 1, shared_bytes, stream,
                                 addresses_of(arguments).data(), nullptr);
}

void hold_back(KernelLaunch launch) {
  holds_launches = true;
  held_launches.push_back(std::move(launch));
}

bool has_held_launches() { return holds_launches; }

CUstream flushed_stream() {
  if (holds_launches.exchange(false)) submit_sequence(std::exchange(held_launches, {}), Device::get().stream);
  return Device::get().stream;
}

// If `work` throws, its launches go in with the next work that needs the stream.
void submit_together(const std::function<void()>& work) {
  struct Depth {
    Depth() { ++submission_depth; }
    ~Depth() { --submission_depth; }
  };
  const Depth inside;
  work();
  if (submission_depth > 1) return;
  const auto lock = Device::get().lock();
  flushed_stream();
}

bool submits_later() { return submission_depth > 0; }

}  // namespace weft::cuda
