#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <set>
#include <thread>

#include "io/atomic_file.h"
#include "io/disk_calls.h"
#include "io/sample_model.h"
#include "weft/layers.h"

namespace weft::test {
namespace {

using FileNames = std::vector<std::string>;

/// Shows `look` a copy of the folder as a kill before each call of `save` would leave it.
void at_each_moment(const std::string& folder, const std::function<void()>& save,
                    const std::function<void(const std::string&)>& look) {
  const auto look_at_copy = [&] {
    const TempDir copy;
    if (std::filesystem::exists(folder)) std::filesystem::copy(folder, copy.path());
    look(copy.path());
    return true;
  };
  watch_disk_calls(save, look_at_copy);
  look_at_copy();
}

/// Whether `save` succeeds on a disk that is full after this many calls.
bool fits_on_disk(int calls, const std::function<void()>& save) {
  try {
    watch_disk_calls(save, [&] { return calls-- > 0; });
    return true;
  } catch (const Error& error) {
    EXPECT_NE(std::string_view(error.what()).find("No space left on device"), std::string_view::npos) << error.what();
    return false;
  }
}

/// A place to save to: its URL, and the folder behind it.
struct SavePlaces : TempStore {
  const std::pair<std::string, std::string> both[2] = {{*this / "plain", *this / "plain"}, {"store://m", *this / "m"}};
};

TEST(Save, WritesTfjsFilesAndRemovesOnlyItsOwn) {
  const TempDir dir;
  dir.write("notes.txt", "mine");
  io::save(sample_model(1), dir / "", {.shard_bytes = 4000});
  EXPECT_EQ(files_in(dir.path()),
            (FileNames{"group1-shard1of2.bin", "group1-shard2of2.bin", "model.json", "notes.txt"}));
  io::save(sample_model(2), dir / "other.json");
  const io::ModelInfo info = io::save(sample_model(3), dir / "");
  EXPECT_EQ(files_in(dir.path()),
            (FileNames{"model.json", "notes.txt", "other.json", "other.weights.bin", "weights.bin"}));
  EXPECT_EQ(info.weight_bytes, 6012);
  EXPECT_EQ(stamp_of(io::load(dir / "other.json")), 2);
}

TEST(Save, LeavesOtherModelsInTheFolderWhole) {
  for (const std::int64_t shard_bytes : {4000, 10'000}) {
    for (const std::string other : {"base.json", "model.json.bak"}) {
      for (const bool is_a_copy : {false, true}) {
        const TempDir dir;
        io::save(sample_model(1), dir / "", {.shard_bytes = shard_bytes});
        std::filesystem::copy(dir / "model.json", dir / other);
        if (!is_a_copy) std::filesystem::remove(dir / "model.json");
        const std::size_t shards = shard_bytes == 4000 ? 2 : 1;
        for (const int stamp : {2, 3}) {
          io::save(sample_model(stamp), dir / "", {.shard_bytes = shard_bytes});
          EXPECT_EQ(stamp_of(io::load(dir / "")), stamp);
          EXPECT_EQ(stamp_of(io::load(dir / other)), 1);
          EXPECT_EQ(files_in(dir.path()).size(), 2 * (1 + shards));
        }
      }
    }
  }
}

TEST(Save, LeavesFilesThatAreNotItsOwn) {
  const TempDir dir;
  dir.write("m/weights.bin", "mine");
  dir.write("m/model.weights.bin", "mine too");
  io::save(sample_model(1), dir / "m");
  EXPECT_EQ(io::read_bytes(dir / "m/weights.bin") + io::read_bytes(dir / "m/model.weights.bin"), "minemine too");
  const std::string shard = io::read_bytes(dir / "m/model.2.weights.bin");
  dir.write("above.json", model_naming("m/model.2.weights.bin"));
  io::save(sample_model(2), dir / "m");
  EXPECT_EQ(io::read_bytes(dir / "m/model.2.weights.bin"), shard);
  EXPECT_EQ(stamp_of(io::load(dir / "m")), 2);
}

TEST(Save, KeepsNumbersThatJsonHasNoWordsFor) {
  const TempDir dir;
  const Json odd = Json::array({INFINITY, -INFINITY, NAN});
  io::save({.topology = Json::object({{"odd", odd}}), .user_defined_metadata = odd}, dir / "m");
  const io::ModelArtifacts loaded = io::load(dir / "m");
  EXPECT_EQ(loaded.topology["odd"].brief(), "[Infinity,-Infinity,NaN]");
  EXPECT_EQ(loaded.user_defined_metadata.dump(), "[9e308,-9e308,null]");
  io::save_tensor(tensor({INFINITY, -INFINITY, NAN, 1.5F}), dir / "x.json");
  EXPECT_EQ(io::read_bytes(dir / "x.json"), "[Infinity,-Infinity,NaN,1.5]\n");
  EXPECT_EQ(io::tensor_to_json(io::load_tensor(dir / "x.json")).brief(), "[Infinity,-Infinity,NaN,1.5]");
}

TEST(Save, KilledAtAnyMomentLeavesTheOldModelOrTheNew) {
  const SavePlaces places;
  for (const auto& place : places.both) {
    io::save(sample_model(1), place.first, {.shard_bytes = 4000});
    std::vector<int> stamps;
    at_each_moment(
        place.second, [&] { io::save(sample_model(2), place.first, {.shard_bytes = 4000}); },
        [&](const std::string& left) { stamps.push_back(stamp_of(io::load(left))); });
    EXPECT_GT(stamps.size(), 15);
    EXPECT_TRUE(std::is_sorted(stamps.begin(), stamps.end()));
    EXPECT_EQ(std::set(stamps.begin(), stamps.end()), (std::set{1, 2}));
  }
}

TEST(Save, AfterAKillClearsWhatWasLeft) {
  const TempDir dir;
  for (const int stamp : {1, 2}) {
    at_each_moment(
        dir / "m", [&] { io::save(sample_model(stamp), dir / "m"); },
        [&](const std::string& left) {
          io::save(sample_model(3), left);
          EXPECT_EQ(stamp_of(io::load(left)), 3);
          EXPECT_EQ(files_in(left), (FileNames{"model.json", "weights.bin"}));
        });
  }
}

TEST(Save, OnAFullDiskKeepsTheOldModelOrReportsTheNew) {
  const SavePlaces places;
  for (const auto& place : places.both) {
    std::set<bool> outcomes;
    for (int calls = 0; calls < 24; ++calls) {
      io::save(sample_model(1), place.first);
      const bool saved = fits_on_disk(calls, [&] { io::save(sample_model(2), place.first); });
      EXPECT_EQ(stamp_of(io::load(place.first)), saved ? 2 : 1) << calls;
      EXPECT_EQ(files_in(place.second).size(), 2) << calls;
      outcomes.insert(saved);
    }
    EXPECT_EQ(outcomes.size(), 2);
  }
}

TEST(Save, TwoWritersAndAReaderSeeWholeModels) {
  const SavePlaces places;
  for (const auto& place : places.both) {
    io::save(sample_model(1), place.first);
    std::atomic<int> writing = 2;
    const auto write = [&](int stamp) {
      for (int i = 0; i < 8; ++i) EXPECT_NO_THROW(io::save(sample_model(stamp), place.first, {.shard_bytes = 3500}));
      --writing;
    };
    const std::jthread first(write, 2), second(write, 3);
    while (writing > 0) ASSERT_GT(stamp_of(io::load(place.first)), 0);
    EXPECT_GT(stamp_of(io::load(place.first)), 1);
    EXPECT_EQ(files_in(place.second).size(), 3);
  }
}

TEST(Save, AProcessKilledBesideAnotherWriterHarmsNothing) {
  const SavePlaces places;
  const io::ModelArtifacts models[] = {sample_model(1), sample_model(2), sample_model(3)};
  for (const auto& place : places.both) {
    std::set<bool> outcomes;
    for (int calls = 0; calls < 24; ++calls) {
      io::save(models[0], place.first);
      const pid_t child = fork();
      if (child == 0) {
        watch_disk_calls([&]() noexcept { io::save(models[1], place.first); },
                         [&] { return calls-- > 0 || raise(SIGKILL) != 0; });
        _exit(0);
      }
      // The child may die with the folder's lock in its hands.
      io::save(models[2], place.first);
      int status = 0;
      ASSERT_EQ(waitpid(child, &status, 0), child);
      outcomes.insert(WIFSIGNALED(status));
      EXPECT_GT(stamp_of(io::load(place.first)), 1) << calls;
    }
    EXPECT_EQ(outcomes.size(), 2);
  }
}

TEST(Save, ReplacesASingleFileInOneStep) {
  const TempDir dir;
  const std::string file = dir.write("out/x", "old");
  const std::string text(5000, 'n');
  const auto write = [&] { io::write_bytes(file, text); };
  EXPECT_FALSE(fits_on_disk(1, write));
  EXPECT_EQ(files_in(dir / "out"), FileNames{"x"});
  std::set<std::string> seen;
  at_each_moment(dir / "out", write, [&](const std::string& left) { seen.insert(io::read_bytes(left + "/x")); });
  EXPECT_EQ(seen, (std::set<std::string>{"old", text}));
}

TEST(Save, ACheckpointCutShortAtAnyMomentResumesToTheSameWeights) {
  const auto train = [](std::int64_t epochs, const std::string& save_to, const std::string& resume) {
    const Sequential model{layers::input({.shape = {3}}), layers::dense({.units = 2})};
    // Not drawn from the global stream, which two of these would race for.
    model.weights()[0].assign(random_tensor({3, 2}, 3));
    model.compile({.optimizer = "adam", .loss = {"mean_squared_error"}});
    train::FitOptions options{.epochs = epochs, .batch_size = 4, .seed = 1, .resume = resume};
    if (!save_to.empty()) options.callbacks = {train::checkpoint({.folder = save_to})};
    model.fit(random_tensor({8, 3}, 1), random_tensor({8, 2}, 2), options);
    return Tensor(model.weights()[0]);
  };
  const Tensor unbroken = train(3, "", "");
  const TempDir dir;
  const std::string folder = dir / "checkpoint";
  train(1, folder, "");
  int calls = 0;
  for (; !fits_on_disk(calls, [&] { train(2, folder, folder); }); ++calls) {
    EXPECT_TRUE(is_close(train(3, "", folder), unbroken, 0)) << calls;
  }
  EXPECT_GT(calls, 2);
  train(1, folder, "");
  at_each_moment(
      folder, [&] { train(2, folder, folder); },
      [&](const std::string& left) {
        // On a thread of its own, since this is called from inside the other run.
        std::jthread([&] { EXPECT_TRUE(is_close(train(3, "", left), unbroken, 0)); });
      });
  {
    const std::jthread first(train, 3, folder, ""), second(train, 3, folder, "");
    for (int i = 0; i < 5; ++i) EXPECT_FALSE(io::load(folder).user_defined_metadata.is_null());
  }
  EXPECT_TRUE(is_close(train(3, "", folder), unbroken, 0));
  io::ModelArtifacts newer = io::load(folder);
  newer.user_defined_metadata.find("weftProgress")->set("version", 2);
  io::save(newer, folder);
  EXPECT_TRUE(throws([&] { train(4, "", folder); }, "it has version 2, and this weft reads version 1"));
}

}  // namespace
}  // namespace weft::test
