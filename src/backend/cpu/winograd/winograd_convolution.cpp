#include <algorithm>
#include <optional>

#include "backend/cpu/gemm/panels.h"
#include "backend/cpu/simd/simd_target.h"
#include "backend/cpu/winograd/winograd.h"
#include "backend/cpu/winograd/winograd_guard.h"
#include "backend/cpu/winograd/winograd_points.h"
#include "backend/cpu/winograd/winograd_taps.h"
#include "backend/cpu/winograd/winograd_tiling.h"

namespace weft::cpu {
namespace {

class WinogradConvolution final : public Algorithm {
 public:
  WinogradConvolution(const WinogradTiling& tiling, int threads)
      : tiling_(tiling),
        shape_(tiling.shape),
        kernels_(simd_table<WinogradKernels>()),
        panels_(tiling.y.segments, tiling.x.segments * shape_.inputs, tiling.padded_outputs()),
        down_(tiling.y.filter_matrix()),
        across_(tiling.x.filter_matrix()),
        taps_(tiling),
        guard_(tiling_, taps_) {
    const Index team = useful_threads(shape_.multiply_adds() / 2, threads);
    const Index blocks = tiling.blocks();
    if (blocks < 4 * team) {
      column_parts_ = std::min(panels_.count(), blocks < team ? team / blocks : team == 2 ? 1 + blocks % 2 : 1);
    }
    const TileBlock largest = tiling.largest_block();
    const Index panels_at_once = tiling.keeps_taps ? 1 : Span::largest(panels_.count(), column_parts_);
    const Index widest = std::min(panels_.columns(), panels_at_once * panels_.widest());
    input_slot_ = WinogradTiling::point_stride(tiling.cells(largest) * shape_.inputs);
    slot_ = WinogradTiling::point_stride(largest.tiles() * widest);
    output_pass_ = std::max<Index>(1, kL1Floats / 2 / (tiling.points() * widest));
    offset_floats_ = round_up(2 * (largest.tiles() + tiling.y.segments), kLineFloats);
    pass_floats_ =
        round_up(std::max(tiling.input_scratch_floats(), tiling.points() * output_pass_ * widest), kLineFloats);

    needs.name = tiling.name();
    needs.strided_input = true;
    needs.thread_floats = offset_floats_ + pass_floats_;
    needs.prepared_floats = transformed_offset();
    needs.layout = tiling.layout();
    needs.restores = true;
    if (tiling.keeps_taps) {
      needs.thread_floats += checked_floats({tiling.points(), input_slot_ + slot_}) + taps_.scratch_floats();
    } else {
      slot_ = std::max(slot_, input_slot_);
      needs.prepared_floats += checked_floats({tiling.points(), panels_.floats()});
      needs.thread_floats += checked_floats({tiling.points() + 1, slot_});
    }
    kind_floats_ = round_up(largest.images.size(), kLineFloats);
    needs.thread_floats = kind_floats_ + std::max(needs.thread_floats, guard_.scratch_floats());
  }

  void prepare(const float* filter, float* prepared, Workers& workers) const override {
    prepared[0] = WinogradGuard::needs_plain_sums({filter, static_cast<std::size_t>(shape_.filter_floats())}) ? 1 : 0;
    taps_.pack(filter, prepared + kTapsOffset);
    if (tiling_.keeps_taps) return;
    const auto cost = static_cast<double>(needs.prepared_floats) / static_cast<double>(panels_.count());
    workers.split(panels_.count(), cost, [&](Index begin, Index end, int) {
      for (Index panel = begin; panel < end; ++panel) {
        for (Index segment = 0; segment < tiling_.segments(); ++segment)
          transform_filter(filter, panel, segment, prepared + transformed_offset());
      }
    });
  }

  void restore(const float* prepared, float* filter) const override { taps_.unpack(prepared + kTapsOffset, filter); }

  void run(const AlgorithmCall& call) const override {
    call.workers().run(tiling_.blocks() * column_parts_, [&](Index task, int thread) {
      const TileBlock block = tiling_.block(task / column_parts_);
      const Span panels = Span::part(panels_.count(), column_parts_, task % column_parts_);
      run_guarded(call, block, panels, call.scratch(thread));
    });
  }

 private:
  using InputKind = WinogradGuard::InputKind;

  /// The prepared filter holds, in order: a flag that makes every output a plain sum, the untransformed taps, and the
  /// transformed filter unless the tiling `keeps_taps`.
  static constexpr Index kTapsOffset = kLineFloats;
  Index transformed_offset() const { return kTapsOffset + round_up(taps_.floats(), kLineFloats); }

