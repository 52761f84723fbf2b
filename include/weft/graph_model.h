// TensorFlow graphs: TF.js graph models, binary GraphDefs and SavedModels.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/io.h"
#include "weft/json.h"
#include "weft/model.h"

namespace weft {

struct SavedModelOptions {
  /// Chooses the MetaGraph that has these tags, in any order.
  std::vector<std::string> tags = {"serve"};
  std::string signature = "serving_default";
};

/// A frozen or exported TensorFlow graph. Copies share the weights and the plans.
/// Tensors have the types that the graph declares, but for half and bfloat16, which are held as float32.
class GraphModel : public Model {
 public:
  explicit GraphModel(io::ModelArtifacts artifacts);

  std::vector<TensorInfo> inputs() const override;
  std::vector<TensorInfo> outputs() const override;
  TensorInfo input_info(std::string_view name) const override;
  ModelOverview overview() const override;

  Tensors predict(const Tensors& inputs) const override;
  /// For a model with one input and one output.
  Tensor operator()(const Tensor& input) const;
  /// A node's name may end in ":1" or the like, to choose among its outputs. Only what the outputs need is run.
  Tensors execute(const NamedTensors& inputs, const std::vector<std::string>& outputs = {}) const override;
  std::string describe_plan(const NamedTensors& inputs, const std::vector<std::string>& outputs = {},
                            PlanFormat format = PlanFormat::Text) const override;

  /// The names under which the exported function returned `outputs()`, in their order. Empty if the file has none.
  std::vector<std::string> structured_output_keys() const;
  /// The file's "userDefinedMetadata".
  const Json& user_defined_metadata() const;
  /// The constants of the graph by node, and a SavedModel's variables by name.
  NamedTensors weights() const;

  /// What `save` writes. Throws for a SavedModel.
  io::ModelArtifacts to_artifacts() const;
  io::ModelInfo save(std::string_view url, const io::SaveOptions& options = {}) const;

 private:
  friend GraphModel load_graph_model(std::string_view url, const io::LoadOptions& options);
  friend GraphModel load_saved_model(std::string_view path, const SavedModelOptions& options);
  friend struct GraphInternals;
  class Impl;
  explicit GraphModel(std::shared_ptr<const Impl> impl);

  std::shared_ptr<const Impl> impl_;
};

/// `url` is whatever `io::load` takes; a binary GraphDef (`*.pb`), whose weights are in it or in a
/// `weights_manifest.json` beside it; or a SavedModel. Ops that weft lacks fail only the calls that need them.
GraphModel load_graph_model(std::string_view url, const io::LoadOptions& options = {});
/// `path` is the folder, or the `saved_model.pb` in it.
GraphModel load_saved_model(std::string_view path, const SavedModelOptions& options = {});

struct SignatureTensor {
  /// Its name is the key in the signature.
  TensorInfo info;
  /// Such as "serving_default_x:0".
  std::string node;
  /// TensorFlow's name for the type, such as "DT_INT64".
  std::string tensorflow_dtype;
};

struct SignatureInfo {
  std::string name;
  std::vector<SignatureTensor> inputs;
  std::vector<SignatureTensor> outputs;
};

struct MetaGraphInfo {
  std::vector<std::string> tags;
  std::vector<SignatureInfo> signatures;
};

/// The graphs of a SavedModel, without loading any.
std::vector<MetaGraphInfo> saved_model_meta_graphs(std::string_view path);

/// A node that a registered op is to compute.
struct GraphOpCall {
  std::string_view node;
  const Tensors& inputs;
  /// By name, as plain values: a type is a name such as "float32", a shape is an array (null if its rank is unknown),
  /// and a tensor is nested arrays.
  const Json& attributes;
};

/// Gives the node's outputs. Like the body of `compile`, it runs once per set of shapes unless it reads a value.
using GraphOp = std::function<Tensors(const GraphOpCall&)>;

/// Adds an op or replaces a built-in one, also for models that are already loaded. An empty function unregisters it.
void register_graph_op(std::string_view name, GraphOp op);
/// The built-in and registered ops, sorted.
std::vector<std::string> graph_op_names();

}  // namespace weft
