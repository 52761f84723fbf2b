#include <zlib.h>

#include "support/harness.h"
#include "weft/data.h"
#include "weft/image_io.h"
#include "weft/ops/creation.h"

namespace weft::data {
namespace {

using namespace std::string_literals;
using test::has_values;
using test::throws;

void write_gzip(const std::string& path, const std::string& bytes) {
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, bytes.data(), bytes.size());
  gzclose(file);
}

TEST(TextLines, TakesEveryLineEndingAcrossBlocks) {
  const test::TempDir folder;
  const std::string long_line((1 << 16) - 4, 'x');  // Its CR ends the first block, and its LF starts the second.
  const Dataset lines = text_lines(folder.write("a.txt", "\xEF\xBB\xBF" + long_line + "\r\nb\r\rc\nd"));
  EXPECT_EQ(lines.batch(9).to_vector()[0][0].to_vector<std::string>(),
            (std::vector<std::string>{long_line, "b", "", "c", "d"}));
}

TEST(Idx, ReadsEachElementType) {
  const test::TempDir folder;
  const std::pair<std::string, double> rows[] = {
      {"\x08\xFE"s, 254},
      {"\x09\xFE"s, -2},
      {"\x0B\xFE\x00"s, -512},
      {"\x0C\x00\x01\x00\x00"s, 65536},
      {"\x0D\xBF\xC0\x00\x00"s, -1.5},
      {"\x0E\x3F\xF8\0\0\0\0\0\0"s, 1.5},
  };
  for (const auto& [bytes, value] : rows) {
    const Dataset file = idx(folder.write("one", "\0\0"s + bytes[0] + "\1\0\0\0\1"s + bytes.substr(1)));
    EXPECT_TRUE(has_values(file.to_vector().at(0)[0], {}, {value}));
  }
}

TEST(Idx, ReadsMnistFilesPlainOrGzipped) {
  const test::TempDir folder;
  write_gzip(folder / "t10k-images-idx3-ubyte.gz", "\0\0\x08\3\0\0\0\2\0\0\0\1\0\0\0\2\0\xFF\x33\0"s);
  folder.write("t10k-labels-idx1-ubyte", "\0\0\x08\1\0\0\0\2\x09\1"s);
  const Dataset digits = mnist(folder.path().string(), {.test = true});
  EXPECT_EQ(digits.size(), 2);
  const auto [images, labels] = digits.batch(2).to_vector().at(0);
  EXPECT_TRUE(has_values(images, {2, 1, 2, 1}, {0, 1, 0.2, 0}));
  EXPECT_TRUE(has_values(labels, {2, 10}, {0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0}));
}

TEST(Idx, RefusesDamagedFiles) {
  const test::TempDir folder;
  write_gzip(folder / "cut.gz", "\0\0\x08\1\0\0\0\4wxyz"s);
  std::filesystem::resize_file(folder / "cut.gz", 16);
  EXPECT_TRUE(throws([&] { idx(folder / "cut.gz").to_vector(); }, "cut.gz"));
  const std::pair<std::string, std::string_view> rows[] = {
      {"<html>", "not an IDX file"},
      {"\0\0\x08\1\0\0\0\3ab"s, "cut short, at row 3"},
      {"\0\0\x01\1\0\0\0\1a"s, "element type 1 is unknown"},
      {"\0\0\x08\2\0\0\0\1\xFF\xFF\xFF\xFF"s, "limit"},
  };
  for (const auto& row : rows)
    EXPECT_TRUE(throws([&] { idx(folder.write("bad", row.first)).to_vector(); }, row.second));
}

TEST(ImageFolder, LabelsImagesByTheirFolder) {
  const test::TempDir folder;
  const std::string root = folder.path().string();
  EXPECT_TRUE(throws([&] { image_classes(root); }, "holds no folders"));
  folder.write("white/deeper/A.PNG", io::encode_png(fill({3, 5, 3}, 255)));
  folder.write("grey/b.png", io::encode_png(fill({2, 2, 1}, 51)));
  for (const char* clutter : {"grey/._b.png", "grey/Thumbs.db", ".git/a.png", "notes.txt"}) folder.write(clutter, "x");
  EXPECT_EQ(image_classes(root), (std::vector<std::string>{"grey", "white"}));

  const auto [images, labels] = image_folder(root, {.height = 1, .width = 1}).batch(9).to_vector().at(0);
  EXPECT_TRUE(has_values(images, {2, 1, 1, 3}, {0.2, 0.2, 0.2, 1, 1, 1}));
  EXPECT_TRUE(has_values(labels, {2, 2}, {1, 0, 0, 1}));

  const Dataset shuffled = image_folder(root, {.height = 1, .width = 1, .one_hot = false, .shuffle_seed = 3});
  int white_first = 0;
  for (int pass = 0; pass < 16; ++pass) white_first += shuffled.read()()->at(1).item<std::int32_t>();
  EXPECT_TRUE(white_first > 0 && white_first < 16);

  folder.write("grey/broken.jpg", "not a picture");
  EXPECT_TRUE(throws([&] { image_folder(root, {1, 1}).to_vector(); }, "broken.jpg"));
}

}  // namespace
}  // namespace weft::data
