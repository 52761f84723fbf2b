#include "backend/cpu/winograd/winograd_guard.h"

#include "backend/cpu/simd/simd_target.h"
#include "core/coarse.h"

namespace weft::cpu {
namespace {

constexpr int kExponentShift = 23;
/// From 2^100 on, a transform could overflow where plain sums do not.
constexpr std::int32_t kHugeBits = (127 + 100) << kExponentShift;
constexpr Index kPixelsRepairedTogether = 2 * kRowUnit;

/// The bits of `largest` / 1,024. A window whose values are all smaller would be lost in the rounding errors that
/// `largest` causes in its tile.
std::int32_t least_beside(std::int32_t largest) { return std::max(largest - (10 << kExponentShift), 1); }

Span inside_input(const ConvAxis& axis, Index begin, Index end) {
  return {std::clamp<Index>(begin, 0, axis.input), std::clamp<Index>(end, 0, axis.input)};
}

Span inputs_of_tiles(const WinogradAxis& axis, Span tiles) {
  const Index first = tiles.begin * axis.conv.stride;
  return inside_input(axis.conv, axis.cell_start(first),
                      axis.cell_start(first + axis.cells(tiles.size()) - 1) + axis.points);
}

Span outputs_of_tiles(const WinogradAxis& axis, Span tiles) {
  return {tiles.begin * axis.tile, std::min(tiles.end * axis.tile, axis.conv.output)};
}

Span window_of(const ConvAxis& axis, Index output) {
  return inside_input(axis, axis.position(output, 0), axis.position(output, axis.taps));
}

/// Whether every output's window has an input that `passes`. It tests only one input for each run of overlapping
/// windows, so it may say no wrongly, but never yes.
template <class Test>
bool holds_in_every_window(const ConvAxis& axis, Span outputs, const Test& passes) {
  Index tested = -1;
  for (Index output = outputs.begin; output < outputs.end; ++output) {
    const Span window = window_of(axis, output);
    if (window.size() == 0) return false;
    if (tested < window.begin && !passes(tested = window.end - 1)) return false;
  }
  return true;
}

}  // namespace

struct WinogradGuard::InputImage {
  InputImage(const AlgorithmCall& call, const ConvShape& shape, Index image)
      : stride(call.left_stride),
        width(shape.width.input),
        data(call.left + image * shape.height.input * width * stride) {}

  const float* at(Index y, Index x) const { return data + (y * width + x) * stride; }

  Index stride;
  Index width;
  const float* data;
};

class WinogradGuard::Repair {
 public:
  Repair(const WinogradGuard& guard, const AlgorithmCall& call, const float* taps, Index image, Span panels,
         float* scratch)
      : guard_(guard),
        shape_(guard.tiling_.shape),
        call_(call),
        input_(call, shape_, image),
        taps_(taps),
        first_pixel_(image * shape_.height.output * shape_.width.output),
        panels_(panels),
        channel_offsets_(reinterpret_cast<Index*>(scratch)),
        windows_(scratch + offset_floats(shape_)) {}

  static Index offset_floats(const ConvShape& shape) { return round_up(2 * shape.inputs, kLineFloats); }
  static Index floats(const ConvShape& shape) {
    return offset_floats(shape) + checked_floats({kPixelsRepairedTogether, shape.taps(), shape.inputs});
  }

  /// Pixels that follow each other are multiplied together. One whose window is all zeros needs no filter.
  void add(Index y, Index x, bool is_zero) {
    const Index pixel = first_pixel_ + y * shape_.width.output + x;
    if (pixel != run_.end || is_zero != run_is_zero_ || run_.size() == kPixelsRepairedTogether) {
      finish();
      run_ = {pixel, pixel};
      run_is_zero_ = is_zero;
    }
    if (!is_zero) copy_window(y, x, windows_ + run_.size() * shape_.taps() * shape_.inputs);
    ++run_.end;
  }

  void finish() {
    if (run_.size() == 0) return;
    alignas(64) static constexpr float kZeros[128] = {};
    Rows rows{kZeros, run_.size(), 1};
    if (!run_is_zero_) {
      // A copied window is ordered [tap][channel], but the packed filter [channel][tap]. So each channel is one strided
      // run.
      for (Index c = 0; c < shape_.inputs; ++c) channel_offsets_[c] = c;
      rows = {windows_,      run_.size(), shape_.taps(), shape_.taps() * shape_.inputs,
              shape_.inputs, nullptr,     shape_.inputs, channel_offsets_};
    }
    const Panels& layout = guard_.taps_.panels();
    for (Index p = panels_.begin; p < panels_.end; ++p) {
      const Index first = layout.columns(p).begin;
      const Index columns = std::min(layout.columns(p).end, shape_.outputs) - first;
      const float* const weights = run_is_zero_ ? kZeros : taps_ + guard_.taps_.offset(p);
      simd_table<GemmKernels>().multiply(rows, {weights, layout.width(p), columns, weights},
                                         call_.output.at(run_.begin, first), false);
      call_.output.complete(run_.begin, run_.size(), first, columns);
    }
    run_.begin = run_.end;
  }

 private:
  void copy_window(Index y, Index x, float* to) const {
    for (Index ky = 0; ky < shape_.height.taps; ++ky) {
      for (Index kx = 0; kx < shape_.width.taps; ++kx) {
        const Index row = shape_.height.position(y, ky);
        const Index column = shape_.width.position(x, kx);
        to = shape_.height.contains(row) && shape_.width.contains(column)
                 ? std::copy_n(input_.at(row, column), shape_.inputs, to)
                 : std::fill_n(to, shape_.inputs, 0.0F);
      }
    }
  }