  void run_guarded(const AlgorithmCall& call, const TileBlock& block, Span panels, float* scratch) const {
    const std::span kinds(reinterpret_cast<InputKind*>(scratch), block.images.size());
    scratch += kind_floats_;
    for (Index n = 0; n < block.images.size(); ++n) {
      kinds[n] = call.right[0] != 0 ? InputKind::Coarse : guard_.inspect(call, block.images.begin + n, block);
    }
    if (std::count(kinds.begin(), kinds.end(), InputKind::Coarse) < block.images.size()) {
      tiling_.keeps_taps ? run_block_from_taps(call, block, panels, scratch) : run_block(call, block, panels, scratch);
    }
    for (Index n = 0; n < block.images.size(); ++n) {
      if (kinds[n] == InputKind::WellScaled) continue;
      guard_.repair(call, call.right + kTapsOffset, kinds[n], block.images.begin + n, block, panels, scratch);
    }
  }

  void transform_filter(const float* filter, Index panel, Index segment, float* prepared) const {
    constexpr Index kBatchFloats = 256;
    const WinogradAxis& y = tiling_.y;
    const WinogradAxis& x = tiling_.x;
    const Index width = panels_.width(panel);
    const Index tap_floats = shape_.inputs * shape_.outputs;
    const int height_taps = y.taps(segment / x.segments);
    const int width_taps = x.taps(segment % x.segments);
    const Index first_tap = segment / x.segments * y.tile * shape_.width.taps + segment % x.segments * x.tile;
    const float* const from = filter + first_tap * tap_floats + panels_.columns(panel).begin;
    float* const to = prepared + panels_.offset(panel) + segment * shape_.inputs * width;

    alignas(64) float halfway[kMostWinogradPoints][kBatchFloats];
    for (Index c = 0; c < shape_.inputs; c += kBatchFloats / width) {
      const Index count = std::min(kBatchFloats / width, shape_.inputs - c);
      for (Index i = 0; i < y.points; ++i) {
        for (Index kx = 0; kx < width_taps; ++kx) {
          kernels_.transform(down_.data() + i * y.most_taps(), 0, 1, height_taps,
                             {from + kx * tap_floats + c * shape_.outputs, shape_.width.taps * tap_floats, width, count,
                              shape_.outputs},
                             {halfway[kx], 0, width});
        }
        kernels_.transform(across_.data(), x.most_taps(), x.points, width_taps,
                           {halfway[0], kBatchFloats, count * width},
                           {to + i * x.points * panels_.floats() + c * width, panels_.floats()});
      }
    }
  }

  Rows rows_of(const TileBlock& block, Index* offsets) const {
    const WinogradAxis& y = tiling_.y;
    const WinogradAxis& x = tiling_.x;
    Rows rows{nullptr, block.tiles(), x.segments * shape_.inputs, shape_.inputs};
    if (tiling_.cells(block) == block.tiles()) return rows;
    const Index row_floats = x.cells(block.columns.size()) * shape_.inputs;
    rows.runs = y.segments;
    rows.run_offsets = offsets;
    for (Index s = 0; s < y.segments; ++s) *offsets++ = s * row_floats;
    rows.row_offsets = offsets;
    for (Index n = 0; n < block.images.size(); ++n) {
      for (Index row = 0; row < block.rows.size(); ++row) {
        const Index start = (n * y.cells(block.rows.size()) + row * y.conv.stride) * row_floats;
        for (Index column = 0; column < block.columns.size(); ++column)
          *offsets++ = start + column * x.conv.stride * shape_.inputs;
      }
    }
    return rows;
  }

  void run_block(const AlgorithmCall& call, const TileBlock& block, Span panels, float* scratch) const {
    float* const pass = scratch + offset_floats_;
    // To save cache, each point's products overwrite the transformed input of the point before, which is no longer
    // needed.
    float* const slots = pass + pass_floats_;
    tiling_.transform_input(call.left, call.left_stride, block, slots + slot_, slot_, pass);

    const Span columns = panels_.columns(panels);
    Rows rows = rows_of(block, reinterpret_cast<Index*>(scratch));
    const float* const filter = call.right + transformed_offset();
    for (Index point = 0; point < tiling_.points(); ++point) {
      rows.data = slots + (point + 1) * slot_;
      const Index next = point + 1 < tiling_.points() ? point + 1 : 0;
      panels_.multiply(rows, filter + point * panels_.floats(), panels,
                       {.data = slots + point * slot_, .stride = columns.size()},
                       filter + next * panels_.floats() + panels_.offset(panels.begin));
    }
    transform_block(call.output, slots, block, columns, pass);
  }

