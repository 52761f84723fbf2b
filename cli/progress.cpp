#include "cli/progress.h"

#include <algorithm>
#include <cstdio>

#include "cli/console.h"
#include "platform/terminal.h"

namespace weft::cli {

Progress::Progress(std::string title, std::int64_t total, bool quiet)
    : title_(std::move(title)), total_(total), is_shown_(!quiet && total > 0 && platform::error_output_is_terminal()) {}

void Progress::advance(std::int64_t count) {
  constexpr std::int64_t kWidth = 20;
  constexpr double kPauseMs = 100;
  done_ = std::min(done_ + count, total_);
  const double ms = stopwatch_.ms();
  if (!is_shown_ || ms < next_drawing_ms_) return;
  next_drawing_ms_ = ms + kPauseMs;
  const std::string line =
      fmt::format("{} [{:<{}}] {}/{}  ETA {:.0f}s", title_, std::string(kWidth * done_ / total_, '='), kWidth, done_,
                  total_, ms / 1000 * static_cast<double>(total_ - done_) / static_cast<double>(done_));
  std::fflush(stdout);
  std::fputs(fmt::format("\r{:<{}}", line, std::exchange(drawn_, line.size())).c_str(), stderr);
}

void Progress::wipe() {
  if (drawn_ > 0) std::fputs(fmt::format("\r{:<{}}\r", "", std::exchange(drawn_, 0)).c_str(), stderr);
}

}  // namespace weft::cli
