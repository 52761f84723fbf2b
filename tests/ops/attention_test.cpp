#include "support/harness.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

TEST(Attention, WeighsTheValuesThatAQueryMaySee) {
  const Tensor query = tensor({0.0F, 1.0F}, {1, 2, 1}), key = tensor({0.0F, 0.0F, 0.69314718F}, {1, 3, 1}),
               value = tensor({4.0F, 8.0F, 12.0F}, {1, 3, 1});
  EXPECT_TRUE(has_values(attention(query, key, value), {1, 2, 1}, {8, 9}));
  EXPECT_TRUE(has_values(attention(query, key, value, {.causal = true, .scale = 0}), {1, 2, 1}, {6, 8}));
  EXPECT_TRUE(
      has_values(attention(query, key, value, {.mask = tensor({false, true, true})}), {1, 2, 1}, {10, 32.0 / 3}));
  EXPECT_TRUE(has_values(attention(zeros({4, 1, 1}), zeros({2, 1, 1}), tensor({1.0F, 2.0F}, {2, 1, 1})), {4, 1, 1},
                         {1, 1, 2, 2}));
}

TEST(Attention, HasGradientsAndNamesWhatDoesNotFit) {
  const Case cases[] = {
      {"grouped", {{2, 4, 3, 5}, {2, 2, 6, 5}, {2, 2, 6, 3}, {3, 6}}},
      {"heads", {{3, 3, 5}, {2, 6, 5}, {2, 6, 3}, {6}}, "cannot attend"},
      {"values", {{2, 3, 5}, {2, 6, 5}, {2, 7, 3}, {6}}, "do not go with"},
      {"mask", {{2, 3, 5}, {2, 6, 5}, {2, 6, 3}, {4, 1, 1, 6}}, "does not fit"},
      {"few keys", {{2, 7, 5}, {2, 6, 5}, {2, 6, 3}, {6}}, "7 causal queries"},
  };
  run(cases, [](Inputs in) { return attention(in[0], in[1], in[2], {.mask = in[3], .causal = true}); },
      {.gradients = true});
}

TEST(Attention, RotaryEmbeddingAndRmsNorm) {
  EXPECT_TRUE(has_values(rotary_embedding(tensor({1.0F, 2.0F, 3.0F, 4.0F}), tensor({0.0F, 1.0F}), tensor({1.0F, 0.0F})),
                         {4}, {-3, 2, 1, 4}));
  EXPECT_TRUE(has_values(rms_norm(tensor({1.0F, -7.0F}), tensor({5.0F, 10.0F}), 0), {2}, {1, -14}));
  const Case cases[] = {{"even", {{2, 3, 6}, {3, 3}}}, {"odd", {{3, 5}, {2}}, "cannot turn"}};
  run(cases, [](Inputs in) { return rms_norm(rotary_embedding(in[0], cos(in[1]), sin(in[1]))); }, {.gradients = true});
}

}  // namespace
}  // namespace weft::test
