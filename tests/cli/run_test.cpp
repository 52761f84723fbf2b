#include "cli/command.h"
#include "weft/image_io.h"

namespace weft::test {
namespace {

class RunCommand : public Command {
 protected:
  RunCommand() {
    save_graph("sum", placeholder("a", "[-1, 3]") + "," + placeholder("b", "[-1, 3]") + R"(,
      {"name": "total", "op": "AddV2", "input": ["a", "b"]}, {"name": "square", "op": "Square", "input": ["total"]})");
    io::save_tensor(tensor({1.0F, 3.0F, 2.0F}, {1, 3}), dir / "a.npy");
    dir.write("b.json", "[[10, 20, -30]]");
  }

  /// A model that gives back its one input.
  void save_echo(const std::string& shape, const std::string& type = "DT_FLOAT") const {
    save_graph("echo", placeholder("x", shape, type) + R"(, {"name": "y", "op": "Identity", "input": ["x"]})");
  }
};

TEST_F(RunCommand, WritesEachOutputInOrder) {
  ASSERT_TRUE(
      prints("run sum/model.json --input a=a.npy --input b=b.json --output square --output total --out-dir o/p"));
  EXPECT_TRUE(has_values(tensor_in("o/p/0.npy"), {1, 3}, {121, 529, 784}));
  EXPECT_TRUE(has_values(tensor_in("o/p/1.npy"), {1, 3}, {11, 23, -28}));
}

TEST_F(RunCommand, PrintsASummaryAndFeedsAnyNode) {
  EXPECT_TRUE(prints("run --input total=a.npy sum --threads 1 --device reference",
                     {"square: float32 [1,3]  min 1  max 9  mean 4.66667"}));
}

TEST_F(RunCommand, OneInputNeedsNoName) {
  save_echo("[-1]", "DT_STRING");
  dir.write("k=v.json", R"(["a", "é"])");
  ASSERT_TRUE(prints("run echo --input k=v.json --out-dir o"));
  EXPECT_EQ(text_in("o/0.json"), "[\"a\",\"é\"]\n");
  save_echo("[1, 3]");
  EXPECT_TRUE(prints("run echo --input /dev/stdin < a.npy", {"max 3"}));
}

TEST_F(RunCommand, ListsTheTopClasses) {
  save_echo("[-1, 3]");
  EXPECT_TRUE(prints("run echo -i a.npy --top 2", {"  3.0000  class 1\n  2.0000  class 2\n"}));
  for (const char* labels : {"ant\nbig bee\ncat", "\uFEFFant\r\nbig bee \r\n\r\ncat\r\n\r\n", "ant\rbig bee\rcat\r",
                             R"(["ant", "big bee", "cat"])", R"({"2": ["n3", "cat"], "0": "ant", "1": "big bee"})"}) {
    dir.write("labels", labels);
    EXPECT_TRUE(
        prints("run echo -i a.npy --top 9 --labels labels", {"big bee (1)\n  2.0000  cat (2)\n  1.0000  ant (0)\n"}));
  }
  dir.write("bytes.json", "[[3, 200, 7]]");
  save_graph("bytes", placeholder("x", "[1, 3]", "DT_UINT8") + R"(, {"name": "y", "op": "Identity", "input": ["x"]})");
  EXPECT_TRUE(prints("run bytes -i bytes.json --top 1", {"200.0000  class 1\n"}));
  dir.write("labels", "name\nant\nbee\ncat\n");
  EXPECT_TRUE(fails("run echo -i a.npy --labels labels", 1, {"labels has 4 labels", "[1,3]"}));
}

TEST_F(RunCommand, FitsAPictureToTheInput) {
  io::save_image(tensor({0, 0, 0, 255, 51, 102, 255, 51, 102, 0, 0, 0}, {1, 4, 3}), dir / "p.png");
  const struct {
    const char* shape;
    const char* type;
    std::string options;
    Shape result;
    std::vector<double> values;
  } cases[] = {
      {"[-1, 1, 2, 3]", "DT_FLOAT", "", {1, 1, 2, 3}, {0.5, 0.1, 0.2, 0.5, 0.1, 0.2}},
      {"[1, -1, -1, 3]",
       "DT_FLOAT",
       "--resize 2x1 --crop --scale 2/255 --offset -1",
       {1, 1, 2, 3},
       {1, -0.6, -0.2, 1, -0.6, -0.2}},
      {"[1, 1, 1, 3]", "DT_INT32", "--crop", {1, 1, 1, 3}, {255, 51, 102}},
      {"[1, 1, 1, 3]", "DT_INT8", "--crop", {1, 1, 1, 3}, {127, -77, -26}},
      {"[1, 1, 1, 3]", "DT_UINT8", "--crop --scale 2", {1, 1, 1, 3}, {255, 102, 204}},
      {"[-1, -1, 1]", "DT_FLOAT", "--scale 1", {1, 4, 1}, {0, 118, 118, 0}},
  };
  for (const auto& row : cases) {
    save_echo(row.shape, row.type);
    ASSERT_TRUE(prints("run echo -i p.png --out-dir o " + row.options));
    EXPECT_TRUE(has_values(tensor_in("o/0.npy"), row.result, row.values)) << row.shape;
  }
  save_echo("[-1, 10]");
  EXPECT_TRUE(fails("run echo -i p.png", 1, {"p.png is a picture, but input 'x' takes float32 [?,10]"}));
}

TEST_F(RunCommand, SavesAnOutputAsAPicture) {
  const Tensor picture = random_tensor({6, 7, 3}, 1, 0, 256, DType::Int32);
  io::save_image(picture, dir / "p.png");
  for (const char* shape : {"[1, 6, 7, 3]", "[-1, 3, 6, 7]"}) {
    save_echo(shape);
    for (const std::string options : {"", "--scale 1", "--scale 2/255 --offset -1", "--scale 2 --image-range 0,510"}) {
      ASSERT_TRUE(prints("run echo -i p.png --image out.png " + options));
      EXPECT_TRUE(is_close(io::load_image(dir / "out.png"), picture, 0)) << shape << options;
    }
  }
  EXPECT_TRUE(
      prints("run echo -i p.png --scale 0 --offset 1 --show", {"\x1b[38;2;255;255;255;48;2;255;255;255m\u2580"}));
  EXPECT_TRUE(fails("run sum -i total=a.npy --image out.png", 1, {"no output has the shape of a picture", "[1,3]"}));
}

TEST_F(RunCommand, BadUsageExitsWith2) {
  const std::pair<std::string, std::vector<std::string>> cases[] = {
      {"", {"a command is missing", "inspect"}},
      {"walk", {"walk"}},
      {"rnu m", {"unknown command 'rnu'", "run, inspect"}},
      {"run", {"MODEL", "weft run --help"}},
      {"run sum --colour red", {"--colour"}},
      {"run sum", {"--input is missing", "a (float32 [?,3]), b (float32 [?,3])"}},
      {"run sum -i a.npy", {"needs NAME=", "a (", "b ("}},
      {"run sum -i c=a.npy", {"'c'", "a, b"}},
      {"run sum -i a=a.npy -i a=a.npy", {"given twice"}},
      {"run sum -i total=a.npy --threads 0", {"--threads", "above 0"}},
      {"run sum -i total=a.npy --precision fp8", {"float32"}},
      {"run sum -i total=a.npy --device abacus", {"abacus", "cpu"}},
      {"run sum -i total=a.npy --resize big", {"--resize"}},
      {"run sum -i total=a.npy --scale 1/0", {"--scale"}},
  };
  for (const auto& [arguments, parts] : cases) EXPECT_TRUE(fails(arguments, 2, parts));
}

TEST_F(RunCommand, BadDataExitsWith1AndWritesNothing) {
  dir.write("wide.json", "[[1, 2, 3, 4]]");
  dir.write("notes.txt", "hello");
  save_graph("loop", R"({"name": "p", "op": "Neg", "input": ["q"]}, {"name": "q", "op": "Neg", "input": ["p"]})");
  const std::pair<std::string, std::vector<std::string>> cases[] = {
      {"nowhere -i a.npy", {"nowhere", "No such file"}},
      {"sum -i a=a.npy -i b=none.npy", {"none.npy", "No such file"}},
      {"sum -i a=a.npy -i b=wide.json", {"'b'", "[1,4]", ",3]"}},
      {"sum -i a=a.npy -i b=notes.txt", {"notes.txt: this is not a .npy file"}},
      {"sum -i a=a.npy", {"missing: b"}},
      {"sum -i total=a.npy -o cube", {"cube"}},
      {"loop -o p", {"cycle"}},
  };
  for (const auto& [arguments, parts] : cases) EXPECT_TRUE(fails("run --out-dir o " + arguments, 1, parts));
  EXPECT_FALSE(exists("o"));
  EXPECT_TRUE(fails("run sum -i total=a.npy > /dev/full", 1, {"cannot write to standard output"}));
}

TEST_F(RunCommand, InspectListsAllThatIsUnsupported) {
  save_graph("odd", placeholder("x", "[-1, 3]") + R"(, {"name": "p", "op": "Frobnicate", "input": ["x"]},
    {"name": "q\u001b[2J", "op": "Teleport", "input": ["p"]})");
  EXPECT_TRUE(
      prints("inspect odd", {"x  float32 [?,3]", "1  Placeholder", "q\\x1b[2J", "Unsupported: Frobnicate, Teleport"}));
  EXPECT_EQ(Json::parse(weft("inspect odd --json").out)["inputs"].dump(),
            R"([{"name":"x","dtype":"float32","shape":[-1,3]}])");
}

TEST_F(RunCommand, InspectShowsThePlan) {
  EXPECT_TRUE(prints("inspect --plan sum", {"Add", "[1,3]"}));
  EXPECT_TRUE(prints("inspect sum --plan=dot --shape a=7,3 --shape b=7x3", {"digraph", "[7,3]"}));
  save_echo("[1, -1]");
  EXPECT_TRUE(fails("inspect echo --plan", 2, {"--shape x=SIZE"}));
}

TEST_F(RunCommand, BenchReportsTimesAndKernels) {
  const Json result = Json::parse(weft("bench sum -i a=a.npy -i b=b.json --threads 1 --runs 4 --json --profile").out);
  for (const char* key : {"load_ms", "first_ms", "median_ms", "peak_memory_bytes"})
    EXPECT_GT(result.get_number(key), 0) << key;
  EXPECT_EQ(result.get_int("runs"), 4);
  EXPECT_EQ(result.get_int("threads"), 1);
  EXPECT_TRUE(contains(result["kernels"].at(0).get_string("name"), {"Add"}));
  EXPECT_TRUE(prints("bench sum --seconds 0.01 --profile --trace t.json", {"median", "GFLOP/s"}));
  EXPECT_TRUE(contains(text_in("t.json"), {"Add"}));
}

TEST_F(RunCommand, ExplainsItself) {
  EXPECT_TRUE(prints("--help", {"run", "inspect", "bench", "train", "convert", "models", "devices"}));
  EXPECT_TRUE(prints("run --help", {"--out-dir", "Examples:"}));
  EXPECT_TRUE(prints("--version", {"weft "}));
  EXPECT_TRUE(prints("devices", {"cpu", "default"}));
}

}  // namespace
}  // namespace weft::test
