// These need a GPU, and are skipped without one.
#include <cmath>
#include <thread>

#include "backend/cuda/cases.h"
#include "backend/cuda/device_access.h"
#include "weft/compile.h"
#include "weft/ops.h"
#include "weft/variable.h"

namespace weft::test {
namespace {

class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    try {
      set_backend("cuda");
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

 private:
  KeepSettings keep_;
};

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
