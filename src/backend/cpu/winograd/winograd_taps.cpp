#include "backend/cpu/winograd/winograd_taps.h"

#include <algorithm>

#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {

WinogradTaps::WinogradTaps(const WinogradTiling& tiling)
    : shape_(tiling.shape),
      panels_(1, shape_.inputs, tiling.padded_outputs()),
      down_points_(tiling.y.points),
      across_points_(tiling.x.points),
      down_(tiling.y.filter_matrix()),
      across_(tiling.x.filter_matrix()),
      pieces_(std::min(ceil_div(shape_.inputs, kChannelBatch),
                       ceil_div(points() * shape_.inputs * panels_.width(0), kL2Floats / 2))),
      point_stride_(
          WinogradTiling::point_stride(Span::largest(shape_.inputs, pieces_, kChannelBatch) * panels_.widest())) {}

void WinogradTaps::pack(const float* filter, float* packed) const {
  const Index taps = shape_.taps();
  for (Index tap = 0; tap < taps; ++tap) {
    for (Index c = 0; c < shape_.inputs; c += kPackedRows) {
      for (Index panel = 0; panel < panels_.count(); ++panel) {
        const Span columns = panels_.columns(panel);
        simd_table<GemmKernels>().copy_rows(filter + (tap * shape_.inputs + c) * shape_.outputs + columns.begin,
                                            shape_.outputs, packed + offset(panel, c) + tap * columns.size(),
                                            taps * columns.size(), std::min(kPackedRows, shape_.inputs - c),
                                            std::min(columns.end, shape_.outputs) - columns.begin);
      }
    }
  }
}

void WinogradTaps::unpack(const float* packed, float* filter) const {
  const Index taps = shape_.taps();
  for (Index panel = 0; panel < panels_.count(); ++panel) {
    const Span columns = panels_.columns(panel);
    for (Index tap = 0; tap < taps; ++tap) {
      simd_table<GemmKernels>().move_rows(packed + offset(panel) + tap * columns.size(), taps * columns.size(),
                                          filter + tap * shape_.inputs * shape_.outputs + columns.begin, shape_.outputs,
                                          shape_.inputs, std::min(columns.end, shape_.outputs) - columns.begin);
    }
  }
}

Index WinogradTaps::halfway_stride() const {
  return WinogradTiling::point_stride(kChannelBatch * shape_.width.taps * panels_.widest());
}

void WinogradTaps::multiply(Rows rows, Index input_slot, const float* packed, Index panel, float* products,
                            Index product_slot, float* scratch) const {
  const GemmKernels& gemm = simd_table<GemmKernels>();
  const Index width = panels_.width(panel);
  const float* const inputs = rows.data;
  for (Index piece = 0; piece < pieces_; ++piece) {
    const Span channels = Span::part(shape_.inputs, pieces_, piece, kChannelBatch);
    transform(packed + offset(panel, channels.begin), channels.size(), width, scratch,
              scratch + points() * point_stride_);
    rows.depth = channels.size();
    // Each point's product prefetches its share of the taps that are transformed next.
    const float* const upcoming = packed + offset(panel, channels.end);
    const Index share = channels.size() * shape_.taps() * width / points();
    for (Index point = 0; point < points(); ++point) {
      rows.data = inputs + point * input_slot + channels.begin;
      gemm.multiply(rows, {scratch + point * point_stride_, width, width, upcoming + point * share},
                    {.data = products + point * product_slot, .stride = width}, piece > 0);
    }
  }
}

void WinogradTaps::transform(const float* from, Index channels, Index width, float* to, float* halfway) const {
  const WinogradKernels& kernels = simd_table<WinogradKernels>();
  const auto down_taps = static_cast<int>(shape_.height.taps);
  const auto across_taps = static_cast<int>(shape_.width.taps);
  const Index row = across_taps * width;
  if (down_points_ == 1 || across_points_ == 1) {
    return kernels.transform_taps(down_points_ * across_points_, across_points_ == 1 ? down_.data() : across_.data(),
                                  down_taps * across_taps, {from, width, width, channels, down_taps * row},
                                  {to, point_stride_, width});
  }
  const Index step = halfway_stride();
  for (Index c = 0; c < channels; c += kChannelBatch) {
    const Index count = std::min(kChannelBatch, channels - c);
    kernels.transform_taps(down_points_, down_.data(), down_taps,
                           {from + c * down_taps * row, row, row, count, down_taps * row}, {halfway, step, row});
    for (Index i = 0; i < down_points_; ++i) {
      kernels.transform_taps(across_points_, across_.data(), across_taps,
                             {halfway + i * step, width, width, count, row},
                             {to + i * across_points_ * point_stride_ + c * width, point_stride_, width});
    }
  }
}

}  // namespace weft::cpu
