#include "io/store.h"

#include <sys/stat.h>

#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>

#include "core/check.h"
#include "io/atomic_file.h"
#include "io/file.h"
#include "io/url.h"

namespace weft::io {
namespace {

struct MemoryStore {
  struct Entry {
    std::shared_ptr<const PackedModel> model;
    ModelInfo info;
  };

  static MemoryStore& get() {
    static MemoryStore store;
    return store;
  }

  std::mutex mutex;
  std::map<std::string, Entry> entries;
};

std::string model_name(std::string_view url) {
  const std::string_view name = after_scheme(url);
  Check{url}(!name.empty(), "the model needs a name");
  return std::string(name);
}

std::string environment_text(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void list_stored(std::vector<StoredModel>& models) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::directory_iterator entry(store_folder(), error), end; !error && entry != end; entry.increment(error)) {
    const FolderLock lock(entry->path().string(), FolderLock::Mode::Read);
    struct stat status = {};
    if (stat((entry->path() / "model.json").c_str(), &status) != 0) continue;
    std::size_t weight_bytes = 0;
    std::error_code inner;
    for (fs::directory_iterator file(entry->path(), inner); !inner && file != end; file.increment(inner)) {
      struct stat shard = {};
      if (file->path().extension() == ".bin" && stat(file->path().c_str(), &shard) == 0) weight_bytes += shard.st_size;
    }
    models.push_back({.url = "store://" + percent_decode(entry->path().filename().string()),
                      .info = model_info(status.st_mtime, status.st_size, weight_bytes)});
  }
}

}  // namespace

std::shared_ptr<const PackedModel> memory_model(std::string_view url) {
  MemoryStore& store = MemoryStore::get();
  const std::lock_guard lock(store.mutex);
  const auto found = store.entries.find(model_name(url));
  Check{url}(found != store.entries.end(), "no model of this name is in memory");
  return found->second.model;
}

ModelInfo keep_in_memory(PackedModel model, std::string_view url) {
  ModelInfo info = model_info(std::time(nullptr), model.document({"weights.bin"}).size(), model.weights.data.size());
  MemoryStore& store = MemoryStore::get();
  const std::lock_guard lock(store.mutex);
  store.entries[model_name(url)] = {.model = std::make_shared<const PackedModel>(std::move(model)), .info = info};
  return info;
}

std::string store_folder() {
  if (std::string folder = environment_text("WEFT_STORE"); !folder.empty()) return folder;
  if (const std::string data = environment_text("XDG_DATA_HOME"); !data.empty()) return data + "/weft/models";
  const std::string home = environment_text("HOME");
  if (home.empty()) fail("the model store has no folder; set WEFT_STORE or HOME");
  return home + "/.local/share/weft/models";
}

std::string store_path(std::string_view url) {
  // With dots and slashes escaped, every name is one folder inside the store.
  const auto plain = [](unsigned char c) { return c < 0x80 && (std::isalnum(c) || c == '-' || c == '_'); };
  return store_folder() + "/" + percent_encode(model_name(url), plain);
}

std::string existing_store_path(std::string_view url) {
  std::string path = store_path(url);
  std::error_code ignored;
  Check{url}(std::filesystem::exists(path + "/model.json", ignored), "no model of this name is in {}", store_folder());
  return path;
}

std::vector<StoredModel> list_models() {
  std::vector<StoredModel> models;
  list_stored(models);
  MemoryStore& store = MemoryStore::get();
  const std::lock_guard lock(store.mutex);
  for (const auto& [name, entry] : store.entries) models.push_back({.url = "memory://" + name, .info = entry.info});
  std::sort(models.begin(), models.end(), [](const StoredModel& a, const StoredModel& b) { return a.url < b.url; });
  return models;
}

void remove_model(std::string_view url) {
  const Check check{url};
  if (scheme_of(url) == "memory") {
    MemoryStore& store = MemoryStore::get();
    const std::lock_guard lock(store.mutex);
    check(store.entries.erase(model_name(url)) > 0, "no model of this name is in memory");
    return;
  }
  check(scheme_of(url) == "store", "only models under store:// and memory:// can be removed");
  const std::string path = existing_store_path(url);
  const FolderLock lock(path, FolderLock::Mode::Write);
  std::error_code error;
  std::filesystem::remove(path + "/model.json", error);  // First, so that no half of a model is ever listed.
  if (!error) std::filesystem::remove_all(path, error);
  check(!error, "cannot remove {}: {}", path, error.message());
}

}  // namespace weft::io
