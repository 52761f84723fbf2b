// The reference back end runs the plain products and softmax, in which the CPU finds its attention.
#include "backend/cpu/primitives.h"
#include "weft/autodiff.h"
#include "weft/layers.h"
#include "weft/ops.h"

namespace weft::test::raw {
namespace {

using Attend = std::function<Tensor(Inputs)>;

Tensors operands_of(const std::vector<Shape>& shapes) {
  Tensors inputs;
  for (const Shape& shape : shapes) inputs.push_back(random_tensor(shape, static_cast<int>(inputs.size()), -2, 2));
  return inputs;
}

/// The result, and the gradients of the first three inputs.
CompiledFunction with_gradients(const Attend& attend) {
  return CompiledFunction([=](Inputs in) {
    Tensor y;
    const auto loss = [&](Inputs first) {
      Tensors all = in;
      std::copy(first.begin(), first.end(), all.begin());
      y = attend(all);
      return sum(y * random_tensor(y.shape(), 7));
    };
    Tensors results = grads(loss)(Tensors(in.begin(), in.begin() + 3));
    results.push_back(y);
    return results;
  });
}

void expect_fused(const Attend& attend, Inputs inputs, bool gradient_too = true) {
  const CompiledFunction forward([&](Inputs in) { return Tensors{attend(in)}; }), both = with_gradients(attend);
  EXPECT_FALSE(plan_has(forward, inputs, "Softmax"));
  check(forward, inputs, 2e-5);
  if (gradient_too) {
    EXPECT_FALSE(plan_has(both, inputs, "Softmax"));
  }
  check(both, inputs, 1e-4);
}

Tensor heads_of(const Tensor& x, std::int64_t heads, const Ints& order = {0, 2, 1, 3}) {
  return transpose(reshape(x, {x.dim(0), x.dim(1), heads, -1}), order);
}
Tensor joined_heads(const Tensor& x) { return reshape(transpose(x, {0, 2, 1, 3}), {x.dim(0), x.dim(2), -1}); }
Tensor is_earlier(std::int64_t count) {
  const Tensor positions = range(0, static_cast<double>(count), 1, DType::Int32);
  return expand_dims(positions, 1) >= positions;
}

TEST(CpuAttention, OddSizes) {
  struct Row {
    std::int64_t queries, keys, depth, features;
  };
  for (const auto& [m, n, d, e] : {Row{1, 37, 19, 5},
                                   {2, 2, 2, 2},
                                   {3, 100, 16, 83},
                                   {5, 7, 3, 2},
                                   {17, 97, 33, 18},
                                   {67, 200, 8, 7},
                                   {130, 193, 5, 4}}) {
    for (const bool causal : {false, true}) {
      SCOPED_TRACE(testing::Message() << m << " queries, " << n << " keys, causal " << causal);
      expect_fused([=](Inputs in) { return attention(in[0], in[1], in[2], {.causal = causal}); },
                   operands_of({{2, 2, m, d}, {2, 2, n, d}, {2, 2, n, e}}), m > 1);
    }
  }
}

TEST(CpuAttention, GroupsAndMasks) {
  for (const std::int64_t m : {1, 2, 21}) {
    for (const Shape& mask : {Shape{2, 1, 1, 110}, {m, 110}, {2, 6, m, 110}}) {
      SCOPED_TRACE(to_string(mask));
      Tensors inputs = operands_of({{2, 6, m, 9}, {2, 2, 110, 9}, {2, 2, 110, 5}, mask});
      const auto attend = [](Inputs in) {
        return joined_heads(attention(in[0], in[1], in[2], {.mask = in[3], .causal = true, .scale = 0.7F}));
      };
      expect_fused(attend, inputs, m > 1);
      inputs[3] = inputs[3] > -1;
      expect_fused(attend, inputs, m > 1);
    }
  }
}

TEST(CpuAttention, IsFoundAsExportersWriteIt) {
  const Attend forms[] = {
      [](Inputs in) {
        const Tensor scores = matmul(heads_of(in[0], 4), heads_of(in[1], 4, {0, 2, 3, 1})) / 1.5F;
        return joined_heads(matmul(softmax(scores + reshape(in[3], {2, 1, 1, -1})), heads_of(in[2], 4)));
      },
      [](Inputs in) {
        const Tensor scores = matmul(heads_of(in[0], 4) * 0.6F, heads_of(in[1], 4, {0, 2, 3, 1}) * 0.7F);
        return matmul(softmax(where(is_earlier(23), scores, -1e9F) - reshape(in[3], {2, 1, 1, -1})),
                      heads_of(in[2], 4));
      },
      [](Inputs in) {
        const auto flat = [](const Tensor& x) { return reshape(heads_of(x, 4), {8, 23, -1}); };
        const Tensor scores = reshape(matmul(flat(in[0]), flat(in[1]), false, true), {2, 4, 23, 23});
        const Tensor weights = softmax(where(logical_not(is_earlier(23)), -INFINITY, scores));
        return joined_heads(reshape(matmul(reshape(weights, {8, 23, 23}), flat(in[2])), {2, 4, 23, -1}));
      },
      [](Inputs in) {
        const auto split = [](const Tensor& x) { return reshape(x, {2, 23, 4, -1}); };
        const Tensor weights = softmax(einsum("aecd,abcd->acbe", {split(in[1]), split(in[0]) * 0.5F}));
        return einsum("acbe,aecd->abcd", {weights, split(in[2])});
      },
      [](Inputs in) { return matmul(softmax(matmul(in[0], in[1], false, true)), in[2]); },
  };
  for (const Attend& form : forms) {
    SCOPED_TRACE(&form - forms);
    expect_fused(form, operands_of({{2, 23, 20}, {2, 23, 20}, {2, 23, 12}, {2, 23}}));
  }
  const Layer layer = layers::multi_head_attention({.num_heads = 3, .key_dim = 5, .causal = true});
  const SymbolicTensor tokens = input({.shape = {23, 20}});
  const LayersModel model({tokens}, {layer(SymbolicTensors{tokens, tokens})});
  expect_fused([&](Inputs in) { return model.predict(in[0] + in[1] * in[2]); }, operands_of({{2, 23, 20}, {20}, {20}}));
}

TEST(CpuAttention, AQueryThatSeesNothingMayGiveZeros) {
  const CompiledFunction function([](Inputs in) {
    const Tensor weights = softmax(matmul(in[0], in[1], false, true) + in[3]);
    return Tensors{matmul(where(is_nan(weights), 0.0F, weights), in[2])};
  });
  for (const std::int64_t queries : {1, 19}) {
    Tensors inputs = operands_of({{9, queries, 4}, {9, 5, 4}, {9, 5, 3}, {9, queries, 5}});
    inputs[3] = where(inputs[3] > 1.3F, where(inputs[3] > 1.9F, kNan, 0.0F), -INFINITY);
    inputs[2] = where(inputs[2] > 1.9F, kNan, inputs[2]);
    EXPECT_FALSE(plan_has(function, inputs, "Softmax"));
    check(function, inputs);
  }
}

TEST(CpuAttention, CopiesNoHeads) {
  const auto attend = [](Inputs in) {
    const auto repeated = [](const Tensor& x) {
      return reshape(broadcast_to(expand_dims(heads_of(x, 2), 2), {2, 2, 3, 9, 4}), {2, 6, 9, 4});
    };
    return joined_heads(matmul(softmax(matmul(heads_of(in[0], 6), swap_axes(repeated(in[1]), 2, 3))), repeated(in[2])));
  };
  const Tensors inputs = operands_of({{2, 9, 24}, {2, 9, 8}, {2, 9, 8}});
  expect_fused(attend, inputs);
  const CompiledFunction forward([&](Inputs in) { return Tensors{attend(in)}; });
  for (const char* copy : {"Transpose", "Broadcast"}) EXPECT_FALSE(plan_has(forward, inputs, copy));
}

TEST(CpuAttention, LeavesWeightsThatServeSomethingElse) {
  const Tensors inputs = operands_of({{3, 9, 4}, {3, 9, 4}, {3, 9, 4}});
  const CompiledFunction function([](Inputs in) {
    const Tensor weights = softmax(matmul(in[0], in[1], false, true));
    return Tensors{matmul(weights, in[2]), weights};
  });
  EXPECT_TRUE(plan_has(function, inputs, "Softmax"));
  check(function, inputs);
  // The bias has a gradient, and a scale follows it.
  check(with_gradients([](Inputs in) { return matmul(softmax(matmul(in[0], in[1], false, true) + in[2]), in[1]); }),
        operands_of({{3, 9, 4}, {3, 9, 4}, {9, 9}}));
  check(with_gradients(
            [](Inputs in) { return matmul(softmax((matmul(in[0], in[1], false, true) + in[3]) * 0.3F), in[2]); }),
        operands_of({{3, 9, 4}, {3, 9, 4}, {3, 9, 4}, {9, 9}}));
}

TEST(CpuAttention, SkipsOnlyKeysThatCannotMatter) {
  const Tensor key = range(0, 300, 1, DType::Int32), query = reshape(range(0, 20, 1, DType::Int32), {20, 1});
  const Tensors masks{where(key < 50, 0.0F, -1e4F),
                      where(key > 250, 0.0F, -INFINITY),
                      where(logical_or(key<50, key> 290), 0.0F, -INFINITY),
                      where(key < (query - 1) * 6, 0.0F, -3.4e38F),
                      where(key < query * 6, 0.0F, -INFINITY),
                      where(key < 50, 0.0F, -130.0F)};
  const CompiledFunction function([](Inputs in) { return Tensors{attention(in[0], in[1], in[2], {.mask = in[3]})}; });
  for (const Tensor& mask : masks) {
    SCOPED_TRACE(&mask - masks.data());
    const Tensors in = operands_of({{1, 20, 4}, {1, 300, 4}, {1, 300, 3}});
    const Tensor is_late = reshape(key == 200, {300, 1});
    check(function, {in[0], in[1], in[2], mask});
    check(function, {in[0], where(is_late, 256.0F, in[1]), in[2], mask}, 1e-4);
    check(function, {in[0], in[1], where(is_late, kNan, in[2]), mask});
  }
}

TEST(CpuAttention, ItsMemoryGrowsWithTheLengthAndNotWithItsSquare) {
  const KeepSettings keep;
  set_backend("cpu");
  const Tensors inputs = operands_of({{1, 2048, 2}, {1, 2048, 2}, {1, 2048, 2}});
  const auto function = with_gradients([](Inputs in) { return attention(in[0], in[1], in[2], {.causal = true}); });
  EXPECT_TRUE(plan_has(function, inputs, "AttentionGrad"));
  EXPECT_FALSE(plan_has(function, inputs, "2048,2048"));
}

TEST(CpuComposites, RmsNormAndRotation) {
  for (const std::int64_t half : {1, 7, 16, 37}) {
    const Tensors inputs = operands_of({{2, 5, 6 * half}, {5, half}, {2 * half}});
    const CompiledFunction function([](Inputs in) {
      const Tensor x = heads_of(in[0], 3);
      return Tensors{rms_norm(rotary_embedding(x, cos(in[1]), sin(in[1])), in[2]),
                     in[0] * (1.0F / sqrt(0.1F + mean(pow(in[0], 2.0F), -1, true))),
                     in[1] / sqrt(mean(in[1] * in[1], -1, true) + 0.2F)};
    });
    check(function, inputs);
    EXPECT_TRUE(plan_has(function, inputs, "Rotate"));
    EXPECT_FALSE(plan_has(function, inputs, "ReduceMean"));
  }
}

TEST(CpuComposites, LstmCell) {
  for (const std::int64_t units : {2, 19, 300}) {
    const Attend cell = [](Inputs in) {
      const Tensors z = split(matmul(in[0], in[1]), 4, 1);
      return sigmoid(z[3]) * tanh(sigmoid(z[1]) * in[2] + sigmoid(z[0]) * tanh(z[2]));
    };
    const Tensors inputs = operands_of({{3, 4}, {4, 4 * units}, {3, units}});
    const CompiledFunction forward([&](Inputs in) { return Tensors{cell(in)}; });
    EXPECT_TRUE(plan_has(forward, inputs, "lstm"));
    check(forward, inputs);
    check(with_gradients(cell), inputs, 1e-4);
  }
}

}  // namespace
}  // namespace weft::test::raw
