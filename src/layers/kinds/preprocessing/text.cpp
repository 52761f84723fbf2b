// TextVectorization. As in TensorFlow, only ASCII has a letter case, punctuation and white space.
#include <algorithm>

#include "core/text.h"
#include "core/text_budget.h"
#include "layers/kinds/preprocessing/categories.h"
#include "layers/shapes.h"

namespace weft::layer_impl {
namespace {

/// As `choice_option`, with `none` for None. A name that is not among the choices is that of a Python function.
template <class Value>
Value builtin_function_option(const ConfigReader& config, std::string_view key, Value none,
                              std::initializer_list<Choice<Value>> choices) {
  if (config.is_none(key)) return none;
  const Json value = config[key].is_null() ? Json(choices.begin()->name) : config[key];
  std::vector<std::string> names;
  for (const Choice<Value>& choice : choices) {
    if (value == Json(choice.name)) return choice.value;
    names.emplace_back(choice.name);
  }
  throw Unsupported(
      fmt::format("{} is {}, which is code in Python; weft has {}", key, value.brief(), join_names(names)));
}

class Tokenizer {
 public:
  explicit Tokenizer(const ConfigReader& config)
      : standardize_(builtin_function_option<Standardize>(
            config, "standardize", kUnchanged,
            {{"lower_and_strip_punctuation", kLowerAndStrip}, {"lower", kLower}, {"strip_punctuation", kStrip}})),
        split_(builtin_function_option<Split>(config, "split", Split::None,
                                              {{"whitespace", Split::Whitespace}, {"character", Split::Character}})) {
    // A number stands for all widths up to it.
    widths_ = config["ngrams"].is_array() ? config.get_ints("ngrams") : Ints();
    for (const std::int64_t width : widths_) require(width > 0, "ngrams must be positive, got {}", widths_);
    if (widths_.empty()) widest_ = size_option(config, "ngrams", 1);
  }

  bool splits() const { return split_ != Split::None; }

  TextRule rule(std::int64_t length, std::int32_t padding) const {
    Ints widths = widths_;
    for (std::int64_t width = 1; width <= widest_; ++width) widths.push_back(width);
    return {lowers(), strips(), split_, widths, length, padding};
  }

  /// Of the texts of one sample: its tokens, or their n-grams.
  void for_each_token(std::span<const std::string> texts, const std::function<void(const std::string&)>& visit) const {
    std::vector<std::string> words;
    for (const std::string& text : texts) append_words(standardized(text), words);
    TextBudget budget;
    const std::int64_t count = std::ssize(words);
    for (std::int64_t k = 0; k < (widths_.empty() ? std::min(widest_, count) : std::ssize(widths_)); ++k) {
      const std::int64_t width = widths_.empty() ? k + 1 : widths_[k];
      for (std::int64_t first = 0; first <= count - width; ++first) {
        std::string ngram = words[first];
        for (std::int64_t i = 1; i < width; ++i) ngram.append(" ").append(words[first + i]);
        budget.spend(ngram.size());
        visit(ngram);
      }
    }
  }

 private:
  enum Standardize : std::uint8_t { kUnchanged, kLowerAndStrip, kLower, kStrip };
  using Split = TextRule::Split;

  bool lowers() const { return standardize_ == kLowerAndStrip || standardize_ == kLower; }
  bool strips() const { return standardize_ == kLowerAndStrip || standardize_ == kStrip; }

  std::string standardized(const std::string& text) const {
    constexpr std::string_view kPunctuation = R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)";
    std::string result = lowers() ? lower_case(text) : text;
    if (strips()) std::erase_if(result, [&](char c) { return kPunctuation.find(c) != std::string_view::npos; });
    return result;
  }

