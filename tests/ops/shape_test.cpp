// Rearranging, slicing, gathering and scattering.
#include "ops/rows.h"

namespace weft::test {
namespace {

TEST(Shape, Rearranges) {
  expect_rows({
      {kMatrix, OP(reshape(a, {-1, 2}), flatten(a), transpose(a)),
       "[[1, 2], [3, 4], [5, 6]]; [1, 2, 3, 4, 5, 6]; [[1, 4], [2, 5], [3, 6]]"},
      {"[[1, 2]]", OP(expand_dims(a, -1), squeeze(a), broadcast_to(a, {2, 2}), ensure_shape(a, {-1, 2})),
       "[1, 2]@1x2x1; [1, 2]; [[1, 2], [1, 2]]; [[1, 2]]"},
      {"[1, 2, 3, 4, 5, 6]@1x2x3", OP(transpose(a, {2, 0, 1}), move_axis(a, 0, -1), swap_axes(a, 0, 2)),
       "[1, 4, 2, 5, 3, 6]@3x1x2; [1, 2, 3, 4, 5, 6]@2x3x1; [1, 4, 2, 5, 3, 6]@3x2x1"},
      {"[[1, 2]]", OP(tile(a, {2, 2}), repeat(a, 2, 1)), "[[1, 2, 1, 2], [1, 2, 1, 2]]; [[1, 1, 2, 2]]"},
      {"[[1, 2]]; [[3, 4]]", OP(concat({a, b}), concat({a, b}, -1), stack({a, b}, 2)),
       "[[1, 2], [3, 4]]; [[1, 2, 3, 4]]; [1, 3, 2, 4]@1x2x2"},
      {kMatrix, OP(unstack(a, 1)), "[1, 4]; [2, 5]; [3, 6]"},
      {kMatrix, OP(split(a, 2)), "[[1, 2, 3]]; [[4, 5, 6]]"},
      {kMatrix, OP(split_sizes(a, {1, -1}, 1)), "[[1], [4]]; [[2, 3], [5, 6]]"},
      {kMatrix, OP(reverse(a), reverse(a, 1)), "[[6, 5, 4], [3, 2, 1]]; [[3, 2, 1], [6, 5, 4]]"},
      {kMatrix, OP(roll(a, -1, 1)), "[[2, 3, 1], [5, 6, 4]]"},
      {"[[1, 2]]", OP(pad(a, {{1, 0}, {0, 1}}, 9)), "[[9, 9, 9], [1, 2, 9]]"},
      {"[1, 2, 3]", OP(mirror_pad(a, {{2, 1}}, MirrorMode::Reflect), mirror_pad(a, {{2, 1}}, MirrorMode::Symmetric)),
       "[3, 2, 1, 2, 3, 2]; [2, 1, 1, 2, 3, 3]"},
      {kImage, OP(space_to_batch_nd(a, {2, 1}, {{1, 0}, {0, 0}})), "[0.0, 0, 0, 4, 5, 6, 1, 2, 3, 7, 8, 9]@2x2x3x1"},
      {"[1, 2, 3, 4]@4x1x1x1", OP(batch_to_space_nd(a, {2, 2}, {{0, 0}, {0, 1}})), "[1, 3]@1x2x1x1"},
      {"[1.0, 2, 3, 4, 5, 6, 7, 8]@1x1x2x4", OP(depth_to_space(a, 2)), "[1.0, 2, 5, 6, 3, 4, 7, 8]@1x2x4x1"},
      {"[1, 2, 3, 4, 5, 6, 7, 8]@1x2x4x1", OP(space_to_depth(a, 2)), "[1, 2, 5, 6, 3, 4, 7, 8]@1x1x2x4"},
      {"[1, 2, 3, 4, 5, 6, 7, 8]@1x4x1x2", OP(depth_to_space(a, 2, DataFormat::ChannelsFirst)),
       "[1, 3, 2, 4, 5, 7, 6, 8]@1x1x2x4"},
      {"['a', 'b']", OP(tile(reverse(a), 2), pad(a, {{1, 0}}), concat({a, a})),
       "['b', 'a', 'b', 'a']; ['', 'a', 'b']; ['a', 'b', 'a', 'b']"},
      {kMatrix, OP(reshape(a, {4, -1})), "!reshape"},
      {kMatrix, OP(transpose(a, {0, 0})), "!transpose: [0,0] is not a permutation of the axes of [2,3]"},
      {kMatrix + "; [[1]]", OP(concat({a, b})), "!concat: shapes [2,3] and [1,1] must be equal off axis 0"},
      {kMatrix, OP(split(a, 2, 1)), "!split: axis 1 of [2,3] does not divide into 2 parts"},
      {kMatrix, OP(squeeze(a, 0)), "!squeeze: axis 0 of [2,3] does not have size 1"},
      {"[1, 2]", OP(mirror_pad(a, {{2, 0}}, MirrorMode::Reflect)), "!mirror_pad: padding [2,0]"},
  });
}

TEST(Shape, Slices) {
  expect_rows({
      {kMatrix, OP(slice(a, {1, 1}), slice(a, {0, 1}, {-1, 1}), slice_axis(a, 1, 2)),
       "[[5, 6]]; [[2], [5]]; [[3], [6]]"},
      {kMatrix, OP(strided_slice(a, {0, -1}, {9, -9}, {1, -2})), "[[3, 1], [6, 4]]"},
      {kMatrix, OP(strided_slice(a, {-1, 1}, {0, 0}, {}, {.end = 2, .shrink_axis = 1})), "[5, 6]"},
      {kMatrix, OP(strided_slice(a, {0, 0, 1}, {0, 0, 2}, {}, {.ellipsis = 1, .new_axis = 2})), "[2, 5]@2x1x1"},
      {kMatrix, OP(slice(a, {0, 2}, {1, 2})), "!slice: begin 2 and size 2 do not fit axis 1 of [2,3]"},
  });
}

TEST(Indexing, Values) {
  expect_rows({
      {kMatrix + "; [[1], [0]]", OP(gather(a, b), gather(a, b, 1), gather(a, b, 1, 1)),
       "[4, 5, 6, 1, 2, 3]@2x1x3; [2, 1, 5, 4]@2x2x1; [[2], [4]]"},
      {kMatrix + "; [[1, 2], [0, 0]]", OP(gather_nd(a, b)), "[6, 1]"},
      {kMatrix + "; [[-1], [0]]", OP(take_along_axis(a, b, 1)), "[[3], [4]]"},
      {kMatrix + "; [2, 3]", OP(reverse_sequence(a, b, 1)), "[[2, 1, 3], [6, 5, 4]]"},
      {"[5, 6]; [2, -1, 1]", OP(gather(a, b, 0, 0, OutOfRange::Zero)), "[0, 0, 6]"},
      {"[[2], [0], [2]]; [1, 2, 3]", OP(scatter_nd(a, b, {3})), "[2, 0, 4]"},
      {kMatrix + "; [[1, 2], [0, 0]]; [8, 9]", OP(tensor_scatter_update(a, b, c)), "[[9, 2, 3], [4, 5, 8]]"},
      {"[5, 5]; [[0], [0]]; [1, 9]",
       OP(tensor_scatter_add(a, b, c), tensor_scatter_max(a, b, c), tensor_scatter_min(a, b, c)),
       "[15, 5]; [9, 5]; [1, 5]"},
      {"[[0, 1], [1, 0]]; [5, 6]; -1", OP(sparse_to_dense(a, b, {2, 2}, c)), "[[-1, 5], [6, -1]]"},
      {"[[true, false], [false, true]]", OP(where_indices(a)), "[[0, 0], [1, 1]]"},
      {kMatrix + "; [true, false, true]", OP(boolean_mask(a, b, 1)), "[[1, 3], [4, 6]]"},
      {"[5, 6]; [2]", OP(gather(a, b)), "!gather: index 2 is not in [0, 1]"},
      {"[[0]]; [1, 2]", OP(scatter_nd(a, b, {3})), "!need updates of shape [1], got [2]"},
  });
}

}  // namespace
}  // namespace weft::test
