// The graphs run on weft here. js/test/graph_export.test.ts runs some on official TF.js.
#include "weft/convert.h"

#include "support/harness.h"
#include "weft/graph_model.h"
#include "weft/ops.h"
#include "weft/variable.h"

namespace weft::test {
namespace {

using Function = std::function<Tensor(const Tensor&)>;

GraphModel converted(const Function& function, const Shape& shape, DType dtype = DType::Float32) {
  return GraphModel(
      to_graph_model([&](const Tensors& x) { return Tensors{function(x[0])}; }, {{"x", shape, dtype}}, {"y"}));
}

TEST(ToGraphModel, KeepsFreeSizesFree) {
  const std::pair<const char*, Function> rows[] = {
      {"a product of sizes",
       [](const Tensor& x) {
         return reshape(x, {x.dim(1) * 2, x.dim(0) * 2});
       }},
      {"a count as a constant", [](const Tensor& x) { return sum(x, 1) / static_cast<float>(x.dim(1)); }},
      {"positions",
       [](const Tensor& x) {
         return x * reshape(range(0, x.dim(1)), {-1, 1});
       }},
      {"half an axis", [](const Tensor& x) { return slice_axis(x, 1, x.dim(1) / 2, x.dim(1) - x.dim(1) / 2); }},
      {"a reversal and padding",
       [](const Tensor& x) {
         return pad(reverse(x, 1), {{0, 0}, {2, 1}, {0, 0}}, 3);
       }},
      {"a product that broadcasts",
       [](const Tensor& x) { return matmul(expand_dims(x, 1), expand_dims(x, 0), false, true); }},
      {"integer division", [](const Tensor& x) { return floor_div(cast(x * 9, DType::Int32), -2); }},
      {"bytes that wrap",
       [](const Tensor& x) { return cast(cast(cast(x * 900, DType::Int32), DType::Int8), DType::Int32); }},
      {"halves that round", [](const Tensor& x) { return cast(cast(x, DType::Float16), DType::Float32) * 1e4F; }},
      {"indices out of range",
       [](const Tensor& x) { return gather(x, cast(x * 9, DType::Int32), 2, 2, OutOfRange::Zero); }},
      {"a spectrum", [](const Tensor& x) { return abs(spectral::rfft(x)); }},
  };
  for (const auto& [name, function] : rows) {
    SCOPED_TRACE(name);
    const GraphModel graph = converted(function, {-1, -1, 4});
    EXPECT_EQ(graph.inputs()[0].shape, Shape({-1, -1, 4}));
    for (const Tensor& x : {random_tensor({1, 1, 4}, 1), random_tensor({3, 7, 4}, 2)})
      EXPECT_TRUE(is_close(graph(x), function(x)));
  }
}

TEST(ToGraphModel, TakesThePresentValuesOfVariables) {
  const Variable gain(tensor({2.0F, 3.0F}));
  const GraphModel graph = converted([&](const Tensor& x) { return x * gain.value(); }, {-1, 2});
  gain.assign(zeros({2}));
  EXPECT_TRUE(is_close(graph(ones({1, 2})), tensor({2.0F, 3.0F}, {1, 2})));
}

TEST(ToGraphModel, RefusesWhatTfjsWouldGetWrong) {
  const Variable total(zeros({}));
  const Function accumulate = [&](const Tensor& x) {
    total.assign(total.value() + sum(x));
    return total.value();
  };
  EXPECT_TRUE(throws([&] { converted(accumulate, {2}); }, "keeps state"));
  EXPECT_EQ(total.value().item(), 0);
  EXPECT_TRUE(throws([] { converted([](const Tensor& x) { return x * sum(x).item(); }, {2}); }, "reads values"));
  EXPECT_TRUE(throws([] { converted([](const Tensor& x) { return x - 1e9; }, {2}, DType::Float64); }, "float64"));
  EXPECT_TRUE(throws([] { converted([](const Tensor& x) { return x * x; }, {2}, DType::Int64); }, "overflow"));
  const Function saturated = [](const Tensor& x) { return cast(clip_by_value(x, 0, 4e9), DType::UInt32); };
  EXPECT_TRUE(throws([&] { converted(saturated, {2}); }, "saturates a cast to uint32"));
  const Function long_only = [](const Tensor& x) { return x.dim(1) > 1000 ? -x : x; };
  EXPECT_THROW(converted(long_only, {1, -1}), FreeSizeError);
  const Function short_only = [](const Tensor& x) { return x.dim(1) < 3 ? -x : x; };
  EXPECT_THROW(converted(short_only, {1, -1}), FreeSizeError);
}

}  // namespace
}  // namespace weft::test
