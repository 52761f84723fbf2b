#include <map>
#include <set>

#include "core/text_budget.h"
#include "onnx/op_call.h"
#include "ops/arguments.h"
#include "ops/regex_replacer.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

Tensor string_concat_op(const Tensor& a, const Tensor& b) {
  const Shape shape = broadcast_args(a.shape(), b.shape());
  const Tensor tails = broadcast_to(b, shape);
  std::vector<std::string> texts = broadcast_to(a, shape).to_vector<std::string>();
  TextBudget budget;
  const std::string* tail = tails.data<std::string>().data();
  for (std::string& text : texts) budget.spend((text += *tail++).size());
  return tensor(texts, shape);
}

/// Without a delimiter, it splits at runs of white space and ignores those at the ends.
std::vector<std::string_view> split_text(std::string_view text, std::string_view delimiter, std::int64_t most_splits) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  std::vector<std::string_view> parts;
  if (delimiter.empty()) text = text.substr(0, text.find_last_not_of(kSpace) + 1);
  for (bool has_more = !text.empty(); has_more;) {
    if (delimiter.empty()) text.remove_prefix(text.find_first_not_of(kSpace));
    const std::size_t end = std::ssize(parts) == most_splits ? text.npos
                            : delimiter.empty()              ? text.find_first_of(kSpace)
                                                             : text.find(delimiter);
    parts.push_back(text.substr(0, end));
    has_more = end != text.npos;
    if (has_more) text.remove_prefix(end + delimiter.size());
  }
  return parts;
}

Tensors string_split_op(OpCall& call) {
  const std::string_view delimiter = call.has_attr("delimiter") ? call.string_attr("delimiter") : "";
  std::vector<std::vector<std::string_view>> rows;
  Ints counts;
  for (const std::string& text : call[0].data<std::string>()) {
    counts.push_back(std::ssize(rows.emplace_back(split_text(text, delimiter, call.int_attr("maxsplit")))));
  }
  const std::int64_t width = counts.empty() ? 0 : std::ranges::max(counts);
  const Shape shape = call[0].shape().append(width);
  require_within_limit(shape, DType::String);
  std::vector<std::string> parts(shape.elements());
  for (std::size_t i = 0; i < rows.size(); ++i)
    std::ranges::copy(rows[i], parts.begin() + static_cast<std::int64_t>(i) * width);
  return {tensor(parts, shape), int64_tensor(counts, call[0].shape())};
}

std::string in_case(std::string text, bool upper) {
  for (char& letter : text) {
    if (static_cast<unsigned char>(letter) > 127)
      fail("'{}' is not ASCII, so its letter case is not known", text.substr(0, 40));
    if (letter >= (upper ? 'a' : 'A') && letter <= (upper ? 'z' : 'Z')) letter ^= 'a' - 'A';
  }
  return text;
}

Tensor string_normalizer_op(OpCall& call) {
  const Tensor& x = call[0];
  ensure_shape(x, x.rank() == 2 ? Shape{1, -1} : Shape{-1});
  const auto as_key = [&](const std::string& word) {
    return call.bool_attr("is_case_sensitive") ? word : in_case(word, false);
  };
  std::set<std::string> stop_words;
  for (const std::string& word : call.list_attr("stopwords").strings) stop_words.insert(as_key(word));
  const std::string_view action = call.string_attr("case_change_action");
  std::vector<std::string> words;
  for (const std::string& word : x.data<std::string>()) {
    if (!stop_words.empty() && stop_words.contains(as_key(word))) continue;
    words.push_back(action == "NONE" ? word : in_case(word, action == "UPPER"));
  }
  if (words.empty()) words.emplace_back();
  return tensor(words, x.shape().with(-1, std::ssize(words)));
}

Tensor regex_full_match_op(OpCall& call) {
  const Check check{"pattern"};
  const std::string_view pattern = call.string_attr("pattern");
  // Alone, a pattern cannot close the group that is put around it.
  const RegexReplacer alone(check, pattern, "", false, RegexDialect::Re2);
  const RegexReplacer marker(check, fmt::format(R"(^(?:{})(?![\s\S]))", pattern), "\\0!", false, RegexDialect::Re2);
  const std::span<const std::string> texts = call[0].data<std::string>();
  return generate<bool>(call[0].shape(),
                        [&](std::int64_t i) { return marker.apply(texts[i]).size() > texts[i].size(); });
}

