#include "cli/train/training_files.h"

#include <algorithm>
#include <filesystem>

#include "cli/console.h"
#include "cli/model/files.h"
#include "io/atomic_file.h"
#include "io/url.h"
#include "layers/format/files.h"
#include "weft/layers/model.h"

namespace weft::cli {
namespace {

constexpr std::string_view kProgress = "weftProgress";

std::string labels_text(const std::vector<std::string>& classes) { return join(classes, "\n") + "\n"; }

bool holds_model(const std::string& url) {
  std::error_code ignored;
  if (const std::optional<std::string> path = io::local_path(url)) {
    return std::filesystem::exists(path->ends_with(".json") || is_keras_file(url) ? *path : *path + "/model.json",
                                   ignored);
  }
  const std::vector<io::StoredModel> stored =
      url.starts_with("store://") ? io::list_models() : std::vector<io::StoredModel>();
  return std::any_of(stored.begin(), stored.end(), [&](const io::StoredModel& model) { return model.url == url; });
}

void require_free_checkpoint(const TrainCommand& command, const std::string& checkpoint) {
  if (command.resume && (command.resume->empty() || is_same_place(*command.resume, checkpoint))) return;
  const bool is_also_the_result = is_same_place(checkpoint, command.save);
  if (!is_also_the_result) refuse_to_replace({command.model.url, command.model.weights}, checkpoint, "the checkpoint");
  if (!holds_model(checkpoint)) return;
  Json progress;
  try {
    progress = io::load(checkpoint, {.map_files = true}).user_defined_metadata[kProgress];
  } catch (const Error& error) {
    if (command.restart) return;
    fail_data("the checkpoint in {} cannot be read, and --restart replaces it: {}", checkpoint, error.what());
  }
  if (progress.is_null()) {
    if (is_also_the_result) return;
    fail_usage("{} holds a model that is not a checkpoint; give --checkpoint another folder", checkpoint);
  }
  if (command.restart || progress.get_bool("finished", false)) return;
  fail_usage("{} holds the checkpoint of an unfinished run. Add --resume to go on with it, or --restart to replace it",
             checkpoint);
}

}  // namespace

TrainingFiles::TrainingFiles(const TrainCommand& command) : checkpoint(command.checkpoint), report(command.report) {
  if (checkpoint.empty()) checkpoint = command.resume.value_or("");
  const std::filesystem::path path = io::local_path(command.save).value_or("");
  if (path.empty()) return;
  const bool names_file = path.extension() == ".json" || is_keras_file(command.save);
  // Several models in one folder each have their own files.
  const std::string stem = names_file && path.filename() != "model.json" ? path.stem().string() + "." : "";
  const std::string start = ((names_file ? path.parent_path() : path) / stem).string();
  if (checkpoint.empty() && !command.new_head) checkpoint = start + "checkpoint";
  if (report.empty()) report = start + "report.html";
  labels = start + "labels.txt";
}

void TrainingFiles::prepare(const TrainCommand& command, const std::vector<std::string>& classes) const {
  const DataSources& data = command.data;
  std::vector<std::string> inputs = {data.csv, data.validation_csv};
  for (const auto* files : {&data.x, &data.y, &data.validation_x, &data.validation_y}) {
    inputs.insert(inputs.end(), files->begin(), files->end());
  }
  refuse_to_replace(inputs, command.save, "--save");
  inputs.insert(inputs.end(), {command.model.url, command.model.weights});
  refuse_to_replace(inputs, command.log, "--log");
  refuse_to_replace(inputs, report, "--report");

  std::error_code error;
  if (!classes.empty() && std::filesystem::exists(labels, error) && !holds_model(command.save) &&
      io::read_bytes(labels) != labels_text(classes)) {
    fail_usage("{} names the classes of another model; give --save another folder", labels);
  }
  if (checkpoint.empty()) return;
  require_free_checkpoint(command, checkpoint);
  if (command.resume || !io::local_path(checkpoint)) return;
  std::filesystem::create_directories(*io::local_path(checkpoint), error);
  if (error) fail_data("{}: cannot make the folder: {}", checkpoint, error.message());
}

void TrainingFiles::write_labels(const std::vector<std::string>& classes) const {
  if (!labels.empty() && !classes.empty()) io::write_bytes(labels, labels_text(classes));
}

void TrainingFiles::mark_finished() const {
  if (checkpoint.empty() || !holds_model(checkpoint)) return;
  io::ModelArtifacts saved = io::load(checkpoint, {.map_files = true});
  Json* progress = saved.user_defined_metadata.find(kProgress);
  if (progress == nullptr) return;
  progress->set("finished", true);
  io::save(saved, checkpoint);
}

}  // namespace weft::cli
