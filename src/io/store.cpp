#include "io/store.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>

#include "core/check.h"
#include "io/atomic_file.h"
#include "io/file.h"
#include "io/url.h"
#include "platform/machine.h"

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

void list_stored(std::vector<StoredModel>& models) {
  const std::string store = store_folder();
  std::vector<std::string> names;
  platform::list_folder(store, names);  // The folder is missing until the first save.
  for (const std::string& name : names) {
    const std::string folder = store + "/" + name;
    const platform::FolderLock lock(folder, platform::FolderLock::Mode::Read);
    const platform::FileStatus model = platform::file_status(folder + "/model.json");
    if (!model.exists()) continue;
    std::size_t weight_bytes = 0;
    std::vector<std::string> files;
    require_success(platform::list_folder(folder, files), folder, "list the folder");
    for (const std::string& file : files) {
      if (file.ends_with(".bin")) weight_bytes += platform::file_status(folder + "/" + file).size;
    }
    models.push_back({.url = "store://" + percent_decode(name),
                      .info = model_info(model.modified_ns / 1'000'000'000, model.size, weight_bytes)});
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
  if (std::string folder = platform::environment("WEFT_STORE").value_or(""); !folder.empty()) return folder;
  const std::string data = platform::user_data_folder();
  if (data.empty()) fail("the model store has no folder; set WEFT_STORE or HOME");
  return data + "/weft/models";
}

std::string store_path(std::string_view url) {
  // With dots and slashes escaped, every name is one folder inside the store.
  const auto plain = [](unsigned char c) {
    if (platform::kNamesIgnoreCase && std::isupper(c)) return false;
    return c < 0x80 && (std::isalnum(c) || c == '-' || c == '_');
  };
  return store_folder() + "/" + percent_encode(model_name(url), plain);
}

std::string existing_store_path(std::string_view url) {
  std::string path = store_path(url);
  Check{url}(platform::file_status(path + "/model.json").exists(), "no model of this name is in {}", store_folder());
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
  const platform::FolderLock lock(path, platform::FolderLock::Mode::Write);
  // The model file goes first, so that a half-removed model is never listed.
  std::error_code error = platform::remove_file(path + "/model.json");
  if (!error) error = platform::remove_folder(path);
  check(!error, "cannot remove {}: {}", path, error.message());
}

}  // namespace weft::io
