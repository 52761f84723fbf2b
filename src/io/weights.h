// One group of a weights manifest: its specs, and the bytes that they describe.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/quantized.h"
#include "core/tensor_type.h"
#include "io/shard_stream.h"
#include "weft/io.h"

namespace weft::io {

struct WeightSpec {
  std::string name;
  std::string group;
  TensorType type;
  Quantization quantization = Quantization::None;
  /// An integer `q` stands for `q * scale + min`.
  double scale = 1;
  double min = 0;
  /// For Int8 and Int4, where the weight is a matrix whose columns are its last axis. The float32 scales come first.
  std::int64_t block_size = 0;

  bool has_blocks() const { return quantization == Quantization::Int8 || quantization == Quantization::Int4; }
  /// The form of a weight that has blocks, without its buffers.
  QuantizedMatrix block_form() const;
  /// For strings, the least that it can be.
  std::size_t stored_bytes() const;
};

/// Checks the specs, and refuses sizes past the limits. Messages start with `source`.
std::vector<WeightSpec> parse_specs(const Json& specs, std::string_view source);
void read_weights(const std::vector<WeightSpec>& specs, ShardStream& stream, std::vector<Weight>& out);
/// Weights with fewer values than `least_quantized` stay exact.
EncodedWeights encode_weights(std::span<const Weight> weights, Quantization quantization, std::int64_t least_quantized);
/// Without quantization.
Json spec_of(const Weight& weight);
/// The bytes that these values were decoded from, or others that decode to the same.
std::string encode_as_specified(const std::vector<WeightSpec>& specs, const Tensors& values);
/// Appends the weights' bytes as they are stored.
void copy_weight_bytes(const std::vector<WeightSpec>& specs, ShardStream& stream, std::string& out);

/// "none", "float16", "uint8", "uint16", "int8" or "int4".
Quantization parse_quantization(std::string_view name);

}  // namespace weft::io
