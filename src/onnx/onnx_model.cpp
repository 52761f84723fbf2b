#include "onnx/onnx_model.h"

#include "core/check.h"
#include "io/url.h"
#include "onnx/format/weight_files.h"
#include "onnx/importer.h"
#include "platform/paths.h"

namespace weft::onnx {
namespace {

/// Puts the file's name before the message of any error.
template <class Parse>
std::shared_ptr<runner::DataflowModel> model_named(std::string_view source, const Parse& parse) {
  try {
    runner::ModelDefinition definition = import_model(parse());
    definition.source = source;
    return std::make_shared<runner::DataflowModel>(std::move(definition));
  } catch (const Error& error) {
    Check{source}.fail("{}", error.what());
  }
}

void refuse_other_files(std::string_view head, std::string_view source) {
  Check{source}(!head.empty(), "the file is empty");
  io::refuse_placeholder(head, source);
  Check{source}(head.size() < 8 || head.substr(4, 4) != "ORTM",
                "this is in ONNX Runtime's own format; use the .onnx file that it was made from");
}

bool folder_holds(const std::string& folder, std::string_view name) {
  return platform::file_status(platform::join_path(folder, name)).exists();
}

}  // namespace

bool is_model_url(std::string_view url) {
  const std::optional<std::string> path = io::local_path(url);
  if (path && folder_holds(*path, "model.json")) return false;
  return io::has_extension(url, ".onnx") || (path && folder_holds(*path, "model.onnx"));
}

std::shared_ptr<runner::DataflowModel> read_model(std::string_view url, const io::LoadOptions& options) {
  std::optional<std::string> path = io::local_path(url);
  if (path && folder_holds(*path, "model.onnx")) path = platform::join_path(*path, "model.onnx");
  const std::string location = path.value_or(std::string(url)), source(without_query(location));
  const auto file = path ? std::make_shared<const io::InputFile>(*path) : nullptr;
  const bool has_skeleton = file != nullptr && file->is_regular();
  constexpr std::size_t kHeadBytes = 512;
  io::Bytes bytes = has_skeleton      ? file->read(0, std::min(file->size(), kHeadBytes))
                    : file != nullptr ? io::own_bytes(file->read_rest())
                                      : io::fetch(url, options.http, options.on_progress);
  refuse_other_files(bytes.view, source);
  auto model = model_named(source, [&] {
    WeightFiles files(location, options, has_skeleton ? file : nullptr);
    if (has_skeleton) bytes = io::own_bytes(skeleton_of(*file));
    return parse_model(bytes.view, files);
  });
  if (options.on_progress) options.on_progress(1);
  return model;
}

std::shared_ptr<runner::DataflowModel> model_from_bytes(std::string_view bytes, const OnnxExternalData& external_data) {
  constexpr std::string_view kSource = "ONNX model";
  refuse_other_files(bytes, kSource);
  return model_named(kSource, [&] {
    WeightFiles files(external_data);
    return parse_model(bytes, files);
  });
}

}  // namespace weft::onnx

namespace weft {

std::shared_ptr<Model> load_onnx_model(std::string_view url, const io::LoadOptions& options) {
  const auto model = onnx::read_model(url, options);
  model->require_runnable();
  return model;
}

std::shared_ptr<Model> onnx_model_from_bytes(std::string_view bytes, const OnnxExternalData& external_data) {
  const auto model = onnx::model_from_bytes(bytes, external_data);
  model->require_runnable();
  return model;
}

}  // namespace weft
