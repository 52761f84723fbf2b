#include "layers/keras_file/child_process.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "support/harness.h"

namespace weft::test {
namespace {

using layer_impl::Channel;
using layer_impl::ChildProcess;

constexpr layer_impl::ChildOptions kSmallChild{.cpu_seconds = 1, .memory_bytes = 64 << 20, .failure = "it broke"};

TEST(ChildProcess, Answers) {
  ChildProcess child(kSmallChild, [](Channel& parent) { parent.send_text(parent.receive_text() + "!"); });
  const std::string longer_than_a_socket_holds(1 << 20, 'a');
  child.channel().send_text(longer_than_a_socket_holds);
  EXPECT_TRUE(child.channel().receive_text() == longer_than_a_socket_holds + "!");
}

TEST(ChildProcess, TurnsACrashOrARunawayIntoAnError) {
  void (*const faults[])(Channel&) = {
      [](Channel&) { std::abort(); },
      [](Channel&) {
        for (std::atomic<int> turns = 0;;) ++turns;
      },
      [](Channel& parent) { parent.send_text(std::string(2 * kSmallChild.memory_bytes, 'a')); },
  };
  for (const auto& fault : faults) {
    EXPECT_TRUE(throws([&] { ChildProcess(kSmallChild, fault).channel().receive_text(); }, "it broke"))
        << &fault - faults;
  }
}

TEST(ChildProcess, CanBeCancelled) {
  ChildProcess child(kSmallChild, [](Channel&) { pause(); });
  const std::atomic<bool> cancelled = true;
  const CancelScope scope(cancelled);
  EXPECT_TRUE(throws([&] { child.channel().receive_number(); }, "cancelled"));
}

}  // namespace
}  // namespace weft::test
