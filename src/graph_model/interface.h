// The names, shapes and types by which users call a graph.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph_model/format/graph_def.h"
#include "weft/model.h"

namespace weft::tf {

class Interface {
 public:
  struct Input {
    /// The graph's name for it.
    std::string node;
    TensorInfo info;
    DataType type = DataType::Invalid;
    /// Only a placeholder says what it takes.
    bool is_placeholder = false;

    /// Throws unless the value has a type and a shape that this takes.
    void check(const Tensor& value) const;
  };

  /// Where the signature is silent, the inputs are the placeholders and the outputs are the nodes that nothing reads.
  /// `graph` must outlive this.
  Interface(const GraphDef& graph, Signature signature);

  const std::vector<SignatureEntry>& inputs() const { return signature_.inputs; }
  const std::vector<SignatureEntry>& outputs() const { return signature_.outputs; }
  /// The inputs that the initializer feeds, which users do not see.
  const std::vector<SignatureEntry>& resource_inputs() const { return resource_inputs_; }

  /// What the signature says of it, and the node where that is silent.
  TensorInfo describe(const SignatureEntry& entry) const;
  /// These take a key of the signature or a node, and otherwise throw with a list of the right names.
  Input find_input(std::string_view name) const;
  std::string find_output(std::string_view name) const;

 private:
  const SignatureEntry* find_entry(const std::vector<SignatureEntry>& entries, std::string_view name,
                                   std::string_view role) const;
  const NodeDef* node_named(std::string_view name) const;
  PartialShape declared_shape(const NodeDef& node) const;

  const GraphDef& graph_;
  Signature signature_;
  std::vector<SignatureEntry> resource_inputs_;
};

/// The nodes that no other reads.
std::vector<const NodeDef*> unread_nodes(const NodeList& nodes);

}  // namespace weft::tf
