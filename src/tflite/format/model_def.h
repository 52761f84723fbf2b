// What a .tflite file holds. Every index in it has been checked.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weft/tensor.h"

namespace weft::tflite {

/// A stored integer q stands for `(q - zero_point) * scale`. There is one pair, or one for each index along `axis`.
struct Quantization {
  std::vector<float> scales;
  std::vector<std::int64_t> zero_points;
  int axis = 0;

  bool operator==(const Quantization&) const = default;
};

struct TensorDef {
  std::string name;
  /// int4 counts as int8.
  DType dtype = DType::Float32;
  /// The shape that the model was converted with.
  Shape shape;
  /// The same, with -1 for the sizes that may change. Absent if the rank may.
  std::optional<Shape> signature;
  Quantization quantization;
  /// In the form that ops compute on.
  Tensor constant;
  /// The state of a recurrent op.
  bool is_variable = false;
  /// Why weft cannot hold it, if it cannot.
  std::string obstacle;

  /// Ops compute on a quantized tensor's levels: float32 that holds `q - zero_point`. An int32 bias has a scale too,
  /// but does not count as quantized.
  bool is_quantized() const {
    return !quantization.scales.empty() && (dtype == DType::Int8 || dtype == DType::UInt8 || dtype == DType::Int16);
  }
  DType computing_dtype() const { return is_quantized() || dtype == DType::Float16 ? DType::Float32 : dtype; }
};

struct Option {
  std::string name;
  /// A scalar is a list of one.
  std::vector<double> numbers;
  bool is_default = false;
};

inline constexpr int kNoTensor = -1;

struct OperatorDef {
  /// As in the schema, such as "CONV_2D", or the name of a custom op.
  std::string op;
  bool is_custom = false;
  int version = 1;
  /// `kNoTensor` for an optional one that is left out.
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<Option> options;
  /// A custom op's options, in a form of its own.
  std::string custom_options;
  /// Why it cannot run, if its options say so.
  std::string obstacle;
};

struct SubgraphDef {
  std::string name;
  std::vector<TensorDef> tensors;
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<OperatorDef> operators;
};

struct SignatureDef {
  struct Entry {
    std::string name;
    int tensor;
  };

  std::string key;
  int subgraph = 0;
  std::vector<Entry> inputs;
  std::vector<Entry> outputs;
};

struct ModelDef {
  std::string description;
  /// At least one.
  std::vector<SubgraphDef> subgraphs;
  std::vector<SignatureDef> signatures;
};

}  // namespace weft::tflite