  const WinogradGuard& guard_;
  const ConvShape& shape_;
  const AlgorithmCall& call_;
  const InputImage input_;
  const float* const taps_;
  const Index first_pixel_;
  const Span panels_;
  Index* const channel_offsets_;
  float* const windows_;
  Span run_ = {0, 0};
  bool run_is_zero_ = false;
};

bool WinogradGuard::needs_plain_sums(std::span<const float> filter) {
  return CoarseTest().add(filter) ||
         simd_table<GemmKernels>().largest_magnitude(filter.data(), 0, 1, std::ssize(filter)) >= kHugeBits;
}

Index WinogradGuard::scratch_floats() const {
  const TileBlock block = tiling_.largest_block();
  const auto reach = [](const WinogradAxis& axis, Span tiles) {
    return axis.cells(tiles.size()) * axis.tile + axis.points;
  };
  return Repair::floats(tiling_.shape) + reach(tiling_.y, block.rows) * reach(tiling_.x, block.columns) +
         block.columns.size();
}

WinogradGuard::InputKind WinogradGuard::inspect(const AlgorithmCall& call, Index image, const TileBlock& block) const {
  const ConvShape& shape = tiling_.shape;
  const InputImage input(call, shape, image);
  const GemmKernels& kernels = simd_table<GemmKernels>();
  const Span rows = inputs_of_tiles(tiling_.y, block.rows);
  const Span columns = inputs_of_tiles(tiling_.x, block.columns);
  std::int32_t largest = 0;
  for (Index y = rows.begin; y < rows.end; ++y) {
    largest = std::max(
        largest, kernels.largest_magnitude(input.at(y, columns.begin), input.stride, columns.size(), shape.inputs));
  }
  if (largest == 0) return InputKind::WellScaled;
  if (largest >= kHugeBits) return InputKind::IllScaled;

  CoarseTest test;
  bool coarse = true;
  for (Index y = rows.begin; y < rows.end && coarse; ++y) {
    for (Index x = columns.begin; x < columns.end && coarse; ++x) {
      coarse = test.add({input.at(y, x), static_cast<std::size_t>(shape.inputs)});
    }
  }
  if (coarse) return InputKind::Coarse;

  const std::int32_t least = least_beside(largest);
  const bool well_scaled = holds_in_every_window(shape.height, outputs_of_tiles(tiling_.y, block.rows), [&](Index y) {
    return holds_in_every_window(shape.width, outputs_of_tiles(tiling_.x, block.columns), [&](Index x) {
      return kernels.largest_magnitude(input.at(y, x), 0, 1, std::min(shape.inputs, kLineFloats)) >= least ||
             kernels.largest_magnitude(input.at(y, x), 0, 1, shape.inputs) >= least;
    });
  });
  return well_scaled ? InputKind::WellScaled : InputKind::IllScaled;
}

void WinogradGuard::repair(const AlgorithmCall& call, const float* taps, InputKind inputs, Index image,
                           const TileBlock& block, Span panels, float* scratch) const {
  const ConvShape& shape = tiling_.shape;
  Repair repair(*this, call, taps, image, panels, scratch);
  if (inputs == InputKind::Coarse) {
    const Span down = outputs_of_tiles(tiling_.y, block.rows);
    const Span across = outputs_of_tiles(tiling_.x, block.columns);
    for (Index y = down.begin; y < down.end; ++y) {
      for (Index x = across.begin; x < across.end; ++x) repair.add(y, x, false);
    }
    return repair.finish();
  }

  const InputImage input(call, shape, image);
  const Span rows = inputs_of_tiles(tiling_.y, block.rows);
  const Span columns = inputs_of_tiles(tiling_.x, block.columns);
  auto* const of_tiles = reinterpret_cast<std::int32_t*>(scratch + Repair::floats(shape));
  std::int32_t* const of_pixels = of_tiles + block.columns.size();
  for (Index y = rows.begin; y < rows.end; ++y) {
    simd_table<GemmKernels>().row_magnitudes(input.at(y, columns.begin), input.stride, columns.size(), shape.inputs,
                                             of_pixels + (y - rows.begin) * columns.size());
  }
  const auto largest_in = [&](Span down, Span across, std::int32_t enough) {
    std::int32_t largest = 0;
    for (Index y = down.begin; y < down.end && largest < enough; ++y) {
      const std::int32_t* const row = of_pixels + (y - rows.begin) * columns.size();
      for (Index x = across.begin; x < across.end; ++x) largest = std::max(largest, row[x - columns.begin]);
    }
    return largest;
  };

  for (Index row = block.rows.begin; row < block.rows.end; ++row) {
    for (Index column = block.columns.begin; column < block.columns.end; ++column) {
      of_tiles[column - block.columns.begin] = largest_in(inputs_of_tiles(tiling_.y, {row, row + 1}),
                                                          inputs_of_tiles(tiling_.x, {column, column + 1}), kHugeBits);
    }
    const Span down = outputs_of_tiles(tiling_.y, {row, row + 1});
    for (Index y = down.begin; y < down.end; ++y) {
      const Span window_rows = window_of(shape.height, y);
      for (Index column = block.columns.begin; column < block.columns.end; ++column) {
        const std::int32_t of_tile = of_tiles[column - block.columns.begin];
        const std::int32_t least = of_tile >= kHugeBits ? INT32_MAX : least_beside(of_tile);
        const Span across = outputs_of_tiles(tiling_.x, {column, column + 1});
        for (Index x = across.begin; x < across.end && of_tile != 0; ++x) {
          const std::int32_t of_window = largest_in(window_rows, window_of(shape.width, x), least);
          if (of_window < least || of_tile >= kHugeBits) repair.add(y, x, of_window == 0);
        }
      }
    }
  }
  repair.finish();
}

}  // namespace weft::cpu
