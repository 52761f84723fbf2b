// What the layers for text and categories share. A token is a string or an integer.
#pragma once

#include <memory>
#include <unordered_map>

#include "layers/kinds/preprocessing/token_tracer.h"
#include "layers/kinds/standard/common.h"
#include "weft/ops/host_op.h"

namespace weft::layer_impl {

enum Encoding : std::uint8_t { kMultiHot, kOneHot, kCount, kIndex, kTfIdf };

/// The option "output_mode", which is "int" by default.
Encoding encoding_option(const ConfigReader& config);
/// Positions as float32 vectors of `depth` entries, in which those from `depth` on do not count. `weights`, which may
/// be undefined, say how much each does. Keras 3 adds up along axis 1 at any rank.
Tensor encode_tokens(const Tensor& x, std::int64_t depth, Encoding mode, const Tensor& weights = {},
                     bool along_first = true);

struct Token {
  /// Null for an integer.
  const std::string* string = nullptr;
  std::int64_t integer = 0;

  std::string text() const { return string != nullptr ? *string : std::to_string(integer); }
};

/// Applies a function to the tokens at each place of some tensors of one shape. Strings are read at once. For numbers,
/// which are truncated, this is an op that a plan can hold.
class TokenMap {
 public:
  using Function = TokenFunction;

  /// `rule` says what the function does, where that is known.
  explicit TokenMap(Function function, std::function<TokenRule()> rule = {});
  Tensor operator()(Tensors inputs, bool shapes_only) const;

 private:
  Function function_;
  std::function<TokenRule()> rule_;
  HostOp of_integers_;
};

/// FarmHash, or with the option "salt" SipHash.
class TextHash {
 public:
  explicit TextHash(const ConfigReader& config);
  std::int32_t bucket(std::string_view text, std::int64_t buckets) const;
  TokenRule::Hash kind() const { return salt_.empty() ? TokenRule::Hash::Farm : TokenRule::Hash::Other; }

 private:
  Ints salt_;
};

/// The positions of tokens: first the mask token's, then those for unknown tokens, and then the known ones.
class Vocabulary {
 public:
  /// `mask` and `unknown` are the special tokens, or null.
  Vocabulary(LayerSetup& setup, const Json& mask, const Json& unknown, std::int64_t unknown_count);

  Encoding mode() const { return mode_; }
  std::int32_t position(const Token& token) const;
  /// What fills a row that is shorter than the others, and counts for nothing.
  std::int32_t padding() const { return mode_ == kIndex ? 0 : static_cast<std::int32_t>(depth_); }
  /// Positions, as the option "output_mode" wants them.
  Tensor encode(const Tensor& positions) const;
  /// The token for each position, and after those the one for all other positions.
  Json tokens() const;
  TokenRule rule(bool of_strings) const;

 private:
  void read_idf_weights(const ConfigReader& config, bool lists_special_tokens);

  std::string subject_;
  Encoding mode_;
  Json mask_, unknown_;
  std::string mask_text_;
  std::int64_t first_unknown_, unknown_count_, depth_ = 0;
  bool hashes_integers_;
  DType dtype_;
  TextHash hash_;
  Json::Array known_;
  std::unordered_map<std::string, std::int32_t> positions_;
  Tensor idf_weights_;
};

}  // namespace weft::layer_impl
