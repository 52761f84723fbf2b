// What one process can show without mpirun.
#include <algorithm>

#include "distributed/job.h"
#include "distributed/nccl_transport.h"
#include "distributed/parallel_function.h"
#include "engine/record.h"
#include "support/harness.h"
#include "weft/autodiff.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

using distributed::Reduction;

/// Plays two equal ranks, and notes when transfers start and end.
class NotingTransport final : public distributed::Transport {
 public:
  distributed::Transfer start_all_reduce(const BufferPtr& values, DType, Reduction) override {
    events += "start ";
    return [this, values] {
      events += "wait ";
      return buffer_of(from_buffer({{static_cast<std::int64_t>(values->bytes() / sizeof(float))}}, values) * 2.0F);
    };
  }
  BufferPtr broadcast(const BufferPtr& values, int) override { return values; }

  std::string events;
};

/// Three layers, each of whose gradients fills a bucket.
struct Chain {
  Tensors gradients(const Tensor& x) const {
    const auto loss = [&] {
      return sum(tanh(matmul(tanh(matmul(tanh(matmul(x, weights[0])), weights[1])), weights[2])));
    };
    const VariableGrads result = variable_grads(loss);
    return {result.at(weights[2]), result.at(weights[1]), result.at(weights[0])};
  }

  static Variable matrix(int seed) { return Variable(random_tensor({256, 256}, seed, -0.1F, 0.1F)); }
  std::vector<Variable> weights{matrix(1), matrix(2), matrix(3)};
};

TEST(OneRank, CollectivesGiveBackTheirArgument) {
  EXPECT_EQ(distributed::rank(), 0);
  EXPECT_EQ(distributed::size(), 1);
  EXPECT_TRUE(has_values(distributed::all_reduce(tensor({1.0F, 2.0F}), Reduction::Mean), {2}, {1, 2}));
  EXPECT_TRUE(has_values(distributed::broadcast(3), {}, {3}));
  EXPECT_TRUE(throws([] { distributed::broadcast(3, 1); }, "from 0 to 0, got 1"));
  EXPECT_TRUE(throws([] { distributed::all_reduce(true); }, "not bool"));
}

TEST(ParallelFunction, BucketsTravelWhileTheBackwardPassGoesOn) {
  const Chain chain;
  const distributed::ParallelFunction function([&](const Tensors& inputs, distributed::RankSums& sum_over_ranks) {
    return sum_over_ranks(chain.gradients(inputs[0]));
  });
  const Tensor x = random_tensor({5, 256}, 4);
  NotingTransport transport;
  const Tensors sums = function({x}, transport);
  EXPECT_EQ(transport.events, "start start start wait wait wait ");
  const Tensors own = chain.gradients(x);
  for (std::size_t i = 0; i < own.size(); ++i) EXPECT_TRUE(is_close(sums[i], own[i] * 2.0F));

  // When the first bucket sets off, three products of the forward pass and one of the backward pass have run.
  struct Stopping final : distributed::Transport {
    distributed::Transfer start_all_reduce(const BufferPtr&, DType, Reduction) override { throw Error("stopped"); }
    BufferPtr broadcast(const BufferPtr& values, int) override { return values; }
  } stopping;
  const Profile until_first = profile([&] {
    EXPECT_TRUE(throws([&] { function({x}, stopping); }, "stopped"));
    return Tensors();
  });
  const auto is_product = [](const KernelTiming& kernel) { return kernel.name.starts_with("MatMul"); };
  EXPECT_EQ(std::count_if(until_first.kernels.begin(), until_first.kernels.end(), is_product), 4);
}

TEST(ParallelFunction, LaterStagesReuseTheForwardPass) {
  const Variable filter(random_tensor({3, 3, 2, 4}, 1));
  const Variable matrix(random_tensor({64, 1024}, 2, -0.1F, 0.1F));
  const auto gradients = [&](const Tensor& x) -> Tensors {
    const VariableGrads result = variable_grads([&] {
      return sum(
          tanh(matmul(reshape(max_pool(relu(conv2d(x, filter)), {.window = 2, .strides = 2}), {3, 64}), matrix)));
    });
    return {result.at(matrix), result.at(filter)};
  };
  const distributed::ParallelFunction function([&](const Tensors& inputs, distributed::RankSums& sum_over_ranks) {
    return sum_over_ranks(gradients(inputs[0]));
  });
  const Tensor x = random_tensor({3, 10, 10, 2}, 3);
  NotingTransport transport;
  EXPECT_TRUE(is_close(function({x}, transport)[1], gradients(x)[1] * 2.0F, 1e-4));
  EXPECT_EQ(transport.events, "start start wait wait ");
  const Profile step = profile([&] { return function({x}, transport); });
  const auto is_pool = [](const KernelTiming& kernel) {
    return kernel.name.substr(0, kernel.name.find('+')) == "MaxPool";
  };
  EXPECT_EQ(std::count_if(step.kernels.begin(), step.kernels.end(), is_pool), 1);
}

TEST(Nccl, CarriesGpuTensors) {
  if (!distributed::nccl_is_usable()) GTEST_SKIP() << "there is no GPU, or no NCCL";
  const KeepSettings keep;
  set_backend("cuda");
  distributed::Transport& nccl = distributed::open_nccl(distributed::host_transport());
  const auto ranks = static_cast<float>(distributed::size());

  const Tensor x = random_tensor({5, 256}, 4);
  const Tensor doubled = x * 2.0F;
  const BufferPtr sent = nccl.broadcast(buffer_of(doubled), 0);
  EXPECT_FALSE(sent->on_host());
  EXPECT_TRUE(is_close(from_buffer(type_of(x), sent), doubled, 0));
  const BufferPtr largest = nccl.start_all_reduce(buffer_of(tensor({3, -4})), DType::Int32, Reduction::Max)();
  EXPECT_TRUE(has_values(from_buffer({{2}, DType::Int32}, largest), {2}, {3, -4}));

  // Steps that feed each other show a missing wait between the two streams.
  const Chain together;
  const Chain alone;
  const auto descend = [](const Chain& chain, const Tensors& gradients, float rate) {
    for (std::size_t i = 0; i < 3; ++i) chain.weights[2 - i].assign(chain.weights[2 - i] - gradients[i] * rate);
  };
  const distributed::ParallelFunction step([&](const Tensors& inputs, distributed::RankSums& sum_over_ranks) {
    descend(together, sum_over_ranks(together.gradients(inputs[0])), 1e-3F / ranks);
    return Tensors();
  });
  for (int i = 0; i < 10; ++i) step({x}, nccl);
  set_backend("cpu");
  for (int i = 0; i < 10; ++i) descend(alone, alone.gradients(x), 1e-3F);
  for (std::size_t i = 0; i < 3; ++i) EXPECT_TRUE(is_close(together.weights[i], alone.weights[i], 1e-4));
}

}  // namespace
}  // namespace weft::test
