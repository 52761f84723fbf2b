// A `.weights.h5` file has a folder for each layer, named after its class and numbered within its model, and in that a
// folder "vars" with the weights by number. A layer that occurs twice is kept only at its first place.
#include <map>
#include <unordered_set>

#include "layers/format/weight_names.h"
#include "layers/network.h"

namespace weft::layer_impl {
namespace {

// Versions of Keras differ in the underscores of these names.
std::string folder_key(std::string_view path) {
  std::string key;
  for (const std::string_view part : split_name(path, "/\\")) {
    if (!part.empty()) key += "/" + (part == "_layer_checkpoint_dependencies" ? "layers" : name_key(part));
  }
  return key;
}

class FolderMatcher {
 public:
  FolderMatcher(const std::vector<io::Weight>& weights, bool numbers_repeats) : numbers_repeats_(numbers_repeats) {
    for (const io::Weight& weight : weights) unused_.emplace(folder_key(weight.name), &weight);
  }

  void visit(const Layer& layer, const std::string& folder) {
    const Layer::State& state = state_of(layer);
    if (!visited_.insert(&state).second) return;
    std::map<std::string, int> counts;
    for (const auto& parameter : state.parameters) {
      const std::string path = fmt::format("{}/{}/vars/{}", folder, parameter->folder, counts[parameter->folder]++);
      const auto found = unused_.find(folder_key(path));
      require(found != unused_.end(), "the file lacks the weight {}", parameter->full_name);
      matches_.push_back({parameter.get(), found->second});
      unused_.erase(found);
    }
    // What a stateful layer carried when it was saved.
    for (int i = 0; state.carried_states && unused_.erase(folder_key(fmt::format("{}/vars/{}", folder, i))) > 0;) ++i;
    for (const Sublayer& inner : state.sublayers) visit(inner.layer, folder + "/" + inner.folder);
    if (!state.network) return;
    for (const Layer& inner : state.network->layers) {
      if (!numbers_repeats_ && visited_.contains(&state_of(inner))) continue;
      const int earlier = counts[inner.class_name()]++;
      visit(inner,
            fmt::format("{}/layers/{}{}", folder, inner.class_name(), earlier > 0 ? std::to_string(earlier) : ""));
    }
  }

  std::vector<WeightMatch> result() const {
    std::vector<std::string> extra;
    for (const auto& [key, weight] : unused_) extra.push_back(weight->name);
    require(extra.empty(), "no layer of the model takes the weights {}", join_names(extra));
    return matches_;
  }

 private:
  bool numbers_repeats_;
  std::map<std::string, const io::Weight*> unused_;
  std::unordered_set<const void*> visited_;
  std::vector<WeightMatch> matches_;
};

}  // namespace

std::vector<WeightMatch> match_weights_by_folder(const Layer& model, const std::vector<io::Weight>& weights) {
  const auto match = [&](bool numbers_repeats) {
    FolderMatcher matcher(weights, numbers_repeats);
    matcher.visit(model, "");
    return matcher.result();
  };
  // At its later places a layer still takes a number in Keras 3, but not in Keras 2, and the file names no version.
  try {
    return match(true);
  } catch (const Error&) {
    return match(false);
  }
}

}  // namespace weft::layer_impl
