// Rules that move a convolution before the upsampling or the average that feeds it, where there is less to do.
#include "core/sampling.h"
#include "plan/rewriter.h"

namespace weft::plan {
namespace {

bool is_plain_planar_conv(const GraphNode& conv) {
  const ConvAttrs& attrs = conv.as<ConvAttrs>();
  return conv.shape().rank() == 4 && attrs.groups == 1 && attrs.window.stride == Window{}.stride &&
         attrs.window.dilation == Window{}.dilation;
}

// Resampling mixes pixels and a 1x1 convolution mixes channels, so either may go first.
Replacement convolve_before_resampling(Rewriter& graph, const GraphNode& conv) {
  const GraphNode& resampled = graph[conv.inputs[0]];
  const bool averages = resampled.is(Prim::Pool) && resampled.as<PoolAttrs>().op == PoolOp::Average;
  const bool only_repeats = resampled.is(Prim::Resize) && resampled.as<ResizeAttrs>().mode == ResizeMode::Nearest;
  if (!(averages || resampled.is(Prim::Resize)) || !graph.has_one_use(conv.inputs[0]) ||
      conv.as<ConvAttrs>() != ConvAttrs{} || conv.shape().drop_last(1) != resampled.shape().drop_last(1) ||
      resampled.type.elements() == 0 || !(only_repeats || graph.is_fine_weight(conv.inputs[1]))) {
    return std::nullopt;
  }
  const Shape& source = graph.shape(resampled.inputs[0]);
  const std::int64_t growth = resampled.type.elements() / std::max<std::int64_t>(1, source.elements());
  if (growth == 0 || (growth == 1 && conv.shape().back() >= source.back())) return std::nullopt;
  const ValueId mixed = graph.emit({Prim::Conv, {source.with(-1, conv.shape().back())}, conv.attrs},
                                   {resampled.inputs[0], conv.inputs[1]});
  return graph.emit({resampled.prim, conv.type, resampled.attrs}, {mixed});
}

// How many times a resize repeats each pixel along an axis, or 0 if it does anything else.
int repeats_along(const ResizeAttrs& attrs, std::int64_t input, std::int64_t output) {
  constexpr std::int64_t kMostRepeats = 4;
  if (attrs.mode != ResizeMode::Nearest || input == 0 || output % input != 0 || output / input > kMostRepeats) return 0;
  for (std::int64_t i = 0; i < output; ++i) {
    if (resize_tap(attrs, i, input, output).low != i / (output / input)) return 0;
  }
  return static_cast<int>(output / input);
}

// Row r has a 1 for each tap of `original` that tap r of `transposed` stands for.
ValueId tap_sums(Rewriter& graph, const Window& original, const Window& transposed) {
  const auto stands_for = [&](int axis, int merged, int tap) {
    const int repeat = tap + merged - (original.size[axis] - 1);
    return repeat >= 0 && repeat < transposed.stride[axis];
  };
  const int rows = transposed.size[0] * transposed.size[1];
  const int columns = original.size[0] * original.size[1];
  std::vector<float> ones;
  for (int r = 0; r < rows; ++r) {
    for (int c = 0; c < columns; ++c) {
      const bool sums = stands_for(0, r / transposed.size[1], c / original.size[1]) &&
                        stands_for(1, r % transposed.size[1], c % original.size[1]);
      ones.push_back(sums ? 1 : 0);
    }
  }
  return graph.constant({rows, columns}, ones);
}

// A convolution of repeated pixels is a transposed convolution of the originals, in which the taps that fall on one
// pixel are summed.
Replacement convolve_without_upsampling(Rewriter& graph, const GraphNode& conv) {
  constexpr int kLongestFilter = 9;
  const GraphNode* resize = graph.sole_use_of(conv.inputs[0], Prim::Resize);
  if (resize == nullptr || !is_plain_planar_conv(conv) || !graph.is_constant(conv.inputs[1]) ||
      resize->type.elements() == 0)
    return std::nullopt;
  const Window& original = conv.as<ConvAttrs>().window;
  Window window;
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t upsampled = resize->shape()[axis + 1];
    const int repeats = repeats_along(resize->as<ResizeAttrs>(), graph.shape(resize->inputs[0])[axis + 1], upsampled);
    const int taps = original.size[axis];
    const std::int64_t far_pad = conv.shape()[axis + 1] + taps - 1 - original.pad[axis] - upsampled;
    if (repeats < 2 || taps < 2 || taps > kLongestFilter || original.pad[axis] >= taps || far_pad < 0 ||
        far_pad >= taps)
      return std::nullopt;
    window.size[axis] = taps + repeats - 1;
    window.stride[axis] = repeats;
    window.pad[axis] = taps - 1 - original.pad[axis];
  }
  const Shape& filter = graph.shape(conv.inputs[1]);
  const ValueId sums = tap_sums(graph, original, window);
  const ValueId taps = graph.reshape(conv.inputs[1], {filter[0] * filter[1], filter[2] * filter[3]});
  const ValueId merged =
      graph.emit({Prim::MatMul, {graph.shape(taps).with(0, graph.shape(sums)[0])}, MatMulAttrs{}}, {sums, taps});
  const ValueId weights =
      graph.transpose(graph.reshape(merged, {window.size[0], window.size[1], filter[2], filter[3]}), {0, 1, 3, 2});
  return graph.emit({Prim::ConvGradInput, conv.type, ConvAttrs{window}}, {resize->inputs[0], weights});
}

constexpr Rule kResamplingRules[] = {
    {"convolve_before_resampling", Prim::Conv, convolve_before_resampling},
    {"convolve_without_upsampling", Prim::Conv, convolve_without_upsampling},
};

}  // namespace

std::span<const Rule> resampling_rules() { return kResamplingRules; }

}  // namespace weft::plan
