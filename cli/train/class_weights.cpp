#include "cli/train/class_weights.h"

#include <algorithm>
#include <cmath>

#include "cli/train/confusion.h"
#include "cli/train/setup.h"

namespace weft::cli {
namespace {

/// Each class then counts as much as any other, and the mean weight of an example is 1.
std::map<std::int32_t, float> balanced_weights(const TrainingData& data) {
  std::map<std::int32_t, std::int64_t> counts = data.class_counts;
  if (counts.empty()) {
    for (const data::Example& batch : data.training_part(1024)) {
      for (const std::int32_t label : true_classes(batch.back())) ++counts[label];
    }
  }
  double total = 0;
  for (const auto& [label, count] : counts) total += static_cast<double>(count);
  std::map<std::int32_t, float> weights;
  for (const auto& [label, count] : counts) {
    weights[label] = static_cast<float>(total / static_cast<double>(count * std::ssize(counts)));
  }
  return weights;
}

}  // namespace

std::map<std::int32_t, float> class_weights(const std::vector<std::string>& flags, const LayersModel& model,
                                            const TrainingData& data) {
  if (flags.empty()) return {};
  const std::vector<std::string> classes = class_names(model, data.names.classes);
  if (classes.empty()) fail_usage("--class-weight is for a model with one output, which tells classes apart");
  if (flags == std::vector<std::string>{"balanced"}) return balanced_weights(data);
  std::map<std::int32_t, float> weights;
  for (const std::string& flag : flags) {
    const std::size_t equals = flag.rfind('=');
    const std::optional<float> weight =
        equals == std::string::npos ? std::nullopt : parse_float(flag.substr(equals + 1));
    if (!weight || !std::isfinite(*weight) || *weight < 0) {
      fail_usage("--class-weight takes 'balanced' alone, or CLASS=WEIGHT with a weight of 0 or more, got '{}'", flag);
    }
    const auto found = std::find(classes.begin(), classes.end(), flag.substr(0, equals));
    if (found == classes.end()) fail_usage("--class-weight {}: the classes are {}", flag, brief_list(classes));
    weights[static_cast<std::int32_t>(found - classes.begin())] = *weight;
  }
  return weights;
}

std::string class_weights_text(const std::map<std::int32_t, float>& weights, const std::vector<std::string>& classes) {
  std::vector<std::string> items;
  for (const auto& [label, weight] : weights) {
    const bool is_named = label >= 0 && label < std::ssize(classes);
    items.push_back(fmt::format("{} {:.3g}", is_named ? classes[label] : std::to_string(label), weight));
  }
  return brief_list(items);
}

}  // namespace weft::cli
