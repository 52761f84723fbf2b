// A graph, with the programs of its functions.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph_model/run/scheduler.h"

namespace weft::tf {

class Library {
 public:
  /// Marks the constants as weights, which plans fold and pack.
  explicit Library(GraphDef graph);

  const GraphDef& graph() const { return graph_; }
  /// Null if there is none.
  const FunctionDef* find_function(std::string_view name) const;
  /// Scheduled on first use. Throws if there is no such function.
  const GraphProgram& function_program(std::string_view name) const;

  /// These nodes, and those of all functions that they may call.
  std::vector<const NodeDef*> with_called(std::vector<const NodeDef*> nodes) const;
  /// Each op among the nodes that cannot run, with the first node that has it.
  std::map<std::string, std::string> unsupported(const std::vector<const NodeDef*>& nodes) const;

 private:
  GraphDef graph_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::string_view, GraphProgram> programs_;
};

std::vector<const NodeDef*> nodes_of(const GraphProgram& program);

}  // namespace weft::tf
