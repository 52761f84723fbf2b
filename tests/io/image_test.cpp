#include <cmath>

#include "support/harness.h"
#include "weft/image_io.h"

namespace weft::test {
namespace {

Tensor smooth_picture(std::int64_t height, std::int64_t width, std::int64_t channels) {
  std::vector<std::int32_t> values;
  for (std::int64_t i = 0; i < height * width * channels; ++i) {
    values.push_back(100 + 20 * (i % channels) + 2 * (i / channels % width) + i / channels / width);
  }
  return tensor(values, {height, width, channels});
}

std::string little_endian(std::initializer_list<std::int64_t> values, int size) {
  std::string bytes;
  for (const std::int64_t value : values) bytes.append(reinterpret_cast<const char*>(&value), size);
  return bytes;
}

std::string bmp_file(int width, int height, int bits, const std::string& palette, const std::string& rows) {
  return "BM" + little_endian({0, 0, 54 + std::ssize(palette), 40, width, height}, 4) + little_endian({1, bits}, 2) +
         little_endian({0, 0, 0, 0, std::ssize(palette) / 4, 0}, 4) + palette + rows;
}

/// A frame of one row. A clear code before each pixel keeps all codes at 8 bits. Colour 0 is transparent.
std::string gif_frame(int left, const std::string& colors, int disposal) {
  std::string codes;
  for (const char color : colors) codes += {'\x80', color};
  return "\x21\xF9\x04" + little_endian({disposal << 2 | 1, 0, 0, 0, 0, 0x2C}, 1) +
         little_endian({left, 0, std::ssize(colors), 1}, 2) + little_endian({0, 7, std::ssize(codes) + 1}, 1) + codes +
         "\x81" + '\0';
}

/// Two pixels wide, with the colours 1 = red, 2 = green and 3 = blue.
std::string gif_file(const std::string& frames) {
  return "GIF89a" + little_endian({2, 1}, 2) + little_endian({0x81, 0, 0}, 1) +
         little_endian({0, 0xFF, 0xFF00, 0xFF0000}, 3) + frames + ";";
}

TEST(Images, PngKeepsEveryPixel) {
  for (const int channels : {1, 2, 3, 4}) {
    const Tensor picture = random_tensor({7, 13, channels}, channels, 0, 256, DType::Int32);
    EXPECT_TRUE(is_close(io::decode_image(io::encode_png(picture)), picture, 0));
  }
  const Tensor floats = tensor({-3.0F, 0.6F, 254.4F, 300.0F, NAN}, {1, 5, 1});
  EXPECT_TRUE(has_values(io::decode_image(io::encode_png(floats, 9)), {1, 5, 1}, {0, 1, 254, 255, 0}));
}

TEST(Images, ChannelsAreConverted) {
  const std::string rgba = io::encode_png(tensor({255, 0, 0, 9}, {1, 1, 4}));
  EXPECT_TRUE(has_values(io::decode_image(rgba, {.channels = 1}), {1, 1, 1}, {76}));
  EXPECT_TRUE(has_values(io::decode_image(rgba, {.channels = 3}), {1, 1, 3}, {255, 0, 0}));
  const std::string grey = io::encode_png(tensor({5}, {1, 1, 1}));
  EXPECT_TRUE(has_values(io::decode_image(grey, {.channels = 4}), {1, 1, 4}, {5, 5, 5, 255}));
}

TEST(Images, JpegKeepsASmoothPicture) {
  for (const int channels : {1, 3}) {
    const Tensor picture = smooth_picture(17, 33, channels);
    for (const io::JpegOptions& options : std::vector<io::JpegOptions>{
             {}, {.progressive = true, .optimize_size = true, .chroma_downsampling = false, .xmp_metadata = "<x/>"}}) {
      const std::string bytes = io::encode_jpeg(picture, options);
      const Tensor decoded = io::decode_image(bytes);
      ASSERT_EQ(decoded.shape(), picture.shape());
      int worst = 0;
      for (std::int64_t i = 0; i < picture.size(); ++i) {
        worst = std::max(worst, std::abs(decoded.data<int>()[i] - picture.data<int>()[i]));
      }
      EXPECT_LE(worst, 3);
      EXPECT_EQ(io::decode_image(bytes, {.channels = 1, .ratio = 4}).shape(), (Shape{5, 9, 1}));
    }
  }
}

TEST(Images, JpegIsTurnedAsExifSays) {
  const std::string plain = io::encode_jpeg(tensor({0, 50, 100, 150, 200, 250}, {2, 3, 1}), {.quality = 100});
  const std::vector<int> stored = io::decode_image(plain).to_vector<int>();
  const std::vector<int> orders[] = {{0, 1, 2, 3, 4, 5}, {2, 1, 0, 5, 4, 3}, {5, 4, 3, 2, 1, 0}, {3, 4, 5, 0, 1, 2},
                                     {0, 3, 1, 4, 2, 5}, {3, 0, 4, 1, 5, 2}, {5, 2, 4, 1, 3, 0}, {2, 5, 1, 4, 0, 3}};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const std::string exif = std::string(
                                 "\xFF\xE1\0\x1E"
                                 "Exif\0\0II",
                                 12) +
                             little_endian({42, 8, 0, 1, 0x112, 3, 1, 0, orientation, 0}, 2);
    const std::string bytes = plain.substr(0, 2) + exif + plain.substr(2);
    std::vector<double> expected;
    for (const int index : orders[orientation - 1]) expected.push_back(stored[index]);
    const Shape shape = orientation < 5 ? Shape{2, 3, 1} : Shape{3, 2, 1};
    EXPECT_TRUE(has_values(io::decode_image(bytes, {.apply_orientation = true}), shape, expected)) << orientation;
    EXPECT_EQ(io::decode_image(bytes).to_vector<int>(), stored);
  }
}

TEST(Images, BmpRowsArePaddedAndUsuallyUpsideDown) {
  const std::string rows = little_endian({0x010203, 0x040506}, 4);
  EXPECT_TRUE(has_values(io::decode_image(bmp_file(1, 2, 24, "", rows)), {2, 1, 3}, {4, 5, 6, 1, 2, 3}));
  EXPECT_TRUE(has_values(io::decode_image(bmp_file(1, -2, 32, "", rows)), {2, 1, 4}, {1, 2, 3, 0, 4, 5, 6, 0}));
  EXPECT_TRUE(
      has_values(io::decode_image(bmp_file(1, 1, 16, "", little_endian({0x7C10}, 4))), {1, 1, 3}, {255, 0, 132}));
  EXPECT_TRUE(
      has_values(io::decode_image(bmp_file(2, 1, 4, rows, little_endian({0x10}, 4))), {1, 2, 3}, {4, 5, 6, 1, 2, 3}));
  EXPECT_TRUE(has_values(io::decode_image(bmp_file(2, 1, 8, rows, little_endian({1}, 4)), {.as_tensorflow = true}),
                         {1, 2, 1}, {1, 0}));
  const std::string greys = little_endian({0, 0xFFFFFF}, 4);
  EXPECT_TRUE(
      has_values(io::decode_image(bmp_file(3, 1, 1, greys, little_endian({0xA0}, 4))), {1, 3, 1}, {255, 0, 255}));
}

TEST(Images, GifFramesAreDrawnOverEachOther) {
  constexpr int kKeep = 1, kClear = 2, kRestore = 3;
  const std::string bytes = gif_file(gif_frame(0, "\1\1", kKeep) + gif_frame(1, "\2", kRestore) +
                                     gif_frame(0, "\3", kClear) + gif_frame(0, std::string(2, '\0'), kKeep));
  EXPECT_TRUE(has_values(io::decode_image(bytes), {4, 1, 2, 3},
                         {255, 0, 0, 255, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 0, 0, 0, 0, 0, 255, 0, 0}));
  EXPECT_TRUE(has_values(io::decode_image(bytes, {.as_tensorflow = true}), {4, 1, 2, 3},
                         {255, 0, 0, 255, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255, 0, 255, 0, 0, 0, 255, 0, 255, 0}));
  EXPECT_EQ(io::decode_image(bytes, {.expand_animations = false}).shape(), (Shape{1, 2, 3}));
  EXPECT_TRUE(throws([] { io::decode_image(gif_file(gif_frame(1, "\1\1", 0))); }, "does not fit"));
  EXPECT_TRUE(throws([] { io::decode_image(gif_file(gif_frame(0, "\1\7", 0))); }, "not in the palette"));
}

// The values are TensorFlow 2.19's.
TEST(Images, TensorFlowsGifIsAsLargeAsItsLargestFrame) {
  const auto decode = [](const std::string& bytes) { return io::decode_image(bytes, {.as_tensorflow = true}); };
  EXPECT_TRUE(has_values(decode(gif_file(gif_frame(0, "\2", 0))), {1, 1, 1, 3}, {0, 255, 0}));
  EXPECT_TRUE(has_values(decode(gif_file(gif_frame(1, "\1\2", 0))), {1, 1, 2, 3}, {0, 0, 0, 255, 0, 0}));
  std::string wide = gif_file(gif_frame(0, "\1", 0) + gif_frame(0, "\2\3\3", 0));
  wide.pop_back();
  EXPECT_TRUE(has_values(decode(wide), {2, 1, 3, 3}, {255, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 255}));
  EXPECT_TRUE(throws([&] { decode(wide.substr(0, wide.size() - 2)); }, "truncated"));
}

std::vector<std::string> picture_of_each_format() {
  const Tensor picture = random_tensor({9, 9, 3}, 1, 0, 256, DType::Int32);
  return {io::encode_png(picture), io::encode_jpeg(picture), bmp_file(2, 2, 32, "", std::string(16, 'x')),
          gif_file(gif_frame(0, "\1\2", 0) + gif_frame(0, "\2\1", 0))};
}

TEST(Images, TruncatedFilesAreRefused) {
  for (const std::string& bytes : picture_of_each_format()) {
    // A PNG's last 24 bytes are checksums and its end mark.
    for (std::size_t size = 0; size < bytes.size() - (bytes[1] == 'P' ? 24 : 2); ++size) {
      EXPECT_TRUE(throws([&] { io::decode_image(bytes.substr(0, size), {}, "x"); }, "x: ")) << bytes[1] << size;
    }
  }
}

TEST(Images, DamagedFilesGiveAPictureOrAnError) {
  const KeepSettings keep;
  set_limits({.image_pixels = 10'000});
  for (const std::string& bytes : picture_of_each_format()) {
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      std::string damaged = bytes;
      damaged[at] ^= static_cast<char>(37 * at | 1);
      try {
        EXPECT_GT(io::decode_image(damaged, {}, "x").size(), 0);
      } catch (const Error& error) {
        EXPECT_TRUE(std::string_view(error.what()).starts_with("x: ")) << error.what();
      }
    }
  }
}

TEST(Images, PicturesPastTheLimitAreRefused) {
  const KeepSettings keep;
  const std::vector<std::string> files = picture_of_each_format();
  set_limits({.image_pixels = 3});
  for (const std::string& bytes : files)
    EXPECT_TRUE(throws([&] { io::decode_image(bytes); }, "exceed the limit of 3 pixels"));
}

TEST(Images, WritersSayWhatTheyTake) {
  const TempDir dir;
  EXPECT_TRUE(throws([] { io::encode_png(random_tensor({2, 2}, 1)); }, "got [2,2]"));
  EXPECT_TRUE(throws([] { io::encode_jpeg(smooth_picture(2, 2, 4)); }, "1 or 3 channels, got 4"));
  EXPECT_TRUE(throws([&] { io::save_image(smooth_picture(2, 2, 3), dir / "x.tiff"); }, ".png, .jpg or .jpeg"));
  io::save_image(smooth_picture(2, 5, 3), dir / "x.JPG");
  EXPECT_EQ(io::load_image(dir / "x.JPG").shape(), (Shape{2, 5, 3}));
}

}  // namespace
}  // namespace weft::test
