// The layers for text and categories compute in C++, which a trace cannot see into. While a model is converted, they
// describe their work to the converter instead.
#pragma once

#include <functional>
#include <span>

#include "weft/json.h"
#include "weft/tensor.h"

namespace weft::layer_impl {

struct Token;
using TokenFunction = std::function<std::int32_t(std::span<const Token>)>;

/// What a `TokenFunction` does with one token.
struct TokenRule {
  enum class Hash : std::uint8_t { Farm, Remainder, Other };

  /// The tokens that have positions of their own.
  Json::Array listed;
  /// Any other goes to one of these buckets. With none, it is an error.
  std::int64_t first_bucket = 0;
  std::int64_t buckets = 0;
  Hash hash = Hash::Other;
};

/// How the texts of a sample become a row of tokens.
struct TextRule {
  enum class Split : std::uint8_t { None, Whitespace, Character };

  bool lowers = false;
  bool strips_punctuation = false;
  Split split = Split::None;
  Ints ngram_widths;
  /// 0 for that of the longest row.
  std::int64_t length = 0;
  std::int32_t padding = 0;
};

class TokenTracer {
 public:
  /// Gives int32 positions, in the one shape of the inputs.
  virtual Tensor map(const Tensors& inputs, const TokenFunction& function, const TokenRule& rule) = 0;
  /// From strings [samples, texts] to int32 positions [samples, length].
  virtual Tensor tokenize(const Tensor& texts, const TextRule& text, const TokenFunction& function,
                          const TokenRule& rule) = 0;

 protected:
  ~TokenTracer() = default;
};

/// Null unless this thread is converting a model.
inline constinit thread_local TokenTracer* token_tracer = nullptr;

}  // namespace weft::layer_impl
