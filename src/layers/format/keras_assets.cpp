// A layer's files lie in a folder that is named like that of its weights; see weight_folders.cpp.
#include "layers/format/keras_assets.h"

#include <algorithm>
#include <charconv>

#include "keras_reader/protocol.h"
#include "layers/format/weight_names.h"
#include "platform/files.h"
#include "platform/paths.h"
#include "weft/limits.h"

namespace weft::layer_impl {
namespace {

/// The lines of a vocabulary.txt, of which Keras expects `size`.
std::vector<std::string_view> vocabulary_lines(std::string_view text, std::int64_t size) {
  std::vector<std::string_view> lines = split_name(text, "\n");
  const bool from_windows =
      std::all_of(lines.begin(), lines.end() - 1, [](std::string_view line) { return line.ends_with('\r'); });
  for (std::size_t i = 0; from_windows && i + 1 < lines.size(); ++i) lines[i].remove_suffix(1);
  // Keras does not escape the token "\n", which so reads as two empty lines.
  const auto both_empty = [](std::string_view a, std::string_view b) { return a.empty() && b.empty(); };
  if (const auto pair = std::adjacent_find(lines.begin(), lines.end(), both_empty);
      pair != lines.end() && std::ssize(lines) == size + 1) {
    *lines.erase(pair) = "\n";
  }
  if (std::ssize(lines) == size + 1 && lines.back().empty()) lines.pop_back();
  return lines;
}

Json vocabulary_in(std::string_view text, const Json& config, bool of_integers) {
  const std::string name = config.get_string("name", "");
  const std::int64_t size = config.get_int("vocabulary_size", -1);
  const std::vector<std::string_view> lines = vocabulary_lines(text, size);
  require(size < 0 || std::ssize(lines) == size,
          "the vocabulary of layer {} has {} lines for {} tokens, so it is damaged or has tokens with line breaks",
          name, lines.size(), size);
  Json tokens = Json::array();
  for (const std::string_view line : lines) {
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), number);
    require(!of_integers || line == "None" || (error == std::errc() && end == line.data() + line.size()),
            "the vocabulary of layer {} has {}, which is not an integer", name, Json(line).brief());
    tokens.push_back(!of_integers ? Json(line) : line == "None" ? Json() : Json(number));
  }
  return tokens;
}

class AssetReader {
 public:
  AssetReader(const std::map<std::string, std::string>& texts, const std::vector<io::Weight>& weights) {
    for (const auto& [path, text] : texts) {
      if (path.starts_with(keras_reader::kAssetsFolder))
        files_.emplace(folder_key(path.substr(keras_reader::kAssetsFolder.size())), &text);
    }
    for (const io::Weight& weight : weights) weights_.emplace(folder_key(weight.name), &weight);
  }

  void visit(Json& description, const std::string& folder) {
    Json* config = description.find("config");
    if (config == nullptr) return;
    if (lacks_vocabulary(description)) return adopt_vocabulary(description, folder);
    if (Json* inner = config->find("layer")) visit(*inner, folder + "/layer");
    if (Json* features = config->find("features"); features && description["class_name"] == Json("FeatureSpace"))
      visit_features(*features, folder);
    Json* layers = config->find("layers");
    if (layers == nullptr || !layers->is_array()) return;
    std::map<std::string, std::set<std::uint64_t>> numbers;
    for (Json& layer : layers->mutable_items()) {
      if (!needs_files(layer)) {
        if (lacks_vocabulary(layer) || layer["config"].contains("layers")) visit(layer, "");
        continue;
      }
      const std::string stem = folder_key(fmt::format("{}/layers/{}", folder, layer.get_string("class_name")));
      if (!numbers.contains(stem)) numbers[stem] = folder_numbers(files_, stem);
      visit(layer, next_folder(stem, numbers[stem]));
    }
  }

  std::set<std::string> taken_weights;

 private:
  static bool lacks_vocabulary(const Json& description) {
    const std::string class_name = description.get_string("class_name", "");
    return (class_name == "TextVectorization" || class_name == "StringLookup" || class_name == "IntegerLookup") &&
           !description["config"]["vocabulary"].is_array();
  }

