#include "weft/ops/strings.h"

#include "core/text_budget.h"
#include "ops/arguments.h"
#include "ops/regex_replacer.h"
#include "ops/sorted_ids.h"
#include "ops/text_hash.h"

namespace weft::strings {
namespace {

std::span<const std::string> read_texts(const Check& check, const Tensor& x) {
  require_dtype(check, "the input", x, DType::String);
  return x.data<std::string>();
}

Tensor text_tensor(std::vector<std::string> texts, const Shape& shape) {
  return from_buffer({shape, DType::String}, Buffer::of_strings(std::move(texts)));
}

void append_tokens(std::string_view text, std::string_view delimiters, bool skip_empty,
                   std::vector<std::string>& tokens) {
  if (delimiters.empty() || text.empty()) {
    for (const char byte : text) tokens.emplace_back(1, byte);
    return;
  }
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(delimiters, start), text.size());
    if (end > start || !skip_empty) tokens.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
}

/// Makes n-grams, and stops before their bytes pass the limit on tensors.
struct NGramWriter {
  const NGramOptions& options;
  std::vector<std::string> ngrams = {};
  std::int64_t bytes = 0;

  /// Positions before the tokens are left pads, and those after them right pads.
  void write(std::span<const std::string> tokens, std::int64_t first, std::int64_t width) {
    const auto piece = [&](std::int64_t i) -> const std::string& {
      return i < 0 ? options.left_pad : i < std::ssize(tokens) ? tokens[i] : options.right_pad;
    };
    std::string& text = ngrams.emplace_back(piece(first));
    for (std::int64_t i = first + 1; i < first + width; ++i) {
      text.append(options.separator).append(piece(i));
      if (i % 1024 == 0) require_within_limit({bytes + std::ssize(text)}, DType::Bool);
    }
    require_within_limit({bytes += std::ssize(text)}, DType::Bool);
  }

  void write_all(std::span<const std::string> tokens) {
    const std::size_t before = ngrams.size();
    const std::int64_t length = std::ssize(tokens);
    for (const std::int64_t width : options.widths) {
      const std::int64_t pads = options.pad_width < 0 ? width - 1 : std::min(options.pad_width, width - 1);
      const std::int64_t count = std::max<std::int64_t>(0, length + 2 * pads - width + 1);
      require_within_limit({count, width}, DType::String);
      for (std::int64_t i = 0; i < count; ++i) write(tokens, i - pads, width);
    }
    if (!options.preserve_short_sequences || ngrams.size() > before || length == 0) return;
    const std::int64_t pads = std::max<std::int64_t>(options.pad_width, 0);
    write(tokens, -pads, length + 2 * pads);
  }
};

}  // namespace

sparse::SparseTensor split(const Tensor& x, std::string_view delimiters, bool skip_empty) {
  const Check check{"strings::split"};
  require_rank(check, "the input", x, 1);
  std::vector<std::string> tokens;
  std::vector<std::int32_t> indices;
  std::int32_t row = 0, longest = 0;
  for (const std::string& text : read_texts(check, x)) {
    const std::int64_t before = std::ssize(tokens);
    append_tokens(text, delimiters, skip_empty, tokens);
    const std::int32_t count = checked_int32(check, std::ssize(tokens) - before);
    for (std::int32_t column = 0; column < count; ++column) indices.insert(indices.end(), {row, column});
    longest = std::max(longest, count);
    ++row;
  }
  const std::int64_t total = std::ssize(tokens);
  return {tensor(indices, {total, 2}), text_tensor(std::move(tokens), {total}), {row, longest}};
}

ragged::RaggedTensor ngrams(const Tensor& tokens, const Tensor& splits, const NGramOptions& options) {
  const Check check{"strings::ngrams"};
  require_rank(check, "tokens", tokens, 1);
  const auto texts = read_texts(check, tokens);
  if (texts.empty() && splits.size() == 0) return {{splits}, tokens};
  const auto starts = read_splits(check, splits, tokens.size());
  check(starts.back() == tokens.size(), "splits end at {}, but there are {} tokens", starts.back(), tokens.size());
  for (const std::int64_t width : options.widths)
    check(checked_int32(check, width) > 0, "widths {} must be positive", options.widths);
  checked_int32(check, options.pad_width);

  NGramWriter writer{options};
  std::vector<std::int32_t> offsets = {0};
  for (std::size_t row = 0; row + 1 < starts.size(); ++row) {
    // With no tokens at all, TensorFlow gives no n-grams of pads either.
    if (!texts.empty()) writer.write_all(texts.subspan(starts[row], starts[row + 1] - starts[row]));
    offsets.push_back(checked_int32(check, std::ssize(writer.ngrams)));
  }
  return {{tensor(offsets)}, text_tensor(std::move(writer.ngrams), {offsets.back()})};
}

Tensor to_hash_bucket_fast(const Tensor& x, std::int64_t buckets) {
  const Check check{"strings::to_hash_bucket_fast"};
  check(buckets > 0, "the number of buckets must be positive, got {}", buckets);
  const auto texts = read_texts(check, x);
  const auto bucket = [&](std::int64_t i) { return fingerprint64(texts[i]) % static_cast<std::uint64_t>(buckets); };
  return buckets - 1 <= INT32_MAX ? generate<std::int32_t>(x.shape(), bucket)
                                  : generate<std::int64_t>(x.shape(), bucket);
}

Tensor regex_replace(const Tensor& x, std::string_view pattern, std::string_view rewrite, bool replace_global) {
  const Check check{"strings::regex_replace"};
  const RegexReplacer replacer(check, pattern, rewrite, replace_global);
  std::vector<std::string> texts;
  TextBudget budget;
  for (const std::string& text : read_texts(check, x)) budget.spend(texts.emplace_back(replacer.apply(text)).size());
  return text_tensor(std::move(texts), x.shape());
}

}  // namespace weft::strings
