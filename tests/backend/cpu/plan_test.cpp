#include <atomic>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/primitives.h"
#include "engine/testing.h"

// Sanitizers bring an `operator new` of their own.
#ifndef WEFT_SANITIZED
static std::atomic<int> allocation_count = 0;

void* operator new(std::size_t bytes) {
  ++allocation_count;
  void* memory = std::malloc(bytes + 1);
  return memory != nullptr ? memory : throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
#endif

namespace weft::test::raw {
namespace {

Tensor smooth(const Tensor& x) {
  return record({Prim::Pool, type_of(x), PoolAttrs{PoolOp::Average, {.size = {3, 3, 1}, .pad = {1, 1, 0}}}}, {x});
}

int copies_in(const std::function<Tensors(Inputs)>& function, Inputs inputs) {
  check(function, inputs);
  const KeepSettings keep;
  set_backend("cpu");
  const AlwaysPlan always;
  int copies = 0;
  for (const KernelTiming& kernel : profile([&] { return function(inputs); }).kernels) {
    copies += kernel.name == "Concat" || kernel.name == "Slice";
  }
  return copies;
}

TEST(CpuPlan, NestedChannelsAreWrittenInPlace) {
  const auto dense_block = [](Inputs in) {
    const Tensor first = smooth(in[0]);
    const Tensor pair = join({first, map(UnaryOp::Exp, smooth(first))}, 3);
    return Tensors{join({smooth(pair), pair, map(UnaryOp::Neg, in[0])}, 3)};
  };
  EXPECT_EQ(copies_in(dense_block, {sample({2, 9, 7, 11})}), 0);
}

TEST(CpuPlan, ChannelsArePaddedAroundWhereTheyLie) {
  const auto shortcut = [](Inputs in) {
    const Tensor x = smooth(in[0]);
    const PadAttrs attrs{{0, 0, 0, 2}, {1, 1, 1, 1}};
    const Tensor padded = record({Prim::Pad, {x.shape().with(3, 16)}, attrs}, {x, in[1]});
    return Tensors{smooth(padded), smooth(x)};
  };
  check(shortcut, {sample({2, 9, 7, 11}), sample({})});
}

TEST(CpuPlan, OneRegionWritesSeveralPartsInPlace) {
  const auto gates = [](Inputs in) {
    const Tensor shared = map(UnaryOp::Exp, in[0]);
    return Tensors{join({map(UnaryOp::Neg, shared), zip(BinaryOp::Mul, shared, in[0]), map(UnaryOp::Tanh, shared)}, 1),
                   shared};
  };
  EXPECT_EQ(copies_in(gates, {sample({300, 19})}), 0);
}

TEST(CpuPlan, LeadingSlicesAndConcatenationsAreViews) {
  const auto halves = [](Inputs in) {
    const Tensor whole = smooth(in[0]);
    const Shape half = whole.shape().with(0, 1);
    return Tensors{smooth(join({smooth(cut(whole, {1, 0, 0, 0}, half)), smooth(cut(whole, {0, 0, 0, 0}, half))}, 0))};
  };
  EXPECT_EQ(copies_in(halves, {sample({2, 5, 7, 3})}), 0);
}

TEST(CpuPlan, PartsThatCannotMoveAreCopied) {
  const auto mixed = [](Inputs in) {
    const Tensor twice = smooth(in[0]), output = smooth(twice), scanned = map(UnaryOp::Abs, in[0]);
    const Tensor scan = record({Prim::Scan, type_of(scanned), ScanAttrs{ReduceOp::Sum, 1}}, {scanned});
    return Tensors{join({twice, in[0], output, twice, scanned, smooth(scan)}, 3), output};
  };
  EXPECT_EQ(copies_in(mixed, {sample({2, 5, 7, 9})}), 1);
}

TEST(CpuPlan, AnOperandThatIsReadElsewhereIsNotOverwritten) {
  check(
      [](Inputs in) {
        const Tensor rows = record({Prim::Scan, type_of(in[0]), ScanAttrs{ReduceOp::Sum, 0}}, {in[0]});
        const Tensor first = record({Prim::Softmax, type_of(rows)}, {rows});
        const Tensor shifted = zip(BinaryOp::Sub, rows, cut(rows, {0, 0}, {1, 64}));
        return Tensors{first, record({Prim::LogSoftmax, type_of(rows)}, {shifted})};
      },
      {sample({90, 64})});
}

constexpr int kPlanSide = 160;

/// softmax(x * w) summed over rows; its outputs are that twice, and x.
std::unique_ptr<Plan> sample_plan(const BufferPtr& weights) {
  const TensorType square{{kPlanSide, kPlanSide}};
  Graph graph;
  const ValueId x = graph.add_input(square), w = graph.add_constant(square, weights);
  const ValueId product = graph.add({Prim::MatMul, square, MatMulAttrs{}}, {x, w});
  const ValueId rows = graph.add({Prim::Softmax, square}, {product});
  const ValueId sum = graph.add({Prim::Reduce, {{1, kPlanSide}}, ReduceAttrs{ReduceOp::Sum, {0}}}, {rows});
  graph.outputs = {sum, sum, x};
  return cpu::backend().compile(std::move(graph), {.threads = 3});
}

class CpuCompiledPlan : public testing::Test {
 protected:
  std::array<BufferPtr, 3> run_plan(const RunContext& context = {}) const {
    std::array<BufferPtr, 3> outputs;
    plan_->run({&input_, 1}, outputs, context);
    return outputs;
  }

  BufferPtr input_ = buffer_of(sample({kPlanSide, kPlanSide}));
  BufferPtr weights_ = buffer_of(sample({kPlanSide, kPlanSide}, DType::Float32, 2));
  std::unique_ptr<Plan> plan_ = sample_plan(weights_);
};

#ifndef WEFT_SANITIZED
TEST_F(CpuCompiledPlan, AllocatesOnlyItsOutputOnceWarm) {
  run_plan();
  const int start = allocation_count;
  Buffer::allocate(kPlanSide * sizeof(float));
  const int for_output = allocation_count - start;
  const std::int64_t buffers = Buffer::live_count();
  const auto outputs = run_plan();
  EXPECT_EQ(allocation_count - start, 2 * for_output);
  EXPECT_EQ(Buffer::live_count(), buffers + 1);
}
#endif

TEST_F(CpuCompiledPlan, SharesOutputsAndHoldsWeightsOnlyPacked) {
  const auto outputs = run_plan();
  EXPECT_EQ(outputs[0], outputs[1]);
  EXPECT_EQ(outputs[2], input_);
  EXPECT_FALSE(weights_->on_host());
}

TEST_F(CpuCompiledPlan, GivesTheSameBitsToThreadsThatRunItAtOnce) {
  const BufferPtr expected = run_plan()[0];
  std::atomic<int> same = 0;
  std::vector<std::thread> callers;
  for (int i = 0; i < 4; ++i) {
    callers.emplace_back([&] {
      for (int run = 0; run < 10; ++run)
        same += std::memcmp(run_plan()[0]->data(), expected->data(), expected->bytes()) == 0;
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(same, 40);
}

TEST_F(CpuCompiledPlan, ReportsKernelsAndStopsWhenCancelled) {
  struct Canceller : KernelObserver {
    void on_kernel(const KernelInfo& kernel, double, double) override {
      names.push_back(kernel.name);
      cancelled = names.size() == 2;
    }
    std::vector<std::string> names;
    std::atomic<bool> cancelled = false;
  } observer;
  EXPECT_THROW(run_plan({&observer, &observer.cancelled}), Error);
  EXPECT_EQ(observer.names, (std::vector<std::string>{"MatMul", "Softmax"}));
  ASSERT_EQ(plan_->kernels().size(), 3);
  EXPECT_EQ(plan_->kernels()[2].reads, std::vector{1});
}

TEST(CpuPlan, RunsHostFunctions) {
  const auto reverse =
      std::make_shared<HostKernel>(HostKernel{"Reverse", [](auto inputs, const TensorType& type, void* out) {
                                                const float* x = inputs[0].template as<float>();
                                                std::reverse_copy(x, x + type.elements(), static_cast<float*>(out));
                                              }});
  check({Prim::Host, {{99}}, HostAttrs{reverse}}, {sample({99})});
}

}  // namespace
}  // namespace weft::test::raw
