// Which weight of a file is which weight of a model.
#pragma once

#include <charconv>
#include <map>
#include <set>

#include "layers/layer_state.h"
#include "weft/io.h"

namespace weft::layer_impl {

struct WeightMatch {
  Parameter::State* parameter;
  const io::Weight* weight;
};

/// A match for each weight of the model, except perhaps adapters. Throws if the file lacks one, or has one too many,
/// if `strict` is set.
std::vector<WeightMatch> match_weights(const Layer& model, const std::vector<io::Weight>& weights, bool strict = true);
/// Throws if the model's weight exists already, with another shape than the file's.
void require_same_shape(const WeightMatch& match);
/// As `match_weights`, for weights that are named by their place in a `.weights.h5` file: "layers/dense_1/vars/0".
std::vector<WeightMatch> match_weights_by_folder(const Layer& model, const std::vector<io::Weight>& weights,
                                                 bool strict);

/// A path in such a file, in the one spelling that all versions of Keras come to.
std::string folder_key(std::string_view path);
/// The numbers of the folders that are named `stem` and a number, or 0 for the stem alone. All are such keys.
template <class Value>
std::set<std::uint64_t> folder_numbers(const std::map<std::string, Value>& files, const std::string& stem) {
  std::set<std::uint64_t> numbers;
  for (auto entry = files.lower_bound(stem); entry != files.end() && entry->first.starts_with(stem); ++entry) {
    const std::string& key = entry->first;
    std::uint64_t number = 0;
    if (*std::from_chars(key.data() + stem.size(), key.data() + key.size(), number).ptr == '/') numbers.insert(number);
  }
  return numbers;
}
/// Takes the least of those numbers, and gives its folder.
std::string next_folder(const std::string& stem, std::set<std::uint64_t>& numbers);

/// Each weight once, under the name that TF.js gives it. Where that is taken, the names of the models around it come
/// first.
std::vector<WeightSlot> named_slots(const Layer& model);
/// The same, with their values.
std::vector<io::Weight> named_weights(const Layer& model);

}  // namespace weft::layer_impl