  /// A layer that occurs twice has files only at its first place.
  const Json* adopted_before(const Json& description) const {
    const auto found = adopted_.find(description["config"].get_string("name", ""));
    return found != adopted_.end() && description.contains("shared_object_id") ? &found->second : nullptr;
  }

  bool needs_files(const Json& description) const {
    if (lacks_vocabulary(description)) return adopted_before(description) == nullptr;
    const Json& config = description["config"];
    if (config["layer"].is_object()) return needs_files(config["layer"]);
    return config["layers"].is_array() && std::any_of(config["layers"].items().begin(), config["layers"].items().end(),
                                                      [&](const Json& layer) { return needs_files(layer); });
  }

  void adopt_weight(Json& config, const char* option, const std::string& path) {
    const auto found = weights_.find(folder_key(path));
    if (found == weights_.end()) return;
    config.set(option, io::tensor_to_json(found->second->value));
    taken_weights.insert(found->second->name);
  }

  void adopt_vocabulary(Json& description, const std::string& folder) {
    Json& config = *description.find("config");
    const auto file = files_.find(folder_key(fmt::format("{}/{}", folder, keras_reader::kVocabularyFile)));
    if (const Json* earlier = adopted_before(description)) {
      config = *earlier;
    } else if (file != files_.end()) {
      config.set("vocabulary",
                 vocabulary_in(*file->second, config, description["class_name"] == Json("IntegerLookup")));
      adopt_weight(config, "idf_weights", folder + "/vars/idf_weights");
      adopted_.insert_or_assign(config.get_string("name", ""), config);
    }
  }

  void visit_features(Json& features, const std::string& folder) {
    std::map<std::string, int> counts;
    for (auto& [name, feature] : features.mutable_members()) {
      require(feature["config"]["preprocessor"]["config"].is_object(), "feature {} has no preprocessor", name);
      Json& preprocessor = *feature.find("config")->find("preprocessor");
      std::string within = fmt::format("{}/preprocessors/{}", folder, preprocessor.get_string("class_name"));
      if (const int number = counts[within]++; number > 0) within += std::to_string(number);
      visit(preprocessor, within);
      if (preprocessor["class_name"] != Json("Normalization")) continue;
      adopt_weight(*preprocessor.find("config"), "mean", within + "/vars/0");
      adopt_weight(*preprocessor.find("config"), "variance", within + "/vars/1");
      Json count;
      adopt_weight(count, "count", within + "/vars/2");
    }
  }

  std::map<std::string, const std::string*> files_;
  std::map<std::string, const io::Weight*> weights_;
  /// The configs that have been filled in, by the names of their layers.
  std::map<std::string, Json> adopted_;
};

void collect_vocabularies(const std::string& root, const std::string& within, std::int64_t depth,
                          std::map<std::string, std::string>& texts) {
  const std::string folder = platform::join_path(root, within);
  require(depth <= limits().nesting, "the folders of {} nest deeper than limits().nesting", root);
  if (platform::link_status(folder).kind != platform::FileKind::Folder) return;
  std::vector<std::string> names;
  const std::error_code error = platform::list_folder(folder, names);
  require(!error, "{} cannot be listed: {}", folder, error.message());
  for (const std::string& name : names) {
    const std::string path = fmt::format("{}/{}", within, name);
    if (name == keras_reader::kVocabularyFile) texts[path] = io::read_bytes(platform::join_path(root, path));
    collect_vocabularies(root, path, depth + 1, texts);
  }
}

}  // namespace

void adopt_keras_assets(Json& model, const std::map<std::string, std::string>& texts,
                        std::vector<io::Weight>& weights) {
  AssetReader reader(texts, weights);
  reader.visit(model, "");
  // Any idf_weights that are left over repeat ones that are now in a config.
  std::erase_if(weights, [&](const io::Weight& weight) {
    return weight.name.ends_with("vars/idf_weights") || reader.taken_weights.contains(weight.name);
  });
}

void read_keras_assets(const std::string& folder, std::map<std::string, std::string>& texts) {
  collect_vocabularies(folder, "assets", 0, texts);
}

}  // namespace weft::layer_impl
