// Ops on string tensors. They compute their arguments at once.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weft/ops/sparse.h"
#include "weft/tensor.h"

namespace weft::strings {

/// Splits each string of a vector at any byte of `delimiters`, or into single bytes if there is none.
sparse::SparseTensor split(const Tensor& x, std::string_view delimiters, bool skip_empty = true);

struct NGramOptions {
  Ints widths = {};
  std::string separator = " ";
  std::string left_pad = {};
  std::string right_pad = {};
  /// How many pads go on each side: at most a width less 1, which -1 stands for.
  std::int64_t pad_width = 0;
  /// A sequence that is too short for any n-gram still gives one.
  bool preserve_short_sequences = false;
};

/// The n-grams of each sequence of tokens. The sequences start at the offsets `splits`.
ragged::RaggedTensor ngrams(const Tensor& tokens, const Tensor& splits, const NGramOptions& options);
/// FarmHash's Fingerprint64, modulo `buckets`.
Tensor to_hash_bucket_fast(const Tensor& x, std::int64_t buckets);
/// The pattern has PCRE2's syntax, and `\1` in `rewrite` stands for its first group.
Tensor regex_replace(const Tensor& x, std::string_view pattern, std::string_view rewrite, bool replace_global = true);

}  // namespace weft::strings
