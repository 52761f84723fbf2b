// Running out of memory is an exception, and everything works afterwards.
// Sanitizers bring an allocator of their own, which ends the process instead.
#ifndef WEFT_SANITIZED
#include <atomic>
#include <cstdlib>

#include "graph_model/sample_graphs.h"
#include "reliability/caps.h"
#include "reliability/served_models.h"

/// If it is not negative, the allocation after this many fails.
static std::atomic<std::int64_t> allocations_left = -1;

void* operator new(std::size_t bytes) {
  void* memory = allocations_left >= 0 && allocations_left-- == 0 ? nullptr : std::malloc(bytes + 1);
  return memory != nullptr ? memory : throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace weft::test {
namespace {

TEST(OutOfMemory, InAModelLeavesItUsable) {
  expect_under_caps([] {
    const SavedModels saved;
    const Tensor small = random_tensor({2, 8}, 1);
    const Tensor large = zeros({2 * kSpareBytes / (8L * 4096 * 4), 8});
    for (const std::string& path : saved.paths) {
      const std::shared_ptr<const Model> model = load_model(path);
      const Tensor before = model->predict({small})[0];
      const auto run_large = [&] { model->execute({{model->inputs()[0].name, large}})[0].data(); };
      // More than once, since a failure that kept its memory would starve the calls after it.
      for (int round = 0; round < 3; ++round) {
        EXPECT_THROW(run_large(), std::bad_alloc) << path;
        EXPECT_THROW(random_normal({kSpareBytes}).data(), std::bad_alloc);
        EXPECT_TRUE(is_close(model->predict({small})[0], before));
      }
    }
  });
}

TEST(OutOfMemory, InsideALibraryIsAnExceptionToo) {
  // Room is made for six bytes of text for each of the string's.
  expect_under_caps([] { EXPECT_THROW(Json(std::string(kSpareBytes / 4, 'a')).dump(), std::bad_alloc); });
}

/// Makes one allocation of `work` fail, at points all through it. The failure may be thrown or got round, and the work
/// must give the right result after it. `prepare` makes the work afresh, so that no cache shields it.
void expect_survives_failures(const std::function<std::function<Tensor()>()>& prepare) {
  constexpr std::int64_t kPlenty = std::int64_t{1} << 40;
  constexpr std::int64_t kPoints = 150;
  const Tensor expected = prepare()();
  std::function<Tensor()> work = prepare();
  allocations_left = kPlenty;
  work().data();
  const std::int64_t total = kPlenty - allocations_left.exchange(-1);
  int thrown = 0;
  for (std::int64_t point = 0; point < total; point += total / kPoints + 1) {
    work = prepare();
    Tensor result;
    try {
      allocations_left = point;
      result = work();
      result.data();
      allocations_left = -1;
    } catch (const std::bad_alloc&) {
      ++thrown;
      result = work();
    }
    ASSERT_TRUE(is_close(result, expected)) << "after a failure of allocation " << point;
  }
  EXPECT_GT(thrown, 0);
}

Sequential small_convnet() {
  return {layers::input({.shape = {2}}), layers::reshape({2, 1, 1}), layers::conv2d({.filters = 2, .kernel_size = 1}),
          layers::batch_normalization(), layers::flatten(),          layers::dense({.units = 2})};
}

TEST(OutOfMemory, AtAnyPointOfLoadingAndRunningIsSurvived) {
  const TempDir folder;
  graph_of(kListLoop).save(folder / "graph");
  small_convnet().save(folder / "layers");
  const Tensor x = random_tensor({3, 2}, 1);
  for (const char* name : {"graph", "layers"}) {
    expect_survives_failures([&] { return [&] { return load_model(folder / name)->predict({x})[0]; }; });
    expect_survives_failures([&] { return [&, model = load_model(folder / name)] { return model->predict({x})[0]; }; });
  }
}

TEST(OutOfMemory, AtAnyPointOfTrainingIsSurvived) {
  const Tensor x = random_tensor({30, 2}, 1);
  expect_survives_failures([&] {
    const Sequential model{layers::input({.shape = {2}}), layers::dense({.units = 2})};
    // With no memory of earlier steps, a step that is repeated gives the same weights.
    model.compile({.optimizer = train::momentum({.learning_rate = 0.1F, .momentum = 0}), .loss = {"mse"}});
    return [model, x] {
      for (const Variable& weight : model.weights()) weight.assign(ones(weight.shape()));
      model.fit_dataset(data::slices({x, x}).batch(30).prefetch());
      return Tensor(model.weights()[0]);
    };
  });
}

}  // namespace
}  // namespace weft::test
#endif
