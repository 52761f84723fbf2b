#include <algorithm>
#include <numeric>

#include "layers/kinds/preprocessing/categories.h"

namespace weft::layer_impl {
namespace {

std::string text_of_token(const Json& token) {
  return token.is_string() ? token.as_string() : std::to_string(token.as_int());
}

}  // namespace

Vocabulary::Vocabulary(LayerSetup& setup, const Json& mask, const Json& unknown, std::int64_t unknown_count)
    : subject_(layer_subject(setup)),
      mode_(encoding_option(options_of(setup))),
      mask_(mask),
      unknown_(unknown),
      mask_text_(mask.is_null() ? "" : text_of_token(mask)),
      first_unknown_(!mask.is_null() && mode_ == kIndex ? 1 : 0),
      unknown_count_(unknown_count),
      hashes_integers_(choice_option<bool>(options_of(setup), "oov_method", {{"floormod", false}, {"farmhash", true}})),
      dtype_(options_of(setup).get_bool("encodes_as_float", false) ? DType::Float32 : DType::Int32),
      hash_(options_of(setup)) {
  const ConfigReader& config = options_of(setup);
  // A sparse result has the same values. The other two options follow from the list of tokens.
  config.ignore("sparse vocabulary_size has_input_vocabulary");
  config.ignore_at("encoding", "utf-8");
  require(unknown_count >= 0 && unknown_count <= INT32_MAX / 2, "num_oov_indices cannot be {}", unknown_count);
  if (!config["vocabulary"].is_array()) {
    throw Unsupported(
        "its config has no list of tokens as the vocabulary. Keras saves one that came from adapt or from a text file "
        "only in a .keras file");
  }
  const Json::Array& listed = config["vocabulary"].items();
  const std::int64_t first_known = first_unknown_ + unknown_count_;
  bool lists_special_tokens = std::ssize(listed) >= first_known;
  for (std::int64_t i = 0; lists_special_tokens && i < first_known; ++i)
    lists_special_tokens = listed[i] == (i < first_unknown_ ? mask_ : unknown_);
  known_.assign(listed.begin() + (lists_special_tokens ? first_known : 0), listed.end());
  depth_ = first_known;
  for (const Json& token : known_) {
    require(positions_.emplace(text_of_token(token), static_cast<std::int32_t>(depth_++)).second,
            "the vocabulary has {} twice", token.brief());
  }
  const std::int64_t most = size_option(config, "max_tokens", std::max<std::int64_t>(depth_, 1));
  require(depth_ <= most, "the vocabulary has {} tokens with the special ones, but max_tokens is {}", depth_, most);
  if (config.get_bool("pad_to_max_tokens", false) && mode_ != kIndex) depth_ = most;
  if (mode_ == kTfIdf) read_idf_weights(config, lists_special_tokens);
}

void Vocabulary::read_idf_weights(const ConfigReader& config, bool lists_special_tokens) {
  std::vector<double> weights = config.get_numbers("idf_weights");
  const std::size_t listed = config["vocabulary"].size();
  require(weights.size() == listed || (lists_special_tokens && std::ssize(weights) == depth_),
          "there are {} idf_weights for {} tokens", weights.size(), listed);
  if (!lists_special_tokens) {
    const double average = std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(listed);
    weights.insert(weights.begin(), unknown_count_, average);
  }
  idf_weights_ = pad(cast(tensor(weights), DType::Float32), {{0, depth_ - std::ssize(weights)}});
}

std::int32_t Vocabulary::position(const Token& token) const {
  const std::string text = token.text();
  if (!mask_.is_null() && text == mask_text_) return padding();
  if (const auto found = positions_.find(text); found != positions_.end()) return found->second;
  if (unknown_count_ == 0)
    Check{subject_}.fail("{} is not in the vocabulary, and num_oov_indices is 0", Json(text).brief());
  const std::int64_t bucket = token.string != nullptr || hashes_integers_
                                  ? hash_.bucket(text, unknown_count_)
                                  : (token.integer % unknown_count_ + unknown_count_) % unknown_count_;
  return static_cast<std::int32_t>(first_unknown_ + bucket);
}

Tensor Vocabulary::encode(const Tensor& positions) const {
  if (mode_ == kIndex) return positions;
  const Tensor x = positions.rank() == 0 ? expand_dims(positions) : positions;
  if (mode_ == kTfIdf) return encode_tokens(x, depth_, kCount) * idf_weights_;
  return cast(encode_tokens(x, depth_, mode_), dtype_);
}

TokenRule Vocabulary::rule(bool of_strings) const {
  TokenRule rule{known_, first_unknown_, unknown_count_,
                 of_strings || hashes_integers_ ? hash_.kind() : TokenRule::Hash::Remainder};
  if (!mask_.is_null() && !positions_.contains(mask_text_)) rule.listed.push_back(mask_);
  return rule;
}

Json Vocabulary::tokens() const {
  Json::Array all(first_unknown_ + unknown_count_, unknown_);
  if (first_unknown_ > 0) all[0] = mask_;
  all.insert(all.end(), known_.begin(), known_.end());
  all.push_back(unknown_);
  return Json::array(std::move(all));
}

}  // namespace weft::layer_impl
