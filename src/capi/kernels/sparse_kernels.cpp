// Kernels on sparse, ragged and string tensors.
#include "capi/call.h"
#include "weft/ops/math.h"
#include "weft/ops/sparse.h"
#include "weft/ops/strings.h"

namespace weft::capi {
namespace {

Tensor shape_tensor(const Shape& shape) { return tensor(std::vector<std::int32_t>(shape.begin(), shape.end())); }

Results splits_then_values(ragged::RaggedTensor ragged) {
  ragged.nested_splits.push_back(ragged.values);
  return std::move(ragged.nested_splits);
}

Results run_fill_empty_rows(const Call& c) {
  const sparse::FilledRows filled =
      sparse::fill_empty_rows({c["indices"], c["values"], c.values("denseShape")}, c["defaultValue"]);
  return Tensors{filled.indices, filled.values, filled.empty_row_indicator, filled.reverse_index_map};
}

Results run_sparse_reshape(const Call& c) {
  const sparse::SparseTensor reshaped =
      sparse::reshape({c["inputIndices"], Tensor(), c.values("inputShape")}, c.values("newShape"));
  return Tensors{reshaped.indices, shape_tensor(reshaped.dense_shape)};
}

/// `rowPartitionTypes` holds positions in `ragged::Partition`.
Results run_ragged_to_tensor(const Call& c) {
  std::vector<ragged::Partition> types;
  for (const std::int64_t type : c.ints("rowPartitionTypes")) {
    c.check()(type >= 0 && type <= static_cast<int>(ragged::Partition::RowSplits),
              "a partition type must be FIRST_DIM_SIZE, VALUE_ROWIDS or ROW_SPLITS");
    types.push_back(static_cast<ragged::Partition>(type));
  }
  std::optional<Shape> shape;
  if (c["shape"].rank() > 0) shape = c.values("shape");
  return ragged::to_tensor(shape, c["values"], c["defaultValue"], c.tensors("rowPartitionTensors"), types);
}

Results run_ngrams(const Call& c) {
  const ragged::RaggedTensor grams = strings::ngrams(c["data"], c["dataSplits"],
                                                     {.widths = c.ints("nGramWidths"),
                                                      .separator = c.text("separator"),
                                                      .left_pad = c.text("leftPad"),
                                                      .right_pad = c.text("rightPad"),
                                                      .pad_width = c.size("padWidth"),
                                                      .preserve_short_sequences = c.flag("preserveShortSequences")});
  return Tensors{grams.values, grams.nested_splits[0]};
}

Results run_string_split(const Call& c) {
  const sparse::SparseTensor parts = strings::split(c["input"], c.bytes("delimiter"), c.flag("skipEmpty"));
  return Tensors{parts.indices, parts.values, shape_tensor(parts.dense_shape)};
}

constexpr Row kSparseRows[] = {
    {"SparseFillEmptyRows", "indices values denseShape defaultValue", "", run_fill_empty_rows},
    {"SparseReshape", "inputIndices inputShape newShape", "", run_sparse_reshape},
    {"SparseSegmentMean", "data indices segmentIds", "",
     [](const Call& c) -> Results {
       return cast(sparse::segment_mean(c["data"], c["indices"], c["segmentIds"]), c["data"].dtype());
     }},
    {"SparseSegmentSum", "data indices segmentIds", "",
     [](const Call& c) -> Results { return sparse::segment_sum(c["data"], c["indices"], c["segmentIds"]); }},
    {"RaggedGather", "paramsNestedSplits paramsDenseValues indices", "",
     [](const Call& c) {
       return splits_then_values(
           ragged::gather({c.tensors("paramsNestedSplits"), c["paramsDenseValues"]}, c["indices"]));
     }},
    {"RaggedRange", "starts limits deltas", "",
     [](const Call& c) { return splits_then_values(ragged::range(c["starts"], c["limits"], c["deltas"])); }},
    {"RaggedTensorToTensor", "shape values defaultValue rowPartitionTensors", "rowPartitionTypes",
     run_ragged_to_tensor},
    {"StaticRegexReplace", "x", "pattern rewrite replaceGlobal",
     [](const Call& c) -> Results {
       return strings::regex_replace(c["x"], c.text("pattern"), c.text("rewrite"), c.flag("replaceGlobal"));
     }},
    {"StringNGrams", "data dataSplits", "separator nGramWidths leftPad rightPad padWidth preserveShortSequences",
     run_ngrams},
    {"StringSplit", "input delimiter", "skipEmpty", run_string_split},
    {"StringToHashBucketFast", "input", "numBuckets",
     [](const Call& c) -> Results { return strings::to_hash_bucket_fast(c["input"], c.size("numBuckets")); }},
};

}  // namespace

Rows sparse_kernels() { return kSparseRows; }

}  // namespace weft::capi
