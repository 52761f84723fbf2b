// The file `saved_model.pb`.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "graph_model/format/graph_def.h"
#include "io/file.h"

namespace weft::tf {

struct Asset {
  /// The output that takes the file's name.
  std::string node;
  std::string file;
};

struct MetaGraph {
  std::vector<std::string> tags;
  std::string tensorflow_version;
  /// A binary GraphDef.
  std::string_view graph;
  std::map<std::string, Signature> signatures;
  /// The node that reads all variables from the checkpoint. Empty if there are none.
  std::string restore_node;
  /// The output that takes the checkpoint's name.
  std::string checkpoint_input;
  /// The nodes that fill lookup tables.
  std::vector<std::string> initializers;
  std::vector<Asset> assets;
};

struct SavedModelFile {
  std::string folder;
  std::string path;
  io::Bytes bytes;
  std::vector<MetaGraph> meta_graphs;
};

/// `path` is the folder, or the file in it.
SavedModelFile read_saved_model(std::string_view path);

}  // namespace weft::tf
