#pragma once

#include <cstdint>
#include <string>

#include "cli/stopwatch.h"

namespace weft::cli {

/// A bar on stderr, if that is a terminal. It is wiped when this ends.
class Progress {
 public:
  Progress(std::string title, std::int64_t total, bool quiet);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { wipe(); }

  void advance(std::int64_t count = 1);
  /// Makes room for a message. The next step draws the bar again.
  void wipe();

 private:
  const std::string title_;
  const std::int64_t total_;
  const bool is_shown_;
  const Stopwatch stopwatch_;
  std::int64_t done_ = 0;
  double next_drawing_ms_ = 0;
  /// The length of the line on the screen.
  std::size_t drawn_ = 0;
};

}  // namespace weft::cli
