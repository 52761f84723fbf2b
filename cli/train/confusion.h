// The confusion matrix of a classifier, and the precision, recall and F1 that follow from it.
#pragma once

#include <map>

#include "cli/console.h"
#include "weft/json.h"

namespace weft::cli {

/// The class of each sample, from one-hot rows or from numbers. Empty for rows that are neither.
std::vector<std::int32_t> true_classes(const Tensor& targets);
/// The names of a model's classes: `named` if there are any, or else their numbers. Empty if it has no classes.
std::vector<std::string> class_names(const Model& model, const std::vector<std::string>& named);

class ConfusionMatrix {
 public:
  /// Nothing if the model does not give one class for each sample.
  static std::optional<ConfusionMatrix> of(const Model& model, const std::vector<std::string>& named);

  /// False if the targets are not one of the classes for each sample. The counts then mean nothing.
  bool add(const Tensor& targets, const Tensor& scores);

  std::int64_t count() const { return count_; }
  double accuracy() const;
  /// A heading, and then the precision, recall, F1 and number of examples of each class.
  TextTable by_class() const;
  /// A heading with the predicted classes, and a row for each true one. Empty for more than `most_classes`.
  TextTable matrix(std::size_t most_classes) const;
  /// A heading, and the most frequent mistakes.
  TextTable mistakes() const;
  Json json() const;

 private:
  struct Figures {
    double precision;
    double recall;
    double f1;
  };

  ConfusionMatrix(std::vector<std::string> classes, float threshold);
  std::int64_t count_of(std::size_t truth, std::size_t predicted) const;
  Figures figures_of(std::size_t label) const;

  std::vector<std::string> classes_;
  /// Above this, a single score stands for the second class.
  float threshold_;
  /// By the true class and the predicted one. Few of the pairs occur if there are many classes.
  std::map<std::pair<std::size_t, std::size_t>, std::int64_t> counts_;
  std::vector<std::int64_t> actual_;
  std::vector<std::int64_t> predicted_;
  std::int64_t count_ = 0;
};

}  // namespace weft::cli
