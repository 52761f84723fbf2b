// Pictures and sounds that a graph decodes.
#include "graph_model/format/base64.h"
#include "graph_model/graph_text.h"
#include "weft/image_io.h"

namespace weft::test {
namespace {

using namespace std::string_literals;

Tensors decoded(const std::string& node, const std::string& bytes, const std::vector<std::string>& outputs = {"y"}) {
  const GraphModel model = graph_of("x = Placeholder() {\"dtype\": \"DT_STRING\"}\ny = " + node);
  return model.execute({{"x", tensor({bytes}, Shape{})}}, outputs);
}

TEST(GraphDecoding, APngKeepsSixteenBits) {
  const std::string png = tf::decode_base64(
      "iVBORw0KGgoAAAANSUhEUgAAAAIAAAABEAAAAACB2fwVAAAADUlEQVQImWNgC_z_DwAEDAJVF-0fpAAAAABJRU5ErkJggg");
  EXPECT_TRUE(are(decoded(R"(DecodePng(x) {"dtype": "DT_UINT16"})", png), "uint16 [1617, 65534]@1x2x1"));
  EXPECT_TRUE(are(decoded("DecodePng(x)", png), "uint8 [6, 255]@1x2x1"));
  EXPECT_TRUE(are(decoded(R"(DecodeImage(x) {"dtype": "DT_FLOAT"})", png), "[0.02467384, 0.99998474]@1x2x1", 1e-7));
}

TEST(GraphDecoding, APngBecomesGreyByLibpngsFormula) {
  const std::string png = io::encode_png(literal("[10, 200, 31, 255, 1, 77]@1x2x3"));
  EXPECT_TRUE(are(decoded(R"(DecodePng(x) {"channels": 1})", png), "uint8 [123, 85]@1x2x1"));
  EXPECT_TRUE(are({io::decode_image(png, {.channels = 1})}, "[124, 86]@1x2x1"));
  EXPECT_EQ(decoded("DecodeGif(x)", png)[0].shape(), (Shape{1, 1, 2, 3}));
}

TEST(GraphDecoding, AJpegUsesTheFastTransformUnlessAsked) {
  const std::string jpeg = io::encode_jpeg(random_tensor({16, 16, 3}, 1, 0, 256, DType::Int32));
  const auto expected = [&](const io::DecodeImageOptions& options) {
    return cast(io::decode_image(jpeg, options), DType::UInt8);
  };
  ASSERT_FALSE(is_close(expected({}), expected({.fast_dct = true})));
  EXPECT_TRUE(is_close(decoded("DecodeJpeg(x)", jpeg)[0], expected({.fast_dct = true})));
  EXPECT_TRUE(is_close(decoded("DecodeImage(x)", jpeg)[0], expected({.fast_dct = true})));
  EXPECT_TRUE(
      is_close(decoded(R"(DecodeJpeg(x) {"dct_method": "INTEGER_ACCURATE", "fancy_upscaling": false})", jpeg)[0],
               expected({.fancy_upscaling = false})));
}

TEST(GraphDecoding, ATruncatedJpegIsTakenOnlyIfTheNodeAllowsIt) {
  const std::string whole = io::encode_jpeg(random_tensor({64, 64, 1}, 1, 0, 256, DType::Int32));
  const std::string cut = whole.substr(0, whole.size() * 3 / 4);
  const auto last_pixel = [&](const std::string& attributes) {
    return decoded("DecodeJpeg(x) " + attributes, cut)[0].data<std::uint8_t>().back();
  };
  EXPECT_TRUE(throws([&] { last_pixel(""); }, "damaged JPEG"));
  EXPECT_TRUE(throws([&] { last_pixel(R"({"acceptable_fraction": 0.9})"); }, "of its 64 rows"));
  EXPECT_EQ(last_pixel(R"({"acceptable_fraction": 0.5})"), 0);
  EXPECT_EQ(last_pixel(R"({"try_recover_truncated": true})"), 128);
}

TEST(GraphDecoding, AWavIsPaddedWithSilenceAndItsLastChannel) {
  // Two channels at 8,000 Hz, with a chunk of odd length before the samples.
  const std::string head = "RIFF\0\0\0\0WAVEfmt \x10\0\0\0\1\0\2\0\x40\x1f\0\0\0\x7d\0\0\4\0"s;
  const std::string rest = "\0LIST\1\0\0\0z\0data\x08\0\0\0\0\x40\0\x80\0\0\0\x20"s;
  const std::string wav = head + '\x10' + rest;
  EXPECT_TRUE(are(decoded("DecodeWav(x)", wav, {"y:0", "y:1"}), "[[0.5, -1], [0, 0.25]]; 8000"));
  EXPECT_TRUE(are(decoded(R"(DecodeWav(x) {"desired_channels": 1, "desired_samples": 3})", wav), "[[0.5], [0], [0]]"));
  EXPECT_TRUE(are(decoded(R"(DecodeWav(x) {"desired_channels": 3, "desired_samples": 1})", wav), "[[0.5, -1, -1]]"));
  EXPECT_TRUE(throws([&] { decoded("DecodeWav(x)", head + '\x08' + rest); }, "only 16-bit PCM"));
  for (std::size_t size = 0; size < wav.size(); ++size)
    EXPECT_TRUE(throws([&] { decoded("DecodeWav(x)", wav.substr(0, size)); }, "WAV"));
}

}  // namespace
}  // namespace weft::test
