// Keras's inputs, ops and preprocessing keep the types that it gives them.
#include "layers/helpers.h"

namespace weft::test {
namespace {

std::string typed_tensor(const std::string& layer, const std::string& dtype) {
  return "{'class_name': '__keras_tensor__', 'config': {'dtype': '" + dtype + "', 'keras_history': ['" + layer +
         "', 0, 0]}}";
}

std::string applied_op(const std::string& name, const std::string& function, const std::string& arguments,
                       const std::string& config = {}) {
  return "{'module': 'keras.src.ops.numpy', 'class_name': '" + function + "', 'name': '" + name + "', 'config': {" +
         config + "}, 'inbound_nodes': [{'args': [" + arguments + "], 'kwargs': {}}]}";
}

LayersModel typed_graph(const std::string& dtype, const std::string& layers) {
  std::string topology = keras_graph("3.15.1", layers);
  return model_of(topology.insert(topology.find("'batch_shape'"), "'dtype': '" + dtype + "', "));
}

Tensor first_output(const LayersModel& model, const char* input) { return model.predict({literal(input)})[0]; }

TEST(KerasTypes, Int64ArithmeticIsExact) {
  const LayersModel model =
      typed_graph("int64", applied_op("big", "Multiply", typed_tensor("x", "int64") + ", 100003") + ", " +
                               applied_op("y", "Mod", typed_tensor("big", "int64") + ", 97"));
  EXPECT_EQ(first_output(model, "int64 [[1, 2000000, 5000000000]]").to_vector<std::int64_t>(),
            (std::vector<std::int64_t>{100003 % 97, 2'000'000LL * 100003 % 97, 5'000'000'000LL * 100003 % 97}));
}

TEST(KerasTypes, ACastWraps) {
  const LayersModel model =
      typed_graph("int32", applied_op("y", "Cast", typed_tensor("x", "int32"), "'dtype': 'uint8'"));
  EXPECT_EQ(first_output(model, "[[327, -1, 7]]").to_vector<std::uint8_t>(), (std::vector<std::uint8_t>{71, 255, 7}));
}

TEST(KerasTypes, ASumOfBytesDoesNotWrap) {
  const LayersModel model = typed_graph("uint8", applied_op("y", "Sum", typed_tensor("x", "uint8"), "'axis': 1"));
  EXPECT_EQ(first_output(model, "[[200, 3, 255]]").to_vector<std::uint32_t>(), std::vector<std::uint32_t>{458});
}

TEST(KerasTypes, TensorFlowAveragesBytesWithoutWrapping) {
  const Layer mean = layer_of("Op", "'function': 'reduce_mean', 'of_tensorflow': true, 'axis': 1");
  const SymbolicTensor x = input({.shape = {3}, .dtype = DType::UInt8});
  const LayersModel model({x}, {mean(x, json("{'args': [{'tensor': 0}]}"))});
  EXPECT_EQ(first_output(model, "[[200, 3, 255]]").to_vector<std::uint8_t>(), std::vector<std::uint8_t>{152});
}

TEST(KerasTypes, AWholeFloatStaysAFloatThroughASave) {
  const LayersModel model = typed_graph("uint8", applied_op("y", "Subtract", typed_tensor("x", "uint8") + ", 128.0"));
  io::ModelArtifacts saved = model.to_artifacts();
  std::string text = saved.topology.dump();
  if (const std::size_t at = text.find("128.0"); at != std::string::npos) text.replace(at, 5, "128");
  saved.topology = Json::parse(text);
  EXPECT_EQ(first_output(load_layers_model(saved), "[[5, 128, 255]]").to_vector(), (std::vector<float>{-123, 0, 127}));
}

TEST(KerasTypes, ResizingRoundsIntegers) {
  const Tensor x = cast(literal("[0, 3]@1x1x2x1"), DType::UInt8);
  const Tensor y = keras_model(3, "Resizing 'height': 1, 'width': 4", x).predict({x})[0];
  EXPECT_EQ(y.to_vector<std::uint8_t>(), (std::vector<std::uint8_t>{0, 1, 2, 3}));
}

TEST(KerasTypes, TimestampsAreNormalizedAsDoubles) {
  const Tensor x = tensor(std::vector<double>{1.7e9 + 1, 1.7e9 + 5}, {1, 2});
  for (const char* layer : {"Normalization 'dtype': 'float64', 'mean': 1700000003, 'variance': 4",
                            "Rescaling 'dtype': 'float64', 'scale': 0.5, 'offset': -850000001.5"}) {
    EXPECT_EQ(keras_model(3, layer, x).predict({x})[0].to_vector<double>(), (std::vector<double>{-1, 1})) << layer;
  }
}

TEST(KerasTypes, AnIdBeyondInt32DoesNotWrapIntoTheTable) {
  const Tensor x = literal("int64 [[4294967297]]");
  EXPECT_TRUE(throws([&] { keras_model(2, "Embedding 'input_dim': 3, 'output_dim': 1", x).predict({x})[0].data(); },
                     "4294967297"));
}

}  // namespace
}  // namespace weft::test
