// Input past each limit is refused by name, long before it has cost the memory or time that it asks for.
#include <zlib.h>

#include "graph_model/graph_text.h"
#include "graph_model/sample_graphs.h"
#include "reliability/caps.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using namespace std::string_literals;

std::string repeated(std::string_view text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

void set_limit(std::int64_t Limits::*limit, std::int64_t value) {
  Limits changed = limits();
  changed.*limit = value;
  set_limits(changed);
}

std::string layers_json(const std::string& layers, const std::string& rest = {}) {
  return R"({"format": "layers-model", "modelTopology": {"class_name": "Sequential", "config": {"layers": [)" + layers +
         "]}}" + rest + "}";
}

TEST(Refusal, OfAHugeFile) {
  expect_under_caps([] {
    const TempDir folder;
    // It takes no room on the disk.
    const auto sparse = [&](std::string_view name) {
      std::string path = folder.write(name, "");
      std::filesystem::resize_file(path, Limits{}.file_bytes + 1);
      return path;
    };
    for (const char* name : {"a/model.json", "b/saved_model.pb"})
      EXPECT_TRUE(throws([&] { load_model(sparse(name)); }, "file_bytes")) << name;
    EXPECT_TRUE(throws([&] { io::load_tensor(sparse("x.npy")); }, "file_bytes"));
    EXPECT_TRUE(throws([&] { io::load_image(sparse("x.png")); }, "file_bytes"));
    sparse("c/weights.bin");
    const std::string manifest =
        R"(, "weightsManifest": [{"paths": ["weights.bin"], "weights": [{"name": "w", "shape": [2], "dtype": "float32"}]}])";
    EXPECT_TRUE(throws([&] { load_model(folder.write("c/model.json", layers_json("", manifest))); }, "weights.bin"));
    // A table streams, so the limit is on its records.
    const std::string endless_line = sparse("x.csv");
    set_limit(&Limits::file_bytes, 100'000);
    EXPECT_TRUE(throws([&] { data::csv(endless_line); }, "file_bytes"));
    const std::string open_quote = folder.write("y.csv", "a\n\"" + repeated("1\n", 60'000));
    EXPECT_TRUE(throws([&] { data::csv(open_quote); }, "file_bytes"));
  });
}

TEST(Refusal, OfDeepNesting) {
  expect_under_caps([] {
    const TempDir folder;
    for (const char* opening : {"[", R"({"a":)"}) {
      EXPECT_TRUE(throws([&] { load_model(folder.write("model.json", repeated(opening, 1'000'000))); }, "nesting"));
    }
    const char* const recursion = "x = Placeholder()\n def F(v)\n w = F(v)\n return w:result0:0\n y = F(x)";
    EXPECT_TRUE(throws([&] { graph_of(recursion)(1.0F); }, "nesting"));
  });
}

TEST(Refusal, OfTooManyNodes) {
  expect_under_caps([] {
    const TempDir folder;
    const Sequential recurrent{layers::simple_rnn({.units = 1})};
    EXPECT_TRUE(throws([&] { recurrent.predict(zeros({1, Limits{}.model_nodes + 1, 1})); }, "model_nodes"));
    set_limit(&Limits::model_nodes, 1000);
    const std::string relu = R"({"class_name": "ReLU", "config": {}})";
    const std::string path = folder.write("model.json", layers_json(repeated(relu + ",", 1000) + relu));
    EXPECT_TRUE(throws([&] { load_model(path); }, "model_nodes"));
    // Each function calls the one before it twice, so a short file stands for 2^40 nodes.
    std::string doubling = "x = Placeholder()\n def F0(v)\n w = Neg(v)\n return w:y:0\n";
    for (int i = 1; i <= 40; ++i) {
      const std::string inner = "F" + std::to_string(i - 1);
      doubling.append("def F" + std::to_string(i)).append("(v)\n a = ").append(inner).append("(v)\n b = ");
      doubling.append(inner).append("(a:result0:0)\n return b:result0:0\n");
    }
    EXPECT_TRUE(throws([&] { graph_of(doubling + "y = F40(x)")(1.0F); }, "model_nodes"));
  });
}

TEST(Refusal, OfAHugeTensor) {
  expect_under_caps([] {
    const TempDir folder;
    const std::string npy = "{'descr': '<f4', 'fortran_order': False, 'shape': (100000, 100000), }\n";
    const std::string dense =
        R"({"class_name": "Dense", "config": {"units": 100000, "batch_input_shape": [null, 100000]}})";
    const std::string manifest =
        R"(, "weightsManifest": [{"paths": [], "weights": [{"name": "w", "shape": [100000, 100000], "dtype": "float32"}]}])";
    const std::function<void()> actions[] = {
        [] {
          zeros({100'000, 100'000}).data();
        },
        [] {
          (ones({100'000, 1}) * ones({100'000})).data();
        },
        [&] { data::idx(folder.write("x.idx", "\0\0\x08\3\0\0\0\1\0\1\0\0\0\1\0\0"s)); },
        [&] {
          load_model(folder.write("model.json", layers_json(dense)))->predict({zeros({1, 100'000})});
        },
        [&] { load_model(folder.write("model.json", layers_json("", manifest))); },
        [] { graph_of("x = Placeholder()\n shape = [100000, 100000]\n y = Fill(shape, x)")(1.0F).data(); },
    };
    for (const auto& action : actions) EXPECT_TRUE(throws(action, "tensor_bytes")) << &action - actions;
    const std::string header = "\x93NUMPY\1\0"s + static_cast<char>(npy.size()) + '\0' + npy;
    EXPECT_TRUE(throws([&] { io::load_tensor(folder.write("x.npy", header)); }, "needs 40000000000"));
  });
}

TEST(Refusal, OfAHugePicture) {
  expect_under_caps([] {
    // Each says that it is 32,639 pixels wide and high.
    std::string png = io::encode_png(fill({1, 1, 3}, 1)).replace(16, 8, "\0\0\x7f\x7f\0\0\x7f\x7f"s);
    const uLong checksum = crc32(0, reinterpret_cast<const Bytef*>(&png[12]), 17);
    for (int i = 0; i < 4; ++i) png[29 + i] = static_cast<char>(checksum >> (24 - 8 * i));
    std::string jpeg = io::encode_jpeg(fill({1, 1, 3}, 1));
    jpeg.replace(jpeg.find("\xff\xc0") + 5, 4, "\x7f\x7f\x7f\x7f");
    const std::string bmp =
        "BM\0\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\x7f\x7f\0\0\x7f\x7f\0\0\1\0\x18\0"s + std::string(28, '\0');
    const std::string gif =
        "GIF89a\x7f\x7f\x7f\x7f\x80\0\0\0\0\0\xff\xff\xff\x2c\0\0\0\0\x7f\x7f\x7f\x7f\0\2\2\x44\1\0\x3b"s;
    for (const std::string& bytes : {png, jpeg, bmp, gif}) {
      EXPECT_TRUE(throws([&] { io::decode_image(bytes); }, "image_pixels")) << bytes.size();
    }
  });
}

TEST(Refusal, OfAnEndlessLoop) {
  expect_under_caps([] {
    set_limit(&Limits::loop_iterations, 1000);
    // Each round makes a megabyte, so keeping the rounds would pass the cap.
    EXPECT_TRUE(throws([] { graph_of(kFrameLoop).predict({zeros({1 << 18})}); }, "loop_iterations"));
  });
}

}  // namespace
}  // namespace weft::test
