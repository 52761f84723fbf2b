#include "platform/child_process.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "platform/machine.h"
#include "support/harness.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kChildBytes = 64 << 20;

void misbehave_as_asked(std::string_view input, const platform::ToParent& write) {
  platform::limit_this_process(1, kChildBytes);
  if (input == "crash") std::abort();
  if (input == "sleep") pause();
  for (std::atomic<int> turns = 0; input == "spin";) ++turns;
  write(input == "grow" ? std::string(2 * kChildBytes, 'a')
                        : std::string(input) + *platform::environment("TEST_CHILD"));
}

[[gnu::constructor(101)]] void be_the_child() {
  if (platform::environment("TEST_CHILD")) platform::serve_parent(misbehave_as_asked);
}

/// Up to its end, or until it has so many bytes.
std::string output_of(std::string_view input, std::size_t bytes) {
  platform::ChildProcess child({{"TEST_CHILD", "!"}}, input, 1);
  std::string output(bytes, '\0');
  std::size_t done = 0;
  for (std::optional<std::size_t> count; done < bytes && count != 0; done += count.value_or(0)) {
    count = child.read(&output[done], bytes - done, 1s);
  }
  return output.substr(0, done);
}

TEST(ChildProcess, Answers) {
  const std::string longer_than_a_socket_holds(1 << 20, 'a');
  EXPECT_TRUE(output_of(longer_than_a_socket_holds, (1 << 20) + 1) == longer_than_a_socket_holds + "!");
}

TEST(ChildProcess, EndsOnACrashOrARunaway) {
  for (const char* fault : {"crash", "spin", "grow"}) EXPECT_EQ(output_of(fault, 1), "") << fault;
}

TEST(ChildProcess, IsEndedWhenItStaysSilent) {
  char byte = 0;
  EXPECT_EQ(platform::ChildProcess({{"TEST_CHILD", "!"}}, "sleep", 1).read(&byte, 1, 10ms), std::nullopt);
}

}  // namespace
}  // namespace weft::test
