// Keras records a layer's application as a Python call. Here that becomes a list of sources, and the arguments that
// `LayerNode` and the "Op" layer describe.
#include <algorithm>
#include <set>
#include <unordered_map>

#include "layers/format/keras.h"
#include "layers/format/topology.h"
#include "layers/layer_state.h"

namespace weft::layer_impl {
namespace {

// Keras 2 writes a constant first argument as ["_CONSTANT_VALUE", -1, value].
bool is_constant(const Json& reference) { return reference.at(1).as_int() == -1; }

// Python's structures flatten with the keys of a dict in order.
std::vector<const Json*> parts_in_order(const Json& structure) {
  std::vector<const Json*> parts;
  if (structure.is_array()) {
    for (const Json& item : structure.items()) parts.push_back(&item);
  } else if (structure.is_object()) {
    std::vector<const Json::Member*> members;
    for (const Json::Member& member : structure.members()) members.push_back(&member);
    std::sort(members.begin(), members.end(), [](const auto* a, const auto* b) { return a->first < b->first; });
    for (const Json::Member* member : members) parts.push_back(&member->second);
  }
  return parts;
}

const Json* reference_in(const Json& value) {
  if (value["class_name"] == Json("__keras_tensor__")) return &value["config"].at("keras_history");
  return is_keras_reference(value) && !is_constant(value) ? &value : nullptr;
}

void collect_references(const Json& structure, Json::Array& references) {
  if (const Json* found = reference_in(structure)) {
    references.push_back(Json::array({found->at(0), found->at(1), found->at(2)}));
    return;
  }
  for (const Json* part : parts_in_order(structure)) collect_references(*part, references);
}

struct PythonCall {
  Json positional;
  Json keywords;

  explicit PythonCall(const Json& node) {
    if (node.contains("args")) {
      positional = node["args"];
      keywords = node["kwargs"];
      return;
    }
    // In Keras 2 the node is the first argument, and each of its tensors carries all the others.
    positional = Json::array({node});
    const Json* first = &node;
    while (!is_keras_reference(*first) && first->size() > 0) first = parts_in_order(*first)[0];
    keywords = (*first)[kReferenceArguments];
  }
};

class NodeImporter {
 public:
  explicit NodeImporter(Library origin) : origin_(origin) {}

  Json for_op(const PythonCall& call) {
    arguments_.set("args", with_markers(call.positional));
    for (const auto& [name, value] : call.keywords.members()) {
      if (name != "name") arguments_.set(name, with_markers(value));
    }
    return finish();
  }

  Json for_layer(const std::string& class_name, bool is_recurrent, PythonCall call) {
    const char* second = class_name == "Softmax"               ? "mask"
                         : class_name == "CategoryEncoding"    ? "count_weights"
                         : class_name == "ReversibleEmbedding" ? "reverse"
                         : is_recurrent                        ? "initial_state"
                                                               : nullptr;
    if (second != nullptr && call.positional.size() == 2) {
      call.keywords.set(second, call.positional.at(1));
      call.positional.mutable_items().pop_back();
    }
    // Keras 3 hands a recurrent layer its mask only if the sequences are its one argument that is a tensor.
    if (origin_ == Library::Keras3 && !call.keywords["initial_state"].is_null() && call.keywords["mask"].is_null()) {
      arguments_.set("ignore_mask", true);
    }
    collect_references(call.positional, sources_);
    for (const char* name : {"inputs", "sequences", "query", "value", "key", "initial_state", "states"}) {
      collect_references(call.keywords[name], sources_);
      if (call.keywords.contains(name)) call.keywords.erase(name);
    }
    for (const auto& [name, value] : call.keywords.members()) {
      if (name == "mask" && value.is_array() && !is_keras_reference(value)) {
        for (std::size_t i = 0; i < value.size(); ++i) pass(mask_argument(i), value[i]);
      } else if (name == "query_mask" || name == "value_mask" || name == "key_mask") {
        pass(mask_argument(name[0] == 'q' ? 0 : name[0] == 'v' ? 1 : 2), value);
      } else {
        pass(name, value);
      }
    }
    return finish();
  }

 private:
  static std::string mask_argument(std::size_t input) { return input == 0 ? "mask" : fmt::format("mask_{}", input); }

  void pass(const std::string& name, const Json& value) {
    if (reference_in(value) != nullptr) {
      arguments_.set(name, Json::object({{"input", sources_.size()}}));
      collect_references(value, sources_);
    } else if (!value.is_null()) {
      // No layer takes a constant for a tensor, and so this is refused by name.
      const bool is_tensor = (name.ends_with("mask") && !value.is_bool()) || name == "count_weights";
      arguments_.set(is_tensor ? "constant " + name : name, value);
    }
  }

