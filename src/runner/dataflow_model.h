// The model that a format makes of its file.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "runner/dataflow.h"
#include "weft/model.h"

namespace weft::runner {

/// An input or an output.
struct Port {
  /// Callers see this dtype. The graph sees its `held_dtype`.
  TensorInfo info;
  /// Its number in the graph.
  int value = 0;
  /// Empty, or for each axis the name of a size that varies, which may be empty too.
  std::vector<std::string> size_names = {};
};

struct ModelDefinition {
  /// Errors start with this.
  std::string source;
  Dataflow graph;
  std::vector<Port> inputs;
  /// Inputs that the graph has a constant for, and that callers may give all the same.
  std::vector<Port> optional_inputs;
  std::vector<Port> outputs;
  /// Its `unsupported` lists all obstacles. A model with any can be described, and not run.
  ModelOverview overview;
  /// What else the file says of itself.
  std::map<std::string, std::string> metadata;
};

/// Besides its inputs and outputs, a call may name any value of the graph.
class DataflowModel final : public Model {
 public:
  explicit DataflowModel(ModelDefinition definition);
  ~DataflowModel() override;

  const ModelDefinition& definition() const { return definition_; }
  /// Throws with the list of obstacles, if there are any.
  void require_runnable() const;

  std::vector<TensorInfo> inputs() const override;
  std::vector<TensorInfo> outputs() const override;
  TensorInfo input_info(std::string_view name) const override;
  ModelOverview overview() const override { return definition_.overview; }

  Tensors predict(const Tensors& inputs) const override;
  Tensors execute(const NamedTensors& inputs, const std::vector<std::string>& outputs = {}) const override;
  std::string describe_plan(const NamedTensors& inputs, const std::vector<std::string>& outputs = {},
                            PlanFormat format = PlanFormat::Text) const override;

 private:
  struct Endpoint;
  struct Entry;
  /// The names of the inputs and of the outputs, and the answer to each condition.
  using Key = std::tuple<std::vector<std::string>, std::vector<std::string>, std::map<int, bool>>;

  Endpoint find(std::string_view name, bool is_input) const;
  std::shared_ptr<const Entry> entry(const NamedTensors& inputs, const std::vector<std::string>& outputs) const;
  std::shared_ptr<const Entry> make_entry(const Key& key) const;

  const ModelDefinition definition_;
  std::vector<const Port*> conditions_;
  mutable std::mutex mutex_;
  mutable std::map<Key, std::shared_ptr<const Entry>> entries_;
};

}  // namespace weft::runner
