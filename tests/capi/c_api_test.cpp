#include "weft/c_api.h"

#include <gtest/gtest.h>

#include <memory>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "weft/engine.h"

namespace weft {
namespace {

using Words = std::vector<double>;
using Floats = std::vector<float>;

constexpr std::size_t kLength = 1000;  // Long enough that results are not computed at the call.

std::uint32_t row_named(const std::string& name) {
  std::istringstream table(weft_table());
  std::uint32_t row = 0;
  for (std::string line; std::getline(table, line) && line.find(';' + name + ';') == std::string::npos;) ++row;
  return row;
}

Words vector_argument(double handle) { return {int{WEFT_TENSORS}, 3, handle, 1, kLength}; }
Words object_argument(double handle) { return {int{WEFT_OBJECT}, 1, handle}; }

class CApi : public ::testing::Test {
 protected:
  weft_context* context() { return context_.get(); }

  double write(float value) {
    const Floats values(kLength, value);
    const double size = kLength;
    std::uint32_t handle = 0;
    EXPECT_EQ(weft_write(context(), WEFT_FLOAT32, {&size, 1}, {values.data(), kLength * sizeof(float)}, &handle), 0);
    return handle;
  }
  Floats read(double handle) {
    weft_bytes bytes{};
    EXPECT_EQ(weft_read(context(), static_cast<std::uint32_t>(handle), &bytes), 0) << weft_error(context());
    const auto* first = static_cast<const float*>(bytes.data);
    return {first, first + bytes.size / sizeof(float)};
  }
  /// Empty on failure.
  Words call(const std::string& name, std::initializer_list<Words> arguments) {
    Words words;
    for (const Words& argument : arguments) words.insert(words.end(), argument.begin(), argument.end());
    weft_words results{};
    if (weft_call(context(), row_named(name), {words.data(), words.size()}, &results) != 0) return {};
    return {results.data, results.data + results.size};
  }
  double square(double handle) { return call("Square", {vector_argument(handle)}).at(1); }

 private:
  std::unique_ptr<weft_context, void (*)(weft_context*)> context_{weft_create(), weft_destroy};
};

TEST_F(CApi, AKernelRecordsAndDescribesItsResult) {
  const Words results = call("Add", {vector_argument(write(1)), vector_argument(write(2))});
  EXPECT_EQ(results, (Words{0, results.at(1), int{WEFT_FLOAT32}, 1, 1, kLength}));
  EXPECT_EQ(read(results[1]), Floats(kLength, 3));
}

TEST_F(CApi, AFailureLeavesAMessage) {
  EXPECT_EQ(call("Square", {vector_argument(7)}), Words());
  EXPECT_STREQ(weft_error(context()), "handle 7 names nothing");
  EXPECT_NE(weft_release(nullptr, 0), 0);
}

TEST_F(CApi, AFlushComputesWhatIsHeldWhenItIsDrained) {
  const double inner = square(write(2));
  const double outer = square(inner);
  ASSERT_EQ(weft_release(context(), static_cast<std::uint32_t>(inner)), 0);
  const std::int64_t before = memory().buffers;
  double ticket = 0;
  ASSERT_EQ(weft_flush(context(), &ticket), 0);
  EXPECT_EQ(memory().buffers, before);
  std::thread other(weft_drain, context(), ticket);
  weft_drain(context(), ticket);
  other.join();
  const auto read_again = [&] {
    EXPECT_EQ(read(outer), Floats(kLength, 16));
    return Tensors();
  };
  EXPECT_TRUE(profile(read_again).kernels.empty());
}

TEST_F(CApi, ATaskGivesItsResultsAfterItsJob) {
  const Words argument = vector_argument(write(3));
  std::uint32_t task = 0;
  double ticket = 0;
  ASSERT_EQ(weft_call_later(context(), row_named("Square"), {argument.data(), argument.size()}, &task, &ticket), 0);
  EXPECT_EQ(call("FinishTask", {object_argument(task)}), Words());
  weft_drain(context(), ticket);
  EXPECT_EQ(read(call("FinishTask", {object_argument(task)}).at(1)), Floats(kLength, 9));
}

TEST_F(CApi, ATracedFunctionRunsOnOtherValues) {
  Words traced;
  std::function<void(double)> body = [&](double input) { traced = vector_argument(square(square(input))); };
  std::pair user{&body, &traced};
  const weft_tracer tracer = [](void* data, weft_words inputs, weft_words* outputs) {
    const auto [run, words] = *static_cast<decltype(user)*>(data);
    (*run)(inputs.data[1]);
    *outputs = {words->data(), words->size()};
    return 0;
  };
  const double function = call("MakeFunction", {}).at(1);
  Words example = vector_argument(write(0));
  const Words which = object_argument(function);
  EXPECT_EQ(call("CallTraced", {example, which}).size(), 1);
  example.insert(example.end(), which.begin(), which.end());
  weft_words results{};
  ASSERT_EQ(weft_trace(context(), {example.data(), example.size()}, tracer, &user, &results), 0);
  EXPECT_EQ(read(call("CallTraced", {vector_argument(write(3)), object_argument(function)}).at(1)),
            Floats(kLength, 81));
}

}  // namespace
}  // namespace weft
