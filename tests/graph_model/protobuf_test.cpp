// Binary GraphDefs and SavedModels, which the tests encode themselves.
#include "graph_model/format/tensor_bundle.h"
#include "graph_model/graph_text.h"
#include "io/checksum.h"

namespace weft::test {
namespace {

using Bytes = std::string;

constexpr int kFloatType = 1, kStringType = 7, kInt64Type = 9;

Bytes varint(std::uint64_t value) {
  Bytes bytes;
  for (; value >= 128; value >>= 7) bytes.push_back(static_cast<char>(value | 128));
  return bytes + static_cast<char>(value);
}
Bytes number_field(int field, std::int64_t value) { return varint(field << 3) + varint(value); }
Bytes bytes_field(int field, const Bytes& bytes) { return varint(field << 3 | 2) + varint(bytes.size()) + bytes; }
Bytes map_field(int field, const Bytes& key, const Bytes& value) {
  return bytes_field(field, bytes_field(1, key) + bytes_field(2, value));
}
template <class T>
Bytes packed(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

/// The first two fields of a TensorProto, and of a checkpoint's entry.
Bytes type_and_shape(int type, const Ints& shape) {
  Bytes sizes;
  for (const std::int64_t size : shape) sizes += bytes_field(2, number_field(1, size));
  return number_field(1, type) + bytes_field(2, sizes);
}

Bytes proto_node(const Bytes& name, const Bytes& op, const std::vector<Bytes>& inputs = {}, const Bytes& attrs = {}) {
  Bytes node = bytes_field(1, name) + bytes_field(2, op) + attrs;
  for (const Bytes& input : inputs) node += bytes_field(3, input);
  return bytes_field(1, node);
}
Bytes type_attribute(const Bytes& name, int type) { return map_field(5, name, number_field(6, type)); }
Bytes proto_const(const Bytes& name, int type, const Ints& shape, const Bytes& values) {
  return proto_node(name, "Const", {}, map_field(5, "value", bytes_field(8, type_and_shape(type, shape) + values)));
}

Bytes scaling_graph(const Bytes& values) {
  return proto_node("x", "Placeholder", {}, type_attribute("dtype", kFloatType)) +
         proto_const("w", kFloatType, 3, values) + proto_node("y", "Mul", {"x", "w"});
}

/// A block of a LevelDB table, whose keys share no prefix.
struct Block {
  Block(const std::vector<std::pair<Bytes, Bytes>>& entries, std::size_t offset) {
    for (const auto& [key, value] : entries)
      bytes += varint(0) + varint(key.size()) + varint(value.size()) + key + value;
    bytes += packed<std::uint32_t>({0, 1});
    handle = varint(offset) + varint(bytes.size());
    bytes.push_back('\0');
    bytes += packed({io::masked_crc32c(bytes)});
  }
  Bytes bytes;
  Bytes handle;
};

Bytes checkpoint_entry(int type, const Ints& shape, const Bytes& values) {
  return type_and_shape(type, shape) + number_field(5, std::ssize(values)) + varint(6 << 3 | 5) +
         packed({io::masked_crc32c(values)});
}

void write_bundle(const TempDir& folder, std::vector<std::pair<Bytes, Bytes>> entries, const Bytes& values) {
  entries.insert(entries.begin(), {"", number_field(1, 1)});
  const Block data(entries, 0);
  const Block meta({}, data.bytes.size());
  const Block index({{entries.back().first, data.handle}}, data.bytes.size() + meta.bytes.size());
  Bytes footer = meta.handle + index.handle;
  footer.resize(40);
  folder.write("variables/variables.index",
               data.bytes + meta.bytes + index.bytes + footer + packed<std::uint64_t>({0xdb4775248b80fb57}));
  folder.write("variables/variables.data-00000-of-00001", values);
}

void write_checkpoint(const TempDir& folder, const Bytes& key, const Ints& shape, const Bytes& values,
                      int type = kFloatType) {
  write_bundle(folder, {{key, checkpoint_entry(type, shape, values)}}, values);
}

Bytes proto_signature(const Bytes& name, const Bytes& input_key, const Bytes& input, const Bytes& output, int type) {
  return map_field(5, name,
                   map_field(1, input_key, bytes_field(1, input)) +
                       map_field(2, "result", bytes_field(1, output) + number_field(2, type)));
}

/// One signature picks the best class of `x * weights`, and the other looks words up in a vocabulary file.
void write_saved_model(const TempDir& folder, const Bytes& restored = "weights") {
  const Bytes columns =
      map_field(5, "key_index", number_field(3, -2)) + map_field(5, "value_index", number_field(3, -1));
  const Bytes graph =
      proto_node("x", "Placeholder") + proto_node("weights", "VarHandleOp") +
      proto_node("read", "ReadVariableOp", {"weights"}) + proto_node("scores", "Mul", {"x", "read"}) +
      proto_const("last", kInt64Type, {}, number_field(10, -1)) + proto_node("best", "ArgMax", {"scores", "last"}) +
      proto_node("checkpoint", "Placeholder") + proto_const("keys", kStringType, 1, bytes_field(8, "layer/weights")) +
      proto_node("copy", "VarHandleOp") + proto_node("copy/Assign", "AssignVariableOp", {"copy", "read"}) +
      proto_const("slices", kStringType, 1, bytes_field(8, "")) +
      proto_node("stored", "RestoreV2", {"checkpoint", "keys", "slices"}) +
      proto_node("restore", "AssignVariableOp", {restored, "stored"}) + proto_node("save", "SaveV2", {"read"}) +
      proto_node("words", "Placeholder", {}, type_attribute("dtype", kStringType)) + proto_node("file", "Placeholder") +
      proto_node("table", "HashTableV2", {},
                 type_attribute("key_dtype", kStringType) + type_attribute("value_dtype", kInt64Type)) +
      proto_node("fill", "InitializeTableFromTextFileV2", {"table", "file"}, columns) +
      proto_node("ids", "LookupTableFindV2", {"table", "words", "last"});
  const Bytes meta = bytes_field(1, bytes_field(4, "serve")) + bytes_field(2, graph) +
                     bytes_field(3, bytes_field(1, "checkpoint:0") + bytes_field(3, "restore")) +
                     proto_signature("serving_default", "features", "x:0", "best:0", kInt64Type) +
                     proto_signature("lookup", "text", "words:0", "ids:0", kInt64Type) +
                     proto_signature("__saved_model_init_op", "", "", "fill", 0) +
                     bytes_field(6, bytes_field(1, bytes_field(1, "file:0")) + bytes_field(2, "words.txt"));
  folder.write("saved_model.pb", number_field(1, 1) + bytes_field(2, meta));
  folder.write("assets/words.txt", "cat\r\ndog\r\n");
  write_checkpoint(folder, "layer/weights", 3, packed({1.0F, 10.0F, -1.0F}));
}

TEST(GraphDefFile, ReadsEachFormOfConstant) {
  const TempDir folder;
  const std::pair<Bytes, const char*> rows[] = {
      {bytes_field(4, packed({1.0F, 2.0F, 3.0F})), "[2.0, 4, 6]"},
      {bytes_field(5, packed({1.0F, 2.0F})), "[2.0, 4, 4]"},
      {varint(5 << 3 | 5) + packed({4.0F}), "[8.0, 8, 8]"},
  };
  for (const auto& [values, expected] : rows) {
    const GraphModel model = load_graph_model(folder.write("frozen.pb", scaling_graph(values)));
    EXPECT_TRUE(are({model(2.0F)}, expected));
    model.save(folder / "converted");
    EXPECT_TRUE(are({load_graph_model(folder / "converted")(2.0F)}, expected));
  }
}

TEST(GraphDefFile, KeepsEveryDigitOfWideConstants) {
  constexpr int kDoubleType = 2, kHalfType = 19, kUint64Type = 23;
  const TempDir folder;
  const Bytes graph = proto_node("x", "Placeholder", {}, type_attribute("dtype", kInt64Type)) +
                      proto_const("packed", kInt64Type, 2, bytes_field(4, packed<std::int64_t>({1, INT64_MAX - 7}))) +
                      proto_const("listed", kInt64Type, 2, number_field(10, -9'007'199'254'740'993)) +
                      proto_const("unsigned", kUint64Type, {}, number_field(17, -1)) +
                      proto_const("double", kDoubleType, {}, bytes_field(6, packed({1e300}))) +
                      proto_const("half", kHalfType, {}, number_field(13, 0x3e00)) +
                      proto_node("sum", "AddV2", {"x", "packed"});
  const GraphModel model = load_graph_model(folder.write("frozen.pb", graph));
  EXPECT_TRUE(are(model.execute({{"x", 7}}, {"sum", "listed", "unsigned", "double", "half"}),
                  "int64 [8, 9223372036854775807]; int64 [-9007199254740993, -9007199254740993]; "
                  "uint64 18446744073709551615; float64 1e300; 1.5",
                  0));
}

TEST(GraphDefFile, IsSavedWithNarrowWeightsOnlyWhereThatLosesNothing) {
  const TempDir folder;
  const auto wide_const = [](const Bytes& name, std::int64_t value) {
    const Bytes tensor = bytes_field(8, type_and_shape(kInt64Type, {}) + number_field(10, value));
    return proto_node(name, "Const", {}, map_field(5, "value", tensor) + type_attribute("dtype", kInt64Type));
  };
  const Bytes graph = wide_const("small", -3) + wide_const("large", 5'000'000'000);
  load_graph_model(folder.write("frozen.pb", graph)).save(folder / "converted");
  const GraphModel model = load_graph_model(folder / "converted");
  const NamedTensors weights = model.weights();
  EXPECT_TRUE(are({weights.at(0).value, weights.at(1).value}, "-3; int64 5000000000"));
  EXPECT_TRUE(are(model.execute({}), "int64 -3; int64 5000000000"));
}

TEST(GraphDefFile, TakesWeightsFromAManifest) {
  const TempDir folder;
  folder.write("tensorflowjs_model.pb", scaling_graph(""));
  const auto load = [&] { return load_graph_model(folder.path().string()); };
  EXPECT_TRUE(throws(load, "weights_manifest.json"));
  folder.write("weights_manifest.json",
               R"([{"paths": ["shard"], "weights": [{"name": "w", "shape": [3], "dtype": "float32"}]}])");
  folder.write("shard", packed({1.0F, 2.0F, 3.0F}));
  EXPECT_TRUE(are({load()(2.0F)}, "[2.0, 4, 6]"));
}

TEST(GraphDefFile, EveryChangedByteGivesAResultOrAnError) {
  const TempDir folder;
  const Bytes whole = scaling_graph(bytes_field(4, packed({1.0F, 2.0F, 3.0F})));
  EXPECT_TRUE(throws([&] { load_graph_model(folder.write("cut.pb", whole.substr(0, 50))); }, "cut.pb"));
  int refused = 0;
  for (std::size_t i = 0; i < 2 * whole.size(); ++i) {
    Bytes damaged = whole;
    damaged[i / 2] = static_cast<char>(damaged[i / 2] ^ (i % 2 == 0 ? 0x80 : 0x05));
    try {
      evaluate({load_graph_model(folder.write("damaged.pb", damaged))(2.0F)});
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, whole.size());
}

TEST(SavedModelFolder, RestoresVariablesAndAssets) {
  const TempDir folder;
  write_saved_model(folder);
  const GraphModel model = load_graph_model(folder.path().string());
  EXPECT_EQ(model.overview().kind, "SavedModel");
  EXPECT_TRUE(model.overview().unsupported.empty());
  EXPECT_TRUE(are(model.execute({{"features", literal("[[5.0, 1, 0], [5, 0, -6]]")}}, {"result"}), "int64 [1, 2]"));
  const GraphModel lookup = load_saved_model(folder.path().string(), {.signature = "lookup"});
  EXPECT_TRUE(are({lookup(literal("['dog', 'eel', 'cat']"))}, "int64 [1, -1, 0]"));

  const std::vector<MetaGraphInfo> graphs = saved_model_meta_graphs(folder.path().string());
  ASSERT_EQ(graphs.at(0).signatures.size(), 2);
  EXPECT_EQ(graphs[0].signatures[1].outputs.at(0).tensorflow_dtype, "DT_INT64");
}

TEST(SavedModelFolder, KeepsEveryDigitOfAVariable) {
  const TempDir folder;
  write_saved_model(folder);
  write_checkpoint(folder, "layer/weights", 1, packed<std::int64_t>({INT64_MAX - 1}), kInt64Type);
  EXPECT_TRUE(are(load_graph_model(folder.path().string()).execute({}, {"read"}), "int64 [9223372036854775806]"));
}

TEST(Checkpoints, JoinTheSlicesOfAVariable) {
  const TempDir folder;
  const Bytes left = packed({1.0F, 4.0F}), right = packed({2.0F, 3.0F, 5.0F, 6.0F});
  const auto slice = [](int start, int length) {
    return bytes_field(7, bytes_field(1, "") + bytes_field(1, number_field(1, start) + number_field(2, length)));
  };
  const auto part = [](const Ints& shape, const Bytes& values, std::size_t offset) {
    return number_field(4, static_cast<std::int64_t>(offset)) + checkpoint_entry(kFloatType, shape, values);
  };
  const Bytes prefix("\0w\0\1\1\2\x80\x7f", 8);
  const auto open = [&](const Bytes& slices) {
    write_bundle(folder,
                 {{prefix + "\x80\x81", part({2, 1}, left, 0)},
                  {prefix + "\x81\x82", part({2, 2}, right, left.size())},
                  {"w", type_and_shape(kFloatType, {2, 3}) + slices}},
                 left + right);
    return tf::TensorBundle(folder / "variables/variables");
  };
  tf::TensorBundle whole = open(slice(1, 2) + slice(0, 1));
  EXPECT_TRUE(are({whole.read("w"), whole.read("w", "2 3 1,1:0,2"), whole.read("w", "2 3 -:2,1")},
                  "[[1.0, 2, 3], [4, 5, 6]]; [[4.0, 5]]; [[3.0], [6]]"));
  EXPECT_TRUE(throws([&] { whole.read("w", "2 4 -:-"); }, "the checkpoint has shape [2,3]"));
  EXPECT_TRUE(throws([&] { whole.read("w", "2 3 -:2,2"); }, "takes 2 from 2 on along axis 1"));
  EXPECT_TRUE(throws([&] { open(slice(1, 2)).read("w"); }, "the parts of variable 'w' do not fit together"));
  EXPECT_TRUE(throws([&] { open(slice(0, 3)).read("w"); }, "lacks a part of variable 'w'"));
  EXPECT_EQ(tf::slice_key("w", {{64, 100'000}}), Bytes("\0w\0\1\1\1\xc0\x40\xe1\x86\xa0", 11));
}

TEST(SavedModelFolder, ListsAMissingVocabulary) {
  const TempDir folder;
  write_saved_model(folder);
  std::filesystem::remove(folder / "assets/words.txt");
  const std::vector<std::string> unsupported = load_graph_model(folder.path().string()).overview().unsupported;
  ASSERT_EQ(unsupported.size(), 1);
  EXPECT_NE(unsupported[0].find("words.txt"), std::string::npos);
}

TEST(SavedModelFolder, FollowsTheCopiesThatKeras3Restores) {
  const TempDir folder;
  write_saved_model(folder, "copy");
  const GraphModel model = load_graph_model(folder.path().string());
  EXPECT_TRUE(are({model(literal("[[5.0, 1, 0]]"))}, "int64 [1]"));
  EXPECT_EQ(model.weights().at(0).name, "weights");
}

TEST(ExampleRecords, GiveDenseAndSparseFeatures) {
  const GraphModel model = graph_of(R"(
    records = Placeholder() {"dtype": "DT_STRING"}
    none = []
    tag = 'tags'
    age = 'age'
    fallback = int64 [-1]
    y = ParseExample(records, none, tag, age, fallback) {"sparse_types": ["DT_STRING"], "dense_shapes": ["<1>"]}
  )");
  const auto parse = [&](const Bytes& age) {
    const Bytes tags = map_field(1, "tags", bytes_field(1, bytes_field(1, "a") + bytes_field(1, "b")));
    const Tensor records = tensor({bytes_field(1, map_field(1, "age", age)), bytes_field(1, tags)});
    return model.execute({{"records", records}}, {"y:0", "y:1", "y:2", "y:3"});
  };
  EXPECT_TRUE(are(parse(bytes_field(3, number_field(1, 5'000'000'000))),
                  "int64 [[1, 0], [1, 1]]; ['a', 'b']; int64 [2, 2]; int64 [[5000000000], [-1]]"));
  EXPECT_TRUE(throws([&] { parse(bytes_field(1, "")); }, "feature 'age' does not hold int64"));
  EXPECT_TRUE(throws([&] { parse(bytes_field(3, "")); }, "feature 'age' has 0 values, and needs shape [1]"));
}

TEST(ExampleRecords, GiveRaggedFeatures) {
  const GraphModel model = graph_of(R"(
    records = Placeholder() {"dtype": "DT_STRING"}
    none = string []
    key = ['ids']
    y = ParseExampleV2(records, none, none, none, key) {"ragged_value_types": ["DT_INT64"], "num_sparse": 0}
  )");
  const Bytes record = bytes_field(1, map_field(1, "ids", bytes_field(3, number_field(1, 7) + number_field(1, 8))));
  EXPECT_TRUE(are(model.execute({{"records", tensor({Bytes(), record})}}, {"y:0", "y:1"}), "int64 [7, 8]; [0, 0, 2]"));
}

TEST(SavedModelFolder, NamesWhatIsMissingOrDamaged) {
  const TempDir folder;
  write_saved_model(folder);
  const auto refuses = [&](const SavedModelOptions& options, const char* message) {
    return throws([&] { load_saved_model(folder.path().string(), options); }, message);
  };
  EXPECT_TRUE(refuses({.signature = "other"}, "no signature 'other'. It has: lookup, serving_default"));
  EXPECT_TRUE(refuses({.tags = {"train"}}, "Its graphs have [serve]"));
  folder.write("variables/variables.data-00000-of-00001", packed({1.0F, 10.0F, 1.0F}));
  EXPECT_TRUE(refuses({}, "variable 'layer/weights': it is damaged"));
  folder.write("variables/variables.data-00000-of-00001", "short");
  EXPECT_TRUE(refuses({}, "truncated"));
  folder.write("variables/variables.index", "short");
  EXPECT_TRUE(refuses({}, "variables.index: it is truncated"));
}

}  // namespace
}  // namespace weft::test
