#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/signal.h"

namespace weft::tf {
namespace {

/// The op's name ends in "2D" or "3D", or it has one axis.
int transformed_axes(const OpCall& call) {
  return call.node().op.ends_with("2D") ? 2 : call.node().op.ends_with("3D") ? 3 : 1;
}

/// Cuts, or pads with zeros, the outer transformed axes to their lengths.
Tensor fit_outer_axes(Tensor x, const Ints& lengths) {
  leading_axes(x, static_cast<int>(lengths.size()));
  for (std::size_t i = 0; i + 1 < lengths.size(); ++i) {
    const int axis = x.rank() - static_cast<int>(lengths.size() - i);
    Paddings paddings(x.rank());
    paddings[axis].second = std::max<std::int64_t>(lengths[i] - x.dim(axis), 0);
    x = slice_axis(pad(x, paddings), axis, 0, lengths[i]);
  }
  return x;
}

Tensor transform_outer_axes(Tensor x, int axes, Tensor (*transform)(const Tensor&)) {
  for (int axis = -axes; axis < -1; ++axis) x = swap_axes(transform(swap_axes(x, axis, -1)), axis, -1);
  return x;
}

template <Tensor (*Transform)(const Tensor&)>
Tensor complex_fft_op(OpCall& call) {
  return transform_outer_axes(Transform(call[0]), transformed_axes(call), Transform);
}

Tensor real_fft_op(OpCall& call) {
  const Ints lengths = call.count() > 1 ? call.ints(1) : Ints();
  const std::optional<std::int64_t> last = lengths.empty() ? std::nullopt : std::optional(lengths.back());
  const Tensor x = fit_outer_axes(call[0], lengths);
  if (call.node().op.starts_with('I'))
    return spectral::irfft(transform_outer_axes(x, transformed_axes(call), spectral::ifft), last);
  return transform_outer_axes(spectral::rfft(x, last), transformed_axes(call), spectral::fft);
}

}  // namespace

OpDefs spectral_ops() {
  static constexpr OpDef kOps[] = {
      {"FFT FFT2D FFT3D", complex_fft_op<spectral::fft>},
      {"IFFT IFFT2D IFFT3D", complex_fft_op<spectral::ifft>},
      {"RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D", real_fft_op},
  };
  return kOps;
}

}  // namespace weft::tf
