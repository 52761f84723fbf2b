// Weights that are stored in fewer bits than float32.
#pragma once

#include "core/buffer.h"
#include "core/primitive.h"

namespace weft {

/// Smaller weights are as quick to read from the cache in float32, and save nothing worth having.
inline constexpr std::int64_t kLeastQuantizedWeights = 1 << 16;

/// Whether a byte's first code is in its low bits or its high bits.
enum class BitOrder : std::uint8_t { LowFirst, HighFirst };

/// Widens `count` codes of `kBits` bits each.
template <int kBits, BitOrder kOrder = BitOrder::LowFirst>
void unpack_codes(const std::uint8_t* bytes, std::int64_t count, float* out) {
  constexpr int kInByte = 8 / kBits;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t place = kOrder == BitOrder::LowFirst ? i % kInByte : kInByte - 1 - i % kInByte;
    out[i] = static_cast<float>(bytes[i / kInByte] >> (place * kBits) & ((1 << kBits) - 1));
  }
}

/// Prim::Dequantize, for the first `count` elements of a matrix with these columns.
void dequantize(const BlockFormat& format, std::int64_t columns, std::int64_t count, const ArrayView& codes,
                const float* scales, std::span<const float> zero_points, float* out);

/// A float32 matrix as the operands of a Dequantize that gives it, within rounding.
struct QuantizedMatrix {
  Shape shape;
  BlockFormat format;
  DType code_type;
  BufferPtr codes;
  BufferPtr scales;
  /// Shared by all blocks.
  float zero_point = 0;

  static QuantizedMatrix of_halves(const Shape& shape, BufferPtr halves);
  /// With one scale for all.
  static QuantizedMatrix of_bytes(const Shape& shape, BufferPtr bytes, float scale, float zero_point);

  TensorType codes_type() const;
  TensorType scales_type() const;
};

/// The source of a float32 weight that kernels may read in the form in which its file has it. To all other code it is
/// a weight like any other.
class QuantizedSource : public BufferSource {
 public:
  explicit QuantizedSource(QuantizedMatrix matrix) : matrix_(std::move(matrix)) {}

  const QuantizedMatrix& matrix() const { return matrix_; }
  BufferPtr make() const override { return first(matrix_.shape.elements()); }
  BufferPtr sample() const override { return first(64); }

 protected:
  virtual BufferPtr first(std::int64_t count) const;

 private:
  QuantizedMatrix matrix_;
};

}  // namespace weft
