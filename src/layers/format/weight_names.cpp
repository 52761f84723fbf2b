// TF.js names a weight "layer/kernel". Keras may add models before that and cells within it, and its custom layers may
// name a weight as they like. So names are matched exactly first, then by their parts, and last by their order in a
// layer.
#include "layers/format/weight_names.h"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <unordered_set>

namespace weft::layer_impl {
namespace {

std::string_view last_part(std::string_view name) { return name.substr(name.rfind('/') + 1); }

// Keras 2 numbered the scope of a layer that was built twice.
std::string_view without_number(std::string_view part) {
  const std::size_t end = part.find_last_not_of("0123456789");
  return end != part.npos && end + 1 < part.size() && part[end] == '_' ? part.substr(0, end) : part;
}

class NameMatcher {
 public:
  NameMatcher(const Layer& model, const std::vector<io::Weight>& weights)
      : slots_(weight_slots(model)), sources_(slots_.size()) {
    for (const io::Weight& weight : weights) pending_.push_back(&weight);
    for (std::size_t i = 0; i < slots_.size(); ++i) by_name_[slots_[i].name].push_back(i);
    std::erase_if(pending_, [&](const io::Weight* weight) { return take_exact(*weight); });
    if (pending_.empty()) return;

    for (std::size_t i = 0; i < slots_.size(); ++i) {
      for (std::size_t scope = slots_[i].own_scopes; sources_[i] == nullptr && scope < slots_[i].scopes.size();
           ++scope) {
        by_layer_[last_part(slots_[i].scopes[scope])].push_back(i);
      }
    }
    // An .h5 file lists a layer's trainable weights first.
    for (auto& [name, candidates] : by_layer_) {
      std::stable_partition(candidates.begin(), candidates.end(),
                            [&](std::size_t i) { return slots_[i].parameter->is_trained(); });
    }
    for (const MatchRule rule : {MatchRule::SameName, MatchRule::SameLayer, MatchRule::RenumberedLayer}) {
      std::erase_if(pending_, [&](const io::Weight* weight) { return take_nearest(*weight, rule); });
    }
    // Keras 2 gives no scope to the weights that `adapt` makes.
    by_name_.clear();
    for (std::size_t i = 0; i < slots_.size(); ++i) by_name_[last_part(slots_[i].name)].push_back(i);
    std::erase_if(pending_, [&](const io::Weight* weight) { return take_exact(*weight); });
  }

  std::vector<WeightMatch> result(bool strict) const {
    std::vector<WeightMatch> matches;
    std::unordered_set<const void*> matched;
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      if (sources_[i] != nullptr && matched.insert(slots_[i].parameter).second)
        matches.push_back({slots_[i].parameter, sources_[i]});
    }
    if (!strict) return matches;
    std::vector<std::string> missing, extra;
    for (const WeightSlot& slot : slots_) {
      if (matched.insert(slot.parameter).second && !slot.parameter->is_adapter) missing.push_back(slot.name);
    }
    for (const io::Weight* weight : pending_) {
      // The state of a stateful layer, or of a random generator, starts anew.
      const std::string_view name = last_part(weight->name);
      if (!name.starts_with("rnn_state") && name != "seed_generator_state") extra.push_back(weight->name);
    }
    require(missing.empty(), "the file lacks the weights {}{}{}", join_names(missing),
            extra.empty() ? "" : "; it has others named ", join_names(extra));
    require(extra.empty(), "no layer of the model takes the weights {}", join_names(extra));
    return matches;
  }

 private:
  enum class MatchRule : std::uint8_t { SameName, SameLayer, RenumberedLayer };
  using Candidates = std::deque<std::size_t>;

  void drop_taken(Candidates& candidates) const {
    while (!candidates.empty() && sources_[candidates.front()] != nullptr) candidates.pop_front();
  }

  bool take_exact(const io::Weight& weight) {
    const auto found = by_name_.find(weight.name);
    if (found == by_name_.end()) return false;
    drop_taken(found->second);
    if (found->second.empty()) return false;
    sources_[found->second.front()] = &weight;
    return true;
  }

