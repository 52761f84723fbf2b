// The types that TF.js lacks. Expected values are NumPy's.
#include <cmath>

#include "core/dtype_traits.h"
#include "engine/backends.h"
#include "engine/planner.h"
#include "engine/record.h"
#include "support/literal.h"
#include "weft/autodiff.h"
#include "weft/compile.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

using std::int64_t;

template <Element T>
testing::AssertionResult is(const Tensor& actual, std::initializer_list<T> expected, double tolerance = 0) {
  return is_close(flatten(actual), tensor(expected), tolerance);
}

TEST(DTypes, Int64IsExact) {
  const Tensor user = tensor<int64_t>({123456789012, 7});
  EXPECT_TRUE(is<int64_t>(mod(user * 100003 + 5, 97), {(123456789012 * 100003 + 5) % 97, (7 * 100003 + 5) % 97}));
  const Tensor large = tensor<int64_t>({(int64_t{1} << 53) + 1, int64_t{1} << 53, -7, INT64_MIN});
  EXPECT_TRUE(is<bool>(large > (int64_t{1} << 53), {true, false, false, false}));
  EXPECT_TRUE(is<int64_t>(floor_div(large, -2), {-(int64_t{1} << 52) - 1, -(int64_t{1} << 52), 3, int64_t{1} << 62}));
  EXPECT_TRUE(is<int64_t>(floor_div(large, -1), {-(int64_t{1} << 53) - 1, -(int64_t{1} << 53), 7, INT64_MIN}));
  EXPECT_TRUE(is<int64_t>(relu(large), {(int64_t{1} << 53) + 1, int64_t{1} << 53, 0, 0}));
  EXPECT_TRUE(is<int64_t>(max(large), {(int64_t{1} << 53) + 1}));
  EXPECT_TRUE(is<int64_t>(sort(large), {INT64_MIN, -7, int64_t{1} << 53, (int64_t{1} << 53) + 1}));
  EXPECT_TRUE(is<int64_t>(left_shift(tensor<int64_t>({1}), 40), {int64_t{1} << 40}));
  EXPECT_TRUE(is<int64_t>(matmul(reshape(user, {1, 2}), reshape(user, {2, 1}) - 123456789011),
                          {123456789012 + 7 * (7 - 123456789011)}));
  EXPECT_EQ(to_string(tensor<std::uint64_t>({UINT64_MAX}) / 3), "uint64[1] [6148914691236517205]");
}

TEST(DTypes, Float64KeepsItsDigits) {
  const Tensor times = tensor<double>({1700000000.25, 1700000001.5});
  EXPECT_TRUE(is<double>((times - 1700000000.1) / 0.1, {1.5000009536743164, 14.000000953674316}));
  EXPECT_TRUE(is<double>(moments(times).variance, {0.390625}));
  EXPECT_TRUE(is<double>(softmax(times), {0.22270013882530884, 0.7772998611746911}, 1e-15));
  EXPECT_TRUE(is<double>(clip_by_value(times, 0, 1700000000.3), {1700000000.25, 1700000000.3}));
  EXPECT_TRUE(is<double>(conv1d(reshape(times, {1, 2, 1}), tensor({-1.F, 1.F}, {2, 1, 1})), {1.25}));
  EXPECT_TRUE(is<double>(max_pool(reshape(times, {1, 2, 1, 1}), {.window = {2, 1}}), {1700000001.5}));
  EXPECT_TRUE(is<bool>(is_finite(tensor<double>({1e300})), {true}));
}

TEST(DTypes, CastsRoundAndWrap) {
  const Tensor floats = tensor<float>({-1.5F, 255.9F, 300, NAN});
  EXPECT_TRUE(is<std::uint8_t>(cast(floats, DType::UInt8), {255, 255, 44, 0}));
  EXPECT_TRUE(is<std::int8_t>(cast(floats, DType::Int8), {-1, -1, 44, 0}));
  EXPECT_TRUE(is<std::uint32_t>(cast(tensor<double>({4e9, -2}), DType::UInt32), {4000000000, 4294967294}));
  EXPECT_TRUE(is<std::int32_t>(cast(tensor<int64_t>({(int64_t{1} << 32) + 5}), DType::Int32), {5}));
  const Tensor fine = tensor<float>({2049, 2051, 1e5F, 0.1F});
  EXPECT_TRUE(is<float>(cast(cast(fine, DType::Float16), DType::Float32), {2048, 2052, INFINITY, 0.0999755859375F}));
  EXPECT_TRUE(is<float>(cast(cast(fine, DType::BFloat16), DType::Float32), {2048, 2048, 99840, 0.10009765625F}));
}

