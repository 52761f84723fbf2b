#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cli/train/confusion.h"
#include "weft/train/fit.h"

namespace weft::cli {

struct Report {
  std::string title;
  /// A name and a value for each setting.
  std::vector<std::pair<std::string, std::string>> facts;
  /// The page has a part for each of these that is there.
  std::optional<train::History> history = {};
  std::optional<ConfusionMatrix> confusion = {};
  TextTable encoding = {};
  std::string model_summary = {};

  /// A page that needs no other file, no network and no script.
  std::string html() const;
};

}  // namespace weft::cli
