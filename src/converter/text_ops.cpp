#include "converter/text_ops.h"

#include "converter/tfjs_ops.h"
#include "core/check.h"
#include "engine/record.h"

namespace weft::converter {
namespace {

using layer_impl::TextRule;

/// The tokens of all samples in one vector, and where those of each start.
struct Ragged {
  Value tokens;
  Value splits;
};

Value text_constant(const std::string& text, const Shape& shape = {}) { return constant(tensor({text}, shape)); }

Value replaced(Builder& graph, const Value& x, std::string pattern, std::string rewrite) {
  return graph.add("StaticRegexReplace", {x}, x.dtype, x.shape,
                   {text_attr("pattern", std::move(pattern)), text_attr("rewrite", std::move(rewrite)),
                    bool_attr("replace_global", true)});
}

Value standardized(Builder& graph, Value x, const TextRule& rule) {
  // TF.js has no StringLower, and would turn a capital letter in a pattern into a small one.
  for (char letter = 'a'; rule.lowers && letter <= 'z'; ++letter)
    x = replaced(graph, x, fmt::format("\\x{:x}", letter - 'a' + 'A'), std::string(1, letter));
  return rule.strips_punctuation ? replaced(graph, x, R"([\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e])", "") : x;
}

Ragged ngrams(Builder& graph, const Ragged& rows, const Ints& widths, const char* separator) {
  const Value grams =
      graph.add("StringNGrams", {rows.tokens, rows.splits}, DType::String, {1},
                {text_attr("separator", separator), ints_attr("ngram_widths", widths), text_attr("left_pad", ""),
                 text_attr("right_pad", ""), int_attr("pad_width", 0), bool_attr("preserve_short_sequences", false)});
  return {grams, graph.output(grams, 1, DType::Int32, rows.splits.shape)};
}

Ragged equal_rows(Builder& graph, const Value& matrix) {
  return {reshape(graph, matrix, {product(matrix.shape)}),
          apply(graph, "Mul", {iota(graph, matrix.shape[0] + 1), graph.size(matrix.shape[1])})};
}

/// It adds a last sample with `least` words, as TF.js fails to look up no tokens at all.
Ragged words(Builder& graph, const Value& texts, std::int64_t least) {
  std::string filler;
  for (std::int64_t i = 0; i < least; ++i) filler += "x ";
  const Value all = concat(graph, {texts, text_constant(filler, {1})}, 0);
  const Value places = graph.add("StringSplit", {all, text_constant(" \t\n\v\f\r")}, DType::Int32, {1, 2},
                                 {bool_attr("skip_empty", true)});
  const Value rows = slice_axis(graph, places, 1, 0, 1);
  const Value ones = graph.add("Reshape", {apply(graph, "OnesLike", {rows}), graph.sizes({-1})}, DType::Int32, {1});
  const Sizes shape = {all.shape[0] + 1};
  const Value counts = graph.add("ScatterNd", {rows, ones, graph.sizes(shape)}, DType::Int32, shape);
  return {graph.output(places, 1, DType::String, {1}),
          graph.add("Cumsum", {counts, graph.size(0)}, DType::Int32, shape,
                    {bool_attr("exclusive", true), bool_attr("reverse", false)})};
}

}  // namespace

Value look_up(Builder& graph, const Value& strings, const StringTable& table) {
  const auto find = [&](std::int64_t otherwise) {
    return graph.add("LookupTableFindV2",
                     {graph.table(tensor(table.keys), tensor(table.positions)), strings, graph.size(otherwise)},
                     DType::Int32, strings.shape);
  };
  if (table.buckets <= 1 && !table.keys.empty()) return find(table.buckets == 1 ? table.first_bucket : -1);
  const Value bucket = graph.add("StringToHashBucketFast", {strings}, DType::Int32, strings.shape,
                                 {int_attr("num_buckets", std::max<std::int64_t>(table.buckets, 1))});
  Value hashed = apply(graph, "AddV2", {bucket, graph.size(table.buckets > 0 ? table.first_bucket : -1)});
  if (table.keys.empty()) return hashed;
  const Value found = find(-1);
  return select(graph, compare(graph, CompareOp::Less, found, graph.size(0)), hashed, found);
}

// TF.js has no AsString. So this picks a sign and ten digits, each of which may be empty, and joins them.
Value as_strings(Builder& graph, const Value& integers) {
  const std::vector<std::string> symbols = {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "", "-"};
  const Value empty = graph.size(10), minus = graph.size(11), zero = graph.size(0);
  std::vector<std::int32_t> powers = {1};
  while (powers.size() < 10) powers.insert(powers.begin(), powers[0] * 10);
  const Value x = reshape(graph, integers, {integers.shape[0], 1}), units = constant(tensor(powers));
  const Value leading = apply(graph, "FloorDiv", {unary(graph, {UnaryOp::Abs}, x), units});
  const Value is_shown = apply(
      graph, "LogicalOr",
      {compare(graph, CompareOp::Greater, leading, zero), compare(graph, CompareOp::Equal, units, graph.size(1))});
  const Value picks = concat(graph,
                             {select(graph, compare(graph, CompareOp::Less, x, zero), minus, empty),
                              select(graph, is_shown, apply(graph, "FloorMod", {leading, graph.size(10)}), empty)},
                             1);
  const Value parts = gather_strings(graph, constant(tensor(symbols)), picks);
  Value joined = ngrams(graph, equal_rows(graph, parts), picks.shape[1][0], "").tokens;
  joined.shape = integers.shape;
  return joined;
}

Value token_rows(Builder& graph, const Value& texts, const TextRule& rule, const StringTable& table,
                 const Sizes& shape) {
  const Size& samples = shape[0];
  const Value plain = standardized(graph, texts, rule);
  Ragged rows = rule.split == TextRule::Split::None
                    ? equal_rows(graph, plain)
                    : words(graph, reshape(graph, plain, {samples}), rule.ngram_widths[0]);
  if (rule.ngram_widths != Ints(1)) rows = ngrams(graph, rows, rule.ngram_widths, " ");
  const auto splits_from = [&](int first) {
    return reshape(graph, slice_axis(graph, rows.splits, 0, first, samples), {samples, 1});
  };
  const Value starts = splits_from(0), lengths = apply(graph, "Sub", {splits_from(1), starts});
  const Value length =
      rule.length > 0 || rule.split == TextRule::Split::None
          ? graph.size(shape[1])
          : apply(graph, "Maximum", {reshape(graph, reduce(graph, ReduceOp::Max, lengths, 0), {}), graph.size(1)});
  const Value columns = graph.add("Range", {graph.size(0), length, graph.size(1)}, DType::Int32, {shape[1]},
                                  {type_attr("Tidx", DType::Int32)});
  const Value is_token = compare(graph, CompareOp::Less, columns, lengths);
  const Value places = select(graph, is_token, apply(graph, "AddV2", {starts, columns}), graph.size(0));
  const Value found =
      graph.add("GatherV2", {look_up(graph, rows.tokens, table), places, graph.size(0)}, DType::Int32, shape);
  return select(graph, is_token, found, graph.size(rule.padding));
}

}  // namespace weft::converter
