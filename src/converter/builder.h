// The nodes of a TF.js graph, or of one of its functions, as they are added.
#pragma once

#include <map>

#include "converter/model_parts.h"
#include "converter/size.h"
#include "core/buffer.h"
#include "graph_model/format/graph_def.h"

namespace weft::converter {

/// The model does something else at other sizes, or a size follows from the others in a way that has no formula.
class SizeError : public Error {
 public:
  using Error::Error;
};

/// The type in which TF.js holds the values of one.
DType tfjs_dtype(DType dtype);

struct Value {
  /// Empty for a constant, whose node is made when another reads it.
  std::string node;
  /// One of TF.js's types.
  DType dtype = DType::Float32;
  Sizes shape;
  Tensor constant;
  /// The node that this is a reshaped form of, if any.
  std::string unshaped;
  /// Known of some integers: that they lie in [0, limit).
  std::optional<Size> limit;

  int rank() const { return static_cast<int>(shape.size()); }
};

using Values = std::vector<Value>;
using Attributes = std::vector<tf::Attr>;

tf::Attr int_attr(std::string name, std::int64_t value);
tf::Attr ints_attr(std::string name, const Ints& values);
tf::Attr bool_attr(std::string name, bool value);
tf::Attr float_attr(std::string name, float value);
/// TF.js turns these into lower case.
tf::Attr text_attr(std::string name, std::string value);
tf::Attr type_attr(std::string name, DType dtype);

/// Throws if TF.js's types cannot hold it.
Value constant(const Tensor& value);
Value number(double value, DType dtype);
/// Of the Const that holds it.
Attributes constant_attributes(const Value& value);

class Builder {
 public:
  explicit Builder(ModelParts& parts) : parts_(parts) {}

  ModelParts& parts() const { return parts_; }

  Value add(std::string op, const Values& inputs, DType dtype, Sizes shape, Attributes attributes = {});
  /// A further output of the node of `first`.
  Value output(const Value& first, int index, DType dtype, Sizes shape);
  Value placeholder(const std::string& name, DType dtype, Sizes shape);
  Value table(const Tensor& keys, const Tensor& values);
  /// For a function.
  Value argument(const Value& like);
  /// An Identity, as a graph or a function gives its results.
  Value named(const std::string& name, const Value& value);

  /// An int32 scalar. Throws `SizeError` if the shapes so far do not give it.
  Value size(const Size& size);
  bool knows(const Size& size) const;
  /// An int32 vector.
  Value sizes(const Sizes& sizes);

  /// The placeholders, and the nodes that these values need.
  std::vector<tf::NodeDef> finish(const Values& outputs);
  /// Adds the function to the model, and gives an attribute that names it.
  tf::Attr finish_function(std::string attribute, const Values& results);

 private:
  /// Where a size can be read.
  struct Axis {
    std::string node;
    int rank;
    int index;
  };

  std::string node_of(const Value& value);
  std::string push(const std::string& name, std::string op, std::vector<std::string> inputs, Attributes attributes);
  Value noted(Value value);
  Value known_size(std::size_t index);

  ModelParts& parts_;
  std::vector<tf::NodeDef> nodes_;
  std::vector<tf::Parameter> arguments_;
  /// By type, shape and the fingerprint of the buffer.
  std::map<std::vector<std::int64_t>, std::string> constants_;
  Sizes known_;
  std::vector<Axis> axes_;
  /// The node that unpacks the shape of another.
  std::map<std::string, std::string> shapes_;
  std::vector<std::pair<Size, Value>> computed_;
};

}  // namespace weft::converter
