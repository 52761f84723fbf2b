// The transpose of Winograd's convolution: at each point, the transformed input times the transformed dy is the
// gradient of the transformed filter.
#include <algorithm>
#include <atomic>
#include <new>

#include "backend/cpu/convolution/convolutions.h"
#include "backend/cpu/convolution/filter_gradient.h"
#include "backend/cpu/gemm/panels.h"
#include "backend/cpu/simd/simd_target.h"
#include "backend/cpu/winograd/winograd.h"
#include "backend/cpu/winograd/winograd_tiling.h"
#include "core/coarse.h"

namespace weft::cpu {
namespace {

std::vector<float> transposed_filter_matrix(const WinogradAxis& axis) {
  const std::vector<float> matrix = axis.filter_matrix();
  std::vector<float> result(matrix.size());
  simd_table<GemmKernels>().transpose(matrix.data(), axis.most_taps(), result.data(), axis.points, axis.points,
                                      axis.most_taps());
  return result;
}

class WinogradFilterGradient final : public FilterGradient {
 public:
  WinogradFilterGradient(const WinogradTiling& tiling, int threads, AlgorithmPtr fallback)
      : FilterGradient(tiling.shape, threads, tiling.blocks(), 1),
        tiling_(tiling),
        fallback_(std::move(fallback)),
        kernels_(simd_table<WinogradKernels>()),
        most_tiles_(tiling.largest_block().tiles()),
        panels_(1, most_tiles_, shape_.outputs),
        spread_down_(tiling.y.output_matrix()),
        spread_across_(tiling.x.output_matrix()),
        gather_down_(transposed_filter_matrix(tiling.y)),
        gather_across_(transposed_filter_matrix(tiling.x)),
        input_slot_(WinogradTiling::point_stride(most_tiles_ * shape_.inputs)),
        dy_slot_(WinogradTiling::point_stride(most_tiles_ * shape_.outputs)),
        sum_slot_(WinogradTiling::point_stride(shape_.inputs * shape_.outputs)),
        dy_pass_(tiling.tiles_per_pass(shape_.outputs)),
        dy_step_(WinogradTiling::point_stride(dy_pass_ * tiling.x.tile * shape_.outputs)) {
    needs.name = tiling.name();
    needs.thread_floats = checked_floats({tiling.points(), input_slot_ + dy_slot_ + sum_slot_}) +
                          std::max({tiling.input_scratch_floats(), tiling.y.points * dy_step_,
                                    most_tiles_ * panels_.scratch_columns(), tiling.x.points * sum_slot_});
    needs.thread_floats = std::max(needs.thread_floats, fallback_->needs.thread_floats);
    flag_offset_ = round_up(needs.shared_floats, kLineFloats);
    needs.shared_floats = std::max(flag_offset_ + kLineFloats, fallback_->needs.shared_floats);
  }

  /// Falls back to the direct algorithm for masks and counts, whose plain sums are exact. It also does so after a
  /// result that is not finite, since the transforms spread a NaN to taps that never read it.
  void run(const AlgorithmCall& call) const override {
    const auto is_coarse = [](const float* values, Index count) {
      return CoarseTest().add({values, static_cast<std::size_t>(count)});
    };
    if (is_coarse(call.left, shape_.input_pixels() * shape_.inputs) ||
        is_coarse(call.right, shape_.output_pixels() * shape_.outputs)) {
      return fallback_->run(call);
    }
    auto* const overflowed = new (call.shared + flag_offset_) std::atomic<bool>(false);
    FilterGradient::run(call);
    if (*overflowed) fallback_->run(call);
  }

