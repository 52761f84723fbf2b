// Saves a model over an older one, such that the model file names whole and matching shards at every moment.
//
// Renaming the model file is the one step that changes the model. So the new shards are first written under names
// that the old model does not use. Once the model file has switched to those, they are linked to their plain names,
// and it switches again.
//
// No file is replaced or removed unless the old model alone needs it, or an interrupted save of this model left it.
#include <algorithm>
#include <functional>
#include <set>

#include "core/check.h"
#include "io/atomic_file.h"
#include "io/file.h"
#include "io/packed_model.h"
#include "io/shards_in_use.h"
#include "io/url.h"
#include "platform/paths.h"

namespace weft::io {
namespace {

constexpr std::string_view kStagedMark = ".staged-";

class FolderWriter {
 public:
  FolderWriter(const PackedModel& model, std::string file, const SaveOptions& options)
      : model_(model), options_(options), file_(std::move(file)), folder_(platform::folder_of(file_)) {
    name_ = platform::file_name(file_);
    stem_ = name_.substr(0, name_.rfind('.') + 1);
    if (name_ != "model.json") prefix_ = stem_;
  }

  ModelInfo write() {
    make_folders(folder_);
    const platform::FolderLock lock(folder_, platform::FolderLock::Mode::Write);
    const std::set<std::string> old_names = shards_named_by(file_);
    find_disposable(old_names);
    const std::vector<std::string> plain = free_names();
    const std::vector<std::string> staged = shard_names(prefix_, std::string(kStagedMark) + random_suffix());
    const std::vector<std::string>* names = old_names.empty() ? &plain : &staged;
    std::size_t document_bytes = 0;
    try {
      document_bytes = switch_to(*names, [&] { write_shards(*names); });
    } catch (...) {
      for (const std::string& name : written_) platform::remove_file(in_folder(name));
      throw;
    }
    // The model is saved. Where links or space are lacking, it keeps the longer names.
    if (names == &staged) {
      disposable_.insert(staged.begin(), staged.end());
      disposable_.insert(plain.begin(), plain.end());
      try {
        document_bytes = switch_to(plain, [&] { link_all(staged, plain); });
        names = &plain;
      } catch (const Error&) {
      }
    }
    for (const std::string& name : *names) disposable_.erase(name);
    for (const std::string& name : disposable_) platform::remove_file(in_folder(name));
    return model_info(std::time(nullptr), document_bytes, model_.weights.data.size());
  }

 private:
  std::string in_folder(const std::string& name) const { return folder_ + "/" + name; }

  std::vector<std::string> shard_names(const std::string& prefix, const std::string& mark = {}) const {
    const std::size_t bytes = model_.weights.data.size();
    const std::size_t count = bytes == 0 ? 1 : (bytes - 1) / options_.shard_bytes + 1;
    if (count == 1) return {fmt::format("{}weights{}.bin", prefix, mark)};
    std::vector<std::string> names;
    for (std::size_t i = 1; i <= count; ++i)
      names.push_back(fmt::format("{}group1-shard{}of{}{}.bin", prefix, i, count, mark));
    return names;
  }

  /// The usual names, unless a file that must stay has one of them.
  std::vector<std::string> free_names() const {
    const auto is_free = [&](const std::string& name) {
      return disposable_.contains(name) || !platform::link_status(in_folder(name)).exists();
    };
    std::vector<std::string> names = shard_names(prefix_);
    for (int number = 1; !std::all_of(names.begin(), names.end(), is_free); ++number) {
      names = shard_names(number == 1 ? stem_ : fmt::format("{}{}.", stem_, number));
    }
    return names;
  }

  /// A file whose name a person chose always stays.
  bool has_a_shards_name(std::string_view name) const {
    if (!name.starts_with(stem_) && !name.starts_with(prefix_ + "weights.") && !name.starts_with(prefix_ + "group")) {
      return false;
    }
    return name.find("weights.") != std::string_view::npos || name.find("-shard") != std::string_view::npos;
  }

  void find_disposable(std::set<std::string> own) {
    // A save that was killed after its first switch had claimed the plain names.
    for (const std::string& name : std::set(own)) {
      const std::size_t mark = name.find(kStagedMark);
      if (mark != std::string::npos) own.insert(name.substr(0, mark) + ".bin");
    }
    std::vector<std::string> entries;
    platform::list_folder(folder_, entries);  // If this fails, leftovers of earlier saves just stay.
    for (const std::string& name : entries) {
      if (name.starts_with(name_ + std::string(AtomicFile::kTemporaryMark))) {
        own.merge(shards_named_by(in_folder(name)));
        disposable_.insert(name);
      } else if (name.find(AtomicFile::kTemporaryMark) != std::string::npos ||
                 name.find(kStagedMark) != std::string::npos) {
        own.insert(name);
      }
    }
    std::erase_if(own, [&](const std::string& name) { return !has_a_shards_name(name); });
    if (own.empty()) return;
    for (const std::string& name : shards_of_other_models(file_)) own.erase(name);
    disposable_.merge(own);
  }

  void write_shards(const std::vector<std::string>& names) {
    const std::string_view data = model_.weights.data;
    for (std::size_t i = 0; i < names.size(); ++i) {
      AtomicFile shard(in_folder(names[i]));
      shard.write(data.substr(i * options_.shard_bytes, options_.shard_bytes));
      shard.commit();
      written_.push_back(names[i]);
      if (options_.on_progress) options_.on_progress((i + 1.0) / (names.size() + 1));
    }
  }

  /// The new model file is written before its shards are made, so that after a kill it tells whose they are.
  std::size_t switch_to(const std::vector<std::string>& names, const std::function<void()>& make_shards) const {
    const std::string document = model_.document(names);
    AtomicFile file(file_);
    file.write(document);
    make_shards();
    platform::sync_folder(folder_);
    file.commit();
    platform::sync_folder(folder_);
    return document.size();
  }

  void link_all(const std::vector<std::string>& from, const std::vector<std::string>& to) const {
    for (std::size_t i = 0; i < from.size(); ++i) {
      platform::remove_file(in_folder(to[i]));
      require_success(platform::make_hard_link(in_folder(from[i]), in_folder(to[i])), to[i], "link the file");
    }
  }

  const PackedModel& model_;
  const SaveOptions& options_;
  std::string file_;
  std::string folder_;
  std::string name_;
  /// The name without "json".
  std::string stem_;
  /// Keeps apart the shards of several models in one folder.
  std::string prefix_;
  /// The files that may be replaced, and are removed in the end unless the new model needs them.
  std::set<std::string> disposable_;
  std::vector<std::string> written_;
};

}  // namespace

ModelInfo write_folder(const PackedModel& model, const std::string& path, const SaveOptions& options) {
  if (path.empty()) fail("the path to save the model to is empty");
  Check{path}(options.shard_bytes > 0, "the size of a shard must be positive, got {}", options.shard_bytes);
  const bool names_file =
      has_extension(path, ".json") && platform::file_status(path).kind != platform::FileKind::Folder;
  return FolderWriter(model, names_file ? path : platform::join_path(path, "model.json"), options).write();
}

}  // namespace weft::io
