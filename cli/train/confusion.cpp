#include "cli/train/confusion.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/train/setup.h"
#include "weft/ops/math.h"

namespace weft::cli {
namespace {

double share(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

}  // namespace

std::vector<std::int32_t> true_classes(const Tensor& targets) {
  const Tensor floats = cast(targets, DType::Float32);
  const std::size_t width = floats.size() / floats.dim(0);
  std::vector<std::int32_t> classes;
  for (std::span<const float> rest = floats.data(); !rest.empty(); rest = rest.subspan(width)) {
    const std::span<const float> row = rest.first(width);
    const float total = std::accumulate(row.begin(), row.end(), 0.0F);
    if (!(width == 1 ? std::abs(total) < 1e9F : std::abs(total - 1) < 1e-3F)) return {};
    classes.push_back(static_cast<std::int32_t>(width == 1 ? std::lround(total)
                                                           : std::max_element(row.begin(), row.end()) - row.begin()));
  }
  return classes;
}

std::vector<std::string> class_names(const Model& model, const std::vector<std::string>& named) {
  if (model.outputs().size() != 1) return {};
  std::vector<std::string> names = named;
  for (std::int64_t i = 0, count = named.empty() ? class_count(model).value_or(0) : 0; i < count; ++i) {
    names.push_back(std::to_string(i));
  }
  return names;
}

ConfusionMatrix::ConfusionMatrix(std::vector<std::string> classes, float threshold)
    : classes_(std::move(classes)), threshold_(threshold), actual_(classes_.size()), predicted_(classes_.size()) {}

std::optional<ConfusionMatrix> ConfusionMatrix::of(const Model& model, const std::vector<std::string>& named) {
  std::vector<std::string> classes = class_names(model, named);
  if (classes.empty()) return std::nullopt;
  return ConfusionMatrix(std::move(classes), gives_logits(model) ? 0 : 0.5F);
}

bool ConfusionMatrix::add(const Tensor& targets, const Tensor& scores) {
  const std::vector<std::int32_t> truths = true_classes(targets);
  if (truths.empty() || scores.size() % std::ssize(truths) != 0) return false;
  const std::size_t width = scores.size() / truths.size();
  if (std::max<std::size_t>(width, 2) != classes_.size()) return false;
  const Tensor floats = cast(scores, DType::Float32);
  for (std::size_t i = 0; i < truths.size(); ++i) {
    if (truths[i] < 0 || truths[i] >= std::ssize(classes_)) return false;
    const std::span<const float> row = floats.data().subspan(i * width, width);
    const std::size_t guess = width == 1 ? row[0] > threshold_ : std::max_element(row.begin(), row.end()) - row.begin();
    ++counts_[{truths[i], guess}];
    ++actual_[truths[i]];
    ++predicted_[guess];
    ++count_;
  }
  return true;
}

std::int64_t ConfusionMatrix::count_of(std::size_t truth, std::size_t predicted) const {
  const auto found = counts_.find({truth, predicted});
  return found == counts_.end() ? 0 : found->second;
}

double ConfusionMatrix::accuracy() const {
  std::int64_t right = 0;
  for (std::size_t label = 0; label < classes_.size(); ++label) right += count_of(label, label);
  return share(right, count_);
}

ConfusionMatrix::Figures ConfusionMatrix::figures_of(std::size_t label) const {
  const std::int64_t right = count_of(label, label);
  return {share(right, predicted_[label]), share(right, actual_[label]),
          share(2 * right, predicted_[label] + actual_[label])};
}

TextTable ConfusionMatrix::by_class() const {
  TextTable rows = {{"class", "precision", "recall", "F1", "examples"}};
  for (std::size_t label = 0; label < classes_.size(); ++label) {
    if (actual_[label] == 0 && predicted_[label] == 0) continue;
    const auto [precision, recall, f1] = figures_of(label);
    rows.push_back({classes_[label], fmt::format("{:.3f}", precision), fmt::format("{:.3f}", recall),
                    fmt::format("{:.3f}", f1), with_commas(actual_[label])});
  }
  return rows;
}

TextTable ConfusionMatrix::matrix(std::size_t most_classes) const {
  if (classes_.size() > most_classes) return {};
  TextTable rows = {{"true \\ predicted"}};
  for (std::size_t truth = 0; truth < classes_.size(); ++truth) {
    rows[0].push_back(classes_[truth]);
    rows.push_back({classes_[truth]});
    for (std::size_t guess = 0; guess < classes_.size(); ++guess) {
      rows.back().push_back(std::to_string(count_of(truth, guess)));
    }
  }
  return rows;
}

TextTable ConfusionMatrix::mistakes() const {
  constexpr std::size_t kListed = 20;
  std::vector<std::pair<std::pair<std::size_t, std::size_t>, std::int64_t>> wrong(counts_.begin(), counts_.end());
  std::erase_if(wrong, [](const auto& entry) { return entry.first.first == entry.first.second; });
  std::stable_sort(wrong.begin(), wrong.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  wrong.resize(std::min(wrong.size(), kListed));
  TextTable rows = {{"true", "predicted", "examples"}};
  for (const auto& [pair, count] : wrong)
    rows.push_back({classes_[pair.first], classes_[pair.second], with_commas(count)});
  return rows;
}

Json ConfusionMatrix::json() const {
  Json classes = Json::array();
  for (std::size_t label = 0; label < classes_.size(); ++label) {
    const auto [precision, recall, f1] = figures_of(label);
    Json predicted = Json::object();
    for (auto it = counts_.lower_bound({label, 0}); it != counts_.end() && it->first.first == label; ++it) {
      predicted.mutable_members().emplace_back(classes_[it->first.second], it->second);
    }
    classes.push_back(Json::object({{"name", classes_[label]},
                                    {"examples", actual_[label]},
                                    {"precision", precision},
                                    {"recall", recall},
                                    {"f1", f1},
                                    {"predicted", std::move(predicted)}}));
  }
  return classes;
}

}  // namespace weft::cli
