// The child's side of protocol.h. Its input is a .keras archive or an HDF5 file.
#include <algorithm>

#include "core/text.h"
#include "keras_reader/answer.h"
#include "keras_reader/require.h"
#include "keras_reader/zip.h"
#include "platform/machine.h"
#include "weft/limits.h"

namespace weft::keras_reader {
namespace {

bool is_training_state(std::string_view path) {
  std::string key;
  for (const char c : lower_case(path) + '/') {
    if (c != '/' && c != '\\') {
      if (c != '_') key += c;
      continue;
    }
    if (key == "optimizer" || key.ends_with("metrics") || key == "losstracker" || key == "seedgenerator") return true;
    key.clear();
  }
  return false;
}

/// Where the HDF5 file lies in the input, unless it is compressed there.
using FileStart = std::optional<std::uint64_t>;

void send_state(const std::string& name, Hdf5File& file, const std::string& path, FileStart start, Answer& answer) {
  const auto place = start && platform::environment(kPlacesVariable) ? file.find(path) : std::nullopt;
  place ? answer.place(name, place->shape, *start + place->start) : answer.array(name, file.read(path));
}

void send_weights_by_folder(Hdf5File& file, FileStart start, Answer& answer) {
  for (const std::string& path : file.datasets()) {
    if (path.starts_with("optimizer/vars/")) send_state(path, file, path, start, answer);
    if (!is_training_state(path)) answer.array(path, file.read(path));
  }
}

// Keras splits a list that outgrows an attribute over several with numbers.
std::vector<std::string> long_list(Hdf5File& file, const std::string& group, const std::string& name) {
  std::vector<std::string> values = file.strings(group, name);
  for (int part = 0;; ++part) {
    const std::vector<std::string> more = file.strings(group, name + std::to_string(part));
    if (more.empty()) return values;
    values.insert(values.end(), more.begin(), more.end());
  }
}

void limit_for_hdf5(std::int64_t file_bytes) {
  constexpr std::int64_t kLibraryBytes = 256 << 20;
  const std::int64_t largest_dataset =
      std::min(limits().tensor_bytes, file_bytes * std::int64_t{kBestCompression * sizeof(float)});
  platform::limit_this_process(seconds_to_read(file_bytes), kLibraryBytes + 4 * (file_bytes + largest_dataset));
}

void send_h5(std::string_view bytes, Answer& answer) {
  limit_for_hdf5(std::ssize(bytes));
  Hdf5File file(bytes);
  for (const char* name : {"keras_version", "model_config", "training_config"}) {
    const std::vector<std::string> values = file.strings(".", name);
    if (!values.empty() && !values[0].empty()) answer.text(name, values[0]);
  }
  // The older layout has a group for each layer, which lists its weights by name.
  const std::string root = file.has_group("model_weights") ? "model_weights" : ".";
  const std::vector<std::string> layers = long_list(file, root, "layer_names");
  if (layers.empty()) send_weights_by_folder(file, 0, answer);
  for (const std::string& layer : layers) {
    const std::string group = root + "/" + layer;
    for (const std::string& name : long_list(file, group, "weight_names")) {
      answer.array(layer + "/" + name.substr(0, name.rfind(':')), file.read(group + "/" + name));
    }
  }
  if (!file.has_group("optimizer_weights")) return;
  // Under the names that a .keras file gives them.
  int number = 0;
  for (const std::string& name : long_list(file, "optimizer_weights", "weight_names"))
    send_state("optimizer/vars/" + std::to_string(number++), file, "optimizer_weights/" + name, 0, answer);
}

void send_archive(std::string_view bytes, Answer& answer) {
  require(bytes.starts_with("PK"), "this is neither a zip archive nor an HDF5 file{}",
          bytes.empty() ? ": it is empty" : "");
  const std::initializer_list<std::string_view> names = {"config.json", "metadata.json", kWeightsFile};
  const std::map<std::string, ZipEntry> entries = read_zip(bytes, names);
  for (const std::string_view name : names) {
    require(entries.contains(std::string(name)), "this is not a Keras model: the archive has no {}", name);
  }
  for (const auto& [name, entry] : entries) {
    if (name != kWeightsFile) answer.text(name, entry.contents);
  }
  const auto& [weights, start] = entries.at(std::string(kWeightsFile));
  limit_for_hdf5(std::ssize(weights));
  Hdf5File file(weights);
  send_weights_by_folder(file, start, answer);
}

void answer_parent(std::string_view input, const platform::ToParent& write) {
  Answer answer(write);
  try {
    input.starts_with("\x89HDF\r\n\x1a\n") ? send_h5(input, answer) : send_archive(input, answer);
    answer.begin(Record::End, "");
  } catch (const Error& error) {
    answer.begin(Record::Failure, error.what());
  }
}

/// The child is the parent's own program, started again. Priority 101 is the earliest, so this runs before the
/// program's own constructors, none of which may run in the child.
[[gnu::constructor(101)]] void take_over_in_child() {
  if (platform::environment(kChildVariable)) platform::serve_parent(answer_parent);
}

}  // namespace

void link_into_program() {}

}  // namespace weft::keras_reader
