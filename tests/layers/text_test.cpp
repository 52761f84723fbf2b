// Layers for text and categories. The expected values are Keras 3.16's.
#include "layers/helpers.h"
#include "weft/train.h"

namespace weft::test {
namespace {

class TextLayers : public testing::Test {
 protected:
  const Tensor kTexts =
      tensor<std::string>({"the Cat, the dog", "", "unknown  words\tcafé ÜNÏ it's", "line\none"}, {4, 1});
  const Tensor kStrings = tensor<std::string>({"a", "b", "", "zz", "c", "a", "[UNK]", "qq", "m"}, {3, 3});
  const Tensor kIntegers = tensor<std::int64_t>({12, 36, 0, -7, 42, 12, -1, std::int64_t{1} << 40, 5}, {3, 3});
};

TEST_F(TextLayers, GiveKerasValuesBeforeAndAfterASave) {
  struct Row {
    Tensor x;
    std::string layer;
    const char* expected;
  };
  const std::string words = "TextVectorization 'vocabulary': ['cat', 'the']";
  const Row rows[] = {
      {kTexts, words, "[[3, 2, 3, 1, 0], [0, 0, 0, 0, 0], [1, 1, 1, 1, 1], [1, 1, 0, 0, 0]]"},
      {kTexts, words + ", 'output_sequence_length': 2", "[[3, 2], [0, 0], [1, 1], [1, 1]]"},
      {kTexts, words + ", 'output_mode': 'tf_idf', 'idf_weights': [0.5, 2]",
       "[[1.25, 0.5, 4], [0, 0, 0], [6.25, 0, 0], [2.5, 0, 0]]"},
      {literal("[['A', 'b'], ['c', 'd']]"), "TextVectorization 'split': null, 'ngrams': 2, 'vocabulary': ['a b', 'c']",
       "[[1, 1, 2], [3, 1, 1]]"},
      {kStrings, "StringLookup 'vocabulary': ['a', 'c', 'b', ''], 'num_oov_indices': 3",
       "[[3, 5, 6], [1, 4, 3], [0, 0, 0]]"},
      {kStrings, "StringLookup 'vocabulary': ['a', 'c', 'b', ''], 'num_oov_indices': 3, 'salt': [3, 4]",
       "[[3, 5, 6], [0, 4, 3], [1, 0, 2]]"},
      {kStrings,
       "StringLookup 'vocabulary': ['a', 'c', 'b'], 'num_oov_indices': 3, 'mask_token': '', 'output_mode': 'count'",
       "[[0, 0, 0, 1, 0, 1], [0, 1, 0, 1, 1, 0], [3, 0, 0, 0, 0, 0]]"},
      {kIntegers, "IntegerLookup 'vocabulary': [12, 1099511627776, 42, 36], 'num_oov_indices': 3",
       "[[3, 6, 0], [2, 5, 3], [2, 4, 2]]"},
      {literal("[[0, 2, 3, -1]]"), "StringLookup 'vocabulary': ['a', 'b'], 'invert': true",
       "[['[UNK]', 'b', '[UNK]', '[UNK]']]"},
      {kIntegers, "Hashing 'num_bins': 7, 'mask_value': 0", "[[5, 6, 0], [3, 1, 5], [1, 3, 2]]"},
      {kStrings, "Hashing 'num_bins': 7", "[[5, 2, 6], [1, 5, 5], [3, 0, 5]]"},
      {kStrings, "Hashing 'num_bins': 7, 'salt': 7", "[[2, 4, 6], [1, 3, 2], [1, 0, 6]]"},
  };
  for (const Row& row : rows) {
    SCOPED_TRACE(row.layer);
    const LayersModel model = keras_model(3, row.layer, row.x);
    EXPECT_TRUE(are({model.predict(row.x)}, row.expected));
    EXPECT_TRUE(are({load_layers_model(model.to_artifacts()).predict(row.x)}, row.expected));
  }
  const Tensors columns = unstack(kIntegers, 1);
  EXPECT_TRUE(are(layer_of("HashedCrossing", "'num_bins': 11").apply({columns[0], columns[1]}), "[4, 6, 10]"));
}

TEST_F(TextLayers, RefuseByName) {
  EXPECT_TRUE(throws([] { layer_of("TextVectorization", "'vocabulary': ['a'], 'standardize': 'strip_html'"); },
                     "standardize is \"strip_html\", which is code in Python"));
  EXPECT_TRUE(throws([] { layer_of("StringLookup", "'vocabulary': ['a', 'a']"); }, "has \"a\" twice"));
  const LayersModel strict = keras_model(3, "StringLookup 'vocabulary': ['a'], 'num_oov_indices': 0", kStrings);
  EXPECT_TRUE(throws([&] { strict.predict(kStrings); }, "\"b\" is not in the vocabulary"));
}

// Text is read before the plan in the first model. The second holds it beside weights, and so has no single plan.
TEST_F(TextLayers, TrainAsTheirPositionsDo) {
  const Layer vectorize = layer_of("TextVectorization", "'vocabulary': ['cat', 'the']");
  const Layer text = layers::input({.shape = {1}, .dtype = DType::String});
  const auto trained = [&](const std::function<LayersModel(const Layer& rest)>& make, const Tensor& x) {
    const Sequential rest{layer_of("Embedding", "'input_dim': 4, 'output_dim': 2"), layer_of("GlobalMaxPooling1D")};
    rest.as_layer().set_weights({wave({4, 2}, 1)});
    LayersModel model = make(rest.as_layer());
    model.compile({.optimizer = train::sgd({.learning_rate = 0.1}), .loss = {"mean_squared_error"}});
    model.fit(x, wave({4, 2}, 3), {.epochs = 3, .shuffle = false});
    return model.predict(x);
  };
  const Tensor expected = trained([](const Layer& rest) { return Sequential{rest}; }, vectorize(kTexts));
  EXPECT_TRUE(is_close(trained(
                           [&](const Layer& rest) {
                             return Sequential{text, vectorize, rest};
                           },
                           kTexts),
                       expected));
  const auto nested = [&](const Layer& rest) { return Sequential{Sequential{text, vectorize, rest}.as_layer()}; };
  EXPECT_TRUE(is_close(trained(nested, flatten(kTexts)), expected));
}

}  // namespace
}  // namespace weft::test
