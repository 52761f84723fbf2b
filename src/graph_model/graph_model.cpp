#include "weft/graph_model.h"

#include <map>
#include <mutex>

#include "core/check.h"
#include "engine/record.h"
#include "engine/replay.h"
#include "graph_model/format/graph_json.h"
#include "graph_model/format/tensor_bundle.h"
#include "graph_model/internals.h"
#include "graph_model/model_source.h"
#include "graph_model/obstacles.h"
#include "graph_model/ops/conversions.h"
#include "graph_model/run/interpreter.h"
#include "runner/executable.h"

namespace weft {

class GraphModel::Impl {
 public:
  /// One choice of inputs and outputs.
  struct Entry {
    Entry(const Impl& model, std::vector<tf::Interface::Input> chosen, tf::GraphProgram program, tf::Values captured)
        : inputs(std::move(chosen)), executable(std::move(program), std::move(captured), hooks(model)) {}

    runner::Executable::Hooks hooks(const Impl& model) const {
      return {
          .convert_input =
              [this](std::size_t position, const Tensor& value) {
                return tf::fed_as(value, inputs[position].type, inputs[position].info.name);
              },
          .make_interpreter =
              [&model](bool tracing) { return std::make_unique<tf::Interpreter>(model.library, model.state, tracing); },
          .revision =
              [&model] { return runner::Executable::Revision(model.state.changes.load(), tf::registered_ops()); }};
    }

    Tensors checked(const NamedTensors& given) const {
      Tensors values;
      values.reserve(given.size());
      for (const NamedTensor& input : given) {
        inputs[values.size()].check(input.value);
        values.push_back(input.value);
      }
      return values;
    }

    std::vector<tf::Interface::Input> inputs;
    runner::Executable executable;
  };

  explicit Impl(tf::ModelSource from)
      : source(std::move(from)), library(std::move(source.graph)), interface(library.graph(), source.signature) {
    if (source.initializer) initializer_.emplace(std::move(*source.initializer));
    if (is_saved_model()) restore_variables();
  }

  bool is_saved_model() const { return !source.folder.empty(); }

  std::shared_ptr<const Entry> entry(const NamedTensors& inputs, const std::vector<std::string>& outputs) const {
    std::pair<std::vector<std::string>, std::vector<std::string>> key{{}, outputs};
    for (const NamedTensor& input : inputs) key.first.push_back(input.name);
    const std::lock_guard lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
    if (!initialized_) initialize();
    std::shared_ptr<const Entry> made = make_entry(key.first, outputs);
    if (entries_.size() >= kMostEntries) entries_.clear();
    return entries_[std::move(key)] = std::move(made);
  }

  void fill_tables() const {
    const std::lock_guard lock(mutex_);
    if (!initialized_) initialize();
  }

  /// A SavedModel also holds the nodes that save and train it, which do not count.
  std::vector<const tf::NodeDef*> nodes() const {
    std::vector<const tf::NodeDef*> found;
    if (is_saved_model()) {
      found = tf::nodes_of(tf::schedule(library.graph().nodes, {}, output_nodes({}), source.initializer_nodes));
    } else {
      for (const tf::NodeDef& node : library.graph().nodes) found.push_back(&node);
    }
    return library.with_called(std::move(found));
  }

  std::vector<const tf::NodeDef*> initializer_nodes() const {
    std::vector<const tf::NodeDef*> found;
    if (!initializer_) return found;
    for (const tf::NodeDef& node : initializer_->graph().nodes) found.push_back(&node);
    return initializer_->with_called(std::move(found));
  }

