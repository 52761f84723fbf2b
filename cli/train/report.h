#pragma once

#include <string>
#include <utility>
#include <vector>

#include "weft/train/fit.h"

namespace weft::cli {

struct TrainingReport {
  std::string title;
  /// A name and a value for each setting.
  std::vector<std::pair<std::string, std::string>> facts;
  train::History history;
  std::string model_summary;

  /// A page that needs no other file, no network and no script.
  std::string html() const;
};

}  // namespace weft::cli
