#include "graph_model/model_source.h"

#include <algorithm>

#include "graph_model/format/graph_json.h"
#include "graph_model/format/graph_proto.h"
#include "graph_model/run/op_call.h"
#include "io/file.h"
#include "io/url.h"
#include "platform/paths.h"

namespace weft::tf {
namespace {

bool local_file_exists(std::string_view url) {
  const std::optional<std::string> path = io::local_path(url);
  return path && platform::file_status(*path).kind == platform::FileKind::Regular;
}

/// Runs `read`, and puts the file's name before the message of any error.
template <class Read>
auto reading(std::string_view file, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    Check{file}.fail("{}", error.what());
  }
}

ModelSource source_from_graph_def(const std::string& url, const io::LoadOptions& options) {
  const io::Bytes bytes = io::fetch(url, options.http);
  io::refuse_placeholder(bytes.view, url);
  // A GraphDef starts with a node, and a SavedModel with the integer of its schema's version.
  if (bytes.view.starts_with('\x08')) return source_from_saved_model(url, {});
  ModelSource source{.kind = "graph model (binary GraphDef)",
                     .graph = reading(url, [&] { return graph_from_proto(bytes.view); })};

  // TF.js's converter empties every constant, whereas TensorFlow empties only those that are all zeros.
  const auto constants = source.graph.constants();
  std::int64_t filled = 0, emptied = 0;
  for (const auto& [node, value] : constants) {
    const bool has_no_elements = value->kind == Attr::Kind::Tensor && value->shapes[0]->elements() == 0;
    filled += value->tensor.defined();
    emptied += !value->tensor.defined() && !has_no_elements && dtype_for(value->type());
  }
  const std::string manifest = io::sibling(url, "weights_manifest.json");
  if (emptied > 0 && (filled == 0 || local_file_exists(manifest))) {
    const std::vector<io::Weight> weights = io::load_weights(io::read_json(manifest, options.http), manifest, options);
    reading(manifest, [&] { bind_weights(source.graph, weights); });
  } else {
    reading(url, [&] { bind_zeros(source.graph); });
  }
  return source;
}

const MetaGraph& meta_graph_with_tags(const SavedModelFile& file, const std::vector<std::string>& tags) {
  std::vector<std::string> offered;
  for (const MetaGraph& meta : file.meta_graphs) {
    if (std::is_permutation(tags.begin(), tags.end(), meta.tags.begin(), meta.tags.end())) return meta;
    offered.push_back("[" + join(meta.tags) + "]");
  }
  Check{file.path}.fail("no graph has the tags [{}]. Its graphs have {}", join(tags), join(offered));
}

std::vector<SignatureTensor> signature_tensors(const std::vector<SignatureEntry>& entries) {
  std::vector<SignatureTensor> tensors;
  for (const SignatureEntry& entry : entries) {
    tensors.push_back(
        {.info = {.name = entry.key, .shape = entry.shape, .dtype = dtype_for(entry.type).value_or(DType::Float32)},
         .node = entry.node,
         .tensorflow_dtype = std::string(name_of(entry.type))});
  }
  return tensors;
}

}  // namespace

ModelSource source_from_artifacts(io::ModelArtifacts artifacts) {
  const Json& old_signature = artifacts.user_defined_metadata["signature"];
  ModelSource source{.kind = "graph model",
                     .generated_by = artifacts.generated_by,
                     .graph = graph_from_json(artifacts.topology),
                     .signature = signature_from_json(old_signature.is_object() ? old_signature : artifacts.signature),
                     .initializer_signature = signature_from_json(artifacts.initializer_signature)};
  bind_weights(source.graph, artifacts.weights);
  if (artifacts.model_initializer.contains("node")) {
    source.initializer = graph_from_json(artifacts.model_initializer);
    bind_weights(*source.initializer, artifacts.weights);
  }
  source.artifacts = std::move(artifacts);
  return source;
}

ModelSource source_from_saved_model(std::string_view path, const SavedModelOptions& options) {
  const SavedModelFile file = read_saved_model(path);
  const MetaGraph& meta = meta_graph_with_tags(file, options.tags);
  auto signature = meta.signatures.find(options.signature);
  if (signature == meta.signatures.end()) {
    std::vector<std::string> names;
    for (const auto& [name, unused] : meta.signatures) names.push_back(name);
    Check{file.path}(names.size() == 1 && options.signature == SavedModelOptions().signature,
                     "there is no signature '{}'. It has: {}", options.signature, names.empty() ? "none" : join(names));
    signature = meta.signatures.begin();
  }
  for (const auto* entries : {&signature->second.inputs, &signature->second.outputs}) {
    for (const SignatureEntry& entry : *entries) {
      Check{file.path}(!entry.node.empty(), "'{}' is a sparse or ragged tensor, which a signature cannot have here",
                       entry.key);
    }
  }
  ModelSource source{.kind = "SavedModel",
                     .generated_by = meta.tensorflow_version,
                     .graph = reading(file.path, [&] { return graph_from_proto(meta.graph); }),
                     .signature = signature->second,
                     .folder = file.folder,
                     .restore_node = meta.restore_node,
                     .checkpoint_input = meta.checkpoint_input,
                     .initializer_nodes = meta.initializers,
                     .assets = meta.assets};
  reading(file.path, [&] { bind_zeros(source.graph); });
  return source;
}

std::optional<std::string> protobuf_file(std::string_view url) {
  const std::string_view name = without_query(url);
  const std::optional<std::string> path = io::local_path(url);
  if (path && !local_file_exists(*path + "/model.json")) {
    for (const char* file : {"saved_model.pb", "tensorflowjs_model.pb"}) {
      std::string candidate = platform::join_path(*path, file);
      if (local_file_exists(candidate)) return candidate;
    }
  }
  if (name.size() >= 3 && equal_ignoring_case(name.substr(name.size() - 3), ".pb")) return std::string(url);
  return std::nullopt;
}

ModelSource source_from_url(std::string_view url, const io::LoadOptions& options) {
  if (const std::optional<std::string> file = protobuf_file(url)) return source_from_graph_def(*file, options);
  io::ModelArtifacts artifacts = io::load(url, options);
  return reading(url, [&] { return source_from_artifacts(std::move(artifacts)); });
}

}  // namespace weft::tf

namespace weft {

std::vector<MetaGraphInfo> saved_model_meta_graphs(std::string_view path) {
  const tf::SavedModelFile file = tf::read_saved_model(path);
  std::vector<MetaGraphInfo> graphs;
  for (const tf::MetaGraph& meta : file.meta_graphs) {
    graphs.push_back({.tags = meta.tags});
    for (const auto& [name, signature] : meta.signatures) {
      graphs.back().signatures.push_back({.name = name,
                                          .inputs = tf::signature_tensors(signature.inputs),
                                          .outputs = tf::signature_tensors(signature.outputs)});
    }
  }
  return graphs;
}

}  // namespace weft