  /// What stops a call for the model's own outputs, other than its ops.
  std::vector<std::string> faults(bool fill_tables) const {
    std::vector<std::string> found;
    const std::lock_guard lock(mutex_);
    try {
      const bool has_initializer = initializer_ || !source.initializer_nodes.empty();
      if ((fill_tables || !has_initializer) && !initialized_) initialize();
    } catch (const Error& error) {
      found.emplace_back(error.what());
    }
    try {
      std::vector<std::string> fed;
      for (const auto* inputs : {&interface.inputs(), &interface.resource_inputs()}) {
        for (const tf::SignatureEntry& input : *inputs) fed.push_back(input.node);
      }
      const tf::GraphProgram program = tf::schedule(library.graph().nodes, fed, output_nodes({}));
      for (std::string& fault : tf::faults_in(program, library, initialized_ ? &state : nullptr))
        found.push_back(std::move(fault));
    } catch (const Error& error) {
      found.emplace_back(error.what());
    }
    return found;
  }

  /// Its graphs have been moved into `library` and `initializer_`.
  tf::ModelSource source;
  const tf::Library library;
  const tf::Interface interface;
  mutable tf::ModelState state;

 private:
  static constexpr std::size_t kMostEntries = 64;

  /// Runs nodes of a SavedModel for their effects.
  void run_setup(const std::vector<std::string>& nodes, std::vector<std::string> inputs = {},
                 tf::Values files = {}) const {
    add_assets(inputs, files);
    tf::Interpreter(library, state, false)
        .run(tf::schedule(library.graph().nodes, inputs, {}, nodes), std::move(files));
  }

  void add_assets(std::vector<std::string>& inputs, tf::Values& values) const {
    for (const tf::Asset& asset : source.assets) {
      if (std::find(inputs.begin(), inputs.end(), asset.node) != inputs.end()) continue;
      inputs.push_back(asset.node);
      values.emplace_back(tensor({asset.file}, Shape{}));
    }
  }

  /// `tf.saved_model.save` of a Keras 3 model restores a copy of each variable, and computes with the original.
  /// The copy's initializer, which reads the original, is all that links the two.
  void share_restored_copies() {
    const tf::NodeList& nodes = library.graph().nodes;
    const auto input_of = [&](const tf::NodeDef* node, std::string_view op, std::size_t input) -> const tf::NodeDef* {
      if (node == nullptr || node->op != op || input >= node->inputs.size()) return nullptr;
      const int found = nodes.find(tf::parse_output_name(node->inputs[input]).node);
      return found < 0 ? nullptr : &nodes[found];
    };
    for (const tf::NodeDef& node : nodes) {
      const tf::NodeDef* copy = input_of(&node, "AssignVariableOp", 0);
      const tf::NodeDef* original = input_of(input_of(&node, "AssignVariableOp", 1), "ReadVariableOp", 0);
      if (copy != nullptr && original != nullptr) state.rename(tf::resource_name(*copy), tf::resource_name(*original));
    }
  }

  void restore_variables() {
    state.assets_folder = source.folder + "/assets";
    if (source.restore_node.empty()) return;
    const PauseListeners pause;
    tf::TensorBundle checkpoint(source.folder + "/variables/variables");
    state.checkpoint = &checkpoint;
    run_setup({source.restore_node}, {source.checkpoint_input}, {tensor({std::string("variables")}, Shape{})});
    state.checkpoint = nullptr;
    share_restored_copies();
    for (const NamedTensor& variable : state.variables()) tf::mark_as_weight(variable.value);
  }

  /// Fills the lookup tables. This waits for the first call, so that any model can be inspected.
  void initialize() const {
    const PauseListeners pause;
    if (!source.initializer_nodes.empty()) run_setup(source.initializer_nodes);
    if (initializer_) {
      const tf::NodeList& nodes = initializer_->graph().nodes;
      std::vector<std::string> outputs;
      std::vector<std::string> effects;
      for (const tf::SignatureEntry& output : source.initializer_signature.outputs) outputs.push_back(output.node);
      for (const tf::NodeDef* node : tf::unread_nodes(nodes)) {
        if (node->op != "Placeholder") effects.push_back(node->name);
      }
      const tf::Values handles =
          tf::Interpreter(*initializer_, state, false).run(tf::schedule(nodes, {}, outputs, effects), {});
      for (std::size_t i = 0; i < handles.size(); ++i) {
        if (const auto id = source.initializer_signature.outputs[i].resource_id) resources_[*id] = handles[i];
      }
    }
    initialized_ = true;
    Replay::keep_effects();
  }

