// Reductions, scans, segments, sorting and sets.
#include "ops/rows.h"

namespace weft::test {
namespace {

TEST(Reduce, Values) {
  expect_rows({
      {"[[1.0, 5, 2], [-4, 2, 2]]", OP(sum(a), sum(a, 0), sum(a, -1, true)), "8.0; [-3.0, 7, 4]; [[8.0], [0]]"},
      {"[[1.0, 5, 2], [-4, 2, 2]]", OP(prod(a), prod(a, 0), prod(a, -1, true)),
       "-160.0; [-4.0, 10, 4]; [[10.0], [-16]]"},
      {"[[1.0, 5, 2], [-4, 2, 2]]", OP(mean(a), mean(a, 0), mean(a, -1, true)),
       "1.33333; [-1.5, 3.5, 2]; [[2.66667], [0]]"},
      {"[[1.0, 5, 2], [-4, 2, 2]]", OP(max(a), max(a, 0), max(a, -1, true)), "5.0; [1.0, 5, 2]; [[5.0], [2]]"},
      {"[[1.0, 5, 2], [-4, 2, 2]]", OP(min(a), min(a, 0), min(a, -1, true)), "-4.0; [-4.0, 2, 2]; [[1.0], [-4]]"},
      {"[[1.0, 5, 2], [-4, 2, 2]]", OP(log_sum_exp(a), log_sum_exp(a, 0), log_sum_exp(a, -1, true)),
       "5.15512; [1.00672, 5.04859, 2.69315]; [[5.06588], [2.69439]]"},
      {"[[1.0, 5, 2], [-4, 2, 2]]", OP(euclidean_norm(a), euclidean_norm(a, 0), euclidean_norm(a, -1, true)),
       "7.34847; [4.12311, 5.38516, 2.82843]; [[5.47723], [4.89898]]"},
      {"[[1, 5], [-4, 2]]", OP(sum(a, 1)), "[6, -2]"},
      {"[[1, 5], [-4, 2]]", OP(prod(a, 1)), "[5, -8]"},
      {"[[1, 5], [-4, 2]]", OP(max(a, 1)), "[5, 2]"},
      {"[true, true, false]", OP(sum(a), mean(a), all(a), any(a)), "2; 0.666667; false; true"},
      {"[]@0x2", OP(sum(a, 0), prod(a, 0), max(a, 0)), "[0.0, 0]; [1.0, 1]; [-inf, -inf]"},
      {"[1000.0, 1000]; [-inf, -inf]", OP(log_sum_exp(a), log_sum_exp(b)), "1000.693; -inf"},
      {"[[1, 5, 5], [-4, 7, -4]]", OP(arg_max(a), arg_max(a, 1)), "[0, 1, 0]; [1, 1]"},
      {"[[1, 5, 5], [-4, 7, -4]]", OP(arg_min(a), arg_min(a, 1)), "[1, 0, 1]; [0, 0]"},
      {"[[1.0, 5], [-4, 2]]", OP(both(moments(a, 1))), "[3.0, -1]; [4.0, 9]"},
      {"[[1.0, 5], [-4, 2]]",
       OP(norm(a), norm(a, 1, 1), norm(a, 1, {0, 1}), norm(a, INFINITY, {0, 1}), norm(a, -INFINITY, 0)),
       "6.78233; [6.0, 6]; 7.0; 6.0; [1.0, 2]"},
      {"[[1, 2, 3], [4, 5, 6]]", OP(cumsum(a), cumsum(a, 1, {.exclusive = true, .reverse = true})),
       "[[1, 2, 3], [5, 7, 9]]; [[5, 3, 0], [11, 6, 0]]"},
      {"[[1, 2, 3], [4, 5, 6]]", OP(cumprod(a), cumprod(a, 1, {.exclusive = true, .reverse = true})),
       "[[1, 2, 3], [4, 10, 18]]; [[6, 3, 1], [30, 6, 1]]"},
      {"[1.0]", OP(sum(a, 1)), "!sum: axis 1"},
      {"[]", OP(arg_max(a)), "!arg_max: axis 0 of [0] is empty"},
      {"[1]", OP(all(a)), "!all: x must be bool"},
  });
}

TEST(Segment, Values) {
  expect_rows({
      {"[[1.0, 2], [3, 4], [5, 6]]; [2, -1, 2]", OP(unsorted_segment_sum(a, b, 3)), "[[0.0, 0], [0, 0], [6, 8]]"},
      {"[2, 3, 4]; [1, 0, 1]",
       OP(unsorted_segment_prod(a, b, 3), unsorted_segment_max(a, b, 2), unsorted_segment_min(a, b, 2)),
       "[3, 8, 1]; [3, 4]; [3, 2]"},
      {"[2.0, 3, 4]; [0, 0, 2]", OP(segment_sum(a, b), segment_mean(a, b), unsorted_segment_mean(a, b, 3)),
       "[5.0, 0, 4]; [2.5, 0, 4]; [2.5, 0, 4]"},
      {"[-2, -3, 4]; [0, 0, 2]", OP(segment_max(a, b), segment_min(a, b), segment_prod(a, b)),
       "[-2, 0, 4]; [-3, 0, 4]; [6, 1, 4]"},
      {"[1, 1, 3, 0]; [0.5, 1, 2, 4]", OP(bincount(a, {}, 3), bincount(a, b, 3)), "[1.0, 2, 0]; [4, 1.5, 0]"},
      {"[[1, 1], [0, 2]]", OP(dense_bincount(a, {}, 3, true)), "[[0.0, 1, 0], [1, 0, 1]]"},
      {"[0, 1, 1]; [0, 0, 1]", OP(confusion_matrix(a, b, 2)), "[[1, 0], [1, 1]]"},
      {"[1, 2]; [1, 0]", OP(segment_sum(a, b)), "!segment_sum"},
  });
}

TEST(Search, Values) {
  expect_rows({
      {"[[1.0, 9, 4, 9], [3, 2, 1, 0]]", OP(both(topk(a, 3))), "[[9.0, 9, 4], [3, 2, 1]]; [[1, 3, 2], [0, 1, 2]]"},
      {"[[1.0, 2, 3], [3, 2, 1]]; [1, 2]", OP(in_top_k(a, b, 2)), "[true, false]"},
      {"[3.0, nan, 1, 3]", OP(sort(a), argsort(a), argsort(a, 0, SortOrder::Descending)),
       "[1, 3, 3, nan]; [2, 0, 3, 1]; [1, 0, 3, 2]"},
      {"[[1, 3, 3], [0, 1, 2]]; [[3, 0], [5, 1]]", OP(lower_bound(a, b)), "[[1, 0], [3, 1]]"},
      {"[[1, 3, 3], [0, 1, 2]]; [[3, 0], [5, 1]]", OP(upper_bound(a, b)), "[[3, 0], [3, 2]]"},
      {"[4, 2, 4, 7]", OP(both(unique(a))), "[4, 2, 7]; [0, 1, 0, 2]"},
      {"[['a', 'b', 'a'], ['c', 'c', 'c']]", OP(both(unique(a, 1))), "[['a', 'b'], ['c', 'c']]; [0, 1, 0]"},
      {"[1, 2, 3, 2]; [2]", OP(both(setdiff1d(a, b))), "[1, 3]; [0, 2]"},
      {"[1, 2]", OP(both(topk(a, 3))), "!topk: k must be in [0, 2], got 3"},
  });
}

}  // namespace
}  // namespace weft::test
