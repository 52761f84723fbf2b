// Saves a model over an older one, such that the model file names whole and matching shards at every moment.
//
// Renaming the model file is the one step that changes the model. So the new shards are first written under names
// that the old model does not use. Once the model file has switched to those, they are linked to their plain names,
// and it switches again.
#include <unistd.h>

#include <filesystem>
#include <set>

#include "core/check.h"
#include "io/atomic_file.h"
#include "io/file.h"
#include "io/packed_model.h"
#include "io/url.h"

namespace weft::io {
namespace {

constexpr std::string_view kStagedMark = ".staged-";

class FolderWriter {
 public:
  FolderWriter(const PackedModel& model, std::string file, const SaveOptions& options)
      : model_(model), options_(options), file_(std::move(file)), folder_(folder_of(file_)) {
    const std::filesystem::path path(file_);
    name_ = path.filename().string();
    if (name_ != "model.json") prefix_ = path.stem().string() + ".";
  }

  ModelInfo write() {
    make_folders(folder_);
    const FolderLock lock(folder_, FolderLock::Mode::Write);
    const std::vector<std::string> old_names = names_in_use();
    const std::vector<std::string> plain = shard_names("");
    const std::vector<std::string> staged = shard_names(std::string(kStagedMark) + random_suffix());
    const std::vector<std::string>* names = old_names.empty() ? &plain : &staged;

    std::size_t document_bytes = 0;
    try {
      write_shards(*names);
      document_bytes = switch_to(*names);
    } catch (...) {
      for (const std::string& name : written_) unlink(in_folder(name).c_str());
      throw;
    }
    // The model is saved. Where links or space are lacking, it keeps the longer names.
    if (names == &staged && link_all(staged, plain)) {
      try {
        document_bytes = switch_to(plain);
        names = &plain;
      } catch (const Error&) {
      }
    }
    remove_leftovers(old_names, *names);
    return model_info(std::time(nullptr), document_bytes, model_.weights.data.size());
  }

 private:
  std::string in_folder(const std::string& name) const { return folder_ + "/" + name; }

  std::vector<std::string> shard_names(const std::string& mark) const {
    const std::size_t bytes = model_.weights.data.size();
    const std::size_t count = bytes == 0 ? 1 : (bytes - 1) / options_.shard_bytes + 1;
    if (count == 1) return {fmt::format("{}weights{}.bin", prefix_, mark)};
    std::vector<std::string> names;
    for (std::size_t i = 1; i <= count; ++i)
      names.push_back(fmt::format("{}group1-shard{}of{}{}.bin", prefix_, i, count, mark));
    return names;
  }

  /// The shards of the model that is there now, if there is one.
  std::vector<std::string> names_in_use() const {
    std::vector<std::string> names;
    try {
      const Json old = read_json(file_);
      for (const Json& group : old["weightsManifest"].items()) {
        for (const Json& path : group["paths"].items()) {
          names.push_back(std::filesystem::path(path.as_string()).lexically_normal().string());
        }
      }
    } catch (const Error&) {
      // What cannot be loaded need not be kept whole.
    }
    return names;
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

  std::size_t switch_to(const std::vector<std::string>& names) const {
    const std::string document = model_.document(names);
    AtomicFile file(file_);
    file.write(document);
    sync_folder(folder_);
    file.commit();
    sync_folder(folder_);
    return document.size();
  }

  bool link_all(const std::vector<std::string>& from, const std::vector<std::string>& to) const {
    for (std::size_t i = 0; i < from.size(); ++i) {
      unlink(in_folder(to[i]).c_str());
      if (link(in_folder(from[i]).c_str(), in_folder(to[i]).c_str()) != 0) return false;
    }
    return true;
  }

  /// Removes the old model's shards and what interrupted saves left, but no file whose name a person chose.
  void remove_leftovers(const std::vector<std::string>& old_names, const std::vector<std::string>& new_names) const {
    const std::set<std::string> old(old_names.begin(), old_names.end());
    const std::set<std::string> kept(new_names.begin(), new_names.end());
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder_, error), end; !error && entry != end;
         entry.increment(error)) {
      const std::string name = entry->path().filename().string();
      const bool is_shard = name.starts_with(prefix_ + "weights.") ||
                            (name.starts_with(prefix_ + "group") && name.find("-shard") != std::string::npos);
      const bool is_partial = name.find(AtomicFile::kTemporaryMark) != std::string::npos;
      const bool is_stale = is_shard ? is_partial || old.contains(name) || name.find(kStagedMark) != std::string::npos
                                     : is_partial && name.starts_with(name_);
      if (is_stale && !kept.contains(name)) unlink(in_folder(name).c_str());
    }
  }

  const PackedModel& model_;
  const SaveOptions& options_;
  std::string file_;
  std::string folder_;
  std::string name_;
  /// Keeps apart the shards of several models in one folder.
  std::string prefix_;
  std::vector<std::string> written_;
};

}  // namespace

ModelInfo write_folder(const PackedModel& model, const std::string& path, const SaveOptions& options) {
  if (path.empty()) fail("the path to save the model to is empty");
  Check{path}(options.shard_bytes > 0, "the size of a shard must be positive, got {}", options.shard_bytes);
  std::error_code ignored;
  const bool names_file = has_extension(path, ".json") && !std::filesystem::is_directory(path, ignored);
  return FolderWriter(model, names_file ? path : (std::filesystem::path(path) / "model.json").string(), options)
      .write();
}

}  // namespace weft::io
