// The weight of a product or a table, in any form that Keras's `quantize` leaves it in. The option "quantization" has
// the mode as a dtype policy names it: "int8", "int4/128", "float8", "ternary", "gptq/4/128" or "awq/4/128".
// Codes are held as float32, and a plan folds them into one matrix.
#pragma once

#include "layers/kinds/standard/common.h"

namespace weft::layer_impl {

enum class Quantization : std::uint8_t { None, Int8, Int4, Float8, Ternary, Gptq, Awq };

/// What the axes of a kernel do in a product.
struct Contraction {
  Shape kernel;
  /// Those that reach the output, in its order. The others are summed over.
  Ints kept = {1};
  /// Those among them that the input has too.
  Ints shared = {};
  /// The axes of the input that are summed over.
  Ints of_input = {-1};
};

class QuantizationOptions {
 public:
  explicit QuantizationOptions(const ConfigReader& config);

  /// Whether each group of rows has a scale and a zero point.
  bool is_grouped() const { return mode == Quantization::Gptq || mode == Quantization::Awq || has_blocks_; }
  /// The input as the product sees it, which may be rounded to whole steps. The gradient ignores that.
  Tensor rounded_input(const Tensor& x, const Ints& axes) const;
  /// The number of entries along the last axis that hold `count` codes.
  std::int64_t packed_size(std::int64_t count) const;
  /// A matrix of `count` codes in each row.
  Tensor unpack(const Tensor& packed, std::int64_t count) const;

  Quantization mode = Quantization::None;
  /// Rows in each group, or a negative number for all.
  std::int64_t group_size = -1;

 private:
  std::int64_t codes_per_byte_ = 1;
  bool has_blocks_ = false;
  /// Empty if inputs are not rounded.
  std::vector<double> input_range_;
  float input_epsilon_ = 1e-7F;
};

/// The weights of Dense and EinsumDense.
class ProductWeights {
 public:
  using Product = std::function<Tensor(const Tensor& x, const Tensor& kernel)>;

  /// Declares them in the order of Keras's files.
  ProductWeights(LayerSetup& setup, const char* initializer, bool has_bias);
  Tensor multiply(const LayerCall& call, const Tensor& x, const Contraction& axes, const Product& product) const;
  /// Undefined if there is none.
  Tensor bias(const Shape& shape) const;

 private:
  Tensor decoded(const Contraction& axes) const;

  QuantizationOptions options_;
  AdaptedWeight kernel_;
  Parameter bias_, scale_, zero_, groups_, row_scales_, input_scale_;
  /// What only Keras's training in float8 reads.
  std::vector<std::pair<Parameter, Shape>> unused_;
};

/// The weights of Embedding and ReversibleEmbedding.
class TableWeights {
 public:
  TableWeights(LayerSetup& setup, const Shape& shape, bool has_reverse_table);
  Tensor table() const;
  /// The products of vectors with each row.
  Tensor reverse(const Tensor& x) const;

 private:
  struct Coded {
    Parameter codes, scale, zero;
  };
  Tensor decoded(const Coded& weights, bool is_transposed) const;

  QuantizationOptions options_;
  Shape shape_;
  AdaptedWeight table_;
  Coded forward_;
  std::optional<Coded> reverse_;
  Parameter groups_;
};

}  // namespace weft::layer_impl
