#include "cli/model/classes.h"

#include <algorithm>

#include "cli/console.h"
#include "core/text.h"
#include "io/text_encoding.h"
#include "weft/io.h"
#include "weft/ops/math.h"
#include "weft/ops/search.h"

namespace weft::cli {
namespace {

/// Keras keeps a list for each class, which ends with its name.
std::string label_in_json(const Json& entry, const std::string& file) {
  const Json& name = entry.size() > 0 && entry.is_array() ? entry.items().back() : entry;
  if (!name.is_string()) fail_data("{}: a label must be a string, got {}", file, entry.brief());
  return name.as_string();
}

std::vector<std::string> labels_in_json(const Json& json, const std::string& file) {
  std::vector<std::string> labels;
  if (json.is_array()) {
    for (const Json& entry : json.items()) labels.push_back(label_in_json(entry, file));
    return labels;
  }
  labels.resize(json.size());
  std::vector<bool> named(json.size());
  for (const auto& [key, entry] : json.members()) {
    const std::size_t index = std::strtoull(key.c_str(), nullptr, 10);
    if (key != std::to_string(index) || index >= labels.size() || named[index]) {
      fail_data("{}: the keys must be the numbers from 0 to {}, once each, got '{}'", file, labels.size() - 1, key);
    }
    named[index] = true;
    labels[index] = label_in_json(entry, file);
  }
  return labels;
}

std::vector<std::string> labels_in_lines(std::string_view text) {
  std::vector<std::string> labels;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string_view line = trim(text.substr(start, end - start));
    if (!line.empty()) labels.emplace_back(line);
    start = end + 1;
  }
  return labels;
}

}  // namespace

std::vector<std::string> read_labels(const std::string& file) {
  const std::string bytes = io::read_bytes(file);
  std::string transcoded;
  const std::string_view text = trim(io::as_utf8(bytes, transcoded, {file}));
  // A first label may start with a bracket too, as "[PAD]" does.
  const bool is_json = file.ends_with(".json") || (text.starts_with('{') && text.ends_with('}')) ||
                       (text.starts_with('[') && trim(text.substr(1)).starts_with('"'));
  if (!is_json && text.find('\0') != std::string_view::npos) fail_data("{}: this is not text", file);
  std::vector<std::string> labels = is_json ? labels_in_json(Json::parse(bytes, file), file) : labels_in_lines(text);
  if (labels.empty()) fail_data("{}: the file has no labels", file);
  return labels;
}

bool holds_scores(const Tensor& output, const std::vector<std::string>& labels) {
  if (output.rank() == 0 || output.size() == 0) return false;
  if (!is_floating(output.dtype()) && !is_integer(output.dtype())) return false;
  if (labels.empty()) return output.dim(-1) > 1;
  return output.dim(-1) == std::ssize(labels) || (output.dim(-1) == 1 && labels.size() == 2);
}

std::string outputs_text(const std::vector<std::string>& names, const Tensors& outputs) {
  std::vector<std::string> items;
  for (std::size_t i = 0; i < outputs.size(); ++i)
    items.push_back(fmt::format("{} ({})", names[i], type_text(outputs[i])));
  return join(items);
}

void require_scores(const Tensors& outputs, const std::vector<std::string>& names,
                    const std::vector<std::string>& classes, const std::string& labels_file, int top) {
  const auto has_scores = [&](const Tensor& output) { return holds_scores(output, classes); };
  if ((top == 0 && labels_file.empty()) || std::any_of(outputs.begin(), outputs.end(), has_scores)) return;
  if (labels_file.empty()) fail_data("--top: no output holds scores: {}", outputs_text(names, outputs));
  fail_data("{} has {} labels, but no output has as many classes: {}", labels_file, classes.size(),
            outputs_text(names, outputs));
}

void print_top_classes(const Tensor& scores, std::int64_t count, const std::vector<std::string>& labels) {
  count = std::min(count, scores.dim(-1));
  const auto [values, indices] = topk(cast(scores, DType::Float32), count);
  // One score for two classes is that of the second.
  const std::int32_t first_class = scores.dim(-1) < std::ssize(labels) ? 1 : 0;
  const std::int64_t samples = values.size() / count;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    if (samples > 1) print_line(" sample {}", sample);
    TextTable rows;
    for (std::int64_t i = sample * count; i < (sample + 1) * count; ++i) {
      const std::int32_t index = first_class + indices.data<std::int32_t>()[i];
      rows.push_back({fmt::format("{:.4f}", values.data()[i]),
                      labels.empty() ? fmt::format("class {}", index) : fmt::format("{} ({})", labels[index], index)});
    }
    print_table(rows, "rl");
  }
}

}  // namespace weft::cli
