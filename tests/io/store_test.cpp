#include "io/sample_model.h"

namespace weft::test {
namespace {

std::vector<std::string> stored_urls() {
  std::vector<std::string> urls;
  for (const io::StoredModel& model : io::list_models()) urls.push_back(model.url);
  return urls;
}

TEST(Store, ListsCopiesMovesAndRemoves) {
  const TempStore store;
  for (const std::string scheme : {"store://", "memory://"}) {
    io::save(sample_model(4), scheme + "a");
    EXPECT_EQ(io::list_models().at(0).info.weight_bytes, 6012);
    io::copy_model(scheme + "a", scheme + "b");
    io::move_model(scheme + "a", scheme + "c");
    EXPECT_EQ(stored_urls(), (std::vector{scheme + "b", scheme + "c"}));
    EXPECT_EQ(stamp_of(io::load(scheme + "c")), 4);
    EXPECT_TRUE(throws([&] { io::move_model(scheme + "b", scheme + "b"); }, "are the same"));
    io::remove_model(scheme + "b");
    io::remove_model(scheme + "c");
    EXPECT_TRUE(stored_urls().empty());
    EXPECT_TRUE(throws([&] { io::load(scheme + "a"); }, "no model of this name"));
    EXPECT_TRUE(throws([&] { io::remove_model(scheme + "a"); }, "no model of this name"));
  }
}

TEST(Store, KeepsAnyNameInsideItsFolder) {
  const TempStore store;
  for (const std::string url : {"store://../up", "store://..", "store://a/b.json", "store://é %41"}) {
    io::save(sample_model(), url);
    EXPECT_EQ(stored_urls(), std::vector{url});
    EXPECT_EQ(files_in(store.path()).size(), 1);
    io::remove_model(url);
  }
  EXPECT_TRUE(throws([&] { io::save(sample_model(), "store://"); }, "needs a name"));
  EXPECT_TRUE(throws([&] { io::remove_model(store / "x"); }, "only models under store://"));
}

TEST(Store, NeverLosesAModelThatItMoves) {
  const TempStore store;
  io::save(sample_model(), "store://m");
  EXPECT_TRUE(throws([&] { io::move_model("store://m", store / "m"); }, "are the same"));
  EXPECT_TRUE(throws([&] { io::move_model("store://m", store / "m/inner"); }, "inside the model's own folder"));
  EXPECT_TRUE(throws([&] { io::move_model("store://m", store.write("file", "") + "/m"); }, "cannot make the folder"));
  EXPECT_EQ(stamp_of(io::load("store://m")), 1);
}

TEST(Store, CopiesQuantizedWeightsAsTheyAre) {
  const TempStore store;
  const io::ModelInfo saved = io::save(sample_model(), store / "q", {.quantization = io::Quantization::Uint8});
  EXPECT_EQ(saved.weight_bytes, 1512);
  EXPECT_EQ(io::copy_model(store / "q", "store://copy").weight_bytes, 1512);
}

TEST(Schemes, GoToTheirHandlers) {
  io::ModelArtifacts kept;
  io::register_scheme(
      "vault", {.load = [&](auto, auto) { return kept; }, .save = [&](auto model, auto, auto) { kept = model; }});
  io::save(sample_model(5), "vault://x");
  EXPECT_EQ(stamp_of(io::load("VAULT://x")), 5);
  io::register_scheme("vault", {});
  EXPECT_TRUE(throws([] { io::load("vault://x"); }, "unknown scheme vault://"));
  EXPECT_TRUE(throws([] { io::register_scheme("https", {}); }, "built in"));
}

}  // namespace
}  // namespace weft::test