 private:
  void sum(const AlgorithmCall& call, const float* input, Span blocks, Index, float* sums,
           float* scratch) const override {
    const Index points = tiling_.points();
    float* const inputs = scratch;
    float* const dys = inputs + points * input_slot_;
    float* const point_sums = dys + points * dy_slot_;
    float* const pass = point_sums + points * sum_slot_;
    for (Index b = blocks.begin; b < blocks.end; ++b) {
      const TileBlock block = tiling_.block(b);
      tiling_.transform_input(input, shape_.inputs, block, inputs, input_slot_, pass);
      transform_dy(call.right, block, dys, pass);
      for (Index point = 0; point < points; ++point) {
        const Rows channels{inputs + point * input_slot_, shape_.inputs, block.tiles(), 1, shape_.inputs};
        panels_.multiply_unpacked(channels, {dys + point * dy_slot_, shape_.outputs}, panels_.all(),
                                  {.data = point_sums + point * sum_slot_, .stride = shape_.outputs}, b > blocks.begin,
                                  pass);
      }
    }
    gather_taps(point_sums, sums, pass);
    if (simd_table<GemmKernels>().largest_magnitude(sums, 0, 1, shape_.filter_floats()) >= kInfinityBits) {
      *std::launder(reinterpret_cast<std::atomic<bool>*>(call.shared + flag_offset_)) = true;
    }
  }

  void spread(const WinogradAxis& axis, const std::vector<float>& matrix, int kept, const Lines& in,
              const LinesOut& out) const {
    if (axis.tile < 3 || kept < axis.tile)
      return kernels_.transform(matrix.data(), axis.tile, axis.points, kept, in, out);
    kernels_.transform_taps(axis.points, matrix.data(), axis.tile, in, out);
  }

  void transform_dy(const float* dy, const TileBlock& block, float* to, float* pass) const {
    const WinogradAxis& y = tiling_.y;
    const WinogradAxis& x = tiling_.x;
    const Index channels = shape_.outputs;
    const Index row_floats = shape_.width.output * channels;
    for (Index n = block.images.begin; n < block.images.end; ++n) {
      for (Index row = block.rows.begin; row < block.rows.end; ++row) {
        const float* const top = dy + (n * shape_.height.output + row * y.tile) * row_floats;
        for (Index tile = block.columns.begin; tile < block.columns.end; tile += dy_pass_) {
          const Index count = std::min(dy_pass_, block.columns.end - tile);
          const Index length = ((count - 1) * x.tile + x.kept(tile + count - 1)) * channels;
          spread(y, spread_down_, y.kept(row), {top + tile * x.tile * channels, row_floats, length}, {pass, dy_step_});
          for (Index i = 0; i < y.points; ++i) {
            float* const line = pass + i * dy_step_;
            std::fill(line + length, line + count * x.tile * channels, 0.0F);
            spread(x, spread_across_, x.tile, {line, channels, channels, count, x.tile * channels},
                   {to + i * x.points * dy_slot_, dy_slot_, channels});
          }
          to += count * channels;
        }
      }
    }
  }

  void gather_taps(const float* point_sums, float* sums, float* pass) const {
    const WinogradAxis& y = tiling_.y;
    const WinogradAxis& x = tiling_.x;
    const Index tap_floats = shape_.inputs * shape_.outputs;
    for (Index ky = 0; ky < shape_.height.taps; ++ky) {
      kernels_.transform(gather_down_.data() + ky * y.points, 0, 1, y.points,
                         {point_sums, x.points * sum_slot_, tap_floats, x.points, sum_slot_}, {pass, 0, sum_slot_});
      kernels_.transform(gather_across_.data(), x.points, x.taps(0), x.points, {pass, sum_slot_, tap_floats},
                         {sums + ky * shape_.width.taps * tap_floats, tap_floats});
    }
  }

  WinogradTiling tiling_;
  AlgorithmPtr fallback_;
  Index flag_offset_;
  const WinogradKernels& kernels_;
  Index most_tiles_;
  Panels panels_;
  std::vector<float> spread_down_;
  std::vector<float> spread_across_;
  std::vector<float> gather_down_;
  std::vector<float> gather_across_;
  Index input_slot_;
  Index dy_slot_;
  Index sum_slot_;
  Index dy_pass_;
  Index dy_step_;
};

}  // namespace

AlgorithmPtr make_winograd_filter_gradient(const ConvShape& shape, const AlgorithmOptions& options) {
  const std::optional<WinogradTiling> tiling =
      WinogradTiling::choose(shape, WinogradTiling::Use::FilterGradient, options);
  if (!tiling) return nullptr;
  return std::make_unique<WinogradFilterGradient>(*tiling, options.plan.threads,
                                                  make_direct_filter_gradient(shape, options));
}

}  // namespace weft::cpu
