#include "weft/ops/shape.h"

#include "ops/arguments.h"
#include "ops/primitives.h"

namespace weft {
namespace {

std::int64_t block_count(const Check& check, const Tensor& x, const Ints& block_shape, const Paddings& margins) {
  check(block_shape.size() < x.rank(), "block shape {} needs more axes than {} has", block_shape, x.shape());
  check(margins.size() == block_shape.size(), "block shape {} does not match {} pairs of margins", block_shape,
        margins.size());
  for (const std::int64_t size : block_shape) check(size > 0, "block shape {} must be positive", block_shape);
  return Shape(block_shape).elements();
}

/// Takes [batch, size 0, block 0, size 1, block 1, ..., rest] to [blocks..., batch, sizes..., rest].
Ints blocks_first_order(int block_axes) {
  Ints order;
  for (int axis = 0; axis < block_axes; ++axis) order.push_back(2 + 2 * axis);
  order.push_back(0);
  for (int axis = 0; axis < block_axes; ++axis) order.push_back(1 + 2 * axis);
  order.push_back(1 + 2 * block_axes);
  return order;
}

Tensor blocked_image(const Check& check, const Tensor& x, std::int64_t block_size, DataFormat format) {
  require_rank(check, "x", x, 4);
  check(block_size > 0, "block size must be positive, got {}", block_size);
  return format == DataFormat::ChannelsFirst ? move_axis(x, 1, 3) : x;
}

/// Both directions swap the middle axes of a view with five.
Tensor swap_block_axes(const Tensor& x, const Shape& view, const Shape& shape, DataFormat format) {
  const Tensor y = prim::reshape(prim::transpose(prim::reshape(x, view), {0, 1, 3, 2, 4}), shape);
  return format == DataFormat::ChannelsFirst ? move_axis(y, 3, 1) : y;
}

}  // namespace

Tensor space_to_batch_nd(const Tensor& x, const Ints& block_shape, const Paddings& paddings) {
  const Check check{"space_to_batch_nd"};
  const std::int64_t blocks = block_count(check, x, block_shape, paddings);
  const int axes = static_cast<int>(block_shape.size());
  Paddings all_paddings(x.rank());
  std::copy(paddings.begin(), paddings.end(), all_paddings.begin() + 1);
  const Tensor padded = pad(x, all_paddings);
  Shape view = {x.dim(0)}, shape = {checked_product(check, x.dim(0), blocks)};
  for (int axis = 0; axis < axes; ++axis) {
    check(padded.dim(axis + 1) % block_shape[axis] == 0, "padded shape {} does not divide into blocks of {}",
          padded.shape(), block_shape);
    shape.push_back(padded.dim(axis + 1) / block_shape[axis]);
    view = view.append({shape.back(), block_shape[axis]});
  }
  const Shape rest = x.shape().drop_first(axes + 1);
  view.push_back(rest.elements());
  return prim::reshape(prim::transpose(prim::reshape(padded, view), blocks_first_order(axes)), shape.append(rest));
}

Tensor batch_to_space_nd(const Tensor& x, const Ints& block_shape, const Paddings& crops) {
  const Check check{"batch_to_space_nd"};
  const std::int64_t blocks = block_count(check, x, block_shape, crops);
  check(x.dim(0) % blocks == 0, "the batch of {} does not divide into blocks of {}", x.shape(), block_shape);
  const int axes = static_cast<int>(block_shape.size());
  Shape shape = x.shape().with(0, x.dim(0) / blocks);
  const Shape view = Shape(block_shape).append(shape.slice(0, axes + 1)).append(shape.drop_first(axes + 1).elements());
  Ints begin = {0}, size = {-1};
  for (int axis = 0; axis < axes; ++axis) {
    const auto [before, after] = crops[axis];
    const std::int64_t length = shape[axis + 1] = checked_product(check, shape[axis + 1], block_shape[axis]);
    check(before >= 0 && after >= 0 && before <= length - after, "cannot crop [{},{}] from size {}", before, after,
          length);
    begin.push_back(before);
    size.push_back(length - before - after);
  }
  const Tensor spread = prim::transpose(prim::reshape(x, view), prim::inverse_permutation(blocks_first_order(axes)));
  return slice(prim::reshape(spread, shape), begin, size);
}

Tensor depth_to_space(const Tensor& x, std::int64_t block_size, DataFormat format) {
  const Check check{"depth_to_space"};
  const Tensor image = blocked_image(check, x, block_size, format);
  const Shape& s = image.shape();
  check(s[3] % checked_product(check, block_size, block_size) == 0, "{} channels do not divide into blocks of {} by {}",
        s[3], block_size, block_size);
  return swap_block_axes(image, {s[0], s[1], s[2], block_size, s[3] / block_size},
                         {s[0], checked_product(check, s[1], block_size), checked_product(check, s[2], block_size),
                          s[3] / block_size / block_size},
                         format);
}

Tensor space_to_depth(const Tensor& x, std::int64_t block_size, DataFormat format) {
  const Check check{"space_to_depth"};
  const Tensor image = blocked_image(check, x, block_size, format);
  const Shape& s = image.shape();
  check(s[1] % block_size == 0 && s[2] % block_size == 0, "{} by {} pixels do not divide into blocks of {}", s[1], s[2],
        block_size);
  const std::int64_t row = checked_product(check, s[3], block_size);
  return swap_block_axes(image, {s[0], s[1] / block_size, block_size, s[2] / block_size, row},
                         {s[0], s[1] / block_size, s[2] / block_size, checked_product(check, row, block_size)}, format);
}

}  // namespace weft
