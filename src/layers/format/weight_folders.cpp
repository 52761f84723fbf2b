// A `.weights.h5` file has a folder for each layer, named after its class and numbered within its model, and in that a
// folder "vars" with the weights by number. A layer that occurs twice is kept only at its first place.
// Versions of Keras skip different numbers, so only their order counts.
#include <map>
#include <set>
#include <unordered_set>

#include "layers/format/weight_names.h"
#include "layers/network.h"

namespace weft::layer_impl {
namespace {

class FolderMatcher {
 public:
  explicit FolderMatcher(const std::vector<io::Weight>& weights) {
    for (const io::Weight& weight : weights) unused_.emplace(folder_key(weight.name), &weight);
  }

  void visit(const Layer& layer, const std::string& folder) {
    const Layer::State& state = state_of(layer);
    if (!visited_.insert(&state).second) return;
    std::map<std::string, int> counts;
    for (const auto& parameter : state.parameters) {
      if (parameter->is_adapter) continue;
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
    std::map<std::string, std::set<std::uint64_t>> numbers;
    for (const Layer& inner : state.network->layers) {
      if (!lacks_weights(inner)) continue;
      const std::string stem = fmt::format("{}/layers/{}", folder, split_name(inner.class_name(), ">").back());
      if (!numbers.contains(stem)) numbers[stem] = folder_numbers(unused_, folder_key(stem));
      visit(inner, next_folder(stem, numbers[stem]));
    }
  }

  std::vector<WeightMatch> result(bool strict) const {
    if (!strict) return matches_;
    std::vector<std::string> extra;
    for (const auto& [key, weight] : unused_) extra.push_back(weight->name);
    const auto is_scale = [](const std::string& name) { return name.ends_with("query_dense/vars/2"); };
    require(extra.empty(), "no layer of the model takes the weights {}{}", join_names(extra),
            std::any_of(extra.begin(), extra.end(), is_scale)
                ? ". The file does not say how its attention layers were quantized, so Keras cannot load it either; "
                  "leave them out with the filters of quantize"
                : "");
    return matches_;
  }

 private:
  bool lacks_weights(const Layer& layer) const {
    const std::vector<Layer> layers = layers_within(layer);
    return std::any_of(layers.begin(), layers.end(), [&](const Layer& inner) {
      return !state_of(inner).parameters.empty() && !visited_.contains(&state_of(inner));
    });
  }

  std::map<std::string, const io::Weight*> unused_;
  std::unordered_set<const void*> visited_;
  std::vector<WeightMatch> matches_;
};

}  // namespace

// Versions of Keras differ in the underscores of these names.
std::string folder_key(std::string_view path) {
  std::string key;
  for (const std::string_view part : split_name(path, "/\\")) {
    if (!part.empty()) key += "/" + (part == "_layer_checkpoint_dependencies" ? "layers" : name_key(part));
  }
  return key;
}

std::string next_folder(const std::string& stem, std::set<std::uint64_t>& numbers) {
  const std::uint64_t number = numbers.empty() ? 0 : numbers.extract(numbers.begin()).value();
  return number > 0 ? stem + std::to_string(number) : stem;
}

std::vector<WeightMatch> match_weights_by_folder(const Layer& model, const std::vector<io::Weight>& weights,
                                                 bool strict) {
  FolderMatcher matcher(weights);
  matcher.visit(model, "");
  return matcher.result(strict);
}

}  // namespace weft::layer_impl
