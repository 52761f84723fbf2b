// Pooling. An input may lack its batch axis, and then so does the result. Padding takes no part in an average.
#pragma once

#include "weft/ops/padding.h"
#include "weft/ops/search.h"
#include "weft/tensor.h"

namespace weft {

/// The window, strides and dilations have an entry for each spatial axis, or one for all.
struct PoolOptions {
  Ints window = {};
  Ints strides = 1;
  Padding padding = Padding::Valid;
  Ints dilations = 1;
  DataFormat data_format = DataFormat::ChannelsLast;
};

Tensor max_pool1d(const Tensor& x, const PoolOptions& options);
Tensor avg_pool1d(const Tensor& x, const PoolOptions& options);
/// Over two spatial axes.
Tensor max_pool(const Tensor& x, const PoolOptions& options);
Tensor avg_pool(const Tensor& x, const PoolOptions& options);
Tensor max_pool3d(const Tensor& x, const PoolOptions& options);
Tensor avg_pool3d(const Tensor& x, const PoolOptions& options);

/// `max_pool`, and the row-major position of each maximum in its [height, width, channels] image, or in the batch.
ValuesAndIndices max_pool_with_argmax(const Tensor& x, const PoolOptions& options, bool include_batch_in_index = false);

}  // namespace weft
