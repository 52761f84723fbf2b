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
  /// Empty, or the values that become black and white.
  std::vector<float> image_range;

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

  void operator()() const;
};

void list_devices();

}  // namespace weft::cli
