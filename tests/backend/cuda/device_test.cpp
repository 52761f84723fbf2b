// These need a GPU, and are skipped without one.
#include <cmath>
#include <thread>

#include "backend/cuda/cases.h"
#include "backend/cuda/device_access.h"
#include "backend/cuda/on_gpu.h"
#include "backend/cuda/runtime/counts.h"
#include "engine/record.h"
#include "engine/stage.h"
#include "weft/compile.h"
#include "weft/ops.h"
#include "weft/variable.h"

namespace weft::test {
namespace {

class GpuGraph : public OnGpu, public testing::WithParamInterface<std::size_t> {};

// Rounding in a sum grows with its terms, so errors are measured against the largest value.
void expect_near(const Tensors& actual, const Tensors& expected, double tolerance) {
  const KeepSettings keep;
  evaluate(actual);
  set_backend("cpu");
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    float largest = 1;
    for (const float value :
         expected[i].dtype() == DType::Float32 ? expected[i].data<float>() : std::span<const float>()) {
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
    EXPECT_TRUE(largest > 1 ? is_close(actual[i] / largest, expected[i] / largest, tolerance)
                            : is_close(actual[i], expected[i], tolerance))
        << "output " << i;
  }
}

TEST_P(GpuGraph, MatchesTheHost) {
  const GpuCase& row = gpu_cases()[GetParam()];
  const Tensors inputs[] = {row.inputs(0), row.inputs(1)};
  set_backend(row.is_large ? "cpu" : "reference");
  const Tensors expected[] = {CompiledFunction(row.function)(inputs[0]), CompiledFunction(row.function)(inputs[1])};
  set_backend("cuda");
  const auto check = [&](const Flags& flags, double tolerance) {
    SCOPED_TRACE(std::string(to_string(flags.precision)) + (flags.optimize ? "" : ", node by node"));
    set_flags(flags);
    const CompiledFunction function(row.function);
    // The first run launches each kernel, the second records them, and the third replays.
    for (const int which : {0, 1, 0}) expect_near(function(inputs[which]), expected[which], tolerance);
  };
  check({}, 2e-5);
  check({.optimize = false}, 2e-5);
  if (!row.has_products) return;
  check({.precision = Precision::Tf32}, 4e-3);
  check({.precision = Precision::Bf16}, 4e-2);
}

INSTANTIATE_TEST_SUITE_P(Cases, GpuGraph, testing::Range<std::size_t>(0, gpu_cases().size()),
                         [](const auto& info) { return gpu_cases()[info.param].name; });

Tensors on_cpu(const GraphFunction& function, const Tensors& inputs) {
  const KeepSettings keep;
  set_backend("cpu");
  return CompiledFunction(function)(inputs);
}

TEST_F(OnGpu, NewLengthsAndBatchesCompileNothing) {
  const Tensor dense = random_tensor({48, 144}, 1) * 0.2F, filter = random_tensor({3, 3, 4, 16}, 2),
               depthwise = random_tensor({3, 3, 16, 1}, 3);
  evaluate({dense, filter, depthwise});
  const GraphFunction model = [&](Inputs in) {
    const Tensors parts = unstack(transpose(reshape(matmul(normalize(in[0]), dense), {-1, 3, 3, 16}), {1, 2, 0, 3}));
    const Tensor image = depthwise_conv2d(relu(conv2d(in[1], filter)), depthwise, {.padding = Padding::Same});
    return Tensors{gelu(attention(parts[0], parts[1], parts[2], {.causal = true})),
                   softmax(matmul(in[0], in[0], false, true)), mean(max_pool(image, {2, 2, Padding::Same}), {1, 2}),
                   pad(in[0], {{1, 2}, {0, 0}})};
  };
  const CompiledFunction function(model);
  const auto run = [&](std::int64_t length, int times = 1) {
    SCOPED_TRACE(length);
    const Tensors inputs{random_tensor({length, 48}, 4), random_tensor({length, 9, 7, 4}, 5)};
    const Tensors expected = on_cpu(model, inputs);
    for (int i = 0; i < times; ++i) expect_near(function(inputs), expected, 2e-5);
  };
  for (const std::int64_t length : {39, 57, 21, 70}) run(length);
  const std::int64_t loaded = cuda::counts().loaded_kernels;
  for (const std::int64_t length : {5, 16, 17, 32, 48, 49, 64, 65, 66}) run(length);
  EXPECT_EQ(cuda::counts().loaded_kernels, loaded);
  // A shape that stays gets kernels of its own.
  run(23, 20);
  EXPECT_GT(cuda::counts().loaded_kernels, loaded);
  run(24);
}

TEST_F(OnGpu, RepeatedBlocksKeepTheirOwnWeights) {
  Tensors weights;
  for (int layer = 0; layer < 8; ++layer) weights.push_back(random_tensor({512, 512}, layer) * 0.05F);
  evaluate(weights);
  const GraphFunction model = [&](Inputs in) {
    const Tensor gate = sigmoid(sum(in[0], -1, true));
    Tensors outputs;
    Tensor x = tanh(in[0]);
    for (int layer = 0; layer < 8; ++layer) {
      const Tensor mixed = matmul(normalize(x), weights[layer]) * gate;
      if (layer == 2) outputs.push_back(mixed);
      x = x + mixed * (layer == 5 ? 0.25F : 0.5F);
    }
    outputs.insert(outputs.end(), {x, in[0]});
    return outputs;
  };
  const CompiledFunction function(model);
  // The last length goes to cuBLASLt.
  for (const std::int64_t length : {9, 33, 21, 50, 2000, 2048}) {
    const Tensors inputs{random_tensor({length, 512}, 9)};
    expect_near(function(inputs), on_cpu(model, inputs), 2e-5);
  }
}

TEST_F(OnGpu, ADecodingStepIsOneGraphWithItsCacheInPlace) {
  const Tensor weights = random_tensor({256, 256}, 1) * 0.1F;
  evaluate({weights});
  const auto project = [&](const Tensors& in) { return Tensors{tanh(matmul(normalize(in[0]), weights))}; };
  const auto attend = [](const Tensors& in) {
    const Tensor token = reshape(in[0], {4, 1, 64}), keys = concat({in[1], token}, 1),
                 values = concat({in[2], token}, 1);
    return Tensors{reshape(attention(token, keys, values), {1, 256}), keys, values};
  };
  const Stage before, middle, after;
  const CompiledFunction step([&](const Tensors& in) {
    Tensors out = middle({before({in[0]}, project)[0], in[1], in[2]}, attend);
    out[0] = after({out[0]}, project)[0];
    return out;
  });
  const GraphFunction plain = [&](Inputs in) {
    Tensors out = attend({project({in[0]})[0], in[1], in[2]});
    out[0] = project({out[0]})[0];
    return out;
  };
  Tensors state{random_tensor({1, 256}, 2), random_tensor({4, 50, 64}, 3), random_tensor({4, 50, 64}, 4)},
      expected = state;
  // This outgrows the storage for 64 rows.
  for (int token = 0; token < 20; ++token) {
    const cuda::Counts counts = cuda::counts();
    const Tensors earlier = std::exchange(state, step(state));
    if (token > 6 && token < 12) {
      EXPECT_EQ(cuda::counts().sequence_graphs, counts.sequence_graphs + 1);
      EXPECT_EQ(cuda::counts().loaded_kernels, counts.loaded_kernels);
      EXPECT_EQ(cuda::counts().cache_copies, counts.cache_copies);
    }
    const Tensors other{random_tensor({1, 256}, token), expected[1], expected[2]};
    expected = on_cpu(plain, expected);
    // A second continuation of the same past must leave the first alone.
    if (token % 12 == 2) expect_near(step({other[0], earlier[1], earlier[2]}), on_cpu(plain, other), 1e-4);
    expect_near({state[0]}, {expected[0]}, 1e-4);
  }
  expect_near(state, expected, 1e-4);
}

TEST_F(OnGpu, QuantizedWeightsStayQuantized) {
  int turn = 0;
  for (const Shape& size : {Shape{1, 302, 150}, {3, 1056, 260}, {8, 64, 258}, {9, 74, 164}}) {
    const std::int64_t m = size[0], k = size[1], n = size[2];
    for (const auto& form : {std::pair(4, DType::UInt8), {8, DType::UInt8}, {8, DType::Int8}, {16, DType::Float16}}) {
      for (const bool transposed : {false, true}) {
        const int bits = form.first;
        const std::int64_t block = ++turn % 3 == 0 ? k : turn % 3 * 16, shared = turn % 5 == 0 ? 7 : 1;
        const BlockFormat format{bits, transposed ? shared : block, transposed ? block : shared};
        const Shape shape = transposed ? Shape{n, k} : Shape{k, n};
        const Shape blocks{(shape[0] - 1) / format.block_rows + 1, (shape[1] - 1) / format.block_columns + 1};
        SCOPED_TRACE(testing::Message() << size << ", " << bits << " bits in blocks of " << block << ", "
                                        << transposed);
        set_backend("cpu");
        const float low = form.second == DType::UInt8 ? 0 : -128;
        const Tensors stored{
            cast(random_tensor(bits == 4 ? shape.with(1, shape[1] / 2) : shape, 1, low, low + 255), form.second),
            random_tensor(blocks, 2) / 255.0F,
            bits == 16 ? Tensor(0.0F) : random_tensor(turn % 7 < 4 ? blocks : Shape{}, 3, 0, 9)};
        evaluate(stored);
        const GraphFunction product = [&](Inputs in) {
          return Tensors{matmul(in[0], record({Prim::Dequantize, {shape}, format}, stored), false, transposed) + in[1]};
        };
        const Tensors inputs{random_tensor({m, k}, 4), random_tensor({n}, 5)};
        set_backend("cuda");
        const CompiledFunction function(product);
        const Tensors expected = on_cpu(product, inputs);
        for (int run = 0; run < 2; ++run) expect_near(function(inputs), expected, 2e-5);
        EXPECT_NE(function.describe(inputs).find(m > 8 ? "Dequantize" : "bits"), std::string::npos);
      }
    }
  }
}

TEST_F(OnGpu, TensorsPassTwoToTheThirty) {
  // The bools also pass 2^32.
  constexpr std::int64_t kSide = 66000, kRows = 17000;
  const Tensor numbers = range(0, kSide);
  const auto compare = compile([](const Tensor& x) { return x < expand_dims(x, 1); });
  const auto corner = compile([](const Tensor& x) {
    return cast(slice(x, {kSide - 1, kSide - 40}, {1, 40}), DType::Float32);
  });
  const auto any_in_columns = compile([](const Tensor& x) { return cast(any(x, 0), DType::Float32); });
  const Tensor below = compare(numbers);
  EXPECT_EQ(sum(corner(below)).item<float>(), 39);
  EXPECT_EQ(sum(any_in_columns(below)).item<float>(), kSide - 1);
  const CompiledFunction outer([](const Tensors& in) {
    const Tensor products = matmul(ones({kRows, 1}) + slice(expand_dims(in[0], 1), {0, 0}, {kRows, 1}),
                                   expand_dims(in[0] * 0.0F + 2.0F, 0));
    return Tensors{max(products, 1),
                   gather(products, range(kRows - 1, kRows, 1, DType::Int32), 0, 0, OutOfRange::Zero)};
  });
  const Tensors results = outer({numbers});
  EXPECT_EQ(results[0].data<float>()[kRows - 1], 2 * kRows);
  EXPECT_EQ(results[1].data<float>()[kSide - 1], 2 * kRows);
}

TEST_F(OnGpu, KernelsThatNothingHoldsAreUnloaded) {
  set_flags({.disabled_rules = {"size_arguments"}});
  const std::int64_t before = cuda::counts().unloaded_kernels;
  for (int turn = 0; turn < 12; ++turn) {
    const CompiledFunction function([](const Tensors& in) {
      Tensors out;
      for (const Tensor& x : in) out.push_back(gather(x, range(0, 3, 2, DType::Int32), 1, 0, OutOfRange::Zero));
      return out;
    });
    Tensors inputs;
    for (int i = 0; i < 100; ++i) inputs.push_back(random_tensor({1, 40 + 100 * turn + i}, i));
    EXPECT_EQ(function(inputs)[99].data<float>()[1], inputs[99].data<float>()[2]);
  }
  EXPECT_GT(cuda::counts().unloaded_kernels, before);
}

TEST_F(OnGpu, EarlierResultsOutliveLaterRuns) {
  const Variable total(zeros({100}));
  const auto add = compile([&](const Tensor& x) {
    total.assign(total.value() + cumsum(x));
    return total.value();
  });
  Tensors results;
  for (int i = 0; i < 5; ++i) results.push_back(add(ones({100})));
  for (int i = 0; i < 5; ++i) EXPECT_EQ(results[i].data<float>()[99], 100.0F * (i + 1));
}

TEST_F(OnGpu, NanGoesThroughTheLibrariesEpilogues) {
  const auto product = compile([](const Tensor& x) { return relu(matmul(x, x) + range(0, 1024)); });
  const auto convolution = compile([](const Tensor& x) {
    return relu(conv2d(x, ones({3, 3, 64, 128})) + range(0, 128));
  });
  for (const Precision precision : {Precision::Float32, Precision::Tf32}) {
    set_flags({.precision = precision});
    EXPECT_TRUE(std::isnan(product(fill({1024, 1024}, std::nanf(""))).data<float>()[0])) << to_string(precision);
    EXPECT_TRUE(std::isnan(convolution(fill({8, 40, 40, 64}, std::nanf(""))).data<float>()[0])) << to_string(precision);
  }
}

TEST_F(OnGpu, ThreadsShareAFunction) {
  const auto function = compile([](const Tensor& x) { return sum(matmul(x, x)); });
  std::vector<std::jthread> threads;
  for (int value = 1; value <= 4; ++value) {
    threads.emplace_back([&, value] {
      for (int i = 0; i < 20; ++i)
        EXPECT_EQ(function(fill({32, 32}, static_cast<float>(value))).item<float>(), 32768.0F * value * value);
    });
  }
}

TEST_F(OnGpu, GoesOnAfterRunningOutOfMemory) {
  EXPECT_TRUE(throws([] { cuda::allocate_on_device(std::size_t{1} << 42); }, "out of memory"));
  EXPECT_EQ(sum(range(0, 1000)).item<float>(), 499500);
}

TEST_F(OnGpu, ProfileShowsTransfers) {
  const Tensor x = random_tensor({64, 64}, 1);
  const Profile seen = profile([&] { return Tensors{Tensor(exp(x).data<float>()[0])}; });
  ASSERT_EQ(seen.kernels.size(), 3);
  EXPECT_EQ(seen.kernels[2].name, "CopyToHost");
  EXPECT_EQ(seen.kernels[0].name, "CopyToDevice");
  EXPECT_EQ(seen.kernels[1].name, "Exp");
}

TEST(CudaBackend, SaysWhyItCannotRunAndChangesNothing) {
  for (const BackendInfo& info : backends()) {
    if (info.name != "cuda") continue;
    if (info.usable) GTEST_SKIP() << "there is a GPU";
    const std::string before = backend();
    EXPECT_TRUE(throws([] { set_backend("cuda"); }, info.description));
    EXPECT_EQ(backend(), before);
  }
}

}  // namespace
}  // namespace weft::test