  std::vector<std::string> output_nodes(const std::vector<std::string>& names) const {
    std::vector<std::string> nodes;
    for (const std::string& name : names) nodes.push_back(interface.find_output(name));
    if (names.empty()) {
      for (const tf::SignatureEntry& output : interface.outputs()) nodes.push_back(output.node);
    }
    return nodes;
  }

  void require_all_inputs(const tf::GraphProgram& program) const {
    std::vector<std::string> missing;
    for (const tf::NodeDef* node : tf::nodes_of(program)) {
      if (node->op != "Placeholder" && node->op != "PlaceholderV2") continue;
      missing.push_back(node->name);
      for (const tf::SignatureEntry& input : interface.inputs()) {
        if (tf::parse_output_name(input.node).node == node->name) missing.back() = input.key;
      }
    }
    if (!missing.empty()) fail("the outputs need inputs that are missing: {}", join(missing));
  }

  std::shared_ptr<const Entry> make_entry(const std::vector<std::string>& input_names,
                                          const std::vector<std::string>& output_names) const {
    std::vector<tf::Interface::Input> inputs;
    std::vector<std::string> input_nodes;
    for (const std::string& name : input_names) {
      inputs.push_back(interface.find_input(name));
      input_nodes.push_back(inputs.back().node);
    }
    tf::Values captured;
    for (const tf::SignatureEntry& input : interface.resource_inputs()) {
      const auto found = resources_.find(*input.resource_id);
      if (found == resources_.end()) fail("the model's initializer does not make the resource '{}'", input.key);
      input_nodes.push_back(input.node);
      captured.push_back(found->second);
    }
    add_assets(input_nodes, captured);
    tf::GraphProgram program = tf::schedule(library.graph().nodes, input_nodes, output_nodes(output_names));
    require_all_inputs(program);
    return std::make_shared<const Entry>(*this, std::move(inputs), std::move(program), std::move(captured));
  }

  std::optional<tf::Library> initializer_;

