#include "backend/cuda/execution/appending.h"

#include "backend/cuda/execution/gpu_plan.h"
#include "backend/cuda/runtime/counts.h"
#include "backend/cuda/runtime/launch_queue.h"
#include "backend/cuda/runtime/memory.h"
#include "plan/appends.h"

namespace weft::cuda {
namespace {

using plan::Append;
using plan::CacheLayout;

void copy_rows(CUdeviceptr from, std::int64_t from_capacity, CUdeviceptr to, const CacheLayout& layout,
               std::int64_t rows) {
  ++counts().cache_copies;
  CUDA_MEMCPY2D copy = {};
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = from;
  copy.srcPitch = from_capacity * layout.row_bytes;
  copy.dstDevice = to;
  copy.dstPitch = layout.capacity * layout.row_bytes;
  copy.WidthInBytes = rows * layout.row_bytes;
  copy.Height = layout.planes;
  require_success(driver().cuMemcpy2DAsync(&copy, flushed_stream()), "copy a cache");
}

// A KV cache's memory, with spare capacity. The device's lock guards it.
struct CacheStorage {
  BufferPtr buffer;
  CacheLayout layout;
  /// Of several runs that append to one view, as in a beam search, the first gets the room and the others copy.
  std::int64_t claimed_rows;
};

struct CacheView final : ResidentMemory {
  CacheView(std::shared_ptr<CacheStorage> whole, std::int64_t count) : storage(std::move(whole)), rows(count) {}

  CUdeviceptr address() const override {
    const CacheLayout& layout = storage->layout;
    if (layout.planes == 1) return address_if_resident(*storage->buffer);
    if (dense == nullptr) {
      auto block = std::make_unique<DeviceBlock>(layout.bytes(rows));
      copy_rows(address_if_resident(*storage->buffer), layout.capacity, block->address(),
                {layout.planes, rows, layout.row_bytes}, rows);
      dense = std::move(block);
    }
    return dense->address();
  }

  const std::shared_ptr<CacheStorage> storage;
  const std::int64_t rows;
  mutable std::unique_ptr<DeviceBlock> dense;
};

// Storage that holds `past`, and whose next rows are this run's to write.
std::shared_ptr<CacheStorage> claim_rows(const Append& append, const Buffer& past) {
  const auto view = std::dynamic_pointer_cast<const CacheView>(past.device());
  const CacheLayout& layout = append.layout;
  const bool is_view =
      view != nullptr && view->rows == append.old_rows && view->storage->layout.planes == layout.planes;
  if (is_view && view->storage->layout == layout && view->storage->claimed_rows == append.old_rows) {
    view->storage->claimed_rows = append.rows;
    return view->storage;
  }
  const std::size_t bytes = layout.bytes(layout.capacity);
  const auto block = std::make_shared<DeviceBlock>(bytes);
  copy_rows(resident_address(is_view ? *view->storage->buffer : past),
            is_view ? view->storage->layout.capacity : append.old_rows, block->address(), layout, append.old_rows);
  return std::make_shared<CacheStorage>(CacheStorage{Buffer::on_device(block, bytes), layout, append.rows});
}

class AppendingPlan final : public Plan {
 public:
  AppendingPlan(std::unique_ptr<Plan> inner, std::vector<Append> appends)
      : inner_(std::move(inner)), appends_(std::move(appends)) {}

  void run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, const RunContext& context) const override {
    const auto lock = Device::get().lock();
    std::vector<BufferPtr> operands(inputs.begin(), inputs.end());
    std::vector<std::shared_ptr<CacheStorage>> storages;
    for (const Append& append : appends_) {
      operands[append.input] = storages.emplace_back(claim_rows(append, *inputs[append.input]))->buffer;
    }
    submit_together([&] { inner_->run(operands, outputs, context); });
    for (std::size_t i = 0; i < appends_.size(); ++i) {
      const Append& append = appends_[i];
      outputs[append.output] =
          Buffer::on_device(std::make_shared<CacheView>(storages[i], append.rows), append.layout.bytes(append.rows));
    }
  }

  std::vector<KernelInfo> kernels() const override { return inner_->kernels(); }
  Footprint footprint() const override { return inner_->footprint(); }

 private:
  std::unique_ptr<Plan> inner_;
  std::vector<Append> appends_;
};

// Each appending output becomes the cache's whole storage, into which only the new rows are written. Other readers of
// the concatenation get a slice of the storage.
void write_only_new_rows(Graph& graph, const std::vector<Append>& appends) {
  std::vector<const Append*> append_at(graph.nodes.size());
  for (const Append& append : appends) append_at[graph.outputs[append.output]] = &append;
  std::vector<ValueId> storages(graph.outputs.size());
  graph.rebuild([&](GraphNode node, ValueId id) {
    const Append* append = append_at[id];
    if (append == nullptr) return graph.add(std::move(node));
    const int axis = node.as<AxisAttrs>().axis;
    const Shape zeros = Ints::filled(node.shape().size(), 0), ones = Ints::filled(zeros.size(), 1);
    const TensorType whole{node.shape().with(axis, append->layout.capacity), node.dtype()};
    graph[node.inputs[0]].type = whole;
    storages[append->output] = graph.add({Prim::Pad, whole, PadAttrs{zeros.with(axis, append->old_rows), ones}},
                                         {node.inputs[1], node.inputs[0]});
    return graph.add({Prim::Slice, node.type, SliceAttrs{zeros, ones}}, {storages[append->output]});
  });
  for (const Append& append : appends) graph.outputs[append.output] = storages[append.output];
}

}  // namespace

std::unique_ptr<Plan> try_appending_plan(Graph& graph, const PlanOptions& options, const Target& target, Sizes sizes) {
  // Not in bf16: attention reads a rounded copy of the cache there, and only the new rows would be written to that
  // copy.
  if (!options.optimize || options.precision == Precision::Bf16 || !options.allows("append_in_place")) return nullptr;
  std::vector<Append> appends = plan::find_appends(graph);
  // The spare row keeps every slice smaller than the storage. Otherwise a pass could mistake the kernel that writes the
  // new rows for the writer of the whole slice.
  for (Append& append : appends) append.layout.capacity = plan::capacity_for(append.rows + 1);
  std::erase_if(appends,
                [&](const Append& append) { return append.layout.capacity * append.layout.row_bytes > INT32_MAX; });
  if (appends.empty()) return nullptr;
  write_only_new_rows(graph, appends);
  LaunchList list = make_launch_list(std::move(graph), options, target, sizes);
  for (const Append& append : appends) {
    const ValueId past = list.graph.inputs[append.input];
    const ValueId whole = std::exchange(list.storage[list.graph.outputs[append.output]], past);
    for (Launch& launch : list.launches) {
      for (Argument& argument : launch.arguments) argument.value = argument.value == whole ? past : argument.value;
    }
  }
  return std::make_unique<AppendingPlan>(make_plan(std::move(list), options, Addresses::Borrowed), std::move(appends));
}

}  // namespace weft::cuda