  void run_block_from_taps(const AlgorithmCall& call, const TileBlock& block, Span panels, float* scratch) const {
    float* const pass = scratch + offset_floats_;
    float* const inputs = pass + pass_floats_;
    float* const products = inputs + tiling_.points() * input_slot_;
    tiling_.transform_input(call.left, call.left_stride, block, inputs, input_slot_, pass);

    Rows rows = rows_of(block, reinterpret_cast<Index*>(scratch));
    rows.data = inputs;
    for (Index panel = panels.begin; panel < panels.end; ++panel) {
      taps_.multiply(rows, input_slot_, call.right + kTapsOffset, panel, products, slot_,
                     products + tiling_.points() * slot_);
      transform_block(call.output, products, block, panels_.columns(panel), pass);
    }
  }

  void transform_block(const Output& output, const float* products, const TileBlock& block, Span columns,
                       float* pass) const {
    for (Index n = block.images.begin; n < block.images.end; ++n) {
      for (Index row = block.rows.begin; row < block.rows.end; ++row) {
        transform_row(output, products, n, row, block.columns, columns, pass);
        products += block.columns.size() * columns.size();
      }
    }
  }

  /// Interpolates one row of tiles. `columns` are output channels, with their padding.
  void transform_row(const Output& output, const float* products, Index image, Index row, Span tiles, Span columns,
                     float* pass) const {
    const WinogradAxis& y = tiling_.y;
    const WinogradAxis& x = tiling_.x;
    const Index stride = columns.size();
    const Index channels = std::min(columns.end, shape_.outputs) - columns.begin;
    const Index width = shape_.width.output;
    const Index first_pixel = (image * shape_.height.output + row * y.tile) * width;
    const Target target = output.at(first_pixel, columns.begin);
    const int kept = y.kept(row);

    if (x.points == 1) {
      kernels_.transform_output(y.points, {products, slot_, channels, tiles.size(), stride}, y.tile, kept,
                                offset_target(target, tiles.begin, 0), width, 1);
    } else if (y.points == 1) {
      transform_across({products, slot_, channels, 0, stride}, tiles, target);
    } else {
      for (Index tile = tiles.begin; tile < tiles.end; tile += output_pass_) {
        const Span some{tile, std::min(tile + output_pass_, tiles.end)};
        const Index length = some.size() * stride;
        kernels_.transform_output(y.points,
                                  {products + (tile - tiles.begin) * stride, x.points * slot_, length, x.points, slot_},
                                  y.tile, kept, {.data = pass, .stride = length}, x.points, 1);
        for (Index i = 0; i < kept; ++i) {
          transform_across({pass + i * x.points * length, length, channels, 0, stride}, some,
                           offset_target(target, i * width, 0));
        }
      }
    }
    const Span pixels{tiles.begin * x.tile, std::min(tiles.end * x.tile, width)};
    for (Index i = 0; i < kept; ++i)
      output.complete(first_pixel + i * width + pixels.begin, pixels.size(), columns.begin, channels);
  }

  /// `target` starts at the first pixel of a row.
  void transform_across(Lines lines, Span tiles, const Target& target) const {
    const WinogradAxis& x = tiling_.x;
    const int last_kept = x.kept(tiles.end - 1);
    lines.count = tiles.size() - (last_kept < x.tile ? 1 : 0);
    kernels_.transform_output(x.points, lines, x.tile, x.tile, offset_target(target, tiles.begin * x.tile, 0), 1,
                              x.tile);
    if (last_kept == x.tile) return;
    lines.data += lines.count * lines.line_stride;
    lines.count = 1;
    kernels_.transform_output(x.points, lines, x.tile, last_kept, offset_target(target, (tiles.end - 1) * x.tile, 0), 1,
                              0);
  }

  WinogradTiling tiling_;
  ConvShape shape_;
  const WinogradKernels& kernels_;
  Panels panels_;
  std::vector<float> down_;
  std::vector<float> across_;
  WinogradTaps taps_;
  WinogradGuard guard_;
  Index kind_floats_;
  Index column_parts_ = 1;
  /// The floats from one point's matrix to the next: for the transformed input, and for the products.
  Index input_slot_;
  Index slot_;
  Index output_pass_;
  Index offset_floats_;
  Index pass_floats_;
};

}  // namespace

AlgorithmPtr make_winograd_convolution(const ConvShape& shape, const AlgorithmOptions& options) {
  const auto use = options.constant ? WinogradTiling::Use::ConstantFilter : WinogradTiling::Use::ChangingFilter;
  const std::optional<WinogradTiling> tiling = WinogradTiling::choose(shape, use, options);
  // The guard would sum every window of a quantized filter plainly, which is slower than direct convolution.
  if (!tiling || (options.is_coarse && options.is_coarse())) return nullptr;
  return std::make_unique<WinogradConvolution>(*tiling, options.plan.threads);
}

}  // namespace weft::cpu
