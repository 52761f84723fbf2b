#include "plan/schedule.h"

#include "plan/access.h"
#include "plan/traced_graph.h"
#include "weft/ops.h"

namespace weft::plan {
namespace {

std::string steps_of(const std::vector<Shape>& shapes, const test::GraphFunction& function) {
  const Tensors inputs = test::random_inputs(shapes);
  test::expect_matches_reference(function, inputs, 1e-4);
  const FusionPolicy policy{
      .takes_epilogue = [](const Graph& graph, ValueId id) { return graph[id].is(Prim::MatMul); }};
  const Schedule schedule = make_schedule(test::traced_graph(function, inputs), policy);
  std::string names;
  for (const Step& step : schedule.steps) names += (names.empty() ? "" : " ") + step_name(schedule.graph, step);
  return names;
}

}  // namespace

TEST(Schedule, BiasActivationAndResidualJoinAProduct) {
  EXPECT_EQ(steps_of({{5, 7}, {7, 7}, {7}},
                     [](test::Inputs in) -> Tensors { return {relu(matmul(in[0], in[1]) + in[2]) + in[0]}; }),
            "MatMul+Add+Clamp+Add");
}

TEST(Schedule, TheLaterOfTwoProductsTakesTheirSum) {
  const auto branches = [](test::Inputs in) -> Tensors {
    const Tensor first = matmul(in[0], in[1]) + in[2];
    return {first + (matmul(in[1], in[0]) + in[2])};
  };
  EXPECT_EQ(steps_of({{7, 7}, {7, 7}, {7}}, branches), "MatMul+Add MatMul+Add+Add");
}

TEST(Schedule, AnEpilogueCrossesAReshapeAndPullsInItsMask) {
  const auto masked = [](test::Inputs in) -> Tensors {
    return {where(in[2] > 0.0, reshape(matmul(in[0], in[1]), {2, 3, 7}), 0.0)};
  };
  EXPECT_EQ(steps_of({{6, 4}, {4, 7}, {2, 3, 7}}, masked), "MatMul+Greater+Select");
}

TEST(Schedule, SlicesAreReadInPlaceAndOneKernelHasSeveralOutputs) {
  const auto cell = [](test::Inputs in) -> Tensors {
    const Tensors gates = split(in[0], 2, 1);
    const Tensor state = sigmoid(gates[0]) * in[1];
    return {state, tanh(state) * gates[1]};
  };
  EXPECT_EQ(steps_of({{3, 10}, {3, 5}}, cell), "Sigmoid+Mul+Tanh+Mul");
}

TEST(Schedule, WorkOnBothSidesOfAReductionStaysApart) {
  const auto normalised = [](test::Inputs in) -> Tensors {
    const Tensor powers = exp(in[0]);
    return {powers / sum(powers, 1, true)};
  };
  EXPECT_EQ(steps_of({{3, 10}}, normalised), "Exp ReduceSum Div");
}

TEST(Schedule, RestrideFindsStridesOnlyWhereTheyExist) {
  EXPECT_EQ(restride({2, 3, 4}, {0, 0, 1}, {6, 4}), (Ints{0, 1}));
  EXPECT_EQ(restride({6, 4}, {10, 1}, {2, 1, 3, 2, 2}), (Ints{30, 0, 10, 2, 1}));
  EXPECT_EQ(restride({2, 1, 3}, {3, 0, 1}, {3, 2}), (Ints{2, 1}));
  EXPECT_EQ(restride({2, 3}, {0, 1}, {3, 2}), std::nullopt);
  EXPECT_EQ(restride({3}, {1}, {2, 3}), std::nullopt);
}

}  // namespace weft::plan
