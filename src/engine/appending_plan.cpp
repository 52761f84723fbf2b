#include "engine/appending_plan.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "plan/appends.h"

namespace weft {
namespace {

using plan::Append;
using plan::CacheLayout;

void copy_cache_rows(const void* from, std::int64_t from_capacity, void* to, const CacheLayout& layout,
                     std::int64_t rows) {
  for (std::int64_t plane = 0; plane < layout.planes; ++plane) {
    std::memcpy(static_cast<std::byte*>(to) + plane * layout.capacity * layout.row_bytes,
                static_cast<const std::byte*>(from) + plane * from_capacity * layout.row_bytes,
                rows * layout.row_bytes);
  }
}

struct CacheStorage {
  CacheStorage(BufferPtr memory, const CacheLayout& shape, std::int64_t rows)
      : buffer(std::move(memory)), layout(shape), claimed_rows(rows) {}

  const BufferPtr buffer;
  const CacheLayout layout;
  /// Of several runs that append to one view, as in a beam search, the first gets the room and the others copy.
  std::atomic<std::int64_t> claimed_rows;
};

struct CacheView final : BufferSource {
  CacheView(std::shared_ptr<CacheStorage> whole, std::int64_t count) : storage(std::move(whole)), rows(count) {}

  BufferPtr make() const override {
    const CacheLayout& layout = storage->layout;
    if (layout.planes == 1) return Buffer::part_of(storage->buffer, 0, layout.bytes(rows));
    BufferPtr dense = Buffer::allocate(layout.bytes(rows));
    copy_cache_rows(storage->buffer->data(), layout.capacity, dense->data(), {layout.planes, rows, layout.row_bytes},
                    rows);
    return dense;
  }

  const std::shared_ptr<CacheStorage> storage;
  const std::int64_t rows;
};

/// Storage that holds `past`, and whose next rows are this run's to write.
std::shared_ptr<CacheStorage> claim_cache_rows(const Append& append, const Buffer& past) {
  const auto& [input, output, layout, old_rows, rows] = append;
  const auto view = std::dynamic_pointer_cast<const CacheView>(past.source());
  const bool is_view = view != nullptr && view->rows == old_rows && view->storage->layout.planes == layout.planes;
  if (std::int64_t expected = old_rows; is_view && view->storage->layout == layout &&
                                        view->storage->claimed_rows.compare_exchange_strong(expected, rows)) {
    return view->storage;
  }
  auto storage = std::make_shared<CacheStorage>(Buffer::allocate(layout.bytes(layout.capacity)), layout, rows);
  const HostBytes old = is_view ? view->storage->buffer->read() : past.read();
  copy_cache_rows(old.data, is_view ? view->storage->layout.capacity : old_rows, storage->buffer->data(), layout,
                  old_rows);
  return storage;
}

class AppendingPlan final : public Plan {
 public:
  AppendingPlan(std::unique_ptr<Plan> inner, std::vector<Append> appends)
      : inner_(std::move(inner)), appends_(std::move(appends)) {}

  void run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, const RunContext& context) const override {
    std::vector<BufferPtr> operands(inputs.begin(), inputs.end());
    std::vector<std::shared_ptr<CacheStorage>> storages;
    for (const Append& append : appends_) {
      storages.push_back(claim_cache_rows(append, *inputs[append.input]));
      operands[append.input] = storages.back()->buffer;
      operands[append.input]->set_donated(true);
    }
    inner_->run(operands, outputs, context);
    for (std::size_t i = 0; i < appends_.size(); ++i) {
      const Append& append = appends_[i];
      BufferPtr& output = outputs[append.output];
      if (output->data() != storages[i]->buffer->data()) {
        storages[i] = std::make_shared<CacheStorage>(output, append.layout, append.rows);
      }
      output =
          Buffer::deferred(std::make_shared<CacheView>(storages[i], append.rows), append.layout.bytes(append.rows));
    }
  }

  std::vector<KernelInfo> kernels() const override { return inner_->kernels(); }
  Footprint footprint() const override { return inner_->footprint(); }

 private:
  std::unique_ptr<Plan> inner_;
  std::vector<Append> appends_;
};

/// Replaces the concatenation with a scatter into the storage. Returns the whole storage, and its first rows.
std::pair<ValueId, ValueId> emit_append(Graph& graph, const GraphNode& concat, const Append& append) {
  const auto reshape = [&](ValueId x, Shape shape) {
    return graph.add({Prim::Reshape, {std::move(shape), concat.dtype()}}, {x});
  };
  const Shape whole = concat.shape().with(concat.as<AxisAttrs>().axis, append.layout.capacity);
  graph[concat.inputs[0]].type.shape = whole;
  const auto row = static_cast<std::int64_t>(append.layout.row_bytes / element_bytes(concat.dtype()));
  const Shape table{1, append.layout.planes, append.layout.capacity, row};
  std::vector<std::int32_t> positions(append.rows - append.old_rows);
  std::iota(positions.begin(), positions.end(), static_cast<std::int32_t>(append.old_rows));
  const ValueId indices = graph.add_constant({{1, std::ssize(positions)}, DType::Int32},
                                             Buffer::copy_of(positions.data(), std::span(positions).size_bytes()));
  const ValueId updated = graph.add(
      {Prim::Scatter, {table, concat.dtype()}, ScatterOp::Assign},
      {reshape(concat.inputs[0], table), indices, reshape(concat.inputs[1], table.with(2, positions.size()))});
  const SliceAttrs first_rows{Ints::filled(whole.size(), 0), Ints::filled(whole.size(), 1)};
  return {updated, graph.add({Prim::Slice, concat.type, first_rows}, {reshape(updated, whole)})};
}

}  // namespace

std::unique_ptr<Plan> make_appending_plan(Graph graph, const Backend& backend, const PlanOptions& options) {
  std::vector<Append> appends = plan::find_appends(graph);
  if (appends.empty()) return backend.compile(std::move(graph), options);

  std::vector<const Append*> append_at(graph.nodes.size());
  for (const Append& append : appends) append_at[graph.outputs[append.output]] = &append;
  std::vector<ValueId> storages(graph.outputs.size());
  graph.rebuild([&](GraphNode node, ValueId id) {
    if (append_at[id] == nullptr) return graph.add(std::move(node));
    const auto [storage, rows] = emit_append(graph, node, *append_at[id]);
    storages[append_at[id]->output] = storage;
    return rows;
  });
  for (const Append& append : appends) graph.outputs[append.output] = storages[append.output];
  return std::make_unique<AppendingPlan>(backend.compile(std::move(graph), options), std::move(appends));
}

}  // namespace weft
