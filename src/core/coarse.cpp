#include "core/coarse.h"

#include <algorithm>
#include <bit>

namespace weft {

bool CoarseTest::add(std::span<const float> values) {
  constexpr int kMostBits = 12;
  constexpr int kFractionBits = 23;
  for (const float value : values) {
    const std::uint32_t bits = std::bit_cast<std::uint32_t>(value) & 0x7fffffff;
    if (bits == 0) continue;
    const auto exponent = static_cast<int>(bits >> kFractionBits);
    highest_bit_ = std::max(highest_bit_, exponent + kFractionBits);
    lowest_bit_ = std::min(lowest_bit_, exponent + std::countr_zero(bits | 1U << kFractionBits));
    if (highest_bit_ - lowest_bit_ >= kMostBits) break;
  }
  return highest_bit_ - lowest_bit_ < kMostBits;
}

bool is_coarse(const Buffer& buffer) {
  std::atomic<Buffer::Answer>& known = buffer.known_coarse();
  if (known == Buffer::Answer::Unknown) {
    const std::shared_ptr<const BufferSource> source = buffer.source();
    const BufferPtr sample = source != nullptr ? source->sample() : nullptr;
    const auto test = [](const Buffer& values) {
      return CoarseTest().add({values.read_once().as<float>(), values.bytes() / sizeof(float)});
    };
    known = (sample == nullptr || test(*sample)) && test(buffer) ? Buffer::Answer::Yes : Buffer::Answer::No;
  }
  return known == Buffer::Answer::Yes;
}

}  // namespace weft
