// What a model keeps between calls.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "graph_model/format/graph_def.h"
#include "graph_model/run/runner_names.h"
#include "weft/named_tensor.h"

namespace weft::tf {

class TensorBundle;

class VariableHandle : public Handle {
 public:
  static constexpr const char* kKind = "a variable";

  VariableHandle(std::string name, bool is_reference) : name_(std::move(name)), is_reference_(is_reference) {}

  bool initialized() const override;
  /// Throws if nothing was assigned.
  Tensor read() const;
  Tensor referenced() const override { return is_reference_ ? read() : Tensor(); }
  /// Assigns what `next` gives, with no other thread's assignment in between. `next` may call `read`.
  void assign(const std::function<Tensor()>& next);

 private:
  const std::string name_;
  const bool is_reference_;
  mutable std::recursive_mutex mutex_;
  Tensor value_;
};

/// Nodes that give the same name share one variable or table, even across graphs.
std::string resource_name(const NodeDef& node);
/// Tables and variables have separate names.
inline std::string table_name(const NodeDef& node) { return "table " + resource_name(node); }

class ModelState {
 public:
  /// The variable or table of this name, made on first use.
  std::shared_ptr<Handle> resource(const std::string& name, const std::function<std::shared_ptr<Handle>()>& make);
  /// Gives a variable a name that nothing has yet. Its old name still reaches it.
  void rename(const std::string& from, const std::string& to);
  /// Whether there is a variable or a table of this name, with values.
  bool is_filled(const std::string& name) const;
  NamedTensors variables() const;

  /// Counts changes to variables and tables. Plans hold their values as constants, so a change makes them stale.
  std::atomic<std::uint64_t> changes = 0;
  /// Set while a SavedModel's variables are restored.
  TensorBundle* checkpoint = nullptr;
  /// The only folder whose files the graph may read. Empty unless this is a SavedModel.
  std::string assets_folder;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Handle>> resources_;
  std::set<std::string> old_names_;
};

}  // namespace weft::tf