  Json with_markers(const Json& value) {
    if (reference_in(value) != nullptr) {
      collect_references(value, sources_);
      return Json::object({{"tensor", sources_.size() - 1}});
    }
    if (is_keras_reference(value)) return value.at(2);
    Json copy = value.is_array() ? Json::array() : value.is_object() ? Json::object() : value;
    if (value.is_array()) {
      for (const Json& item : value.items()) copy.push_back(with_markers(item));
    } else if (value.is_object()) {
      for (const auto& [key, item] : value.members()) copy.mutable_members().emplace_back(key, with_markers(item));
    }
    return copy;
  }

  Json finish() {
    if (!sources_.empty()) sources_[0].push_back(std::move(arguments_));
    return Json::array(std::move(sources_));
  }

  Library origin_;
  Json::Array sources_;
  Json arguments_ = Json::object();
};

bool is_float_tensor(const Json& value) {
  return value["config"]["dtype"].is_string() && value["config"].get_string("dtype").find("float") != std::string::npos;
}

void collect_float_sources(const Json& structure, std::set<std::string>& names) {
  if (const Json* reference = reference_in(structure)) {
    if (is_float_tensor(structure)) names.insert(reference->at(0).as_string());
    return;
  }
  for (const Json* part : parts_in_order(structure)) collect_float_sources(*part, names);
}

/// `integers - 128.0` is a float, but JavaScript writes that constant as 128. Keras 3's record of the result's type
/// survives such a rewrite, and so does this option.
void mark_real_constants(Json::Array& layers) {
  std::set<std::string> give_floats;
  for (const Json& layer : layers) collect_float_sources(layer["inbound_nodes"], give_floats);
  for (Json& layer : layers) {
    const Json::Array& operands = layer["inbound_nodes"][std::size_t{0}]["args"].items();
    if (layer["class_name"] != Json("Op") || operands.size() != 2 || operands[0].is_number() == operands[1].is_number())
      continue;
    const Json& constant = operands[operands[0].is_number() ? 0 : 1];
    const bool is_real = !constant.is_integer() || give_floats.contains(layer.get_string("name", ""));
    if (is_real && std::none_of(operands.begin(), operands.end(), is_float_tensor))
      layer.find("config")->set("real_constants", true);
  }
}

}  // namespace

bool is_keras_reference(const Json& value) {
  return value.is_array() && (value.size() == 3 || value.size() == 4) && value.at(0).is_string() &&
         value.at(1).is_integer() && (value.at(2).is_integer() || value.at(1).as_int() == -1);
}

void import_keras_graph(Json& config, Library origin) {
  if (origin == Library::Keras3) mark_real_constants(config.find("layers")->mutable_items());
  std::unordered_map<std::string, std::string> classes;
  for (Json& layer : config.find("layers")->mutable_items()) {
    const std::string class_name = layer.get_string("class_name");
    classes[layer.get_string("name", "")] = class_name;
    const bool is_recurrent = class_name == "Bidirectional" || layer["config"].contains("go_backwards");
    Json nodes = Json::array();
    for (const Json& node : layer["inbound_nodes"].items()) {
      NodeImporter importer(origin);
      nodes.push_back(class_name == "Op" ? importer.for_op(PythonCall(node))
                                         : importer.for_layer(class_name, is_recurrent, PythonCall(node)));
    }
    layer.set("inbound_nodes", std::move(nodes));
  }
  for (const auto& [key, names] :
       {std::pair("input_layers", "input_keys"), std::pair("output_layers", "output_keys")}) {
    Json::Array references;
    collect_references(config[key], references);
    for (Json& reference : references) {
      // Keras 3 counts the applications of a nested functional model from 1 here, and from 0 everywhere else.
      const std::int64_t number = reference.at(1).as_int();
      if (origin == Library::Keras3 && number > 0 && classes[reference.at(0).as_string()] == "Functional") {
        reference.mutable_items()[1] = number - 1;
      }
    }
    if (config[key].is_object() && config[key].size() == references.size()) {
      std::vector<std::string> keys;
      for (const Json::Member& member : config[key].members()) keys.push_back(member.first);
      std::sort(keys.begin(), keys.end());
      config.set(names, Json::strings(keys));
    }
    config.set(key, Json::array(std::move(references)));
  }
}

}  // namespace weft::layer_impl