  static int likeness(const WeightSlot& slot, const std::vector<std::string_view>& parts) {
    const auto has = [&](std::string_view part) { return std::find(parts.begin(), parts.end(), part) != parts.end(); };
    int score = has(slot.parameter->alias) ? 1 : 0;
    for (const std::string_view scope : slot.scopes) {
      for (const std::string_view part : split_name(scope)) score += has(part) ? 1 : 0;
    }
    for (const std::string_view part : split_name(slot.parameter->name)) score += has(part) ? 1 : 0;
    return score;
  }

  bool take_nearest(const io::Weight& weight, MatchRule rule) {
    // Far more than one layer has weights. It bounds the search where thousands of layers have one name.
    constexpr std::size_t kMostCandidates = 4096;
    const std::vector<std::string_view> parts = split_name(weight.name);
    std::optional<std::size_t> best;
    int best_score = -1;
    for (std::size_t i = 0; i + 1 < parts.size(); ++i) {
      const auto found = by_layer_.find(rule == MatchRule::RenumberedLayer ? without_number(parts[i]) : parts[i]);
      if (found == by_layer_.end()) continue;
      drop_taken(found->second);
      for (std::size_t k = 0; k < std::min(found->second.size(), kMostCandidates); ++k) {
        const std::size_t index = found->second[k];
        if (sources_[index] != nullptr) continue;
        if (rule != MatchRule::SameLayer && last_part(slots_[index].name) != parts.back()) continue;
        if (const int score = likeness(slots_[index], parts); score > best_score) {
          best = index;
          best_score = score;
        }
      }
    }
    if (best) sources_[*best] = &weight;
    return best.has_value();
  }

  std::vector<WeightSlot> slots_;
  /// For each slot.
  std::vector<const io::Weight*> sources_;
  std::vector<const io::Weight*> pending_;
  std::unordered_map<std::string_view, Candidates> by_name_;
  std::unordered_map<std::string_view, Candidates> by_layer_;
};

}  // namespace

std::vector<WeightMatch> match_weights(const Layer& model, const std::vector<io::Weight>& weights, bool strict) {
  const bool by_folder = std::all_of(weights.begin(), weights.end(), [](const io::Weight& weight) {
    const std::vector<std::string_view> parts = split_name(weight.name);
    return parts.size() > 2 && parts[parts.size() - 2] == "vars";
  });
  return by_folder && !weights.empty() ? match_weights_by_folder(model, weights, strict)
                                       : NameMatcher(model, weights).result(strict);
}

void require_same_shape(const WeightMatch& match) {
  const Variable variable = match.parameter->variable();
  if (!variable.defined()) return;
  require(variable.shape() == match.weight->value.shape(), "weight {} has shape {} in the file, but {} in the model",
          match.weight->name, match.weight->value.shape(), variable.shape());
}

std::vector<WeightSlot> named_slots(const Layer& model) {
  std::vector<WeightSlot> slots = weight_slots(model);
  std::unordered_set<const void*> seen;
  std::erase_if(slots, [&](const WeightSlot& slot) { return !seen.insert(slot.parameter).second; });
  std::unordered_map<std::string, int> uses;
  for (const WeightSlot& slot : slots) ++uses[slot.name];
  for (WeightSlot& slot : slots) {
    std::string models;
    for (std::size_t i = 0; uses[slot.name] > 1 && i < slot.own_scopes; ++i) models.append(slot.scopes[i]).append("/");
    slot.name.insert(0, models);
  }
  return slots;
}

std::vector<io::Weight> named_weights(const Layer& model) {
  std::vector<io::Weight> weights;
  for (const WeightSlot& slot : named_slots(model)) {
    const Variable variable = slot.parameter->variable();
    require(variable.defined(), "weight {} does not exist yet: start the model with layers::input, or call it",
            slot.name);
    weights.push_back({slot.name, variable.value()});
  }
  return weights;
}

}  // namespace weft::layer_impl
