// Decoding the output of a model that was trained with connectionist temporal classification.
#include <cmath>
#include <deque>
#include <map>

#include "graph_model/ops/common.h"
#include "weft/ops/nn.h"

namespace weft::tf {
namespace {

struct Decoding {
  std::vector<std::int32_t> labels;
  double score = 0;
};

/// Logits are [time, batch, classes].
class Emissions {
 public:
  Emissions(OpCall& call, const Tensor& logits) : logits_(cast(logits, DType::Float64)), lengths_(call.ints(1)) {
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
  std::span<const double> at(std::int64_t time, std::int64_t item) const {
    return logits_.data<double>().subspan((time * batch() + item) * classes(), classes());
  }

 private:
  Tensor logits_;
  Ints lengths_;
};

/// The indices of each path, then their values, then their shapes, and the scores. `found` is [batch][paths].
Values decoded_outputs(const std::vector<std::vector<Decoding>>& found, std::int64_t paths, DType of_scores) {
  Values outputs(3 * paths + 1);
  std::vector<double> scores(found.size() * paths);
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
  outputs.back() = cast(tensor(scores, {std::ssize(found), paths}), of_scores);
  return outputs;
}

Values ctc_greedy_op(OpCall& call) {
  const Emissions emissions(call, call[0]);
  const int given = call.small_attr("blank_index");
  const std::int64_t blank = given < 0 ? given + emissions.classes() : given;
  if (blank < 0 || blank >= emissions.classes())
    fail("the blank, {}, is not one of {} classes", given, emissions.classes());
  const bool merge = call.bool_attr("merge_repeated");
  std::vector<std::vector<Decoding>> found(emissions.batch(), std::vector<Decoding>(1));
  for (std::int64_t item = 0; item < emissions.batch(); ++item) {
    for (std::int64_t time = 0, previous = -1; time < emissions.length(item); ++time) {
      const std::span<const double> row = emissions.at(time, item);
      const auto best = static_cast<std::int32_t>(std::max_element(row.begin(), row.end()) - row.begin());
      found[item][0].score -= row[best];
      if (best != blank && !(merge && best == previous)) found[item][0].labels.push_back(best);
      previous = best;
    }
  }
  return decoded_outputs(found, 1, call[0].dtype());
}

/// Keeps the likeliest prefixes of one sequence. The last class is the blank.
class PrefixBeam {
 public:
  explicit PrefixBeam(std::size_t width) : width_(width) {
    keep(prefixes_.emplace_back(Prefix{.now = {.in_blank = 0}}));
  }

  /// As in TensorFlow, an extended prefix displaces the least likely one at once, so the result depends on the order in
  /// which prefixes are extended.
  void advance(std::span<const double> log_odds) {
    const auto blank = static_cast<std::int32_t>(log_odds.size()) - 1;
    const std::vector<Prefix*> parents = ranked();
    beam_.clear();
    for (Prefix* prefix : parents) prefix->before = prefix->now;
    for (Prefix* prefix : parents) {
      double in_label = prefix->before.in_label;
      if (const Prefix* shorter = prefix->shorter) {
        if (shorter->is_kept()) in_label = log_add(in_label, shorter->odds_before(prefix->label));
        in_label += log_odds[prefix->label];
      }
      prefix->now = {prefix->before.total() + log_odds[blank], in_label};
      keep(*prefix);
    }
    for (Prefix* parent : parents) {
      if (!has_room_for(parent->before.total())) continue;
      for (std::int32_t label = 0; label < blank; ++label) extend(*parent, label, log_odds[label]);
    }
  }

  std::vector<Decoding> best(std::size_t count, bool merge_repeated) const {
    if (beam_.size() < count) fail("{} paths are wanted, and the beam holds {}", count, beam_.size());
    const std::vector<Prefix*> order = ranked();
    std::vector<Decoding> paths(count);
    for (std::size_t i = 0; i < count; ++i) {
      std::vector<std::int32_t>& labels = paths[i].labels;
      for (const Prefix* at = order[i]; at->shorter != nullptr; at = at->shorter) labels.push_back(at->label);
      std::reverse(labels.begin(), labels.end());
      if (merge_repeated) labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
      paths[i].score = order[i]->now.total();
    }
    return paths;
  }

 private:
  /// The log probabilities of the alignments that end in a blank, and in the last label.
  struct Odds {
    double in_blank = -HUGE_VAL;
    double in_label = -HUGE_VAL;

    double total() const { return log_add(in_blank, in_label); }
  };

  struct Prefix {
    Prefix* shorter = nullptr;
    std::int32_t label = -1;
    Odds before = {};
    Odds now = {};
    std::map<std::int32_t, Prefix*> longer = {};

    bool is_kept() const { return now.total() > -HUGE_VAL; }
    /// A label can follow itself only after a blank.
    double odds_before(std::int32_t next) const { return next == label ? before.in_blank : before.total(); }
  };

  static double log_add(double a, double b) {
    return std::min(a, b) == -HUGE_VAL ? std::max(a, b) : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  }

  std::vector<Prefix*> ranked() const {
    std::vector<Prefix*> order;
    for (auto entry = beam_.rbegin(); entry != beam_.rend(); ++entry) order.push_back(entry->second);
    return order;
  }

  bool has_room_for(double total) const {
    return total > -HUGE_VAL && (beam_.size() < width_ || total > beam_.begin()->first);
  }

  void keep(Prefix& prefix) { beam_.emplace(prefix.is_kept() ? prefix.now.total() : -HUGE_VAL, &prefix); }

  void extend(Prefix& parent, std::int32_t label, double log_odds) {
    const auto known = parent.longer.find(label);
    Prefix* longer = known == parent.longer.end() ? nullptr : known->second;
    if (longer != nullptr && longer->is_kept()) return;
    const double total = log_odds + parent.odds_before(label);
    if (!has_room_for(total)) {
      if (longer != nullptr) longer->before = {};
      return;
    }
    if (beam_.size() == width_) beam_.extract(beam_.begin()).mapped()->now = {};
    if (longer == nullptr) longer = parent.longer[label] = &prefixes_.emplace_back(Prefix{&parent, label});
    longer->now = {.in_label = total};
    keep(*longer);
  }

  std::size_t width_;
  std::deque<Prefix> prefixes_;
  /// By log probability.
  std::multimap<double, Prefix*> beam_;
};

Values ctc_beam_search_op(OpCall& call) {
  const Emissions emissions(call, log_softmax(call[0]));
  const int width = call.small_attr("beam_width"), paths = call.small_attr("top_paths");
  const bool merge = call.bool_attr("merge_repeated");
  if (paths < 1 || paths > width) fail("top_paths must be from 1 to beam_width, {}, and is {}", width, paths);
  require_room(std::int64_t{width} * emissions.classes(), 3 * sizeof(Value));
  std::vector<std::vector<Decoding>> found;
  for (std::int64_t item = 0; item < emissions.batch(); ++item) {
    PrefixBeam beam(width);
    for (std::int64_t time = 0; time < emissions.length(item); ++time) beam.advance(emissions.at(time, item));
    found.push_back(beam.best(paths, merge));
  }
  return decoded_outputs(found, paths, call[0].dtype());
}

}  // namespace

OpDefs ctc_ops() {
  static constexpr OpDef kOps[] = {
      {"CTCGreedyDecoder", ctc_greedy_op},
      {"CTCBeamSearchDecoder", ctc_beam_search_op},
  };
  return kOps;
}

}  // namespace weft::tf
