#include "support/harness.h"
#include "weft/io.h"

namespace weft::test {
namespace {

template <class T>
std::string raw_bytes(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

std::string npy_file(const std::string& descr, const std::string& shape, const std::string& data, bool fortran = false,
                     char version = 1) {
  const std::string dict =
      "{'descr': " + descr + ", 'fortran_order': " + (fortran ? "True" : "False") + ", 'shape': " + shape + ", }\n";
  const std::string length = raw_bytes({static_cast<std::uint32_t>(dict.size())}).substr(0, version == 1 ? 2 : 4);
  return std::string("\x93NUMPY") + version + '\0' + length + dict + data;
}

TEST(Npy, ReadsEveryNumberType) {
  const struct {
    const char* descr;
    std::string data;
    DType dtype;
    std::vector<double> values;
  } cases[] = {
      {"'<f2'", raw_bytes<std::uint16_t>({0x3E00, 0xC000}), DType::Float16, {1.5, -2}},
      {"'<f4'", raw_bytes({1.5F, -2.0F}), DType::Float32, {1.5, -2}},
      {"'<f8'", raw_bytes({1.5, -2.0}), DType::Float64, {1.5, -2}},
      {"'>f4'", std::string("\x3F\xC0\0\0\xC0\0\0\0", 8), DType::Float32, {1.5, -2}},
      {"'|i1'", "\x05\xFF", DType::Int8, {5, -1}},
      {"'|u1'", "\x05\xFF", DType::UInt8, {5, 255}},
      {"'>i2'", "\x01\x02\xFF\xFE", DType::Int16, {258, -2}},
      {"'<u2'", "\x01\x02\xFF\xFF", DType::UInt16, {513, 65535}},
      {"'<i8'", raw_bytes<std::int64_t>({7, -2147483648}), DType::Int64, {7, -2147483648.0}},
      {"'<u8'", raw_bytes<std::uint64_t>({7, 8}), DType::UInt64, {7, 8}},
      {"'|b1'", std::string("\1\0", 2), DType::Bool, {1, 0}},
  };
  for (const auto& row : cases) {
    for (const char version : {1, 2, 3}) {
      const Tensor values = io::decode_npy(npy_file(row.descr, "(2,)", row.data, false, version));
      EXPECT_EQ(values.dtype(), row.dtype) << row.descr;
      EXPECT_TRUE(has_values(values, {2}, row.values, 0)) << row.descr;
    }
  }
}

TEST(Npy, ReordersFortranArrays) {
  const std::string file =
      npy_file("'<f8'", "(2, 3, 2)", raw_bytes<double>({0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}), true);
  EXPECT_TRUE(has_values(io::decode_npy(file), {2, 3, 2}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
}

TEST(Npy, ReadsText) {
  const Tensor text = io::decode_npy(npy_file("'<U2'", "(2,)", raw_bytes<std::uint32_t>({'a', 0xE9, 0x1F600, 0})));
  EXPECT_EQ(text.to_vector<std::string>(), (std::vector<std::string>{"aé", "\U0001F600"}));
}

TEST(Npy, ConvertsToTheTypeAskedFor) {
  const std::string file = npy_file("'<i8'", "()", raw_bytes<std::int64_t>({std::int64_t{1} << 40}));
  EXPECT_TRUE(has_values(io::decode_npy(file, DType::Float32), {}, {0x1p40}));
  for (const Tensor& values :
       {tensor<std::int64_t>({INT64_MAX, -3}), tensor<double>({0.1}), tensor<std::uint8_t>({255}),
        tensor<std::uint64_t>({UINT64_MAX}), tensor({float16{0x3C01}})}) {
    EXPECT_TRUE(is_close(io::decode_npy(io::encode_npy(values)), values, 0));
  }
  const Tensor ids = io::tensor_from_json(Json::parse("[9007199254740993, 1]"));
  EXPECT_EQ(io::tensor_to_json(ids).dump(), "[9007199254740993,1]");
  EXPECT_TRUE(throws([&] { io::decode_npy(file, DType::Int32); }, "which int32 cannot hold"));
}

TEST(Npy, ReadsWhatItWrote) {
  const TempDir dir;
  for (const Tensor& values : {random_tensor({3, 1, 5}, 1), Tensor(7), tensor({true, false}), random_tensor({0, 4}, 1),
                               tensor({std::complex<float>(1, -2)}), tensor<std::string>({"ab", ""})}) {
    io::save_tensor(values, dir / "new/folder/x.npy");
    EXPECT_TRUE(is_close(io::load_tensor(dir / "new/folder/x.npy"), values, 0));
    EXPECT_EQ((io::encode_npy(values).find('\n') + 1) % 64, 0) << "NumPy aligns the data";
  }
}

TEST(Npy, NamesTheFault) {
  const std::pair<std::string, const char*> cases[] = {
      {npy_file("'<f4'", "(3,)", "12345678"), "truncated: it has 8 bytes of data, but [3] of '<f4' needs 12"},
      {npy_file("'<f4'", "(4000000000, 4000000000, 4000000000)", ""), "too large"},
      {npy_file("'<f4'", "(0, 4000000000, 4000000000, 4000000000)", "", true), "too large"},
      {npy_file("'<f4'", "(-1,)", ""), "damaged shape"},
      {npy_file("'|O'", "(1,)", "12345678"), "pickled"},
      {npy_file("[('a', '<f4')]", "(1,)", "1234"), "structured"},
      {npy_file("'<M8[s]'", "(1,)", "12345678"), "unsupported .npy type '<M8[s]'"},
      {"PK\x03\x04 and so on", ".npz"},
      {"1,2,3", "not a .npy file"},
      {"<!DOCTYPE html><html>", "web page"},
  };
  const TempDir dir;
  for (const auto& row : cases)
    EXPECT_TRUE(throws([&] { io::load_tensor(dir.write("x.npy", row.first)); }, row.second));
}

TEST(Npy, RefusesEveryPrefix) {
  const std::string file = io::encode_npy(random_tensor({2, 3}, 1));
  for (std::size_t size = 0; size < file.size(); ++size) {
    EXPECT_TRUE(throws([&] { io::decode_npy(file.substr(0, size), {}, "x.npy"); }, "x.npy: "));
  }
}

}  // namespace
}  // namespace weft::test
