#include "backend/cuda/execution/captured_graph.h"

namespace weft::cuda {
namespace {

void capture_launches(const MemoryLayout& layout, const std::function<void(int, CUstream)>& queue, CUstream stream) {
  const Driver& api = driver();
  // The last graph nodes of each launch. A library call may add several nodes.
  std::vector<std::vector<CUgraphNode>> ends(layout.launches.size());
  const auto follow = [&](const std::vector<int>& launches) {
    std::vector<CUgraphNode> nodes;
    for (const int launch : launches) nodes.insert(nodes.end(), ends[launch].begin(), ends[launch].end());
    require_success(api.cuStreamUpdateCaptureDependencies_v2(stream, nodes.data(), nullptr, nodes.size(),
                                                             CU_STREAM_SET_CAPTURE_DEPENDENCIES),
                    "order a graph");
  };
  std::vector<int> all;
  for (int index = 0; index < static_cast<int>(ends.size()); ++index) {
    if (layout.launches[index].is_constant) continue;
    follow(layout.launches[index].waits_for);
    queue(index, stream);
    CUstreamCaptureStatus status{};
    const CUgraphNode* last = nullptr;
    const CUgraphEdgeData* edges = nullptr;
    std::size_t count = 0;
    require_success(api.cuStreamGetCaptureInfo_v3(stream, &status, nullptr, nullptr, &last, &edges, &count),
                    "record a graph");
    ends[index].assign(last, last + count);
    all.push_back(index);
  }
  // Capture may only end on a stream that has joined every branch.
  follow(all);
}

}  // namespace

CapturedGraph::CapturedGraph(const MemoryLayout& layout, const std::function<void(int, CUstream)>& queue) {
  const Driver& api = driver();
  CUstream stream = Device::get().capture_stream;
  require_success(api.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED), "record a graph");
  CUgraph recorded = nullptr;
  try {
    capture_launches(layout, queue, stream);
  } catch (...) {
    if (api.cuStreamEndCapture(stream, &recorded) == CUDA_SUCCESS) api.cuGraphDestroy(recorded);
    throw;
  }
  require_success(api.cuStreamEndCapture(stream, &recorded), "record a graph");
  const CUresult result = api.cuGraphInstantiateWithFlags(&graph_, recorded, 0);
  api.cuGraphDestroy(recorded);
  require_success(result, "prepare a graph");
}

// This is safe while the graph runs, as the driver then frees it on completion.
CapturedGraph::~CapturedGraph() { driver().cuGraphExecDestroy(graph_); }

void CapturedGraph::replay() const {
  require_success(driver().cuGraphLaunch(graph_, Device::get().stream), "launch a graph");
}

}  // namespace weft::cuda
