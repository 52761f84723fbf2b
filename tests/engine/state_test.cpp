// State that changes in place, and jobs that fail without changing it.
#include "engine/adaptive_plan.h"
#include "engine/record.h"
#include "support/harness.h"
#include "support/literal.h"
#include "weft/compile.h"
#include "weft/ops.h"
#include "weft/variable.h"

namespace weft::test {
namespace {

const void* address_of(const Tensor& x) { return buffer_of(x)->read().data; }

TEST(UpdateSlice, WritesAlongAnyAxisAndRefusesWhatDoesNotFit) {
  const Tensor x = literal("[[1.0, 2, 3], [4, 5, 6]]");
  EXPECT_TRUE(are({update_slice(x, literal("[[7.0, 8], [9, 0]]"), -1, 1)}, "[[1.0, 7, 8], [4, 9, 0]]"));
  EXPECT_TRUE(are({update_slice(x, literal("[[7.0, 8, 9]]"), 0, 0)}, "[[7.0, 8, 9], [4, 5, 6]]"));
  EXPECT_TRUE(are({x}, "[[1.0, 2, 3], [4, 5, 6]]"));
  for (const int offset : {-1, 2}) {
    EXPECT_TRUE(throws([&] { update_slice(x, ones({2, 2}), 1, offset).data(); }, "update_slice"));
  }
  EXPECT_TRUE(throws([&] { update_slice(x, ones({1, 2}), 1, 0); }, "update_slice"));
  const auto write = [](Inputs in) { return update_slice(in[0], in[1], 1, 2); };
  const Tensors inputs{random_tensor({3, 7, 5}, 1), random_tensor({3, 4, 5}, 2)};
  expect_matches_reference([&](Inputs in) { return Tensors{write(in)}; }, inputs);
  expect_gradients(write, inputs);
}

TEST(UpdateSlice, ChangesAVariableInPlaceWithOnePlan) {
  const Variable cache(zeros({4, 100, 64}));
  const auto write = compile([&](const Tensor& row, const Tensor& at) {
    cache.assign(update_slice(cache, row, 1, at));
    return sum(cache.value());
  });
  const Tensor row = ones({4, 1, 64});
  write(row, 0);
  const void* const address = address_of(cache);
  const std::int64_t plans = plans_so_far();
  for (int at = 1; at < 50; ++at) {
    ASSERT_EQ(write(row, at).item(), 256 * (at + 1));
    ASSERT_EQ(address_of(cache), address);
  }
  EXPECT_EQ(plans_so_far(), plans);

  const Tensor snapshot = cache;
  write(row, 50);
  EXPECT_EQ(sum(snapshot).item(), 256 * 50) << "a value that something holds is never overwritten";
  EXPECT_TRUE(throws([&] { write(row, 100); }, "update_slice"));
  EXPECT_EQ(sum(cache.value()).item(), 256 * 51);
}

TEST(Donation, ReusesAnArgumentWhoseLastHandleDiesInTheCall) {
  const CompiledFunction write([](Inputs in) { return Tensors{update_slice(in[0], ones({1, 500}), 0, in[1])}; });
  Tensors arguments{random_tensor({50, 500}, 1), 3};
  const void* const address = address_of(arguments[0]);
  const Tensor copied = write(arguments)[0];
  EXPECT_NE(address_of(copied), address);
  const Tensor reused = write(std::move(arguments))[0];
  EXPECT_EQ(address_of(reused), address);
  EXPECT_TRUE(is_close(reused, copied, 0));
}

class Append : public testing::Test {
 protected:
  static Tensor row(int seed) { return random_tensor({4, 1, 64}, seed); }

  const Tensor start_ = random_tensor({4, 65, 64}, 0);
  const CompiledFunction step_{[](Inputs in) {
    const Tensor cache = concat({in[0], in[1]}, 1);
    return Tensors{cache, matmul(in[1], cache, false, true)};
  }};
};

TEST_F(Append, GrowsACacheWithoutCopyingIt) {
  Tensors caches{step_({start_, row(1)})[0]};
  Tensors rows{start_, row(1)};
  for (int i = 2; i < 20; ++i) {
    rows.push_back(row(i));
    const std::int64_t bytes = memory().bytes;
    const Tensors results = step_({caches.back(), rows.back()});
    caches.push_back(results[0]);
    ASSERT_LT(memory().bytes - bytes, 4096) << i;
    ASSERT_TRUE(is_close(results[1], matmul(rows.back(), concat(rows, 1), false, true)));
  }
  for (std::size_t i = 0; i < caches.size(); ++i) {
    EXPECT_TRUE(is_close(caches[i], concat(Tensors(rows.begin(), rows.begin() + i + 2), 1), 0)) << i;
  }
}

TEST_F(Append, IsNotCopiedForAMaskOfWideIntegers) {
  const CompiledFunction step([](Inputs in) {
    const Tensor cache = concat({in[0], in[1]}, 1);
    const Tensor later = cast(range(0, static_cast<double>(cache.dim(1)), 1, DType::Int32), DType::Int64) > in[2];
    return Tensors{cache, matmul(in[1], cache, false, true) + cast(later, DType::Float32)};
  });
  const Tensor position = scalar(3, DType::Int64), cache = step({start_, row(1), position})[0], next = row(2);
  const std::int64_t bytes = memory().bytes;
  const Tensors results = step({cache, next, position});
  EXPECT_LT(memory().bytes - bytes, 4096);
}

TEST_F(Append, KeepsBranchesApartAndOutgrowsItsRoom) {
  const Tensor stem = step_({start_, row(1)})[0];
  Tensor branches[] = {stem, stem};
  Tensors rows[] = {{start_, row(1)}, {start_, row(1)}};
  for (int i = 0; i < 80; ++i) {
    rows[i % 2].push_back(row(i + 2));
    branches[i % 2] = step_({branches[i % 2], rows[i % 2].back()})[0];
  }
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(is_close(branches[i], concat(rows[i], 1), 0));
  EXPECT_TRUE(is_close(stem, concat({start_, row(1)}, 1), 0));
}

TEST(FailedJob, LeavesEveryVariableAsItWas) {
  const Variable table(random_tensor({100, 200}, 1));
  const Variable steps(0.0F);
  // The ids come out of a product, so that they are checked in the middle of the plan.
  const auto step = [&](const Tensor& x) {
    const Tensor ids = cast(matmul(x, ones({40, 40})), DType::Int32);
    const Tensor loss = sum(gather(table, ids));
    table.assign(table.value() * 0.5F + loss * 0);
    steps.assign(steps.value() + 1);
    return loss;
  };
  const auto compiled = compile(step);
  const Tensor good = ones({3, 40});
  for (int round = 1; round <= 4; ++round) {
    compiled(good);
    const Tensor before = table.value() + 0;
    before.data();
    EXPECT_TRUE(throws([&] { compiled(good * 3); }, "120"));
    EXPECT_TRUE(throws([&] { step(good * 3); }, "120"));
    EXPECT_TRUE(is_close(table, before, 0));
    EXPECT_EQ(steps.value().item(), round);
  }
}

}  // namespace
}  // namespace weft::test
