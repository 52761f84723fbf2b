// Decoding the output of a model that was trained with connectionist temporal classification.
#include <cmath>
#include <map>

#include "graph_model/ops/common.h"
#include "weft/ops/nn.h"

namespace weft::tf {
namespace {

struct Decoding {
  std::vector<std::int32_t> labels;
  float score = 0;
};

/// Logits are [time, batch, classes].
class Emissions {
 public:
  Emissions(OpCall& call, Tensor logits) : logits_(std::move(logits)), lengths_(call.ints(1)) {
    ensure_shape(logits_, {-1, std::ssize(lengths_), -1});
    if (classes() == 0) fail("the logits have no classes");
    for (const std::int64_t length : lengths_) {
      if (length > logits_.dim(0))
        fail("a sequence has length {}, and the logits have {} steps", length, logits_.dim(0));
    }
  }

  std::int64_t batch() const { return std::ssize(lengths_); }
  std::int32_t classes() const { return static_cast<std::int32_t>(logits_.dim(2)); }
  std::int64_t length(std::int64_t item) const { return lengths_[item]; }
  std::span<const float> at(std::int64_t time, std::int64_t item) const {
    return logits_.data().subspan((time * batch() + item) * classes(), classes());
  }

 private:
  Tensor logits_;
  Ints lengths_;
};

/// The indices of each path, then their values, then their shapes, and the scores. `found` is [batch][paths].
Values decoded_outputs(const std::vector<std::vector<Decoding>>& found, std::int64_t paths) {
  Values outputs(3 * paths + 1);
  std::vector<float> scores(found.size() * paths);
  for (std::int64_t path = 0; path < paths; ++path) {
    Ints indices, labels, shape = {0, 0};
    for (const std::vector<Decoding>& item : found) {
      std::int64_t position = 0;
      for (const std::int32_t label : item[path].labels) {
        indices.push_back(shape[0]);
        indices.push_back(position++);
        labels.push_back(label);
      }
      scores[shape[0] * paths + path] = item[path].score;
      shape = {shape[0] + 1, std::max(shape[1], position)};
    }
    outputs[path] = int_tensor(indices, {std::ssize(labels), 2});
    outputs[paths + path] = int_tensor(labels);
    outputs[2 * paths + path] = int_tensor(shape);
  }
  outputs.back() = tensor(scores, {std::ssize(found), paths});
  return outputs;
}

Values ctc_greedy_op(OpCall& call) {
  const Emissions emissions(call, call[0]);
  const int given = call.small_attr("blank_index", -1);
  const std::int64_t blank = given < 0 ? given + emissions.classes() : given;
  const bool merge = call.bool_attr("merge_repeated");
  std::vector<std::vector<Decoding>> found(emissions.batch(), std::vector<Decoding>(1));
  for (std::int64_t item = 0; item < emissions.batch(); ++item) {
    for (std::int64_t time = 0, previous = -1; time < emissions.length(item); ++time) {
      const std::span<const float> row = emissions.at(time, item);
      const auto best = static_cast<std::int32_t>(std::max_element(row.begin(), row.end()) - row.begin());
      found[item][0].score -= row[best];
      if (best != blank && !(merge && best == previous)) found[item][0].labels.push_back(best);
      previous = best;
    }
  }
  return decoded_outputs(found, 1);
}

/// Keeps the likeliest prefixes of one sequence. The last class is the blank.
class PrefixBeam {
 public:
  explicit PrefixBeam(std::size_t width) : width_(width) {}

  void advance(std::span<const float> log_odds) {
    const auto blank = static_cast<std::int32_t>(log_odds.size()) - 1;
    std::map<Prefix, Odds> next;
    for (const auto& [prefix, odds] : beam_) {
      Odds& same = next[prefix];
      same.in_blank = odds.total() + log_odds[blank];
      if (prefix.label >= 0) same.in_label = log_add(same.in_label, odds.in_label + log_odds[prefix.label]);
      const std::int32_t number = number_of(prefix);
      for (std::int32_t label = 0; label < blank; ++label) {
        Odds& longer = next[{number, label}];
        longer.in_label =
            log_add(longer.in_label, (label == prefix.label ? odds.in_blank : odds.total()) + log_odds[label]);
      }
    }
    beam_.assign(next.begin(), next.end());
    std::erase_if(beam_, [](const auto& entry) { return !(entry.second.total() > -INFINITY); });
    std::stable_sort(beam_.begin(), beam_.end(),
                     [](const auto& a, const auto& b) { return a.second.total() > b.second.total(); });
    beam_.resize(std::min(beam_.size(), width_));
  }

  std::vector<Decoding> best(std::size_t count, bool merge_repeated) const {
    if (beam_.size() < count) fail("{} paths are wanted, and the beam holds {}", count, beam_.size());
    std::vector<Decoding> paths(count);
    for (std::size_t i = 0; i < count; ++i) {
      std::vector<std::int32_t>& labels = paths[i].labels;
      for (Prefix at = beam_[i].first; at.label >= 0; at = prefixes_[at.before]) labels.push_back(at.label);
      std::reverse(labels.begin(), labels.end());
      if (merge_repeated) labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
      paths[i].score = beam_[i].second.total();
    }
    return paths;
  }

 private:
  /// The number of a shorter prefix, and one more label.
  struct Prefix {
    std::int32_t before = -1;
    std::int32_t label = -1;
    auto operator<=>(const Prefix&) const = default;
  };
  /// The log probabilities of the alignments that end in a blank, and in the last label.
  struct Odds {
    float in_blank = -INFINITY;
    float in_label = -INFINITY;
    float total() const { return log_add(in_blank, in_label); }
  };

  static float log_add(float a, float b) {
    return std::min(a, b) == -INFINITY ? std::max(a, b) : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  }

  std::int32_t number_of(const Prefix& prefix) {
    const auto [entry, is_new] = numbers_.emplace(prefix, static_cast<std::int32_t>(prefixes_.size()));
    if (is_new) prefixes_.push_back(prefix);
    return entry->second;
  }

  std::size_t width_;
  std::vector<std::pair<Prefix, Odds>> beam_ = {{Prefix{-1, -1}, Odds{0, -INFINITY}}};
  std::vector<Prefix> prefixes_;
  std::map<Prefix, std::int32_t> numbers_;
};

Values ctc_beam_search_op(OpCall& call) {
  const Emissions emissions(call, log_softmax(call[0]));
  const int width = call.small_attr("beam_width"), paths = call.small_attr("top_paths");
  if (paths < 1 || paths > width) fail("top_paths must be from 1 to beam_width, {}, and is {}", width, paths);
  require_room(std::int64_t{width} * emissions.classes(), 3 * sizeof(Value));
  std::vector<std::vector<Decoding>> found;
  for (std::int64_t item = 0; item < emissions.batch(); ++item) {
    PrefixBeam beam(width);
    for (std::int64_t time = 0; time < emissions.length(item); ++time) beam.advance(emissions.at(time, item));
    found.push_back(beam.best(paths, call.bool_attr("merge_repeated", true)));
  }
  return decoded_outputs(found, paths);
}

}  // namespace

OpDefs ctc_ops() {
  static constexpr OpDef kOps[] = {
      {"CTCGreedyDecoder", ctc_greedy_op, "decoded_indices decoded_values decoded_shape log_probability"},
      {"CTCBeamSearchDecoder", ctc_beam_search_op,
       "decoded_indices*top_paths decoded_values*top_paths decoded_shape*top_paths log_probability"},
  };
  return kOps;
}

}  // namespace weft::tf
