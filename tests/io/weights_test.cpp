#include <cmath>

#include "support/harness.h"
#include "weft/io.h"

namespace weft::test {
namespace {

Tensor after_storing(const Tensor& value, io::Quantization quantization, const std::string& group = {}) {
  const io::Weight weight{"w", value, group};
  const io::EncodedWeights encoded = io::encode_weights({&weight, 1}, quantization);
  return io::decode_weights(Json::parse(encoded.specs.dump()), encoded.data).at(0).value;
}

TEST(Weights, KeepEveryType) {
  for (const Tensor& value :
       {random_tensor({3, 5}, 1), tensor({1, -2}), tensor({true, false, true}), Tensor(2.5),
        tensor({std::complex<float>(1, 2)}), tensor<std::string>({"", "é"}), random_tensor({0}, 1)}) {
    EXPECT_TRUE(is_close(after_storing(value, io::Quantization::None), value, 0));
  }
}

TEST(Weights, DecodeAsTfjsDoes) {
  const Json specs = Json::parse(R"([
    {"name": "a", "shape": [2], "dtype": "float32", "quantization": {"dtype": "uint8", "min": -1, "scale": 0.5}},
    {"name": "b", "shape": [1], "dtype": "int32", "quantization": {"dtype": "uint16", "min": 0.2, "scale": 0.1}},
    {"name": "c", "shape": [3], "dtype": "float32", "quantization": {"dtype": "float16"}}])");
  const std::vector<io::Weight> weights = io::decode_weights(specs, std::string("\0\5\x04\x01\0\x3C\1\0\xFF\xFB", 10));
  EXPECT_TRUE(has_values(weights.at(0).value, {2}, {-1, 1.5}, 0));
  EXPECT_TRUE(has_values(weights.at(1).value, {1}, {26}, 0));
  EXPECT_TRUE(has_values(weights.at(2).value, {3}, {1, 0x1p-24, -65504}, 0));
}

TEST(Weights, BlocksHaveTheirScalesFirstAndTheLowNibbleFirst) {
  const auto specs = [](const std::string& shape, int block) {
    return Json::parse(R"([{"name": "a", "shape": )" + shape + R"(, "quantization": {"dtype": "int4", "block_size": )" +
                       std::to_string(block) + "}}]");
  };
  const float scales[] = {1, 2, -0.5F, 4};
  const std::string data = std::string(reinterpret_cast<const char*>(scales), sizeof scales) + "\x90\xf8\x7a";
  EXPECT_TRUE(has_values(io::decode_weights(specs("[3, 2]", 2), data).at(0).value, {3, 2}, {-8, 2, 0, 14, -1, -4}, 0));
  EXPECT_TRUE(throws([&] { io::decode_weights(specs("[2, 3]", 2), data); }, "cannot be int4"));
  EXPECT_TRUE(throws([&] { io::decode_weights(specs("[3, 2]", 0), data); }, "blocks of 0"));
  EXPECT_TRUE(throws([&] { io::decode_weights(specs("[3, 2]", 1), data); }, "truncated"));
}

TEST(Weights, BlocksAreWithinAStepAndLoseNothingMoreWhenStoredAgain) {
  const Tensor value = random_tensor({3, 67, 30}, 1), bias = random_tensor({5000}, 2);
  for (const auto& [form, step] : {std::pair(io::Quantization::Int8, 1.0 / 128), {io::Quantization::Int4, 1.0 / 8}}) {
    const Tensor once = after_storing(value, form);
    EXPECT_TRUE(is_close(once, value, step));
    EXPECT_FALSE(is_close(once, value, step / 4));
    EXPECT_TRUE(is_close(after_storing(once, form), once, 0));
    EXPECT_TRUE(is_close(after_storing(bias, form), bias, 0));
  }
}

TEST(Weights, QuantizeWithinHalfAStep) {
  const Tensor value = random_tensor({40'001}, 1);
  EXPECT_TRUE(is_close(after_storing(value, io::Quantization::Float16), value, 0x1p-12));
  EXPECT_TRUE(is_close(after_storing(value, io::Quantization::Uint8), value, 1.001 / 255));
  EXPECT_TRUE(is_close(after_storing(value, io::Quantization::Uint16), value, 1.01 / 65535));
  EXPECT_EQ(after_storing(tensor({-0.3F, 0.0F, 1.0F}), io::Quantization::Uint8).data()[1], 0);
}

TEST(Weights, StayExactWhereQuantizingWouldRuinThem) {
  for (const Tensor& value : {tensor({1e6F, 1.0F}), Tensor(1e-12)}) {
    EXPECT_TRUE(is_close(after_storing(value, io::Quantization::Float16), value, 0));
  }
  const Tensor mask = tensor({-INFINITY, 0.1F});
  EXPECT_TRUE(is_close(after_storing(mask, io::Quantization::Uint8), mask, 0));
  const Tensor state = random_tensor({9}, 1);
  EXPECT_TRUE(is_close(after_storing(state, io::Quantization::Uint8, "optimizer"), state, 0));
}

TEST(Weights, RefuseBadSpecsBeforeAllocating) {
  const std::pair<const char*, const char*> cases[] = {
      {R"([{"name": "w", "shape": [1000000000], "dtype": "float32"}])", "truncated"},
      {R"([{"name": "w", "shape": [2000000000, 2000000000], "dtype": "float32"}])", "weight \"w\""},
      {R"([{"name": "w", "shape": [-2], "dtype": "float32"}])", "weight \"w\""},
      {R"([{"name": "w", "shape": [1], "dtype": "float80"}])", "float80"},
      {R"([{"name": "w", "shape": [1], "dtype": "string"}])", "truncated"},
      {R"([{"name": "w", "shape": [1], "dtype": "bool", "quantization": {"dtype": "uint8"}}])", "cannot be quantized"},
  };
  for (const auto& row : cases) {
    EXPECT_TRUE(throws([&] { io::decode_weights(Json::parse(row.first), "\xFF\xFF\xFF\x7F"); }, row.second));
  }
}

}  // namespace
}  // namespace weft::test
