// Scores as a list of named classes.
#pragma once

#include <string>
#include <vector>

#include "weft/tensor.h"

namespace weft::cli {

/// The name of each class, from a file with one on each line, a JSON list, or a JSON object keyed by number.
std::vector<std::string> read_labels(const std::string& file);

/// Whether the last axis of `output` can hold a score for each class, and for each label if there are any.
bool holds_scores(const Tensor& output, const std::vector<std::string>& labels);
/// Throws if `--top`, or the `classes` in `labels_file`, ask for scores that no output holds.
void require_scores(const Tensors& outputs, const std::vector<std::string>& names,
                    const std::vector<std::string>& classes, const std::string& labels_file, int top);
/// Such as "mask (float32 [1,8,8,1])".
std::string outputs_text(const std::vector<std::string>& names, const Tensors& outputs);
/// Lists the `count` highest scores of each sample.
void print_top_classes(const Tensor& scores, std::int64_t count, const std::vector<std::string>& labels);

}  // namespace weft::cli
