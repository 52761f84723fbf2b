#include "weft/c_api.h"

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "engine/adaptive_plan.h"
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

const Words kAbsent = {int{WEFT_ABSENT}, 0};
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
  void trace(double function, const std::function<double(double)>& body) {
    const Words opened = call("OpenTrace", {vector_argument(write(0)), object_argument(function)});
    const double trace = opened.at(1);
    const Words no_weights = {int{WEFT_NUMBERS}, 0};
    const Words output = vector_argument(body(opened.at(5)));
    EXPECT_FALSE(call("CloseTrace", {output, object_argument(trace), object_argument(function), no_weights}).empty());
    EXPECT_EQ(weft_release(context(), static_cast<std::uint32_t>(trace)), 0);
  }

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
  const double function = call("MakeFunction", {kAbsent}).at(1);
  EXPECT_EQ(call("CallTraced", {vector_argument(write(0)), object_argument(function)}).size(), 1);
  trace(function, [&](double input) { return square(square(input)); });
  EXPECT_EQ(read(call("CallTraced", {vector_argument(write(3)), object_argument(function)}).at(1)),
            Floats(kLength, 81));
}

TEST_F(CApi, ANewTraceThatDiffersOnlyInValuesKeepsItsPlan) {
  const double function = call("MakeFunction", {kAbsent}).at(1);
  const auto scaled_by = [&](float factor) {
    call("ForgetTraces", {object_argument(function)});
    const Words constant = vector_argument(write(factor));
    trace(function, [&](double input) { return call("Multiply", {vector_argument(input), constant}).at(1); });
    return read(call("CallTraced", {vector_argument(write(3)), object_argument(function)}).at(1));
  };
  EXPECT_EQ(scaled_by(1), Floats(kLength, 3));
  EXPECT_EQ(scaled_by(2), Floats(kLength, 6));
  const std::int64_t plans = plans_so_far();
  for (const float factor : {3.0F, 4.0F, 5.0F}) EXPECT_EQ(scaled_by(factor), Floats(kLength, 3 * factor));
  EXPECT_EQ(plans_so_far(), plans);
}

TEST_F(CApi, AKernelGivesTheGradientOfEachInputEvenIfTheyAreOne) {
  const Words x = vector_argument(write(3));
  const Words results = call("Sub", {x, x, vector_argument(write(2)), {int{WEFT_NUMBERS}, 2, 0, 1}});
  EXPECT_EQ(read(results.at(1)), Floats(kLength, 2));
  EXPECT_EQ(read(results.at(6)), Floats(kLength, -2));
}

}  // namespace
}  // namespace weft
