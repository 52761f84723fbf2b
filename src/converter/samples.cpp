#include "converter/samples.h"

#include <array>

#include "core/check.h"
#include "weft/convert.h"

namespace weft::converter {
namespace {

constexpr std::size_t kTraces = 6;
using Series = std::array<std::int64_t, kTraces>;

struct SizeRange {
  /// Where possible these differ in their remainders, also after repeated halving, so that the traces show how a
  /// strided op rounds its size.
  Series sizes;
  /// Between the sizes of one axis and those of the next.
  std::int64_t gap;
};

constexpr Series kBatchSizes = {11, 13, 17, 19, 23, 29};
constexpr SizeRange kRanges[] = {{{256, 257, 255, 226, 299, 270}, 64},
                                 {{224, 256, 160, 384, 288, 192}, 64},
                                 {{32, 33, 31, 22, 27, 38}, 4},
                                 {{8, 9, 7, 6, 5, 10}, 0}};
constexpr Series kSmallSizes = {1, 2, 3, 12, 35, 64};

constexpr std::int64_t kLargeBatchSize = 4099, kLargeSize = 2080;

/// Which free sizes are equal: none, the batch sizes, also those of the same axis in all inputs, or also all others.
enum class Ties : std::uint8_t { None, Batch, Axis, All };

/// `size_of` is given whether a free size is that of a batch, and its number among those of its kind that may differ.
template <class SizeOf>
Sample make_sample(const std::vector<TensorInfo>& inputs, Ties ties, const SizeOf& size_of) {
  Sample sample;
  std::size_t batches = 0, others = 0;
  for (const TensorInfo& input : inputs) {
    Shape shape = *input.shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] >= 0) continue;
      shape[axis] = axis == 0 ? size_of(true, ties == Ties::None ? batches++ : 0)
                              : size_of(false, ties == Ties::All    ? 0
                                               : ties == Ties::Axis ? axis - 1
                                                                    : others++);
    }
    sample.push_back({shape, input.dtype});
  }
  return sample;
}

SampleSet make_set(const std::vector<TensorInfo>& inputs, Ties ties, const SizeRange& range) {
  SampleSet set;
  const auto add = [&](std::vector<Sample>& samples, const auto& size_of) {
    const Sample sample = make_sample(inputs, ties, size_of);
    if (std::find(samples.begin(), samples.end(), sample) == samples.end()) samples.push_back(sample);
  };
  for (std::size_t trace = 0; trace < kTraces; ++trace) {
    add(set.traced, [&](bool is_batch, std::size_t number) {
      const auto shift = static_cast<std::int64_t>(number);
      return is_batch ? kBatchSizes[(trace + number) % kTraces] + 2 * shift
                      : range.sizes[(trace + number) % kTraces] + range.gap * shift;
    });
    add(set.checked, [&](bool is_batch, std::size_t number) {
      return is_batch ? std::int64_t{trace % 2 == 0 ? 1 : 2}
                      : kSmallSizes[trace] + (trace == 4 ? std::int64_t(number) : 0);
    });
  }
  set.checked.push_back(
      make_sample(inputs, ties, [&](bool is_batch, std::size_t) { return is_batch ? 1 : range.sizes[0]; }));
  if (set.traced.size() == 1) return set;
  add(set.large, [&](bool is_batch, std::size_t) { return is_batch ? kLargeBatchSize : range.sizes[0]; });
  add(set.large, [&](bool is_batch, std::size_t) { return is_batch ? kBatchSizes[0] : kLargeSize; });
  return set;
}

}  // namespace

std::vector<SampleSet> sample_sets(const std::vector<TensorInfo>& inputs) {
  for (const TensorInfo& input : inputs) {
    if (!input.shape) throw FreeSizeError(fmt::format("the rank of input {} is not known", input.name));
  }
  std::vector<SampleSet> sets;
  for (const SizeRange& range : kRanges) {
    for (const Ties ties : {Ties::None, Ties::Batch, Ties::Axis, Ties::All}) {
      SampleSet set = make_set(inputs, ties, range);
      const auto is_same = [&](const SampleSet& earlier) { return earlier.traced == set.traced; };
      if (std::none_of(sets.begin(), sets.end(), is_same)) sets.push_back(std::move(set));
    }
  }
  return sets;
}

}  // namespace weft::converter
