// A graph in which only some shapes change is planned again only there.
#include <fmt/format.h>

#include "engine/adaptive_plan.h"
#include "graph_model/graph_text.h"
#include "weft/autodiff.h"
#include "weft/compile.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

constexpr int kLayers = 5;

/// Each layer attends to its cache. `extra` may use `h5`, and must give `y`.
GraphModel decoder(std::string_view extra = "y = Tanh(h5)") {
  std::string text = R"(
    ids = Placeholder() {"dtype": "DT_INT32"}
    table = [0.1, 0.2, 0.3, -0.4, 0.5, 0.6]@3x2
    zero = 0
    h0 = GatherV2(table, ids, zero)
  )";
  for (int i = 0; i < kLayers; ++i) {
    text += fmt::format(R"(
      past{0} = Placeholder()
      w{0} = [0.{0}, -0.7, 0.9, 0.{1}]@2x2
      a{0} = MatMul(h{0}, w{0})
      b{0} = Sin(a{0})
      c{0} = MatMul(b{0}, w{0})
      d{0} = AddV2(c{0}, h{0})
      e{0} = Cos(d{0})
      f{0} = Mul(e{0}, a{0})
      g{0} = Neg(f{0})
      q{0} = Tanh(g{0})
      present{0} = ConcatV2(past{0}, q{0}, zero)
      scores{0} = MatMul(q{0}, present{0}) {{"transpose_b": true}}
      shares{0} = Softmax(scores{0})
      mixed{0} = MatMul(shares{0}, present{0})
      h{1} = AddV2(mixed{0}, h{0})
    )",
                        i, i + 1);
  }
  return graph_of(text + std::string(extra));
}

/// The result, and then the caches.
Tensors step(const GraphModel& model, const Tensor& ids, const Tensors& before) {
  NamedTensors inputs{{"ids", ids}};
  std::vector<std::string> outputs{"y"};
  for (int i = 0; i < kLayers; ++i) {
    inputs.push_back({fmt::format("past{}", i), before.empty() ? zeros({0, 2}) : before[i + 1]});
    outputs.push_back(fmt::format("present{}", i));
  }
  return model.execute(inputs, outputs);
}

Tensor token(int position) { return tensor<std::int32_t>({position % 3}); }

std::vector<Tensors> decode(const GraphModel& model, int tokens) {
  std::vector<Tensors> steps{step(model, literal("[0, 2, 1]"), {})};
  for (int i = 0; i < tokens; ++i) steps.push_back(step(model, token(i), steps.back()));
  return steps;
}

void expect_same_as_whole(const std::function<Tensors()>& work) {
  const Tensors staged = work();
  const KeepSettings keep;
  set_flags({.disabled_rules = {"split_stages"}});
  const Tensors whole = work();
  for (std::size_t i = 0; i < whole.size(); ++i) EXPECT_TRUE(is_close(staged[i], whole[i])) << i;
}

TEST(Stages, ANewLengthPlansOneAttentionForAllLayers) {
  const GraphModel model = decoder();
  const Tensors caches = decode(model, 6).back();
  const std::int64_t plans = plans_so_far();
  const std::int64_t staged_before = memory().plan_bytes;
  step(model, token(0), caches);
  const std::int64_t staged = memory().plan_bytes - staged_before;
  EXPECT_EQ(plans_so_far() - plans, 2) << "the attention, and the call that joins the stages";

  const KeepSettings keep;
  set_flags({.disabled_rules = {"split_stages"}});
  const std::int64_t whole_before = memory().plan_bytes;
  step(model, token(0), caches);
  EXPECT_LT(3 * staged, memory().plan_bytes - whole_before);
}

TEST(Stages, GiveTheWholeGraphsValues) {
  expect_same_as_whole([] { return decode(decoder(), 9).back(); });
  expect_same_as_whole([] {
    const GraphModel model = decoder();
    return step(model, literal("[1, 1, 0, 2]"), decode(model, 5).back());
  });
  // A size that one stage finds is a known value in the next.
  expect_same_as_whole([] {
    return decode(decoder("size = Size(present0)\nrepeats = Pack(size, size)\ny = Tile(h5, repeats)"), 7).back();
  });
}

TEST(Stages, WorkInsideACompiledFunctionAndUnderAGradient) {
  expect_same_as_whole([] {
    const GraphModel model = decoder();
    const Tensors caches = decode(model, 6).back();
    const Variable scale(2.0F);
    const CompiledFunction around([&](Inputs in) {
      const Tensors first = step(model, token(1), in);
      return Tensors{step(model, token(2), first)[0] * scale, step(model, token(1), in)[1] + 1};
    });
    Tensors results = around(caches);
    results.push_back(grad([&](const Tensor& past) {
      Tensors changed = caches;
      changed[1] = past;
      return sum(step(model, token(0), changed)[0]);
    })(caches[1]));
    return results;
  });
}

TEST(Stages, DrawRandomNumbersOnceForAllReaders) {
  const GraphModel model = decoder(R"(
    size = [1, 2]
    noise = RandomUniform(size) {"dtype": "DT_FLOAT"}
    early = AddV2(noise, h0)
    late = AddV2(noise, h5)
    apart = Sub(late, early)
    plain = Sub(h5, h0)
    y = Sub(apart, plain)
  )");
  EXPECT_TRUE(is_close(decode(model, 8).back()[0], zeros({1, 2})));
}

TEST(Stages, RefuseABadIdAndGoOn) {
  const GraphModel model = decoder();
  const std::vector<Tensors> steps = decode(model, 7);
  EXPECT_TRUE(throws([&] { step(model, literal("[3]"), steps[6]); }, "3"));
  EXPECT_TRUE(is_close(step(model, token(6), steps[6])[0], steps[7][0], 0));
}

}  // namespace
}  // namespace weft::test
