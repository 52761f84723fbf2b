// Sparse and ragged tensors, and strings.
#include "ops/rows.h"

namespace weft::test {
namespace {

TEST(Sparse, Values) {
  expect_rows({
      {"[[1, 1], [1, 0]]; [5, 6]", OP(parts(sparse::fill_empty_rows({a, b, {3, 2}}, 9))),
       "[[0, 0], [1, 1], [1, 0], [2, 0]]; [9, 5, 6, 9]; [true, false, true]; [1, 2]"},
      {"[[1, 1]]; [5]", OP(parts(sparse::reshape({a, b, {2, 3}}, {3, -1}))), "[[2, 0]]; [5]; [3, 2]"},
      {"[[1.0], [2], [4]]; [0, 2, 1]; [0, 0, 2]", OP(sparse::segment_sum(a, b, c), sparse::segment_mean(a, b, c)),
       "[[5.0], [0], [2]]; [[2.5], [0], [2]]"},
      {"[3.0]; [0, 0, 0, 0]", OP(sparse::segment_sqrt_n(a, b, b, 2)), "[6.0, 0]"},
      {"[[5, 0]]; [5]", OP(parts(sparse::fill_empty_rows({a, b, {3, 2}}, 9))), "!fill_empty_rows"},
  });
}

TEST(Ragged, Values) {
  expect_rows({
      {"[0, 1, 1, 3]; [7, 8, 9]; [2, 1, 0]", OP(parts(ragged::gather({{a}, b}, c))), "[0, 2, 2, 3]; [8, 9, 7]"},
      {"[0, 5]; [2, 0]; [1, -2]", OP(parts(ragged::range(a, b, c))), "[0, 2, 5]; [0, 1, 5, 3, 1]"},
      {"[7, 8, 9]; [0, 1, 3]", OP(ragged::to_tensor({}, a, -1, {b}, {ragged::Partition::RowSplits})),
       "[[7, -1], [8, 9]]"},
      {"[7, 8, 9]; 3; [0, 2, 2]",
       OP(ragged::to_tensor(Shape{-1, 1}, a, 0, {b, c},
                            {ragged::Partition::FirstDimSize, ragged::Partition::ValueRowIds})),
       "[[7], [0], [8]]"},
      {"[0, 2, 1]; [7, 8]; [0]", OP(parts(ragged::gather({{a}, b}, c))), "!gather"},
  });
}

TEST(Strings, Values) {
  expect_rows({
      {"['a b', ',c']", OP(parts(strings::split(a, " ,"))), "[[0, 0], [0, 1], [1, 0]]; ['a', 'b', 'c']; [2, 2]"},
      {"[',a']", OP(parts(strings::split(a, ",", false))), "[[0, 0], [0, 1]]; ['', 'a']; [1, 2]"},
      {"['a', 'b', 'c']; [0, 2, 3]",
       OP(parts(strings::ngrams(a, b, {.widths = 2, .left_pad = "^", .right_pad = "$", .pad_width = -1}))),
       "[0, 3, 5]; ['^ a', 'a b', 'b $', '^ c', 'c $']"},
      {"['a', 'weft', '']", OP(strings::to_hash_bucket_fast(a, 1000)), "[939, 495, 263]"},
      {"['a1b22']", OP(strings::regex_replace(a, "([0-9])+", "=\\1"), strings::regex_replace(a, "[0-9]", "", false)),
       "['a=1b=2']; ['ab22']"},
      {"['a']", OP(strings::regex_replace(a, "(", "")), "!regex_replace"},
  });
}

}  // namespace
}  // namespace weft::test
