#include <fstream>

#include "io/containment.h"
#include "io/sample_model.h"

namespace weft::test {
namespace {

TEST(Load, TakesAFileAFolderOrAFileUrl) {
  const TempDir dir;
  io::save(sample_model(3), dir / "m", {.shard_bytes = 1001});
  for (const std::string& url : {dir / "m", dir / "m/", dir / "m/model.json", "file://" + dir / "m/model.json"}) {
    EXPECT_EQ(stamp_of(io::load(url)), 3) << url;
  }
  EXPECT_TRUE(throws([&] { io::load(dir.path().string()); }, "this folder has no model.json"));
  EXPECT_TRUE(throws([&] { io::load(dir / "none.json"); }, "none.json: cannot open the file: No such file"));
  EXPECT_TRUE(throws([&] { io::load(dir.write("package.json", R"({"name": "x"})")); }, "this is not a model"));
}

TEST(Load, SaysWhatAFileOfAnotherFormatIs) {
  const TempDir dir;
  EXPECT_TRUE(throws([&] { io::load(dir.write("shard1of1.bin", "1234")); }, "name the model.json"));
  EXPECT_TRUE(throws([&] { io::load(dir.write("net.TFLITE", "1234")); }, "does not read this format"));
  EXPECT_TRUE(throws([&] { io::copy_model(dir.write("net.keras", "PK"), dir / "copy"); }, "weft convert"));
}

/// Its one weight is large enough to stay in its file.
io::ModelArtifacts large_model(int seed) {
  return {.topology = Json::object(), .weights = {{"kernel", random_tensor({300, 100}, seed)}}};
}

TEST(Load, WeightsLeftInTheirFilesOutliveASaveOverThem) {
  const TempDir dir;
  // The last has more shards than may stay open.
  for (const std::int64_t shard_bytes : {1 << 20, 50'001, 500}) {
    io::save(large_model(1), dir / "m", {.shard_bytes = shard_bytes});
    const io::ModelArtifacts loaded = io::load(dir / "m", {.map_files = true});
    io::save(large_model(2), dir / "m", {.shard_bytes = shard_bytes});
    EXPECT_TRUE(is_close(loaded.weights[0].value, large_model(1).weights[0].value, 0));
  }
}

TEST(Load, AFileThatIsRewrittenInPlaceGivesAnError) {
  const TempDir dir;
  const std::string shard = dir / "m/weights.bin";
  for (const std::size_t new_size : {0, 120'000}) {
    io::save(large_model(1), dir / "m");
    std::filesystem::last_write_time(shard, std::filesystem::last_write_time(shard) - std::chrono::hours(1));
    const io::ModelArtifacts loaded = io::load(dir / "m", {.map_files = true});
    std::ofstream(shard) << std::string(new_size, 'x');
    EXPECT_TRUE(throws([&] { loaded.weights[0].value.data(); }, "weights.bin: the file was rewritten"));
  }
}

TEST(Load, NamesTheDamagedShardAndTheCause) {
  const std::pair<std::string, std::string> cases[] = {
      {std::string(100, 'x'), "truncated"},
      {"", "truncated"},
      {"\n<!DOCTYPE html>\n<html>" + std::string(9000, ' '), "web page (HTML)"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 2500\n", "Git LFS pointer"},
  };
  const TempDir dir;
  for (const std::string shard : {"group1-shard1of3.bin", "group1-shard2of3.bin", "group1-shard3of3.bin"}) {
    const auto load = [&] { io::load(dir / "model.json"); };
    io::save(sample_model(), dir / "model.json", {.shard_bytes = 2500});
    for (const auto& [bytes, cause] : cases) {
      dir.write(shard, bytes);
      EXPECT_TRUE(throws(load, shard + ": "));
      EXPECT_TRUE(throws(load, cause));
    }
    std::filesystem::remove(dir / shard);
    EXPECT_TRUE(throws(load, shard + ": this shard is missing"));
  }
}

TEST(Load, StaysInsideTheModelsFolder) {
  const TempDir dir;
  const std::string secret = dir.write("secret.bin", "12345678");
  dir.write("m/sub/w.bin", "12345678");
  dir.write("m2/w.bin", "12345678");
  std::filesystem::create_symlink(secret, dir / "m/link.bin");
  std::filesystem::create_directory_symlink(dir.path(), dir / "m/up");
  for (const std::string& shard : std::vector<std::string>{"../secret.bin", "sub/../../secret.bin", "../m2/w.bin",
                                                           secret, "link.bin", "up/secret.bin", "up/m/../secret.bin"}) {
    const std::string model = dir.write("m/model.json", model_naming(shard));
    EXPECT_TRUE(throws([&] { io::load(model); }, "outside the model's folder")) << shard;
    EXPECT_TRUE(throws([&] { io::copy_model(model, dir / "copy"); }, "outside the model's folder")) << shard;
    EXPECT_EQ(io::load(model, {.allow_outside_shards = true}).weights.size(), 1) << shard;
  }
  for (const char* shard : {"sub/w.bin", "./sub/w.bin", "sub/../sub/w.bin"}) {
    EXPECT_EQ(io::load(dir.write("m/model.json", model_naming(shard))).weights.size(), 1) << shard;
  }
}

TEST(Load, FollowsTheLinksOfADownloadCache) {
  const TempDir dir;
  std::filesystem::create_directory(dir / "snapshot");
  std::filesystem::create_symlink(dir.write("blobs/1", model_naming("w.bin")), dir / "snapshot/model.json");
  std::filesystem::create_symlink(dir.write("blobs/2", "12345678"), dir / "snapshot/w.bin");
  EXPECT_EQ(io::load(dir / "snapshot").weights.size(), 1);
}

TEST(Load, RefusesAnyOtherFileThatLinksOut) {
  const TempDir dir;
  const std::string model = dir.write("m/saved_model.pb", "");
  std::filesystem::create_directory(dir / "m/assets");
  std::filesystem::create_symlink(dir.write("secret", ""), dir / "m/assets/out");
  std::filesystem::create_symlink(dir.write("m/words", ""), dir / "m/assets/in");
  EXPECT_TRUE(throws([&] { io::refuse_link_out(dir / "m/assets/out", model); }, "outside the model's folder"));
  EXPECT_FALSE(io::links_out(dir / "m/assets/in", model));
}

TEST(Load, FindsShardsUnderAPrefix) {
  const TempDir dir;
  dir.write("weights/w.bin", "12345678");
  const std::string model = dir.write("m/model.json", model_naming("w.bin"));
  EXPECT_EQ(io::load(model, {.weight_path_prefix = dir / "weights"}).weights.size(), 1);
  std::filesystem::create_symlink(dir.write("secret.bin", "12345678"), dir / "weights/link.bin");
  dir.write("m/model.json", model_naming("link.bin"));
  EXPECT_TRUE(throws([&] { io::load(model, {.weight_path_prefix = dir / "weights"}); }, "outside the model's folder"));
}

TEST(Load, ReadsNoShardTwice) {
  const TempDir dir;
  const Json manifest = Json::parse(R"([{"paths": ["w.bin"], "weights": []}, {"paths": ["./w.bin"], "weights": []}])");
  EXPECT_TRUE(throws([&] { io::load_weights(manifest, dir / "model.json"); }, "the shard ./w.bin is named twice"));
}

TEST(Load, RefusesAFilePastTheLimit) {
  const KeepSettings keep;
  const TempDir dir;
  io::save(sample_model(), dir / "m");
  set_limits({.file_bytes = 1000});
  EXPECT_TRUE(throws([&] { io::load(dir / "m"); }, "weights.bin: the file exceeds the limit of 1000 bytes"));
}

}  // namespace
}  // namespace weft::test
