// What TensorFlow's definition of an op says: its outputs, its attributes and their defaults.
#pragma once

#include <span>

#include "graph_model/format/graph_def.h"

namespace weft::tf {

/// Each field is a list separated by spaces.
struct SignatureText {
  std::string_view ops;
  /// `name:type*count`. The type is a DT_ name or an attribute, and the count an attribute. A sole output has no name.
  std::string_view outputs;
  /// The attributes that only give the types and the numbers of the inputs.
  std::string_view inferred;
  /// `name=default:choice|choice`, where only the name is required.
  std::string_view attributes;
};

std::span<const SignatureText> tensorflow_signatures();

struct AttrSignature {
  std::string_view name;
  bool is_inferred = false;
  /// Exporters strip the attributes that have this value.
  std::optional<Attr> default_value;
  /// Empty if any text is allowed.
  std::vector<std::string_view> choices;

  bool is_default(const Attr& attr) const;
};

struct OutputSignature {
  std::string_view name;
  /// Invalid if `type_attr` gives it. A list of types there stands for as many outputs.
  DataType type = DataType::Invalid;
  std::string_view type_attr;
  std::string_view count_attr;
};

struct OpSignature {
  std::vector<OutputSignature> outputs;
  std::vector<AttrSignature> attrs;

  /// Null if the op has no such attribute.
  const AttrSignature* find(std::string_view name) const;
  /// The node's attribute, or else its default. Null if there is neither.
  const Attr* value_for(const NodeDef& node, std::string_view name) const;
  /// Invalid for a type that the node does not give. With `only_stated`, so is one whose default merely describes
  /// an input, since graphs that were written for TF.js leave those out whatever the input is.
  std::vector<DataType> output_types(const NodeDef& node, bool only_stated) const;
};

/// Null unless the op is built in.
const OpSignature* find_signature(std::string_view op);

/// The position among a node's outputs of the one that `name` refers to.
int output_position(const NodeDef& node, const OutputName& name);

/// Removes the text up to the separator, or all of it, and the separator.
std::string_view take_word(std::string_view& words, char separator = ' ');

}  // namespace weft::tf
