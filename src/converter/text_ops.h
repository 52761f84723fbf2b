// TF.js's ops on strings. The number of tokens is not known here, so the shapes of some values mean nothing.
#pragma once

#include "converter/builder.h"
#include "layers/kinds/preprocessing/token_tracer.h"

namespace weft::converter {

struct StringTable {
  std::vector<std::string> keys;
  std::vector<std::int32_t> positions;
  /// For the other strings, which are hashed. With no buckets, those give -1.
  std::int64_t first_bucket = 0;
  std::int64_t buckets = 0;
};

/// From a vector of strings to their positions.
Value look_up(Builder& graph, const Value& strings, const StringTable& table);
/// A vector of integers in decimal digits.
Value as_strings(Builder& graph, const Value& integers);
/// From strings [samples, texts] to the positions of their tokens, of this shape.
Value token_rows(Builder& graph, const Value& texts, const layer_impl::TextRule& rule, const StringTable& table,
                 const Sizes& shape);

}  // namespace weft::converter
