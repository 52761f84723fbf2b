#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <ostream>

#include "weft/train/fit.h"

namespace weft::train {
namespace {

std::string duration_text(double seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  if (whole < 60) return fmt::format("{:.1f}s", seconds);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string figures_text(const Logs& logs) {
  std::string text;
  for (const auto& [name, value] : logs) text += fmt::format("  {} {:.4g}", name, value);
  // The names come from a model file, which must not be able to steer the terminal.
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return text;
}

class ProgressBar {
 public:
  explicit ProgressBar(std::ostream& out) : out_(out) {}

  void begin_epoch(const Run& run) {
    started_ = Clock::now();
    first_batch_ = run.batch();
  }

  void update(const Run& run) {
    if (!run.is_leader() || Clock::now() - drawn_ < kRedrawInterval) return;
    drawn_ = Clock::now();
    std::string bar = fmt::format("batch {}", run.batch());
    if (const std::optional<std::int64_t> total = run.batches(); total && *total >= run.batch()) {
      const double per_batch = elapsed() / static_cast<double>(run.batch() - first_batch_);
      bar = fmt::format("[{:<{}}] {}/{}  ETA {}", std::string(kWidth * run.batch() / *total, '='), kWidth, run.batch(),
                        *total, duration_text(per_batch * static_cast<double>(*total - run.batch())));
    }
    // A line that wraps cannot be redrawn.
    std::string line = fmt::format("Epoch {}/{} {}", run.epoch() + 1, run.epochs(), bar);
    for (const auto& figure : run.logs()) {
      const std::string text = figures_text({{figure}});
      if (line.size() + text.size() < kColumns) line += text;
    }
    draw(line);
    shown_ = line.size();
  }

  void end_epoch(const Run& run) {
    if (!run.is_leader()) return;
    draw(fmt::format("Epoch {}/{}  {}{}", run.epoch() + 1, run.epochs(), duration_text(elapsed()),
                     figures_text(run.logs())));
    out_ << std::endl;
    shown_ = 0;
  }

  void end_line() {
    if (std::exchange(shown_, 0) > 0) out_ << std::endl;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kRedrawInterval{100};
  static constexpr std::int64_t kWidth = 20;
  static constexpr std::size_t kColumns = 80;

  double elapsed() const { return std::chrono::duration<double>(Clock::now() - started_).count(); }
  void draw(const std::string& line) {
    out_ << (shown_ > 0 ? fmt::format("\r{:<{}}", line, shown_) : line) << std::flush;
  }

  std::ostream& out_;
  Clock::time_point started_;
  Clock::time_point drawn_;
  std::int64_t first_batch_ = 0;
  /// The length of the unfinished line on the screen.
  std::size_t shown_ = 0;
};

}  // namespace

Callback progress_bar(std::ostream& out, const ProgressBarOptions& options) {
  const auto bar = std::make_shared<ProgressBar>(out);
  Callback callback{
      .on_epoch_begin = [bar](Run& run) { bar->begin_epoch(run); },
      .on_epoch_end = [bar](Run& run) { bar->end_epoch(run); },
      .on_train_end = [bar](Run&) { bar->end_line(); },
  };
  if (options.animate) callback.on_batch_end = [bar](Run& run) { bar->update(run); };
  return callback;
}

}  // namespace weft::train
