#include "tflite/tflite_model.h"

#include "core/check.h"
#include "io/url.h"
#include "tflite/format/reader.h"
#include "tflite/import.h"

namespace weft::tflite {
namespace {

ModelBytes open_bytes(std::string_view url, const io::LoadOptions& options) {
  const std::optional<std::string> path = io::local_path(url);
  if (!path) return ModelBytes(io::fetch(url, options.http, options.on_progress));
  const auto file = std::make_shared<const io::InputFile>(*path);
  return file->is_regular() ? ModelBytes(file, options.map_files) : ModelBytes(io::own_bytes(file->read_rest()));
}

void require_identifier(ModelBytes& bytes, std::string_view url) {
  const Check check{url};
  std::string head(std::min<std::uint64_t>(bytes.size(), 512), '\0');
  bytes.read({0, head.size()}, head.data());
  if (has_identifier(head)) return;
  io::refuse_placeholder(head, url);
  check(head.size() >= 8, "truncated: it has only {} bytes", head.size());
  check(head.find("PK\3\4") > 4, "this is a ZIP archive, such as a MediaPipe task; unzip it to get its models");
  check.fail("this is not a TFLite model: it lacks the identifier TFL3");
}

std::shared_ptr<runner::DataflowModel> model_named(std::string_view source, ModelBytes bytes) {
  require_identifier(bytes, source);
  try {
    runner::ModelDefinition definition = import_model(std::make_shared<const ModelDef>(read_model_def(bytes)));
    definition.source = source;
    return std::make_shared<runner::DataflowModel>(std::move(definition));
  } catch (const Error& error) {
    Check{source}.fail("{}", error.what());
  }
}

}  // namespace

bool is_model_url(std::string_view url) { return io::has_extension(url, ".tflite") || io::has_extension(url, ".lite"); }

bool is_model(std::string_view bytes) { return has_identifier(bytes); }

std::shared_ptr<runner::DataflowModel> read_model(std::string_view url, const io::LoadOptions& options) {
  auto model = model_named(without_query(url), open_bytes(url, options));
  if (options.on_progress) options.on_progress(1);
  return model;
}

std::shared_ptr<runner::DataflowModel> model_from_bytes(std::string_view bytes) {
  return model_named("TFLite model", ModelBytes(io::Bytes{bytes, nullptr}));
}

}  // namespace weft::tflite
