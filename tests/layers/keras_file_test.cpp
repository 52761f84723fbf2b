// .keras and .h5 files, which the tests write with the HDF5 and zip libraries.
#include "layers/helpers.h"
#include "layers/keras_writers.h"

namespace weft::test {
namespace {

class KerasFile : public testing::Test {
 protected:
  KerasFile() {
    H5Writer(weights)
        .dataset("layers/dense/vars/0", {1, 1}, {2})
        .dataset("layers/dense/vars/1", {1}, {1})
        .dataset("layers/dense_1/vars/0", {1, 1}, {10})
        .dataset("optimizer/vars/0", {}, {7});
    entries = {{"metadata.json", R"({"keras_version": "3.4.1"})"},
               {"config.json", config},
               {"model.weights.h5", io::read_bytes(weights)}};
    write_zip(archive, entries);
  }

  static void expect_model(const LayersModel& model) {
    EXPECT_TRUE(are({model.predict(literal("[[3.0]]"))}, "[[70.0]]"));
  }
  testing::AssertionResult refuses(const std::string& name, std::string_view bytes, std::string_view message) const {
    return throws([&] { load_layers_model(dir.write(name, bytes)); }, message);
  }

  const TempDir dir;
  const std::string weights = dir / "model.weights.h5", archive = dir / "model.KERAS";
  const std::string config = json(keras_chain(
      "3.4.1", "[null, 1]",
      "{'class_name': 'Dense', 'config': {'name': 'z', 'units': 1}},"
      "{'class_name': 'Dense', 'config': {'name': 'a', 'units': 1, 'use_bias': false}}"))["model_config"]
                                 .dump();
  std::vector<std::pair<std::string, std::string>> entries;
};

TEST_F(KerasFile, LoadsWeightsAsKeras213NumbersThem) {
  H5Writer(weights)
      .dataset("_layer_checkpoint_dependencies/dense/vars/0", {1, 1}, {2})
      .dataset("_layer_checkpoint_dependencies/dense/vars/1", {1}, {1})
      .dataset("_layer_checkpoint_dependencies/dense_2/vars/0", {1, 1}, {10});
  write_zip(
      archive,
      {{"metadata.json", R"({"keras_version": "2.13.1"})"}, entries[1], {"model.weights.h5", io::read_bytes(weights)}});
  expect_model(load_layers_model(archive));
}

TEST_F(KerasFile, ReadsVocabulariesFromTheAssets) {
  const auto lookup = [](const std::string& name, const std::string& options) {
    return "{'class_name': 'IntegerLookup', 'config': {'name': '" + name + "', " + options + "}}";
  };
  const std::string topology =
      keras_chain("3.4.1", "[null, 1], 'dtype': 'string'",
                  "{'class_name': 'TextVectorization', 'config': {'split': 'character', 'vocabulary_size': 5}}, " +
                      lookup("listed", "'vocabulary': [4, 3, 2]") + ", " +
                      lookup("adapted", "'vocabulary_size': 3, 'output_mode': 'tf_idf'"));
  H5Writer(weights).dataset("layers/integer_lookup_1/vars/idf_weights", {3}, {1, 10, 100});
  entries = {entries[0],
             {"config.json", json(topology)["model_config"].dump()},
             {"model.weights.h5", io::read_bytes(weights)},
             {"assets/layers/text_vectorization/vocabulary.txt", "\n[UNK]\na\n\n\nb"},
             {"assets/layers/integer_lookup_1/vocabulary.txt", "-1\r\n3\r\n2"}};
  write_zip(archive, entries);
  load_layers_model(archive).save(dir / "saved");
  for (const std::string& path : {archive, dir / "saved"})
    EXPECT_TRUE(are({load_layers_model(path).predict(tensor<std::string>({"aa\nbz"}))}, "[[2.0, 20, 100]]"));

  entries[4].second = "-1\n3";
  write_zip(archive, entries);
  EXPECT_TRUE(throws([&] { load_layers_model(archive); }, "layer adapted has 2 lines for 3 tokens"));
  entries.pop_back();
  write_zip(archive, entries);
  EXPECT_TRUE(throws([&] { load_layers_model(archive); }, "adapted (IntegerLookup): its config has no list of tokens"));
}

TEST_F(KerasFile, LoadsAnArchiveInEachForm) {
  expect_model(load_layers_model(archive));
  for (auto& [name, bytes] : entries) dir.write(name = "unpacked/" + name, bytes);
  expect_model(load_layers_model(dir / "unpacked"));
  write_zip(archive, entries, Z_DEFLATED);
  expect_model(load_layers_model(archive));
}

TEST_F(KerasFile, LoadsWeightsIntoAModel) {
  const Sequential model{layers::input({.shape = {1}}), layers::dense({.units = 1}),
                         layers::dense({.units = 1, .use_bias = false})};
  model.load_weights(weights);
  expect_model(model);
  EXPECT_TRUE(throws([&] { load_layers_model(weights); }, "holds only weights"));
  const Sequential smaller{layers::input({.shape = {1}}), layers::dense({.units = 1})};
  EXPECT_TRUE(throws([&] { smaller.load_weights(weights); }, "takes the weights layers/dense_1/vars/0"));
}

TEST_F(KerasFile, ReadsTheStateOfTheOptimizer) {
  H5Writer(weights)
      .dataset("layers/dense/vars/0", {1, 1}, {2})
      .dataset("layers/dense/vars/1", {1}, {1})
      .dataset("layers/dense_1/vars/0", {1, 1}, {10})
      .dataset("optimizer/vars/0", {}, {7})
      .dataset("optimizer/vars/1", {}, {0.25})
      .dataset("optimizer/vars/2", {1, 1}, {3})
      .dataset("optimizer/vars/3", {1}, {4})
      .dataset("optimizer/vars/4", {1, 1}, {5});
  const std::string compiled =
      Json::parse(config).set("compile_config", json("{'optimizer': 'adagrad', 'loss': 'mse'}")).dump();
  write_zip(archive, {entries[0], {"config.json", compiled}, {"model.weights.h5", io::read_bytes(weights)}});
  const train::Optimizer optimizer = load_layers_model(archive).compile_options().optimizer;
  EXPECT_EQ(optimizer.iterations(), 7);
  EXPECT_EQ(optimizer.learning_rate(), 0.25F);
  const NamedTensor last = optimizer.weights().at(3);
  EXPECT_EQ(last.name, "a/kernel/accumulator");
  EXPECT_TRUE(are({last.value}, "[[5.0]]"));
}

TEST_F(KerasFile, LeavesALargeStateInTheFileUntilItIsNeeded) {
  constexpr std::int64_t kUnits = 100'000;
  const Tensor state = wave({1, kUnits}, 0);
  H5Writer(weights)
      .dataset("layers/dense/vars/0", {1, kUnits}, std::vector<float>(kUnits, 1), H5T_NATIVE_FLOAT)
      .dataset("optimizer/vars/0", {}, {7})
      .dataset("optimizer/vars/1", {}, {0.25})
      .dataset("optimizer/vars/2", {1, kUnits}, state.to_vector(), H5T_NATIVE_FLOAT);
  Json wide = json(keras_chain(
      "3.4.1", "[null, 1]",
      "{'class_name': 'Dense', 'config': {'name': 'z', 'units': 100000, 'use_bias': false}}"))["model_config"];
  wide.set("compile_config", json("{'optimizer': 'adagrad', 'loss': 'mse'}"));
  for (const int method : {0, Z_DEFLATED}) {
    write_zip(archive, {entries[0], {"config.json", wide.dump()}, {"model.weights.h5", io::read_bytes(weights)}},
              method);
    const std::int64_t before = memory().bytes;
    const LayersModel model = load_layers_model(archive, {.map_files = true});
    // What is compressed has no place to be read from.
    EXPECT_EQ((memory().bytes - before) / (4 * kUnits), method == 0 ? 1 : 2);
    std::filesystem::remove(archive);
    EXPECT_TRUE(is_close(model.compile_options().optimizer.weights().at(1).value, state, 0));
  }
}

TEST_F(KerasFile, GivesNoWeightTheStateOfAnother) {
  H5Writer(weights)
      .dataset("layers/dense/vars/0", {1, 1}, {2})
      .dataset("layers/dense_1/vars/0", {1, 1}, {10})
      .dataset("optimizer/vars/0", {}, {7})
      .dataset("optimizer/vars/1", {}, {0})
      .dataset("optimizer/vars/2", {1, 1}, {8});
  const auto load = [&](const std::string& trainable) {
    Json chain = json(keras_chain(
        "3.4.1", "[null, 1]",
        "{'class_name': 'Dense', 'config': {'name': 'z', 'units': 1, 'use_bias': false, 'trainable': " + trainable +
            "}},"
            "{'class_name': 'Dense', 'config': {'name': 'a', 'units': 1, 'use_bias': false}}"))["model_config"];
    chain.set(
        "compile_config",
        json("{'optimizer': {'class_name': 'SGD', 'config': {'learning_rate': 0, 'momentum': 0.5}}, 'loss': 'mse'}"));
    write_zip(archive, {entries[0], {"config.json", chain.dump()}, {"model.weights.h5", io::read_bytes(weights)}});
    return load_layers_model(archive);
  };
  const LayersModel unfrozen = load("true");
  EXPECT_TRUE(unfrozen.skipped_optimizer_state());
  EXPECT_EQ(unfrozen.compile_options().optimizer.iterations(), 0);

  // With a rate of 0, only saved momentum moves a weight.
  const LayersModel model = load("false");
  EXPECT_FALSE(model.skipped_optimizer_state());
  for (const Layer& layer : model.layers()) layer.set_trainable(layer.name() == "z");
  const Tensor x = literal("[[1.0]]");
  model.train_on_batch(x, x);
  EXPECT_TRUE(are({model.predict(x)}, "[[20.0]]"));
  model.set_trainable(true);
  model.train_on_batch(x, x);
  EXPECT_TRUE(are({model.predict(x)}, "[[28.0]]"));
}

TEST_F(KerasFile, LoadsTheOlderLayout) {
  // Layer z has weights that were named after a layer "a".
  H5Writer(dir / "old.h5")
      .dataset("model_weights/z/a/kernel:0", {1, 1}, {2})
      .dataset("model_weights/z/a/bias:0", {1}, {1})
      .dataset("model_weights/a/a_W:0", {1, 1}, {10})
      .text(".", "keras_version", "2.15.0")
      .text(".", "model_config", config)
      .list("model_weights", "layer_names0", {"z"})
      .list("model_weights", "layer_names1", {"a"})
      .list("model_weights/z", "weight_names", {"a/kernel:0", "a/bias:0"})
      .text("model_weights/a", "weight_names", "a_W:0");
  expect_model(load_layers_model(dir / "old.h5"));
  std::string damaged = io::read_bytes(dir / "old.h5");
  damaged[damaged.find("GCOL") + 27] = 0x7f;  // The size of the first string.
  EXPECT_TRUE(refuses("damaged.h5", damaged, "its strings cannot be read"));
  // Keras 2 wrote this layout under both endings.
  expect_model(load_layers_model(dir.write("old.keras", io::read_bytes(dir / "old.h5"))));
}

TEST_F(KerasFile, NamesWhatIsWrongWithAFile) {
  const std::string bytes = io::read_bytes(archive), h5 = entries[2].second;
  std::string flipped = bytes;
  flipped[bytes.size() / 2] ^= 1;
  EXPECT_TRUE(refuses("a.keras", bytes.substr(0, bytes.size() / 2), "a.keras: the zip archive is truncated"));
  EXPECT_TRUE(refuses("a.keras", flipped, "model.weights.h5 does not match its checksum"));
  EXPECT_TRUE(refuses("a.h5", h5.substr(0, h5.size() / 2), "truncated or damaged"));
  EXPECT_TRUE(refuses("a.h5", "", "it is empty"));
  EXPECT_TRUE(refuses("a.h5", "<!DOCTYPE html><html></html>", "HTML"));
  EXPECT_TRUE(refuses("a.keras", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "LFS"));
  write_zip(archive, {entries[0], entries[2]});
  EXPECT_TRUE(throws([&] { load_layers_model(archive); }, "has no config.json"));
}

TEST_F(KerasFile, OutlivesFaultsOfTheHdf5Library) {
  // A local heap holds the names in a group. Its header ends in the offset of its free block and its data's address.
  const std::string h5 = entries[2].second;
  const std::size_t heap = h5.find("HEAP", h5.find("HEAP") + 1);
  std::size_t offsets[2] = {};
  h5.copy(reinterpret_cast<char*>(offsets), sizeof offsets, heap + 16);
  // HDF5 1.10 reads through a null pointer for the first, and allocates without end for a free block that is its own
  // successor.
  EXPECT_TRUE(refuses("a.h5", std::string(h5).replace(heap + 24, 8, 8, '\xff'), "the HDF5 data is damaged"));
  EXPECT_TRUE(
      refuses("a.h5", std::string(h5).replace(offsets[0] + offsets[1], 8, h5, heap + 16, 8), "HDF5 data is damaged"));
  expect_model(load_layers_model(archive));
}

TEST_F(KerasFile, RefusesWhatItDoesNotHoldOrIsTooLarge) {
  H5Writer(dir / "hollow.h5").dataset("layers/dense/vars/0", {30000, 30000}, {});
  EXPECT_TRUE(throws([&] { load_layers_model(dir / "hollow.h5"); }, "does not hold that many values"));
  H5Lcreate_external(weights.c_str(), "layers", H5Writer(dir / "link.h5").file(), "layers", H5P_DEFAULT, H5P_DEFAULT);
  EXPECT_TRUE(throws([&] { load_layers_model(dir / "link.h5"); }, "layers is a link"));

  const KeepSettings keep;
  entries[1].second.append(200000, ' ');
  write_zip(archive, entries, Z_DEFLATED);
  set_limits({.file_bytes = 100000});
  EXPECT_TRUE(throws([&] { load_layers_model(archive); }, "exceeds limits().file_bytes"));
}

}  // namespace
}  // namespace weft::test
