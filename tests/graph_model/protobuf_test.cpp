// Binary GraphDefs and SavedModels, which the tests encode themselves.
#include "graph_model/format/tensor_bundle.h"
#include "graph_model/graph_text.h"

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
    bytes += packed({tf::masked_checksum(bytes)});
  }
  Bytes bytes;
  Bytes handle;
};

void write_checkpoint(const TempDir& folder, const Bytes& key, const Ints& shape, const Bytes& values,
                      int type = kFloatType) {
  const Bytes entry = type_and_shape(type, shape) + number_field(5, std::ssize(values)) + varint(6 << 3 | 5) +
                      packed({tf::masked_checksum(values)});
  const Block data({{"", number_field(1, 1)}, {key, entry}}, 0);
  const Block meta({}, data.bytes.size());
  const Block index({{key, data.handle}}, data.bytes.size() + meta.bytes.size());
  Bytes footer = meta.handle + index.handle;
  footer.resize(40);
  folder.write("variables/variables.index",
               data.bytes + meta.bytes + index.bytes + footer + packed<std::uint64_t>({0xdb4775248b80fb57}));
  folder.write("variables/variables.data-00000-of-00001", values);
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
      proto_node("stored", "RestoreV2", {"checkpoint", "keys"}) +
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

TEST(GraphDefFile, FailsOnlyTheCallsThatNeedAnIntegerBeyondInt32) {
  const TempDir folder;
  const Bytes graph =
      proto_node("x", "Placeholder", {}, type_attribute("dtype", kInt64Type)) +
      proto_const("ends", kInt64Type, 3, bytes_field(4, packed<std::int64_t>({INT64_MAX, INT64_MIN + 1, 5}))) +
      proto_const("packed", kInt64Type, 2, bytes_field(4, packed<std::int64_t>({1, 5'000'000'000}))) +
      proto_const("listed", kInt64Type, {}, number_field(10, -2'147'483'649)) +
      proto_node("least", "Minimum", {"x", "ends"}) + proto_node("sum", "AddV2", {"x", "packed"});
  const GraphModel model = load_graph_model(folder.write("frozen.pb", graph));
  const auto run = [&](const char* output) { return model.execute({{"x", 7}}, {output})[0].to_vector<std::int32_t>(); };
  EXPECT_TRUE(throws([&] { run("sum"); }, "DT_INT64 tensor of shape [2] holds 5000000000, which does not fit"));
  EXPECT_TRUE(throws([&] { run("listed"); }, "holds -2147483649"));
  EXPECT_EQ(run("least"), (std::vector{7, INT32_MIN, 5}));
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
  EXPECT_TRUE(are(model.execute({{"features", literal("[[5.0, 1, 0], [5, 0, -6]]")}}, {"result"}), "[1, 2]"));
  const GraphModel lookup = load_saved_model(folder.path().string(), {.signature = "lookup"});
  EXPECT_TRUE(are({lookup(literal("['dog', 'eel', 'cat']"))}, "[1, -1, 0]"));

  const std::vector<MetaGraphInfo> graphs = saved_model_meta_graphs(folder.path().string());
  ASSERT_EQ(graphs.at(0).signatures.size(), 2);
  EXPECT_EQ(graphs[0].signatures[1].outputs.at(0).tensorflow_dtype, "DT_INT64");
}

TEST(SavedModelFolder, LoadsWithAVariableBeyondInt32) {
  const TempDir folder;
  write_saved_model(folder);
  write_checkpoint(folder, "layer/weights", 1, packed<std::int64_t>({5'000'000'000}), kInt64Type);
  const GraphModel model = load_graph_model(folder.path().string());
  EXPECT_TRUE(throws([&] { model(literal("[[5.0]]")).data<std::int32_t>(); }, "holds 5000000000"));
  const GraphModel lookup = load_saved_model(folder.path().string(), {.signature = "lookup"});
  EXPECT_TRUE(are({lookup(literal("['dog']"))}, "[1]"));
}

TEST(SavedModelFolder, FollowsTheCopiesThatKeras3Restores) {
  const TempDir folder;
  write_saved_model(folder, "copy");
  const GraphModel model = load_graph_model(folder.path().string());
  EXPECT_TRUE(are({model(literal("[[5.0, 1, 0]]"))}, "[1]"));
  EXPECT_EQ(model.weights().at(0).name, "weights");
}

TEST(ExampleRecords, GiveDenseAndSparseFeatures) {
  const GraphModel model = graph_of(R"(
    records = Placeholder() {"dtype": "DT_STRING"}
    none = []
    tag = 'tags'
    age = 'age'
    fallback = [-1]
    y = ParseExample(records, none, tag, age, fallback) {"sparse_types": ["DT_STRING"], "dense_shapes": ["<1>"]}
  )");
  const auto parse = [&](const Bytes& age) {
    const Bytes tags = map_field(1, "tags", bytes_field(1, bytes_field(1, "a") + bytes_field(1, "b")));
    const Tensor records = tensor({bytes_field(1, map_field(1, "age", age)), bytes_field(1, tags)});
    return model.execute({{"records", records}}, {"y:0", "y:1", "y:2", "y:3"});
  };
  EXPECT_TRUE(are(parse(bytes_field(3, number_field(1, 40))), "[[1, 0], [1, 1]]; ['a', 'b']; [2, 2]; [[40], [-1]]"));
  EXPECT_TRUE(throws([&] { parse(bytes_field(1, "")); }, "feature 'age' does not hold int32"));
  EXPECT_TRUE(throws([&] { parse(bytes_field(3, "")); }, "feature 'age' has 0 values, and needs shape [1]"));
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
