#pragma once

#include <utility>
#include <vector>

#include "layers/training/objective.h"

namespace weft::training {

/// Adds up the figures of batches. It reads them late and many at once, so that a GPU is not waited for at each step.
class FigureAccumulator {
 public:
  explicit FigureAccumulator(const Objective& objective, FigureTotals earlier = {})
      : objective_(&objective), totals_(std::move(earlier)) {}

  void add(Tensors figures, std::int64_t samples) {
    unread_.emplace_back(std::move(figures), samples);
    if (unread_.size() == kMostUnread) totals();
  }

  const FigureTotals& totals() const {
    for (const auto& [figures, samples] : unread_) objective_->add(totals_, figures, samples);
    unread_.clear();
    return totals_;
  }

  train::Logs logs() const { return objective_->logs(totals()); }

 private:
  static constexpr std::size_t kMostUnread = 64;

  const Objective* objective_;
  mutable FigureTotals totals_;
  mutable std::vector<std::pair<Tensors, std::int64_t>> unread_;
};

}  // namespace weft::training
