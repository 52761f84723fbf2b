// Layers that turn tokens and numbers into positions, and positions into vectors. Where Keras gives int64, these give
// int32, which holds any position.
#include "layers/kinds/preprocessing/categories.h"

#include "layers/shapes.h"
#include "ops/text_hash.h"
#include "weft/io.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/reduce.h"
#include "weft/ops/segment.h"

namespace weft::layer_impl {
namespace {

/// The strings or the int64 values of one input.
struct TokenColumn {
  const std::string* strings = nullptr;
  const std::int64_t* integers = nullptr;
};

void map_tokens(const TokenMap::Function& function, const std::vector<TokenColumn>& columns,
                std::span<std::int32_t> results) {
  std::vector<Token> tokens(columns.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (std::size_t k = 0; k < columns.size(); ++k)
      tokens[k] =
          columns[k].strings != nullptr ? Token{columns[k].strings + i} : Token{nullptr, columns[k].integers[i]};
    results[i] = function(tokens);
  }
}

LayerFunction define_lookup(LayerSetup& setup, int of_strings) {
  const ConfigReader& config = options_of(setup);
  config.ignore("vocabulary_dtype");
  const Json usual_unknown = config.is_none("oov_token") ? Json() : of_strings != 0 ? Json("[UNK]") : Json(-1);
  const auto vocabulary = std::make_shared<const Vocabulary>(
      setup, config["mask_token"], config["oov_token"].is_null() ? usual_unknown : config["oov_token"],
      config.get_int("num_oov_indices", 1));
  if (config.get_bool("invert", false)) {
    require(vocabulary->mode() == kIndex, "invert needs the output_mode int");
    const Tensor tokens = io::tensor_from_json(vocabulary->tokens(), of_strings != 0 ? DType::String : DType::Int64);
    return [tokens](LayerCall& call) -> Tensors {
      if (call.shapes_only) return {placeholder(call.input().shape(), tokens.dtype())};
      const Tensor x = as_positions(call.input());
      const std::int64_t last = tokens.size() - 1;
      return {gather(tokens, where(x < 0, last, minimum(x, last)), 0, 0, OutOfRange::Zero)};
    };
  }
  const TokenMap look_up([vocabulary](std::span<const Token> tokens) { return vocabulary->position(tokens[0]); },
                         [=] { return vocabulary->rule(of_strings != 0); });
  return [=](LayerCall& call) -> Tensors {
    require((call.input().dtype() == DType::String) == (of_strings != 0), "it takes {}, but got {}",
            of_strings != 0 ? "strings" : "integers", call.input().dtype());
    return {vocabulary->encode(look_up(call.inputs, call.shapes_only))};
  };
}

Encoding bins_encoding(const ConfigReader& config) {
  config.ignore("sparse");  // The same values, in another form.
  const Encoding mode = encoding_option(config);
  if (mode == kTfIdf) refuse_option("output_mode", config["output_mode"]);
  return mode;
}

LayerFunction define_hashing(LayerSetup& setup, int) {
  const ConfigReader& config = options_of(setup);
  const std::int64_t bins = size_option(config, "num_bins");
  const Encoding mode = bins_encoding(config);
  // The masked value has bin 0 to itself.
  const bool masks = !config["mask_value"].is_null() && bins > 1;
  const Tensor masked = masks ? io::tensor_from_json(config["mask_value"]) : Tensor();
  const int first = masks ? 1 : 0;
  const TextHash hash(config);
  const TokenMap to_bins(
      [=](std::span<const Token> tokens) { return first + hash.bucket(tokens[0].text(), bins - first); },
      [=] {
        return TokenRule{{}, first, bins - first, hash.kind()};
      });
  return [=](LayerCall& call) -> Tensors {
    Tensor x = call.input();
    if (mode == kOneHot && x.rank() > 2 && x.dim(-1) == 1) x = squeeze(x, -1);
    const Tensor chosen = to_bins({x}, call.shapes_only);
    return {encode_tokens(masks ? where(x == masked, 0, chosen) : chosen, bins, mode)};
  };
}

/// TensorFlow's FingerprintCat64.
std::uint64_t join_fingerprints(std::uint64_t first, std::uint64_t second) {
  constexpr std::uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto mixed = [](std::uint64_t value) { return value ^ (value >> 47U); };
  return mixed(mixed((first ^ kFactor ^ (mixed(second * kFactor) * kFactor)) * kFactor) * kFactor);
}

LayerFunction define_hashed_crossing(LayerSetup& setup, int) {
  const std::int64_t bins = size_option(options_of(setup), "num_bins");
  const Encoding mode = bins_encoding(options_of(setup));
  const TokenMap cross([bins](std::span<const Token> tokens) {
    std::uint64_t hash = 0xdecafcaffe;  // The default key of tf.sparse.cross_hashed.
    for (const Token& token : tokens)
      hash = join_fingerprints(hash, token.string != nullptr ? fingerprint64(*token.string) : token.integer);
    return static_cast<std::int32_t>(hash % bins);
  });
  return [=](LayerCall& call) -> Tensors {
    const Shape& shape = call.inputs[0].shape();
    require(call.inputs.size() > 1, "it takes two inputs or more");
    require(shape.rank() < 2 || (shape.rank() == 2 && shape[1] == 1),
            "it takes one value for each sample, but got the shape {}", shape);
    return {encode_tokens(cross(call.inputs, call.shapes_only), bins, mode)};
  };
}

LayerFunction define_category_encoding(LayerSetup& setup, int) {
  const ConfigReader& config = options_of(setup);
  const std::int64_t tokens = size_option(config, "num_tokens");
  const auto mode = choice_option<Encoding>(config, "output_mode",
                                            {{"multi_hot", kMultiHot}, {"one_hot", kOneHot}, {"count", kCount}});
  const bool lenient = config.get_bool("drops_unknown_tokens", false);
  config.ignore("sparse");  // The same values, in another form.
  if (mode == kCount) accept_arguments(setup, "count_weights");
  return [=, among_tokens = IndexCheck(setup)](LayerCall& call) -> Tensors {
    // Keras 3 refuses only negative tokens, and only where it counts them with TensorFlow's kernel.
    const bool checks = !lenient || (mode != kOneHot && call.input().rank() <= 2);
    const Tensor x = checks ? among_tokens(call.input(), lenient ? INT32_MAX : tokens) : as_positions(call.input());
    return {encode_tokens(x, tokens, mode, keyword(call, "count_weights"), lenient)};
  };
}

LayerFunction define_discretization(LayerSetup& setup, int) {
  const ConfigReader& config = options_of(setup);
  const Encoding mode = bins_encoding(config);
  config.ignore("num_bins epsilon");  // For `adapt`, which has found the boundaries.
  if (config["bin_boundaries"].is_null())
    throw Unsupported(
        "its config has no bin_boundaries, which Keras 2 does not write after adapt; pass them to the layer");
  const Tensor boundaries = cast(io::tensor_from_json(config.at("bin_boundaries"), DType::Float64), DType::Float32);
  return [=](LayerCall& call) {
    // TensorFlow's kernel keeps the boundaries as float32, and compares in the input's type.
    const Tensor& given = call.input();
    const DType exact = given.dtype() == DType::Float32 ? DType::Float32 : DType::Float64;
    // Counting the boundaries above a value, and not those below it, puts NaN in the last bin.
    const Tensor bins = boundaries.size() - sum(expand_dims(cast(given, exact), -1) < cast(boundaries, exact), -1);
    return Tensors{encode_tokens(bins, boundaries.size() + 1, mode)};
  };
}

}  // namespace

Encoding encoding_option(const ConfigReader& config) {
  return choice_option<Encoding>(config, "output_mode",
                                 {{"int", kIndex},
                                  {"multi_hot", kMultiHot},
                                  {"one_hot", kOneHot},
                                  {"count", kCount},
                                  {"tf_idf", kTfIdf},
                                  {"binary", kMultiHot},
                                  {"tf-idf", kTfIdf}});
}

Tensor encode_tokens(const Tensor& x, std::int64_t depth, Encoding mode, const Tensor& weights, bool along_first) {
  if (mode == kIndex) return x;
  // A vector for each word of a text would take time in proportion to the vocabulary.
  constexpr std::int64_t kManyEntries = 1 << 12;
  if (mode != kOneHot && !weights.defined() && (x.rank() == 1 || x.rank() == 2) && x.dim(-1) > 1 &&
      x.dim(-1) * depth > kManyEntries) {
    return dense_bincount(x, {}, depth, mode == kMultiHot);
  }
  Tensor hot = one_hot(x, depth, {.dtype = DType::Float32});
  if (weights.defined()) hot *= expand_dims(weights, -1);
  if (x.rank() == 0 || (mode == kOneHot && (x.rank() == 1 || x.dim(-1) != 1))) return hot;
  const int axis = along_first && mode != kOneHot && x.rank() > 2 ? 1 : -2;
  return mode == kCount || hot.dim(axis) == 0 ? sum(hot, axis) : max(hot, axis);
}

TokenMap::TokenMap(Function function, std::function<TokenRule()> rule)
    : function_(std::move(function)),
      rule_(std::move(rule)),
      of_integers_(host_op("MapTokens", [function = function_](std::span<const HostArray> inputs, HostArray& output) {
        std::vector<TokenColumn> columns;
        for (const HostArray& input : inputs) columns.push_back({.integers = input.data<std::int64_t>().data()});
        map_tokens(function, columns, output.mutable_data<std::int32_t>());
      })) {}

Tensor TokenMap::operator()(Tensors inputs, bool shapes_only) const {
  const Shape shape = inputs[0].shape();
  bool has_strings = false;
  for (Tensor& x : inputs) {
    require(x.shape() == shape, "its inputs must have one shape, but have {} and {}", shape, x.shape());
    has_strings |= x.dtype() == DType::String;
    if (x.dtype() != DType::String) x = cast(x, DType::Int64);
  }
  if (shapes_only) return placeholder(shape, DType::Int32);
  if (token_tracer != nullptr) return token_tracer->map(inputs, function_, rule_ ? rule_() : TokenRule());
  if (!has_strings) return of_integers_(inputs, shape, DType::Int32);
  std::vector<TokenColumn> columns;
  for (const Tensor& x : inputs) {
    columns.push_back(x.dtype() == DType::String ? TokenColumn{.strings = x.data<std::string>().data()}
                                                 : TokenColumn{.integers = x.data<std::int64_t>().data()});
  }
  std::vector<std::int32_t> results(shape.elements());
  map_tokens(function_, columns, results);
  return tensor(results, shape);
}

TextHash::TextHash(const ConfigReader& config) : salt_(config.get_ints("salt", {})) {
  require(salt_.size() <= 2, "salt needs one or two numbers, got {}", salt_);
}

std::int32_t TextHash::bucket(std::string_view text, std::int64_t buckets) const {
  const std::uint64_t hash = salt_.empty() ? fingerprint64(text) : sip_hash(text, salt_[0], salt_[salt_.size() - 1]);
  return static_cast<std::int32_t>(hash % buckets);
}

std::span<const LayerClass> category_classes() {
  static constexpr LayerClass kClasses[] = {
      {"StringLookup", define_lookup, 1},
      {"IntegerLookup", define_lookup, 0},
      {"Hashing", define_hashing},
      {"HashedCrossing", define_hashed_crossing},
      {"CategoryEncoding", define_category_encoding},
      {"Discretization", define_discretization},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
