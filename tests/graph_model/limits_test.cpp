// Damaged, endless and very large graphs, and many callers at once.
#include <atomic>
#include <thread>

#include "graph_model/graph_text.h"
#include "graph_model/sample_graphs.h"
#include "io/file.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

std::string chain_of(int length) {
  std::string text = "n0 = Placeholder()\n";
  for (int i = 1; i <= length; ++i) text += "n" + std::to_string(i) + " = Neg(n" + std::to_string(i - 1) + ")\n";
  return text;
}

void change_limit(std::int64_t Limits::*limit, std::int64_t value) {
  Limits changed = limits();
  changed.*limit = value;
  set_limits(changed);
}

TEST(GraphLimits, DamagedGraphsNameTheirFault) {
  const std::pair<const char*, const char*> rows[] = {
      {"a = Add(x, b)\n b = Neg(a)\n y = Neg(b)", "the graph has a cycle: node 'b' depends on itself"},
      {"a = Add(x, b)\n b = Neg(a)", "the graph has a cycle"},
      {"a = Merge(x, b)\n b = NextIteration(a)\n y = Neg(a)", "cycle outside any loop"},
      {"y = Neg(gone)", "node 'y' reads 'gone', which is not in the graph"},
      {"y = Neg(x)\n y = Abs(x)", "'y'"},
      {"y = Add(x)", "node 'y' (Add): it has 1 inputs"},
      {"y = PartitionedCall(x) {\"f\": \"@gone\"}", "no function 'gone'"},
      {"y = PartitionedCall(x)", "attribute 'f' is missing"},
      {"y = Cast(x) {\"DstT\": \"DT_VARIANT\"}", "unsupported type DT_VARIANT"},
      {"def F(v)\n w = F(v)\n return w:result0:0\n y = F(x)", "limits().nesting"},
      {"shape = [2000000000, 2000000000]\n y = Fill(shape, x)", "node 'y' (Fill)"},
  };
  for (const auto& [text, message] : rows) {
    const std::string graph = std::string("x = Placeholder()\n") + text;
    EXPECT_TRUE(throws([&] { graph_of(graph)(1.0F); }, message)) << text;
  }
}

TEST(GraphLimits, DamagedFilesNameTheFile) {
  const TempDir folder;
  const GraphModel model = graph_of("x = Placeholder()\n w = [1.0, 2, 3]\n y = Mul(x, w)");
  model.save(folder.path().string());
  const std::string shard = io::read_json(folder / "model.json")["weightsManifest"][0]["paths"][0].as_string();
  const std::pair<const char*, const char*> rows[] = {
      {"12345", "truncated"},
      {"<!DOCTYPE html><html><body>Not found</body></html>", "HTML"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n", "LFS"},
  };
  const auto load = [&] { load_graph_model(folder / "model.json"); };
  for (const auto& [bytes, cause] : rows) {
    folder.write(shard, bytes);
    EXPECT_TRUE(throws(load, shard));
    EXPECT_TRUE(throws(load, cause));
  }
  std::filesystem::remove(folder / shard);
  EXPECT_TRUE(throws(load, shard));

  io::ModelArtifacts artifacts = model.to_artifacts();
  artifacts.weights.clear();
  EXPECT_TRUE(throws([&] { GraphModel{artifacts}; }, "'w'"));
}

TEST(GraphLimits, NodesAndIterationsAreBounded) {
  const KeepSettings keep;
  change_limit(&Limits::model_nodes, 30);
  change_limit(&Limits::loop_iterations, 50);
  EXPECT_TRUE(throws([] { graph_of(chain_of(30)); }, "limits().model_nodes"));
  EXPECT_TRUE(throws([] { graph_of(kFrameLoop).predict({zeros({1})}); }, "after 50 iterations"));
  EXPECT_TRUE(throws([] { graph_of(kListLoop)(ones({60, 1})); }, "limits().loop_iterations"));
}

TEST(GraphLimits, ShortGraphsCannotAskForEndlessWork) {
  const KeepSettings keep;
  change_limit(&Limits::tensor_bytes, 1 << 16);
  const auto repeated = [](const std::string& first, const std::string& op, int inputs, int count) {
    std::string text = "n0 = " + first + "\n";
    for (int i = 1; i <= count; ++i) {
      text.append("n" + std::to_string(i)).append(" = ").append(op).append("(");
      for (int k = 0; k < inputs; ++k) text.append("n" + std::to_string(i - 1)).append(",");
      text.append(")\n");
    }
    return text;
  };
  const std::string long_text = "s = ['" + std::string(1000, 'a') + "']\n";
  const std::pair<std::string, const char*> rows[] = {
      {R"(x = [[[[1.0]]]]
          y = MaxPool(x) {"ksize": [1, 2147483647, 1, 1], "padding": "SAME"})",
       "the input spans [2147483647,1]"},
      {"shape = [2000000000, 0]\n x = Empty(shape)\n y = Unpack(x)", "tensor_bytes"},
      {repeated("'ab'", "StringJoin", 2, 60), "the text of a string tensor is too large"},
      {long_text + "n = [1000]\n y = Tile(s, n)", "the text of a string tensor is too large"},
      {repeated("1.0", "OptionalFromValue", 1, 300), "limits().nesting"},
  };
  for (const auto& row : rows) EXPECT_TRUE(throws([&] { evaluate(graph_of(row.first).predict({})); }, row.second));
}

TEST(GraphLimits, AnEndlessLoopCanBeCancelled) {
  const GraphModel model = graph_of(kFrameLoop);
  std::atomic<bool> cancelled = false;
  int calls = 0;
  register_graph_op("LoopCond", [&](const GraphOpCall& call) {
    cancelled = ++calls >= 10;
    return call.inputs;
  });
  {
    const CancelScope scope(cancelled);
    EXPECT_TRUE(throws([&] { model.predict({zeros({1})}); }, "cancel"));
  }
  register_graph_op("LoopCond", {});
  EXPECT_LE(calls, 11);
  EXPECT_TRUE(are(model.predict({literal("[30.0]")}), "[120.0]; 2"));
}

// Anything that recursed, or took quadratic time, would not get through this.
TEST(GraphLimits, AVeryDeepGraphLoadsAndRuns) { EXPECT_TRUE(are({graph_of(chain_of(20'001))(2.0F)}, "-2.0")); }

TEST(GraphLimits, OneModelServesManyThreads) {
  const GraphModel planned = graph_of(kListLoop), segmented = graph_of(kFrameLoop);
  std::vector<std::jthread> threads;
  for (int id = 0; id < 6; ++id) {
    threads.emplace_back([&, id] {
      for (int call = 0; call < 10; ++call) {
        const Tensor x = random_tensor({2 + (id + call) % 3, 50}, id * 10 + call);
        EXPECT_TRUE(is_close(planned(x), cumprod(x)));
        const Tensors result = segmented.predict({fill({64}, 1.0F / static_cast<float>(1 << id))});
        EXPECT_TRUE(is_close(result[0], fill({64}, 2.0F)));
        EXPECT_EQ(result[1].item<std::int32_t>(), id + 1);
      }
    });
  }
}

}  // namespace
}  // namespace weft::test
