// A loaded model under many callers, some of whom give up.
#include <atomic>
#include <thread>

#include "reliability/served_models.h"

namespace weft::test {
namespace {

TEST(Serving, OneLoadedModelAnswersManyThreads) {
  const SavedModels saved;
  const Tensors inputs = {random_tensor({1, 8}, 1), random_tensor({2, 8}, 2), random_tensor({3, 8}, 3)};
  for (const std::string& path : saved.paths) {
    Tensors expected;
    for (const Tensor& x : inputs) expected.push_back(load_model(path)->predict({x})[0]);
    // It has not run yet, so the threads also race to make its plans.
    const std::shared_ptr<const Model> model = load_model(path);
    std::vector<std::jthread> threads;
    for (std::size_t id = 0; id < 6; ++id) {
      threads.emplace_back([&, id] {
        for (std::size_t call = id; call < id + 9; ++call) {
          const std::atomic<bool> cancelled = call % 4 == 0;
          const CancelScope scope(cancelled);
          const auto ask = [&] {
            EXPECT_TRUE(is_close(model->predict({inputs[call % 3]})[0], expected[call % 3], 1e-4));
          };
          if (cancelled) {
            EXPECT_TRUE(throws(ask, "cancelled"));
          } else {
            ask();
          }
        }
      });
    }
  }
}

/// Sets the flag from another thread once `call` is under way.
void expect_cancelled(const std::function<void(const std::function<void()>& announce)>& call) {
  std::atomic<bool> started = false;
  std::atomic<bool> cancelled = false;
  const auto announce = [&] {
    started = true;
    started.notify_one();
  };
  const std::jthread canceller([&] {
    started.wait(false);
    cancelled = true;
  });
  const CancelScope scope(cancelled);
  EXPECT_TRUE(throws([&] { call(announce); }, "cancelled"));
  announce();
}

TEST(Serving, AnotherThreadCancelsALongPlan) {
  const Tensor x = random_tensor({1024, 1024}, 1, -0.01F, 0.01F);
  expect_cancelled([&](const std::function<void()>& announce) {
    Tensor y = host_op("Announce", [&](std::span<const HostArray> in, HostArray& out) {
      std::ranges::copy(in[0].data(), out.mutable_data().begin());
      announce();
    })({x}, x.shape(), x.dtype());
    for (int i = 0; i < 200; ++i) y = matmul(y, x);
    y.data();
  });
  EXPECT_EQ(sum(ones({1000})).item(), 1000);
}

TEST(Serving, AnotherThreadCancelsTraining) {
  const Sequential model{layers::dense({.units = 1})};
  model.compile({.optimizer = "sgd", .loss = {"mse"}});
  const Tensor x = random_tensor({8, 2}, 1);
  const data::Dataset batches = data::slices({x, ones({8, 1})}).batch(4).prefetch();
  expect_cancelled([&](const std::function<void()>& announce) {
    model.fit_dataset(batches,
                      {.epochs = 1'000'000'000, .callbacks = {{.on_batch_end = [&](train::Run&) { announce(); }}}});
  });
  const std::int64_t steps = model.compile_options().optimizer.iterations();
  EXPECT_GT(steps, 0);
  model.fit_dataset(batches);
  EXPECT_EQ(model.compile_options().optimizer.iterations(), steps + 2);
}

}  // namespace
}  // namespace weft::test
