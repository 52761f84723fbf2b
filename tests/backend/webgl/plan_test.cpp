// What a plan asks of its device. The shaders' results are tested in browsers, in js/test/web.
#include <map>
#include <set>

#include "backend/webgl/slots.h"
#include "backend/webgl/webgl_backend.h"
#include "engine/evaluate.h"
#include "engine/record.h"
#include "plan/traced_graph.h"
#include "weft/ops.h"

namespace weft::webgl {
namespace {

using test::Inputs;

class CountingDevice final : public Device {
 public:
  void create_buffer(BufferId buffer, Extent) override { textures.insert(buffer); }
  void destroy_buffer(BufferId buffer) override { textures.erase(buffer); }
  void write(BufferId, const void*, std::size_t) override { ++writes; }
  bool read(BufferId, void*, std::size_t) override { return false; }
  bool is_lost(BufferId buffer) override { return !textures.contains(buffer); }
  void create_shader(ShaderId, std::string_view) override { ++shaders; }
  void destroy_shader(ShaderId) override { --shaders; }
  void draw(std::span<const std::uint32_t>) override {}

  std::set<BufferId> textures;
  int writes = 0;
  int shaders = 0;
};

Tensors twelve_layers(Inputs in) {
  Tensor x = in[0];
  for (int layer = 0; layer < 12; ++layer) x = tanh(matmul(x, in[1]) * in[2]);
  return {x};
}

const std::vector<Shape> kLayerShapes = {{9, 20}, {20, 20}, {}};

DrawList draws_of(const test::GraphFunction& function, const std::vector<Shape>& shapes,
                  const DeviceLimits& limits = {}) {
  return make_draw_list(test::traced_graph(function, test::random_inputs(shapes)), {}, limits);
}

TEST(WebGlPlan, LayersTakeTurnsBetweenTwoTextures) {
  const DrawList list = draws_of(twelve_layers, kLayerShapes);
  const TextureSlots slots = assign_textures(list);
  EXPECT_EQ(list.draws.size(), 13);
  EXPECT_EQ(slots.extents.size(), 2);
  for (const Draw& draw : list.draws) EXPECT_NE(slots.of_value[draw.textures[0]], slots.of_value[draw.targets[0]]);
}

TEST(WebGlPlan, OtherSizesHaveTheSameKernels) {
  const DrawList small = draws_of(twelve_layers, kLayerShapes),
                 large = draws_of(twelve_layers, {{301, 64}, {64, 64}, {}});
  ASSERT_EQ(small.draws.size(), large.draws.size());
  for (std::size_t i = 0; i < small.draws.size(); ++i) EXPECT_EQ(small.draws[i].kernel, large.draws[i].kernel);
}

TEST(WebGlPlan, NoDrawTakesMoreUnitsOrTargetsThanTheDeviceHas) {
  const auto use_all = [](Inputs in) {
    Tensor total = matmul(in[0], in[1]);
    Tensors results = {concat(in, 0)};
    for (const Tensor& x : in) total = total * x;
    for (const Tensor& x : in) results.push_back(total = total + x);
    return results;
  };
  for (const int units : {8, 11, 16}) {
    for (const Draw& draw : draws_of(use_all, std::vector<Shape>(70, {8, 8}), {.texture_units = units}).draws) {
      EXPECT_LE(draw.textures.size(), units);
      EXPECT_LE(draw.targets.size() * draw.layout.layers, 4);
    }
  }
}

TEST(WebGlPlan, ATextureMayBeFullButNoLarger) {
  const auto negate = [](Inputs in) { return Tensors{-in[0]}; };
  EXPECT_EQ(draws_of(negate, {{1024}}, {.texture_size = 16}).draws[0].layout.extent(), (Extent{16, 16}));
  EXPECT_TRUE(test::throws([&] { draws_of(negate, {{1025}}, {.texture_size = 16}); },
                           "needs a texture of 257 texels, but the device's limit is 16 by 16"));
}

TEST(WebGlPlan, UploadsOnceAndAgainAfterALoss) {
  CountingDevice device;
  {
    const Tensors tensors = test::random_inputs(kLayerShapes);
    std::vector<BufferPtr> inputs;
    for (const Tensor& tensor : tensors) inputs.push_back(buffer_of(tensor));
    const auto plan = make_backend(device)->compile(test::traced_graph(twelve_layers, tensors), {});
    const auto run = [&] {
      BufferPtr output;
      plan->run(inputs, {&output, 1}, {});
    };
    run();
    const std::set<BufferId> cold = device.textures;
    run();
    EXPECT_EQ(device.textures, cold);
    // The scalar is among the numbers.
    EXPECT_EQ(device.writes, 2);
    device.textures.clear();
    run();
    EXPECT_EQ(device.textures.size(), cold.size());
    EXPECT_EQ(device.writes, 4);
  }
  EXPECT_TRUE(device.textures.empty());
  EXPECT_EQ(device.shaders, 0);
}

}  // namespace
}  // namespace weft::webgl
