#include <cstdlib>

#include "support/harness.h"
#include "weft/engine.h"
#include "weft/ops.h"
#include "weft/variable.h"

namespace weft {

TEST(Services, MemoryFollowsTheHandles) {
  const MemoryInfo before = memory();
  {
    const Tensor x = tensor(std::vector<float>(1000));
    const Tensor view = reshape(x, {10, 100});
    EXPECT_EQ(memory().bytes - before.bytes, 4000);
    EXPECT_EQ(memory().tensors - before.tensors, 2);
  }
  EXPECT_EQ(memory().bytes, before.bytes);
}

TEST(Services, AProfileListsKernelsAndExportsThem) {
  const Tensor x = test::random_tensor({30, 30}, 1);
  const Profile result = profile([&] { return Tensors{matmul(x, x)}; });
  ASSERT_EQ(result.kernels.size(), 1);
  EXPECT_EQ(result.kernels[0].flops, 54000);
  EXPECT_NE(result.chrome_trace().find(R"({"name":"MatMul","ph":"X")"), std::string::npos);
}

TEST(Services, DebugModeNamesTheFirstOpToGiveNaN) {
  const test::KeepSettings keep;
  set_flags({.debug = true});
  EXPECT_TRUE(test::throws([] { exp(log(ones({100}) - 2)); }, "Log(float32[100]) gave NaN at element 0"));
}

TEST(Services, ABadSettingIsRefusedAndChangesNothing) {
  const std::string before = backend();
  EXPECT_TRUE(test::throws([] { set_backend("webgl"); }, "unknown back end \"webgl\"; the back ends are cpu"));
  EXPECT_TRUE(test::throws([] { set_flags({.threads = -2}); }, "got -2"));
  EXPECT_EQ(backend(), before);
}

TEST(Services, FlagsStartFromTheEnvironment) {
  // This style runs the statement in a new process, where the flags are still unread.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto read_flags = [] {
    setenv("WEFT_THREADS", "3", 1);
    setenv("WEFT_DEBUG", "True", 1);
    setenv("WEFT_DISABLE_RULES", "fold_pad, merge_clamps", 1);
    const std::vector<std::string> rules = {"fold_pad", "merge_clamps"};
    std::_Exit(thread_count() == 3 && flags().debug && flags().disabled_rules == rules ? 0 : 1);
  };
  EXPECT_EXIT(read_flags(), testing::ExitedWithCode(0), "");
}

TEST(Services, AVariableKeepsItsType) {
  const Variable bias(zeros({2}), {.name = "bias"});
  EXPECT_TRUE(test::throws([&] { bias.assign(zeros({3})); },
                           "variable bias: it holds float32[2], and cannot be assigned float32[3]"));
}

TEST(Services, TensorsPrintAlignedAndShortened) {
  EXPECT_EQ(to_string(tensor<float>({1, -2.5, 30, 4}, {2, 2})), "float32[2,2]\n[[   1, -2.5],\n [  30,    4]]");
  EXPECT_EQ(to_string(range(0, 1000, 1, DType::Int32)), "int32[1000] [0, 1, 2, ..., 997, 998, 999]");
  EXPECT_EQ(to_string(Tensor(true)), "bool[] true");
}

}  // namespace weft