  void append_words(const std::string& text, std::vector<std::string>& words) const {
    if (split_ == Split::Whitespace) {
      for (const std::string_view word : split_name(text, " \t\n\v\f\r")) {
        if (!word.empty()) words.emplace_back(word);
      }
    } else if (split_ == Split::Character) {
      for (std::size_t i = 0; i < text.size(); ++i) {
        const bool continues_character = i > 0 && (static_cast<unsigned char>(text[i]) & 0xc0U) == 0x80;
        (continues_character ? words.back() : words.emplace_back()) += text[i];
      }
    } else {
      words.push_back(text);
    }
  }

  Standardize standardize_;
  Split split_;
  Ints widths_;
  std::int64_t widest_ = 0;
};

/// `rows`, cut or padded to one length, after the axes of `samples`.
Tensor padded_rows(const std::vector<std::vector<std::int32_t>>& rows, const Shape& samples, std::int64_t length,
                   std::int32_t padding) {
  const Shape shape = samples.append(length);
  std::vector<std::int32_t> values(TensorType{shape, DType::Int32}.bytes() / sizeof(std::int32_t), padding);
  for (std::int64_t i = 0; i < std::ssize(rows); ++i)
    std::copy_n(rows[i].begin(), std::min<std::int64_t>(std::ssize(rows[i]), length), values.begin() + i * length);
  return tensor(values, shape);
}

LayerFunction define_text_vectorization(LayerSetup& setup, int) {
  const ConfigReader& config = options_of(setup);
  config.ignore_at("ragged", false);
  const Tokenizer tokenizer(config);
  const auto vocabulary = std::make_shared<const Vocabulary>(setup, "", "[UNK]", 1);
  const bool is_cut = !config["output_sequence_length"].is_null() && vocabulary->mode() == kIndex;
  const std::int64_t fixed_length = is_cut ? size_option(config, "output_sequence_length") : 0;
  // For one-hot vectors of split texts, Keras gives a ragged tensor.
  if (vocabulary->mode() == kOneHot && tokenizer.splits()) refuse_option("output_mode", "one_hot");
  return [=](LayerCall& call) -> Tensors {
    const Tensor& x = call.input();
    require(x.dtype() == DType::String, "it takes strings, but got {}", x.dtype());
    require(!tokenizer.splits() || x.rank() < 2 || x.dim(-1) == 1,
            "it takes one text for each sample, but got the shape {}", x.shape());
    const bool has_token_axis = x.rank() > (tokenizer.splits() ? 1 : 0);
    const Shape samples = has_token_axis ? x.shape().drop_last(1) : x.shape();
    const std::size_t texts = has_token_axis ? x.dim(-1) : 1;
    std::int64_t length = fixed_length;
    if (call.shapes_only && tokenizer.splits()) {
      // The length follows from the texts. Shapes are traced for two batch sizes, and what differs is left open.
      if (!is_cut) length = samples.elements() % 2 == 0 ? 256 : 512;
      return {vocabulary->encode(placeholder(samples.append(length), DType::Int32))};
    }
    if (token_tracer != nullptr && !call.shapes_only) {
      const Tensor positions = token_tracer->tokenize(
          reshape(x, {samples.elements(), -1}), tokenizer.rule(length, vocabulary->padding()),
          [&](std::span<const Token> tokens) { return vocabulary->position(tokens[0]); }, vocabulary->rule(true));
      return {vocabulary->encode(reshape(positions, samples.append(positions.dim(1))))};
    }
    std::vector<std::vector<std::int32_t>> rows(samples.elements());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      tokenizer.for_each_token(x.data<std::string>().subspan(i * texts, texts),
                               [&](const std::string& token) { rows[i].push_back(vocabulary->position({&token})); });
      if (!is_cut) length = std::max<std::int64_t>(length, std::ssize(rows[i]));
    }
    const Tensor y = vocabulary->encode(padded_rows(rows, samples, length, vocabulary->padding()));
    return {call.shapes_only ? placeholder(y.shape(), y.dtype()) : y};
  };
}

}  // namespace

std::span<const LayerClass> text_classes() {
  static constexpr LayerClass kClasses[] = {{"TextVectorization", define_text_vectorization}};
  return kClasses;
}

}  // namespace weft::layer_impl