TEST(DTypes, PromoteToATypeThatHoldsBoth) {
  const Tensor bytes = tensor<std::uint8_t>({200, 3});
  EXPECT_TRUE(is<std::uint8_t>(bytes + 100, {44, 103}));
  EXPECT_TRUE(is<bool>(bytes < 256, {true, true}));
  EXPECT_TRUE(is<std::int16_t>(bytes * tensor<std::int8_t>({-2}), {-400, -6}));
  EXPECT_TRUE(is<float>(bytes / 2.0, {100, 1.5}));
  EXPECT_EQ(upcast_type(DType::UInt32, DType::Int32), DType::Int64);
  EXPECT_EQ(upcast_type(DType::Float16, DType::BFloat16), DType::Float32);
  EXPECT_EQ((cast(bytes, DType::Float16) * 0.5).dtype(), DType::Float16);
  EXPECT_TRUE(throws([] { upcast_type(DType::UInt64, DType::Int8); }, "no type holds both uint64 and int8"));
}

TEST(DTypes, WideIndicesNeverWrapIntoRange) {
  const Tensor table = literal("[5.0, 6, 7]");
  const Tensor ids = tensor<int64_t>({2, (int64_t{1} << 32) + 1});
  EXPECT_TRUE(throws([&] { gather(table, ids); }, "index 4294967297 is not in [0, 2]"));
  EXPECT_TRUE(throws([&] { compile([&](const Tensor& x) { return gather(table, x * 1); })(ids); }, "4294967297"));
  EXPECT_TRUE(are({gather(table, ids, 0, 0, OutOfRange::Zero), one_hot(ids, 3)}, "[7.0, 0]; [[0, 0, 1], [0, 0, 0]]"));
}

TEST(DTypes, EveryBackEndAgreesWithTheReference) {
  for (const DType dtype : kDTypes) {
    if (!is_extended(dtype)) continue;
    SCOPED_TRACE(to_string(dtype));
    const auto mixed = [dtype](Inputs in) {
      const Tensor moved = concat({transpose(in[0]), pad(transpose(slice_axis(in[0], 0, 1, 3)), {{0, 0}, {1, 2}})}, 1);
      const Tensor picked = gather(moved, cast(arg_max(in[1], 1), DType::Int64));
      const Tensor scaled = relu(cast(picked, DType::Float32) * 0.5F - 3);
      const Tensor back = where(scaled > 2, cast(scaled, dtype), picked);
      return Tensors{moved,
                     scaled,
                     sum(back + back, {0}),
                     cumsum(back),
                     topk(back, 2).indices,
                     cast(transpose(cast(in[1] > 0, dtype)), DType::Float32),
                     tensor_scatter_add(moved, literal("[1, 1]"), slice_axis(moved, 0, 2, 2))};
    };
    expect_matches_reference(mixed, {random_tensor({5, 37}, 1, 0, 40, dtype), random_tensor({9, 30}, 2)}, 0);
  }
}

TEST(DTypes, ADeviceLeavesThemToTheHost) {
  Graph graph;
  const ValueId ids = graph.add_input({{3}, DType::Int64});
  const ValueId floats =
      graph.add({Prim::Cast, {{3}}}, {graph.add({Prim::Binary, graph[ids].type, BinaryOp::Add}, {ids, ids})});
  const ValueId squares = graph.add({Prim::Unary, {{3}}, UnaryAttrs{UnaryOp::Square}}, {floats});
  graph.outputs = {graph.add({Prim::Cast, {{3}, DType::Float64}}, {squares}), floats, ids};

  struct Device final : Backend {
    std::string_view name() const override { return "device"; }
    std::string description() const override { return {}; }
    std::unique_ptr<Plan> compile(Graph part, const PlanOptions& options) const override {
      for (const GraphNode& node : part.nodes) EXPECT_TRUE(is_native(node.dtype()));
      nodes += part.size();
      return host_backend().compile(std::move(part), options);
    }
    mutable int nodes = 0;
  } device;
  std::vector<BufferPtr> outputs(3);
  make_plan(graph, device, {})->run({{buffer_of(tensor<int64_t>({1, 2, 3}))}}, outputs, {});
  EXPECT_EQ(device.nodes, 2);
  EXPECT_TRUE(is<double>(from_buffer({{3}, DType::Float64}, outputs[0]), {4, 16, 36}));
  EXPECT_TRUE(is<float>(from_buffer({{3}}, outputs[1]), {2, 4, 6}));
}

TEST(DTypes, GradientsHaveTheirInputsType) {
  const auto f = [](const Tensor& x) {
    const Tensor wide = cast(x, DType::Float64);
    return mean(gather(tanh(matmul(wide, wide)), literal("[1, 1, 0]"))) + cast(max(x), DType::Float64);
  };
  const Tensor x = random_tensor({3, 3}, 1);
  const Tensor exact = grad(f)(cast(x, DType::Float64));
  EXPECT_TRUE(is_close(grad(f)(x), cast(exact, DType::Float32)));
  const Tensor step = pad(tensor<double>({1e-6}, {1, 1}), {{1, 1}, {2, 0}});
  EXPECT_NEAR((f(x + step) - f(x - step)).item<double>() / 2e-6, exact.data<double>()[5], 1e-8);
  EXPECT_EQ(grad(f)(cast(x, DType::Float16)).dtype(), DType::Float16);
}

}  // namespace
}  // namespace weft::test