  mutable std::mutex mutex_;
  mutable bool initialized_ = false;
  mutable std::map<std::int64_t, tf::Value> resources_;
  mutable std::map<std::pair<std::vector<std::string>, std::vector<std::string>>, std::shared_ptr<const Entry>>
      entries_;
};

GraphModel::GraphModel(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

GraphModel::GraphModel(io::ModelArtifacts artifacts)
    : impl_(std::make_shared<const Impl>(tf::source_from_artifacts(std::move(artifacts)))) {}

GraphModel load_graph_model(std::string_view url, const io::LoadOptions& options) {
  return GraphModel(std::make_shared<const GraphModel::Impl>(tf::source_from_url(url, options)));
}

GraphModel load_saved_model(std::string_view path, const SavedModelOptions& options) {
  return GraphModel(std::make_shared<const GraphModel::Impl>(tf::source_from_saved_model(path, options)));
}

std::vector<TensorInfo> GraphModel::inputs() const {
  std::vector<TensorInfo> infos;
  for (const tf::SignatureEntry& entry : impl_->interface.inputs()) infos.push_back(impl_->interface.describe(entry));
  return infos;
}

std::vector<TensorInfo> GraphModel::outputs() const {
  std::vector<TensorInfo> infos;
  for (const tf::SignatureEntry& entry : impl_->interface.outputs()) infos.push_back(impl_->interface.describe(entry));
  return infos;
}

TensorInfo GraphModel::input_info(std::string_view name) const { return impl_->interface.find_input(name).info; }

ModelOverview GraphModel::overview() const {
  ModelOverview summary{.kind = impl_->source.kind, .generated_by = impl_->source.generated_by};
  for (const NamedTensor& weight : weights()) summary.parameters += weight.value.size();
  const std::vector<const tf::NodeDef*> nodes = GraphInternals::nodes_of(*this);
  std::map<std::string_view, std::int64_t> counts;
  for (const tf::NodeDef* node : nodes) ++counts[node->op];
  for (const auto& [op, count] : counts) summary.ops.push_back({std::string(op), count});
  for (const auto& [op, node] : impl_->library.unsupported(nodes)) summary.unsupported.push_back(op);
  for (std::string& reason : tf::refusals_among(nodes)) summary.unsupported.push_back(std::move(reason));
  // If an op is missing, filling the tables would fail for that same reason, so it is not tried.
  for (std::string& reason : impl_->faults(summary.unsupported.empty()))
    summary.unsupported.push_back(std::move(reason));
  return summary;
}

Tensors GraphModel::predict(const Tensors& inputs) const {
  const std::vector<tf::SignatureEntry>& entries = impl_->interface.inputs();
  if (inputs.size() != entries.size()) {
    std::vector<std::string> keys;
    for (const tf::SignatureEntry& entry : entries) keys.push_back(entry.key);
    fail("the model takes {} inputs ({}), and got {}", entries.size(), join(keys), inputs.size());
  }
  NamedTensors named;
  for (const Tensor& input : inputs) named.push_back({entries[named.size()].key, input});
  return execute(named);
}

Tensor GraphModel::operator()(const Tensor& input) const {
  const std::size_t count = impl_->interface.outputs().size();
  if (count != 1) fail("the model has {} outputs, so it needs predict or execute", count);
  return predict({input})[0];
}

Tensors GraphModel::execute(const NamedTensors& inputs, const std::vector<std::string>& outputs) const {
  const auto entry = impl_->entry(inputs, outputs);
  return entry->executable.run(entry->checked(inputs));
}

std::string GraphModel::describe_plan(const NamedTensors& inputs, const std::vector<std::string>& outputs,
                                      PlanFormat format) const {
  const auto entry = impl_->entry(inputs, outputs);
  return entry->executable.describe(entry->checked(inputs), format);
}

std::vector<std::string> GraphModel::structured_output_keys() const {
  std::vector<std::string> keys;
  for (const Json& key : user_defined_metadata()["structuredOutputKeys"].items()) keys.push_back(key.as_string());
  return keys;
}

const Json& GraphModel::user_defined_metadata() const {
  static const Json none;
  return impl_->source.artifacts ? impl_->source.artifacts->user_defined_metadata : none;
}

NamedTensors GraphModel::weights() const {
  NamedTensors weights = impl_->state.variables();
  for (const tf::NodeDef* node : impl_->nodes()) {
    const tf::Attr* value = node->op == "Const" ? node->attr("value") : nullptr;
    if (value != nullptr && value->tensor.defined()) weights.push_back({node->name, value->tensor});
  }
  return weights;
}

GraphInternals GraphInternals::of(const GraphModel& model) {
  model.impl_->fill_tables();
  return {model.impl_->library.graph(), model.impl_->interface, model.impl_->state};
}

std::vector<const tf::NodeDef*> GraphInternals::nodes_of(const GraphModel& model) {
  std::vector<const tf::NodeDef*> nodes = model.impl_->nodes();
  for (const tf::NodeDef* node : model.impl_->initializer_nodes()) nodes.push_back(node);
  return nodes;
}

io::ModelArtifacts GraphModel::to_artifacts() const {
  if (impl_->is_saved_model())
    fail("a SavedModel cannot be saved as model.json as it is: copy its folder, or convert it with to_graph_model");
  return impl_->source.artifacts ? *impl_->source.artifacts : tf::graph_to_artifacts(impl_->library.graph());
}

io::ModelInfo GraphModel::save(std::string_view url, const io::SaveOptions& options) const {
  return io::save(to_artifacts(), url, options);
}

}  // namespace weft
