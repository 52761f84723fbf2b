#include "graph_model/format/saved_model.h"

#include <algorithm>

#include "core/check.h"
#include "graph_model/format/message.h"
#include "io/url.h"
#include "platform/paths.h"

namespace weft::tf {
namespace {

/// Every occurrence of a field that holds a string or a message.
std::vector<std::string_view> fields_numbered(std::string_view bytes, std::uint32_t field) {
  std::vector<std::string_view> found;
  for (Message message(bytes); message.next();) {
    if (message.field() == field) found.push_back(message.bytes());
  }
  return found;
}

std::string_view field_numbered(std::string_view bytes, std::uint32_t field) {
  const std::vector<std::string_view> found = fields_numbered(bytes, field);
  return found.empty() ? std::string_view() : found.back();
}

SignatureEntry proto_signature_entry(const Message& map) {
  enum { Name = 1, Type, Sizes };
  auto [key, info] = map.map_entry();
  SignatureEntry entry{.key = std::move(key)};
  for (Message message(info); message.next();) {
    if (message.field() == Name) entry.node = message.text();
    if (message.field() == Type) entry.type = data_type_from_number(message.integer());
    if (message.field() == Sizes) entry.shape = shape_from_proto(message.message());
  }
  return entry;
}

Signature proto_signature(std::string_view bytes) {
  enum { Input = 1, Output };
  Signature signature{.is_complete = true};
  for (Message message(bytes); message.next();) {
    if (message.field() == Input) signature.inputs.push_back(proto_signature_entry(message));
    if (message.field() == Output) signature.outputs.push_back(proto_signature_entry(message));
  }
  // A protobuf map has no order of its own.
  for (std::vector<SignatureEntry>* entries : {&signature.inputs, &signature.outputs}) {
    std::sort(entries->begin(), entries->end(), [](const auto& a, const auto& b) { return a.key < b.key; });
  }
  return signature;
}

Asset proto_asset(std::string_view bytes) {
  enum { TensorInfo = 1, File, TensorName = 1 };
  return {.node = std::string(field_numbered(field_numbered(bytes, TensorInfo), TensorName)),
          .file = std::string(field_numbered(bytes, File))};
}

/// TensorFlow 1 lists the initializer and the assets in collections.
void read_collection(const Message& map, MetaGraph& meta) {
  enum { NodeList = 1, AnyList = 5, Item = 1, AnyValue = 2 };
  const auto [name, collection] = map.map_entry();
  if (name == "saved_model_main_op" || name == "legacy_init_op") {
    for (const std::string_view node : fields_numbered(field_numbered(collection, NodeList), Item)) {
      meta.initializers.emplace_back(node);
    }
  } else if (name == "saved_model_assets") {
    for (const std::string_view any : fields_numbered(field_numbered(collection, AnyList), Item)) {
      meta.assets.push_back(proto_asset(field_numbered(any, AnyValue)));
    }
  }
}

MetaGraph proto_meta_graph(std::string_view bytes) {
  enum { Info = 1, Graph, Saver, Collection, SignatureMap, AssetFile };
  enum { Tag = 4, Version, CheckpointInput = 1, RestoreNode = 3 };
  MetaGraph meta;
  for (Message message(bytes); message.next();) {
    if (message.field() == Info) {
      for (const std::string_view tag : fields_numbered(message.bytes(), Tag)) meta.tags.emplace_back(tag);
      meta.tensorflow_version = field_numbered(message.bytes(), Version);
    }
    if (message.field() == Graph) meta.graph = message.bytes();
    if (message.field() == Saver) {
      meta.checkpoint_input = field_numbered(message.bytes(), CheckpointInput);
      meta.restore_node = field_numbered(message.bytes(), RestoreNode);
    }
    if (message.field() == Collection) read_collection(message, meta);
    if (message.field() == AssetFile) meta.assets.push_back(proto_asset(message.bytes()));
    if (message.field() == SignatureMap) {
      const auto [name, signature] = message.map_entry();
      meta.signatures[name] = proto_signature(signature);
    }
  }
  if (const auto initializer = meta.signatures.extract("__saved_model_init_op")) {
    meta.initializers.clear();
    for (const SignatureEntry& output : initializer.mapped().outputs) meta.initializers.push_back(output.node);
  }
  return meta;
}

}  // namespace

SavedModelFile read_saved_model(std::string_view path) {
  const std::optional<std::string> local = io::local_path(path);
  Check{path}(local.has_value(), "a SavedModel must be a folder on this machine");
  const bool names_file = platform::file_status(*local).kind == platform::FileKind::Regular || local->ends_with(".pb");
  const std::string location = names_file ? *local : platform::join_path(*local, "saved_model.pb");
  SavedModelFile file{.folder = platform::folder_of(location), .path = location, .bytes = io::read_file(location)};
  io::refuse_placeholder(file.bytes.view, file.path);
  try {
    constexpr std::uint32_t kMetaGraphField = 2;
    for (const std::string_view bytes : fields_numbered(file.bytes.view, kMetaGraphField)) {
      file.meta_graphs.push_back(proto_meta_graph(bytes));
    }
    if (file.meta_graphs.empty()) fail("it is empty, or not a SavedModel: it holds no graph");
  } catch (const Error& error) {
    Check{file.path}.fail("{}", error.what());
  }
  return file;
}

}  // namespace weft::tf
