// What a plan asks of its device. The shaders' results are tested on a real one, in js/test/web.
#include <map>
#include <set>

#include "backend/webgpu/slots.h"
#include "backend/webgpu/webgpu_backend.h"
#include "engine/evaluate.h"
#include "engine/record.h"
#include "plan/traced_graph.h"
#include "weft/ops.h"

namespace weft::webgpu {
namespace {

using test::Inputs;

class RecordingDevice final : public Device {
 public:
  void create_buffer(BufferId buffer, Extent extent) override { buffers[buffer] = extent.bytes(); }
  void destroy_buffer(BufferId buffer) override { EXPECT_EQ(buffers.erase(buffer), 1); }
  void write(BufferId buffer, const void*, std::size_t bytes) override {
    EXPECT_LE(bytes, buffers.at(buffer));
    ++writes;
  }
  bool read(BufferId, void*, std::size_t) override { return false; }
  void copy(BufferId, BufferId, std::size_t, std::size_t) override {}
  void add_dispatch(ProgramId, std::string_view, std::uint32_t, std::uint32_t, std::span<const std::uint32_t>,
                    std::size_t, std::size_t) override {}
  void run(ProgramId, std::span<const BufferId>) override { ++submissions; }
  void destroy_program(ProgramId) override {}

  std::map<BufferId, std::size_t> buffers;
  int writes = 0;
  int submissions = 0;
};

Tensors chain_of_products(Inputs in) {
  Tensor x = in[0];
  for (int layer = 0; layer < 12; ++layer) x = tanh(matmul(x, in[1]) * in[2]);
  return {x};
}

const std::vector<Shape> kChainShapes = {{9, 20}, {20, 20}, {}};

DispatchList dispatches_of(const test::GraphFunction& function, const std::vector<Shape>& shapes,
                           const DeviceLimits& limits = {}) {
  return make_dispatch_list(test::traced_graph(function, test::random_inputs(shapes)), {}, limits);
}

TEST(WebGpuPlan, LayersOfOneShapeShareAShaderAndTwoSlots) {
  const DispatchList list = dispatches_of(chain_of_products, kChainShapes);
  const Slots slots = assign_slots(list);
  std::set<std::string> sources;
  for (const Dispatch& dispatch : list.dispatches) {
    sources.insert(dispatch.source);
    EXPECT_EQ(dispatch.uniforms.size(), 1);
    EXPECT_NE(slots.of_value[dispatch.buffers.front()], slots.of_value[dispatch.buffers.back()]);
  }
  EXPECT_EQ(list.dispatches.size(), 12);
  EXPECT_EQ(sources.size(), 1);
  EXPECT_EQ(slots.arena_bytes.size(), 2);
}

TEST(WebGpuPlan, NoDispatchBindsMoreBuffersThanTheAdapterAllows) {
  const auto use_all = [](Inputs in) {
    Tensor total = matmul(in[0], in[1]);
    Tensors results = {concat(in, 0)};
    for (const Tensor& x : in) total = total * x;
    for (const Tensor& x : in) results.push_back(total = total + x);
    return results;
  };
  for (const int limit : {8, 10, 16}) {
    for (const Dispatch& dispatch :
         dispatches_of(use_all, std::vector<Shape>(30, {6, 6}), {.storage_buffers = limit}).dispatches) {
      EXPECT_LE(dispatch.buffers.size(), limit);
    }
  }
}

TEST(WebGpuPlan, RefusesAValueLargerThanABuffer) {
  EXPECT_TRUE(test::throws([] { dispatches_of(chain_of_products, kChainShapes, {.buffer_bytes = 1000}); },
                           "needs a buffer of 1600 bytes, but the adapter's limit is 1000"));
}

TEST(WebGpuPlan, AWarmRunIsOneSubmissionAndMakesNoBuffer) {
  RecordingDevice device;
  {
    const Tensors tensors = test::random_inputs(kChainShapes);
    std::vector<BufferPtr> inputs;
    for (const Tensor& tensor : tensors) inputs.push_back(buffer_of(tensor));
    const auto plan = make_backend(device)->compile(test::traced_graph(chain_of_products, tensors), {});
    const auto run = [&] {
      BufferPtr output;
      plan->run(inputs, {&output, 1}, {});
      EXPECT_FALSE(output->on_host());
    };
    run();
    const RecordingDevice cold = device;
    run();
    EXPECT_EQ(device.buffers, cold.buffers);
    EXPECT_EQ(device.submissions, 2);
    EXPECT_EQ(device.writes, cold.writes + 1);  // The uniforms.
  }
  EXPECT_TRUE(device.buffers.empty());
}

}  // namespace
}  // namespace weft::webgpu