/// Counts n-grams of `T` in each row, by their columns in the result.
template <class T>
void count_ngrams(const OpCall& call, const std::vector<T>& pool, const Tensor& rows, std::int64_t width,
                  std::vector<float>& counts) {
  const std::vector<std::int64_t>&starts = call.list_attr("ngram_counts").ints,
        &columns = call.list_attr("ngram_indexes").ints;
  std::map<std::vector<T>, std::int64_t> column_of;
  std::size_t listed = 0;
  for (std::int64_t length = 1; length <= std::ssize(starts); ++length) {
    const std::int64_t first = starts[length - 1],
                       end = length < std::ssize(starts) ? starts[length] : std::ssize(pool);
    if (first < 0 || end < first || end > std::ssize(pool) || (end - first) % length != 0 ||
        listed + (end - first) / length > columns.size()) {
      fail("ngram_counts {} do not fit a pool of {} and {} indexes", Ints(starts), pool.size(), columns.size());
    }
    for (auto gram = pool.begin() + first; gram != pool.begin() + end; gram += length)
      column_of[{gram, gram + length}] = columns[listed++];
  }
  const std::span<const T> items = rows.data<T>();
  const std::int64_t size = rows.dim(1),
                     longest = std::min<std::int64_t>(call.int_attr("max_gram_length"), std::ssize(starts));
  const std::int64_t most_skips = std::min(call.int_attr("max_skip_count"), size),
                     shortest = call.int_attr("min_gram_length");
  for (std::int64_t start = 0; start < rows.size(); ++start) {
    for (std::int64_t skips = 0; skips <= most_skips; ++skips) {
      std::vector<T> gram;
      for (std::int64_t at = start; at / size == start / size && std::ssize(gram) < longest; at += skips + 1) {
        gram.push_back(items[at]);
        // A single item skips nothing, so it counts once.
        if (std::ssize(gram) < shortest || (gram.size() == 1 && skips > 0)) continue;
        if (const auto found = column_of.find(gram); found != column_of.end())
          ++counts[start / size * width + found->second];
      }
    }
  }
}

Tensor tf_idf_vectorizer_op(OpCall& call) {
  const Tensor rows = call[0].rank() == 1 ? expand_dims(call[0]) : of_rank(call[0], 2, "the input");
  const Ints columns = call.ints_attr("ngram_indexes");
  if (columns.empty() || std::ranges::min(columns) < 0) fail("ngram_indexes must not be empty or negative");
  const std::int64_t width = checked_sum({}, std::ranges::max(columns), 1);
  const Shape shape = call[0].shape().with(-1, width);
  require_within_limit(shape, DType::Float32);
  std::vector<float> counts(shape.elements());
  if (rows.dtype() == DType::String) {
    count_ngrams(call, call.list_attr("pool_strings").strings, rows, width, counts);
  } else {
    count_ngrams(call, call.list_attr("pool_int64s").ints, cast(rows, DType::Int64), width, counts);
  }
  const std::string_view mode = call.string_attr("mode");
  const Tensor found = mode == "IDF" ? minimum(tensor(counts, shape), 1.0F) : tensor(counts, shape);
  const std::vector<float>& weights = call.list_attr("weights").floats;
  return mode == "TF" || weights.empty() ? found : found * tensor(weights, {width});
}

}  // namespace

OpDefs string_ops() {
  static constexpr OpDef kOps[] = {
      {"RegexFullMatch", {20}, 1, "pattern!", regex_full_match_op},
      {"StringConcat", {20}, 2, "", string_concat_op},
      {"StringNormalizer",
       {10},
       1,
       "case_change_action=NONE|LOWER|UPPER is_case_sensitive=0 locale=en_US|en-US|en_US.UTF-8|C stopwords",
       string_normalizer_op},
      {"StringSplit", {20}, 1, "delimiter maxsplit=-1", string_split_op},
      {"TfIdfVectorizer",
       {9},
       1,
       "max_gram_length! max_skip_count! min_gram_length! mode!TF|IDF|TFIDF ngram_counts! ngram_indexes! pool_int64s "
       "pool_strings weights",
       tf_idf_vectorizer_op},
  };
  return kOps;
}

}  // namespace weft::onnx
