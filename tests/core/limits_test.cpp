#include "core/parse_limits.h"
#include "support/harness.h"

namespace weft::test {
namespace {

TEST(Limits, ComeFromAList) {
  const Limits parsed = parse_limits("nesting=5, tensor_bytes=10000000000,");
  EXPECT_EQ(parsed.nesting, 5);
  EXPECT_EQ(parsed.tensor_bytes, 10'000'000'000);
  EXPECT_EQ(parsed.model_nodes, Limits{}.model_nodes);
  for (const char* wrong : {"nesting", "depth=3", "nesting=3k", "nesting=-1", "nesting="}) {
    EXPECT_TRUE(throws([&] { parse_limits(wrong); }, wrong));
  }
}

TEST(Limits, MustBePositive) {
  EXPECT_TRUE(throws([] { set_limits({.nesting = -1}); }, "nesting must be above 0, got -1"));
  EXPECT_EQ(limits().nesting, Limits{}.nesting);
}

}  // namespace
}  // namespace weft::test
