#include "weft/ops/search.h"

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

Tensor as_rows(const Tensor& x) { return prim::reshape(x, {x.shape().drop_last(1).elements(), x.dim(-1)}); }

Tensor largest_positions(const Check& check, const Tensor& x, std::int64_t k) {
  require_min_rank(check, "x", x, 1);
  check(k >= 0 && k <= x.dim(-1), "k must be in [0, {}], got {}", x.dim(-1), k);
  const Tensor rows = as_rows(as_number(check, x));
  return prim::reshape(record({Prim::TopK, {{rows.dim(0), k}, DType::Int32}}, {rows}), x.shape().with(-1, k));
}

Tensor search_rows(const Check& check, SearchSide side, const Tensor& sorted, const Tensor& values) {
  require_min_rank(check, "the sorted sequence", sorted, 1);
  const bool one_row = sorted.rank() == 1;
  check(one_row || (values.rank() >= 1 && sorted.shape().drop_last(1) == values.shape().drop_last(1)),
        "the sequence {} and the values {} must have the same leading axes", sorted.shape(), values.shape());
  const Tensor haystack = as_rows(as_number(check, sorted));
  const Tensor needles = as_rows(as_number(check, one_row ? flatten(values) : values));
  const DType dtype = common_dtype(check, haystack.dtype(), needles.dtype());
  const Operation search{Prim::SearchSorted, {needles.shape(), DType::Int32}, side};
  return prim::reshape(record(search, {cast(haystack, dtype), cast(needles, dtype)}), values.shape());
}

/// For each slice along the first axis, bytes that are equal exactly when the slices are.
std::vector<std::string> slice_keys(const Tensor& x) {
  require_within_limit({x.dim(0)}, DType::String);
  std::vector<std::string> keys(x.dim(0));
  const std::int64_t width = x.shape().drop_first(1).elements();
  if (x.dtype() == DType::String) {
    const auto texts = x.data<std::string>();
    for (std::int64_t i = 0; i < x.size(); ++i) keys[i / width] += std::to_string(texts[i].size()) + ':' + texts[i];
  } else if (x.size() > 0) {
    // Negative zero equals zero, but has other bytes.
    const Tensor canonical = is_floating(x.dtype()) ? where(equal(x, 0.0F), 0.0F, x) : x;
    const char* bytes = buffer_of(canonical)->data<char>();
    const std::size_t stride = width * element_bytes(x.dtype());
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i].assign(bytes + i * stride, stride);
  }
  return keys;
}

}  // namespace

ValuesAndIndices topk(const Tensor& x, std::int64_t k) {
  const Tensor positions = largest_positions({"topk"}, x, k);
  return {gather(x, positions, -1, -1, OutOfRange::Zero), positions};
}

Tensor in_top_k(const Tensor& predictions, const Tensor& targets, std::int64_t k) {
  const Check check{"in_top_k"};
  require_min_rank(check, "predictions", predictions, 2);
  check(targets.shape() == predictions.shape().drop_last(1), "predictions {} do not match targets {}",
        predictions.shape(), targets.shape());
  return any(equal(largest_positions(check, predictions, k), expand_dims(targets, -1)), -1);
}

Tensor argsort(const Tensor& x, int axis, SortOrder order) {
  const Check check{"argsort"};
  const Tensor rows = move_axis(x, check.axis(axis, x.rank()), -1);
  const std::int64_t count = rows.dim(-1);
  if (order == SortOrder::Descending) return move_axis(largest_positions(check, rows, count), -1, axis);
  // Reversing before and after keeps ties in order and NaN last, which negating would not.
  return move_axis((count - 1) - reverse(largest_positions(check, reverse(rows, -1), count), -1), -1, axis);
}

Tensor sort(const Tensor& x, int axis, SortOrder order) {
  return take_along_axis(x, argsort(x, axis, order), axis, OutOfRange::Zero);
}

Tensor lower_bound(const Tensor& sorted, const Tensor& values) {
  return search_rows({"lower_bound"}, SearchSide::Left, sorted, values);
}
Tensor upper_bound(const Tensor& sorted, const Tensor& values) {
  return search_rows({"upper_bound"}, SearchSide::Right, sorted, values);
}

ValuesAndIndices unique(const Tensor& x, int axis) {
  axis = Check{"unique"}.axis(axis, x.rank());
  std::unordered_map<std::string, std::int32_t> numbers;
  std::vector<std::int32_t> firsts, indices;
  for (std::string& key : slice_keys(move_axis(x, axis, 0))) {
    const auto [entry, is_new] = numbers.try_emplace(std::move(key), static_cast<std::int32_t>(firsts.size()));
    if (is_new) firsts.push_back(static_cast<std::int32_t>(indices.size()));
    indices.push_back(entry->second);
  }
  return {gather(x, tensor(firsts), axis), tensor(indices)};
}

ValuesAndIndices setdiff1d(const Tensor& x, const Tensor& y) {
  const Check check{"setdiff1d"};
  require_rank(check, "x", x, 1);
  require_rank(check, "y", y, 1);
  require_dtype(check, "y", y, x.dtype());
  const std::vector<std::string> keys = slice_keys(x), excluded_keys = slice_keys(y);
  const std::unordered_set<std::string_view> excluded(excluded_keys.begin(), excluded_keys.end());
  std::vector<std::int32_t> kept;
  for (std::size_t i = 0; i < keys.size(); ++i)
    if (!excluded.contains(keys[i])) kept.push_back(static_cast<std::int32_t>(i));
  const Tensor positions = tensor(kept);
  return {gather(x, positions), positions};
}

}  // namespace weft
