// What all products share. Fetching a texel costs far more than multiplying by it, so a fragment keeps four columns of
// eight rows, and draws each row into a layer of its own. That takes 12 fetches for 32 `vec4`s that are multiplied and
// added, where a fragment of one texel takes 5 for 4.
#pragma once

#include <functional>

#include "backend/webgl/kernels/texel_reader.h"

namespace weft::webgl {

/// The result is [batches, rows, columns], and the columns fill whole texels.
struct ProductSizes {
  std::int64_t batches, rows, columns;
  /// The sum has `depth` steps, which may be split among fragments, for each of a convolution's `taps`.
  std::int64_t depth, taps = 1;
  /// The distance between the rows of one fragment. With 0, it is chosen to suit the kernel that reads the result.
  std::int64_t spacing = 0;
};

class Tiles {
 public:
  /// Sets `$V` to the type of a texel, `$as` to a function that makes one of bits, and `$spacing`.
  Tiles(DrawEmitter& out, const Task& task, const ProductSizes& sizes);

  KernelSource source;
  /// How many rows one fragment computes.
  const int rows;

  /// Joins what `part` gives for 0 to `count` - 1, expanded with that number as `$j`.
  std::string repeat(int count, const std::function<std::string(int)>& part);
  std::string for_each_row(std::string_view text);
  /// Four steps of a sum of float products, whose left factors have four rows to a texel. For step `$j`, `right` is the
  /// bits of the fragment's columns, and `left` those of its rows from 4 `$q` on.
  std::string outer_products(const std::string& right, const std::string& left);
  /// `body` adds to `sum0`, `sum1` and so on. It sees `batch`, its first `row`, its `column` in texels, and its share
  /// of the depth, from `first` to before `last`.
  void draw(std::string_view body);

 private:
  std::int64_t padded_rows(std::int64_t spacing) const { return round_up(sizes_.rows, rows * spacing); }
  std::int64_t choose_spacing() const;
  std::string finish(const Task& task);
  void join(ValueId sums);

  DrawEmitter& out_;
  const Task& task_;
  const ProductSizes sizes_;
  const std::int64_t spacing_;
  /// How many fragments compute one part of the sum.
  const std::int64_t fragments_;
  std::int64_t share_, parts_;
};

}  // namespace weft::webgl
