// Sends each URL to what loads or saves its scheme.
#include <map>
#include <mutex>

#include "core/check.h"
#include "io/store.h"
#include "io/url.h"
#include "platform/files.h"
#include "platform/paths.h"

namespace weft::io {
namespace {

struct SchemeRegistry {
  static SchemeRegistry& get() {
    static SchemeRegistry registry;
    return registry;
  }

  std::mutex mutex;
  std::map<std::string, Handler> handlers;
};

bool is_built_in(const std::string& scheme) {
  return scheme.empty() || scheme == "file" || scheme == "http" || scheme == "https" || scheme == "memory" ||
         scheme == "store";
}

/// Empty for a scheme that is built in.
std::optional<Handler> registered_handler(std::string_view url) {
  const std::string scheme = scheme_of(url);
  if (is_built_in(scheme)) return std::nullopt;
  SchemeRegistry& registry = SchemeRegistry::get();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.handlers.find(scheme);
  Check{url}(found != registry.handlers.end(), "unknown scheme {}://; there are file, http, https, memory and store",
             scheme);
  return found->second;
}

std::string readable_url(std::string_view url) {
  return scheme_of(url) == "store" ? existing_store_path(url) : std::string(url);
}

ModelInfo write_packed(PackedModel model, std::string_view url, const SaveOptions& options) {
  if (scheme_of(url) == "memory") return keep_in_memory(std::move(model), url);
  if (is_http(url)) return upload(model, url, options);
  return write_folder(model, scheme_of(url) == "store" ? store_path(url) : *local_path(url), options);
}

/// The real path of as much as exists, and then the rest.
std::string resolved_path(const std::string& path) {
  if (std::optional<std::string> real = platform::real_path(path)) return *real;
  const std::string folder = platform::folder_of(path);
  if (folder == path) return path;
  return platform::normal_path(platform::join_path(resolved_path(folder), platform::file_name(path)));
}

/// Equal for two URLs of one model.
std::string model_identity(std::string_view url) {
  const std::string scheme = scheme_of(url);
  const std::optional<std::string> path = scheme == "store" ? store_path(url) : local_path(url);
  if (!path) return scheme + "://" + std::string(after_scheme(url));
  return resolved_path(has_extension(*path, ".json") ? *path : platform::join_path(*path, "model.json"));
}

}  // namespace

void register_scheme(std::string_view scheme, Handler handler) {
  const std::string name = scheme_of(std::string(scheme) + "://");
  const Check check{"register_scheme"};
  check(!name.empty() && name.size() == scheme.size(), "'{}' is not the name of a scheme, such as 's3'", scheme);
  check(!is_built_in(name), "{}:// is built in", name);
  SchemeRegistry& registry = SchemeRegistry::get();
  const std::lock_guard lock(registry.mutex);
  if (handler.load || handler.save) {
    registry.handlers[name] = std::move(handler);
  } else {
    registry.handlers.erase(name);
  }
}

ModelArtifacts load(std::string_view url, const LoadOptions& options) {
  if (const auto handler = registered_handler(url)) {
    Check{url}(handler->load != nullptr, "the handler of this scheme cannot load");
    return handler->load(url, options);
  }
  if (scheme_of(url) != "memory") return read_artifacts(readable_url(url), options);
  ModelArtifacts artifacts = unpack(*memory_model(url));
  if (options.on_progress) options.on_progress(1);
  return artifacts;
}

ModelInfo save(const ModelArtifacts& artifacts, std::string_view url, const SaveOptions& options) {
  const auto handler = registered_handler(url);
  Check{url}(!handler || handler->save != nullptr, "the handler of this scheme cannot save");
  PackedModel model = pack(artifacts, options.quantization);
  if (handler) {
    handler->save(artifacts, url, options);
    return model_info(std::time(nullptr), model.document({"weights.bin"}).size(), model.weights.data.size());
  }
  ModelInfo info = write_packed(std::move(model), url, options);
  if (options.on_progress) options.on_progress(1);
  return info;
}

ModelInfo copy_model(std::string_view from, std::string_view to) {
  Check{from}(model_identity(from) != model_identity(to), "the source and the destination are the same");
  if (registered_handler(from) || registered_handler(to)) return save(load(from), to);
  return write_packed(scheme_of(from) == "memory" ? *memory_model(from) : read_packed(readable_url(from)), to, {});
}

ModelInfo move_model(std::string_view from, std::string_view to) {
  const Check check{from};
  const std::string scheme = scheme_of(from);
  check(scheme == "store" || scheme == "memory", "only models under store:// and memory:// can be moved");
  check(scheme != "store" || model_identity(from) == model_identity(to) ||
            !model_identity(to).starts_with(sibling(model_identity(from), "")),
        "the destination {} is inside the model's own folder", to);
  ModelInfo info = copy_model(from, to);
  remove_model(from);
  return info;
}

}  // namespace weft::io
