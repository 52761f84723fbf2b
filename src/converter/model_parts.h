// What all ways to write a TF.js graph model share.
#pragma once

#include <unordered_set>

#include "graph_model/format/graph_def.h"

namespace weft::converter {

/// What a graph and its functions share.
struct ModelParts {
  std::unordered_map<std::string, tf::FunctionDef> functions;
  /// The nodes that fill the lookup tables.
  std::vector<tf::NodeDef> initializer;
  std::unordered_set<std::string> names;

  /// A name that no other node has.
  std::string claim(std::string wanted);
};

struct Signatures {
  struct Entry {
    std::string key;
    std::string node;
    tf::PartialShape shape;
    DType dtype;
  };

  std::vector<Entry> inputs;
  std::vector<Entry> outputs;
};

struct Value;

/// Adds what fills the table to the initializer, and gives the node by which the graph reads it.
tf::NodeDef add_table(ModelParts& parts, const Value& keys, const Value& values);
/// The placeholders, and the nodes that `roots` need, in the order that they had.
std::vector<tf::NodeDef> nodes_needed_for(std::vector<tf::NodeDef> nodes, std::vector<std::string> roots);
io::ModelArtifacts graph_artifacts(std::vector<tf::NodeDef> nodes, ModelParts parts, const Signatures& signatures);

}  // namespace weft::converter
