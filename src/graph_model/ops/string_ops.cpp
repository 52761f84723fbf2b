
#include "core/text.h"
#include "core/text_budget.h"
#include "core/utf8.h"
#include "graph_model/ops/common.h"
#include "graph_model/ops/letter_case.h"
#include "graph_model/ops/re2_replacer.h"
#include "graph_model/run/op_call.h"
#include "ops/text_hash.h"
#include "weft/ops/strings.h"

namespace weft::tf {
namespace {

using Strings = std::vector<std::string>;

Tensor change_case_op(OpCall& call) {
  const LetterCase wanted = call.is("StringUpper") ? LetterCase::Upper : LetterCase::Lower;
  const bool unicode = !call.choice_attr("encoding", {"", "utf-8", "utf8"}).empty();
  Strings result;
  for (const std::string& text : call[0].data<std::string>()) {
    // TensorFlow reads Unicode text only up to a NUL.
    result.push_back(unicode                       ? with_unicode_case(text.substr(0, text.find('\0')), wanted)
                     : wanted == LetterCase::Upper ? upper_case(text)
                                                   : lower_case(text));
  }
  return tensor(result, call[0].shape());
}

Tensor strip_op(const Tensor& x) {
  Strings result;
  for (const std::string& text : x.data<std::string>()) result.emplace_back(trim(text));
  return tensor(result, x.shape());
}

bool counts_characters(const OpCall& call) { return call.choice_attr("unit", {"BYTE", "UTF8_CHAR"}) == "UTF8_CHAR"; }

/// Where each byte or character starts, and where the last ends.
std::vector<std::size_t> unit_offsets(std::string_view text, bool characters) {
  std::vector<std::size_t> offsets;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!characters || starts_character(text[i])) offsets.push_back(i);
  }
  offsets.push_back(text.size());
  return offsets;
}

Tensor string_length_op(OpCall& call) {
  const bool characters = counts_characters(call);
  Ints lengths;
  for (const std::string& text : call[0].data<std::string>())
    lengths.push_back(std::ssize(unit_offsets(text, characters)) - 1);
  return int_tensor(lengths, call[0].shape());
}

Tensor substring_op(OpCall& call) {
  const Shape shape = broadcast_args(call[0].shape(), call[1].shape());
  Strings texts = broadcast_to(call[0], shape).to_vector<std::string>();
  const bool characters = counts_characters(call);
  const Ints starts = integers_of(broadcast_to(call[1], shape));
  const Ints lengths = integers_of(broadcast_to(call[2], shape));
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const std::vector<std::size_t> offsets = unit_offsets(texts[i], characters);
    const std::int64_t size = std::ssize(offsets) - 1;
    const std::int64_t start = starts[i] < 0 ? starts[i] + size : starts[i];
    if (start < 0 || start > size) fail("position {} is outside a string of length {}", starts[i], size);
    const std::int64_t end = lengths[i] >= 0 ? start + std::min(size - start, lengths[i]) : characters ? start : size;
    texts[i] = texts[i].substr(offsets[start], offsets[end] - offsets[start]);
  }
  return tensor(texts, shape);
}

/// Joins along the last `axes` axes.
Tensor join_last_axes(const Tensor& x, int axes, std::string_view separator) {
  const Shape shape = leading_axes(x, axes);
  const std::int64_t count = x.shape().drop_first(shape.rank()).elements();
  require_room(shape.elements(), sizeof(std::string));
  const std::string* next = x.data<std::string>().data();
  require_room(x.size(), std::ssize(separator));
  Strings result(shape.elements());
  for (std::string& text : result) {
    text = join({next, next + count}, separator);
    next += count;
  }
  return tensor(result, shape);
}

Tensor string_join_op(OpCall& call) {
  Tensors parts = call.tensors();
  Shape shape;
  for (const Tensor& part : parts) shape = broadcast_args(shape, part.shape());
  for (Tensor& part : parts) part = broadcast_to(part, shape);
  return join_last_axes(stack(parts, -1), 1, call.string_attr("separator"));
}

/// The axis that is listed first varies fastest.
Tensor reduce_join_op(OpCall& call) {
  const Tensor& x = call[0];
  Ints joined;
  Shape kept_shape = x.shape();
  for (const std::int64_t axis : call.ints(1)) {
    joined.insert(0, Check{}.axis(axis, x.rank()));
    kept_shape[joined[0]] = 1;
  }
  Shape order;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!joined.contains(axis)) order.push_back(axis);
  }
  const Tensor result = join_last_axes(transpose(x, order.append(joined)), static_cast<int>(joined.size()),
                                       call.string_attr("separator"));
  return call.bool_attr("keep_dims") ? reshape(result, kept_shape) : result;
}

