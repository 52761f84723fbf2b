// Kernels that gather, scatter, count and search.
#include <algorithm>

#include "capi/call.h"
#include "engine/evaluate.h"
#include "engine/record.h"
#include "engine/settings.h"
#include "ops/index_check.h"
#include "weft/ops/indexing.h"
#include "weft/ops/search.h"
#include "weft/ops/segment.h"

namespace weft::capi {
namespace {

/// In TF.js, a bad index throws at the call. On the GPU of a page it throws at the read, which can await the check.
const Tensor& stored_if_possible(const Tensor& indices) {
  if (settings().backend->capabilities().awaits_reads) return indices;
  if (!is_traced(indices) && !Node::of(indices).is_stored()) evaluate(std::span(&indices, 1), {.store_held = false});
  return indices;
}

Results run_gather(const Call& c) {
  const int axis = c.integer("axis", 0);
  const Check check{"GatherV2"};
  Tensor indices = stored_if_possible(c["indices"]);
  if (indices.dtype() == DType::Int32) indices = in_range(check, indices, c["x"].dim(axis), 0, "the index value");
  return gather(c["x"], indices, axis, c.integer("batchDims", 0), OutOfRange::Zero);
}

Results as_results(const ValuesAndIndices& pair) { return Tensors{pair.values, pair.indices}; }

Results run_search_sorted(const Call& c) {
  const auto search = c.choice<bool>("side", {{"left", false}, {"right", true}}) ? upper_bound : lower_bound;
  return search(c["sortedSequence"], c["values"]);
}

constexpr Row kIndexRows[] = {
    {"GatherV2", "x indices", "axis batchDims", run_gather},
    {"GatherNd", "params indices", "",
     [](const Call& c) -> Results { return gather_nd(c["params"], stored_if_possible(c["indices"])); }},
    {"ScatterNd", "indices updates", "shape",
     [](const Call& c) -> Results { return scatter_nd(c["indices"], c["updates"], c.ints("shape")); }},
    {"TensorScatterUpdate", "tensor indices updates", "",
     [](const Call& c) -> Results { return tensor_scatter_update(c["tensor"], c["indices"], c["updates"]); }},
    {"SparseToDense", "sparseIndices sparseValues defaultValue", "outputShape",
     [](const Call& c) -> Results {
       return sparse_to_dense(c["sparseIndices"], c["sparseValues"], c.ints("outputShape"), c.optional("defaultValue"));
     }},
    {"UnsortedSegmentSum", "x segmentIds", "numSegments",
     [](const Call& c) -> Results { return unsorted_segment_sum(c["x"], c["segmentIds"], c.size("numSegments")); }},
    {"Bincount", "x weights", "size",
     [](const Call& c) -> Results { return bincount(c["x"], c["weights"], c.size("size")); }},
    {"DenseBincount", "x weights", "size binaryOutput",
     [](const Call& c) -> Results {
       return dense_bincount(c["x"], c["weights"], c.size("size"), c.flag("binaryOutput"));
     }},
    {"SearchSorted", "sortedSequence values", "side", run_search_sorted},
    {"LowerBound", "sortedSequence values", "",
     [](const Call& c) -> Results { return lower_bound(c["sortedSequence"], c["values"]); }},
    {"UpperBound", "sortedSequence values", "",
     [](const Call& c) -> Results { return upper_bound(c["sortedSequence"], c["values"]); }},
    {"TopK", "x", "k", [](const Call& c) { return as_results(topk(c["x"], c.size("k"))); }},
    {"Unique", "x", "axis", [](const Call& c) { return as_results(unique(c["x"], c.integer("axis", 0))); }},
};

}  // namespace

Rows index_kernels() { return kIndexRows; }

}  // namespace weft::capi
