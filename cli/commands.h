// Each command: its arguments, and the function that carries it out.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/options.h"

namespace weft::cli {

struct RunCommand {
  ModelOptions model;
  CallArguments call;
  std::string out_dir;
  int top = 0;
  std::string labels;
  std::string image;
  bool show = false;
  /// Empty, or the values that become black and white.
  std::vector<float> image_range;
  /// A CSV file, or "-" for stdout.
  std::string predictions;
  bool quiet = false;

  void operator()() const;
};

struct InspectCommand {
  ModelOptions model;
  CallArguments call;
  /// Empty, "text" or "dot".
  std::string plan;
  bool json = false;

  void operator()() const;
};

struct BenchCommand {
  ModelOptions model;
  CallArguments call;
  /// 0 repeats for `seconds`.
  int runs = 0;
  double seconds = 1;
  bool json = false;
  bool profile = false;
  std::string trace;

  bool train = false;
  std::vector<std::string> x;
  std::vector<std::string> y;
  std::int64_t batch_size = 32;
  ObjectiveOptions objective;

  void operator()() const;
};

struct DataSources {
  std::vector<std::string> x;
  std::vector<std::string> y;

  std::string csv;
  std::vector<std::string> labels;
  TableFlags table;

  std::string images;
  PictureFlags picture;

  std::optional<double> validation_split;
  std::vector<std::string> validation_x;
  std::vector<std::string> validation_y;
  std::string validation_csv;
  std::string validation_images;
};

struct TrainCommand {
  /// With no URL, a model is made for the table.
  ModelOptions model;
  DataSources data;
  ObjectiveOptions objective;
  /// Whether a table's numbers are scaled. By default they are for a model that has yet to learn.
  std::optional<bool> normalize;
  bool init_lora = false;
  bool new_head = false;
  std::string base_output;
  std::vector<std::string> class_weights;
  std::optional<std::int64_t> epochs;
  std::int64_t batch_size = 32;
  bool no_shuffle = false;
  std::uint64_t seed = 0;
  std::optional<std::int64_t> patience;

  std::string save;
  std::string checkpoint;
  std::int64_t checkpoint_every = 0;
  /// Empty for the folder that this run's checkpoints go to.
  std::optional<std::string> resume;
  bool restart = false;
  std::string report;
  std::string log;
  std::string tensorboard;
  bool quiet = false;

  void operator()() const;
};

struct EvaluateCommand {
  ModelOptions model;
  DataSources data;
  ObjectiveOptions objective;
  std::int64_t batch_size = 32;
  std::string labels;
  std::string report;
  bool json = false;
  bool quiet = false;

  void operator()() const;
};

struct ConvertCommand {
  ModelOptions model;
  std::string out;
  std::string quantize = "none";
  /// What the quantized model is compared on.
  CallArguments sample;
  std::int64_t shard_bytes = io::SaveOptions{}.shard_bytes;
  bool no_optimizer = false;
  bool weft_only = false;
  bool graph = false;
  bool initialize = false;

  void operator()() const;
};

struct ListModelsCommand {
  bool json = false;

  void operator()() const;
};

struct CopyModelCommand {
  std::string from;
  std::string to;

  void operator()() const;
};

struct MoveModelCommand {
  std::string from;
  std::string to;

  void operator()() const;
};

struct RemoveModelCommand {
  std::string name;

  void operator()() const;
};

void list_devices();

}  // namespace weft::cli