/// As Python's `str.split`: an empty separator stands for runs of white space.
Strings split_like_python(std::string_view text, std::string_view separator, std::int64_t most_splits) {
  if (most_splits == 0) return {std::string(text)};
  Strings pieces;
  while (true) {
    const bool is_last = std::ssize(pieces) == most_splits;
    if (separator.empty()) {
      text.remove_prefix(std::min(text.size(), text.find_first_not_of(kWhiteSpace)));
      if (text.empty() && !is_last) return pieces;
    }
    const std::size_t end = is_last             ? std::string_view::npos
                            : separator.empty() ? text.find_first_of(kWhiteSpace)
                                                : text.find(separator);
    pieces.emplace_back(text.substr(0, end));
    if (is_last || (end == std::string_view::npos && !separator.empty())) return pieces;
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + separator.size());
  }
}

Values string_split_v2_op(OpCall& call) {
  const std::string separator = call.text(1);
  const std::int64_t most_splits = call.int_attr("maxsplit");
  Strings values;
  Ints indices;
  Ints shape = {0, 0};
  for (const std::string& text : call[0].data<std::string>()) {
    std::int64_t column = 0;
    for (std::string& piece : split_like_python(text, separator, most_splits)) {
      values.push_back(std::move(piece));
      indices.push_back(shape[0]);
      indices.push_back(column++);
    }
    shape = {shape[0] + 1, std::max(shape[1], column)};
  }
  return {int_tensor(indices, {std::ssize(values), 2}), tensor(values), int_tensor(shape)};
}

Values string_split_op(OpCall& call) {
  const sparse::SparseTensor pieces = strings::split(call[0], call.text(1), call.bool_attr("skip_empty"));
  return {pieces.indices, pieces.values, int_tensor(pieces.dense_shape)};
}

Values ngrams_op(OpCall& call) {
  const ragged::RaggedTensor grams =
      strings::ngrams(call[0], index_input(call, 1),
                      {.widths = call.ints_attr("ngram_widths"),
                       .separator = std::string(call.string_attr("separator")),
                       .left_pad = std::string(call.string_attr("left_pad")),
                       .right_pad = std::string(call.string_attr("right_pad")),
                       .pad_width = call.int_attr("pad_width"),
                       .preserve_short_sequences = call.bool_attr("preserve_short_sequences")});
  return {grams.values, grams.nested_splits[0]};
}

/// The static forms of the regular-expression ops have attributes where the others have inputs.
std::string regex_argument(OpCall& call, std::string_view name, int input) {
  return call.node().op.starts_with("Static") ? std::string(call.string_attr(name)) : call.text(input);
}

Tensor regex_replace_op(OpCall& call) {
  const Re2Replacer replacer(call.node().op, regex_argument(call, "pattern", 1), regex_argument(call, "rewrite", 2),
                             call.bool_attr("replace_global") ? Re2Replacer::Scope::All : Re2Replacer::Scope::First);
  Strings texts;
  TextBudget budget;
  for (const std::string& text : call[0].data<std::string>())
    budget.spend(texts.emplace_back(replacer.apply(text)).size());
  return tensor(texts, call[0].shape());
}

/// Re2Replacer can only replace. So a match of the whole text is rewritten to two copies and a mark, and the length of
/// the result tells whether there was one.
Tensor regex_full_match_op(OpCall& call) {
  const Re2Replacer marker(call.node().op, regex_argument(call, "pattern", 1), R"(\0\0+)", Re2Replacer::Scope::Whole);
  std::vector<bool> matches;
  for (const std::string& text : call[0].data<std::string>())
    matches.push_back(marker.apply(text).size() == 2 * text.size() + 1);
  return tensor(matches, call[0].shape());
}

Tensor strong_hash_op(OpCall& call) {
  const Ints key = call.ints_attr("key");
  const std::int64_t buckets = call.int_attr("num_buckets");
  if (key.size() != 2 || buckets < 1)
    fail("it needs a key of two numbers and some buckets, and has {} and {}", key, buckets);
  Ints chosen;
  for (const std::string& text : call[0].data<std::string>())
    chosen.push_back(static_cast<std::int64_t>(sip_hash(text, key[0], key[1]) % buckets));
  return int_tensor(chosen, call[0].shape());
}

}  // namespace

OpDefs string_ops() {
  static constexpr OpDef kOps[] = {
      {"StringLower StringUpper", change_case_op},
      {"StringStrip", strip_op},
      {"StringLength", string_length_op},
      {"Substr", substring_op},
      {"StringJoin", string_join_op},
      {"ReduceJoin", reduce_join_op},
      {"StringSplit", string_split_op},
      {"StringSplitV2", string_split_v2_op},
      {"StringNGrams", ngrams_op},
      {"RegexReplace StaticRegexReplace", regex_replace_op},
      {"RegexFullMatch StaticRegexFullMatch", regex_full_match_op},
      {"StringToHashBucketFast",
       +[](OpCall& call) { return strings::to_hash_bucket_fast(call[0], call.int_attr("num_buckets")); }},
      {"StringToHashBucketStrong", strong_hash_op},
  };
  return kOps;
}

}  // namespace weft::tf
