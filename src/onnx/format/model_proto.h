// An ONNX file, parsed. The names are those of onnx.proto.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "onnx/format/data_type.h"
#include "weft/tensor.h"

namespace weft::onnx {

class WeightFiles;
struct GraphProto;

struct TensorProto {
  std::string name;
  DataType type = DataType::Undefined;
  /// In `dtype_for(type)`. Undefined if there is none.
  Tensor value;
};

/// A single value is held as a list of one.
struct Attribute {
  std::string name;
  std::vector<std::int64_t> ints;
  std::vector<float> floats;
  std::vector<std::string> strings;
  std::optional<TensorProto> tensor;
  std::shared_ptr<const GraphProto> graph;
  /// In a function, the attribute of the call that this one stands for.
  std::string reference;
};

using AttributePtr = std::shared_ptr<const Attribute>;

struct NodeProto {
  std::string name;
  /// Empty for the standard ops.
  std::string domain;
  std::string op;
  std::string overload;
  /// An empty name leaves an optional one out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<AttributePtr> attributes;
};

struct ValueInfo {
  std::string name;
  /// Such as "a sequence". Empty for a tensor, even an optional one.
  std::string_view container;
  DataType type = DataType::Undefined;
  /// With -1 for a size that varies.
  std::optional<Shape> shape;
  std::vector<std::string> size_names;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
};

/// The version of each domain.
using OpsetImports = std::map<std::string, std::int64_t, std::less<>>;

struct FunctionProto {
  /// What a call of it looks like. The attributes are the defaults.
  NodeProto signature;
  /// The attributes that have no default.
  std::vector<std::string> attribute_names;
  std::vector<NodeProto> nodes;
  OpsetImports opsets;
};

struct ModelProto {
  std::string producer;
  OpsetImports opsets;
  GraphProto graph;
  std::vector<FunctionProto> functions;
  std::map<std::string, std::string> metadata;
};

/// Throws if the bytes are damaged, or past `limits()`. The result does not refer to them.
ModelProto parse_model(std::string_view bytes, WeightFiles& files);

}  // namespace weft::onnx
