#include <mutex>
#include <random>

#include "engine/loop_trace.h"
#include "engine/random_scope.h"
#include "engine/record.h"
#include "engine/replay.h"
#include "engine/thread_state.h"
#include "engine/trace.h"

namespace weft {
namespace {

constinit std::mutex random_mutex;
constinit thread_local RandomState* own_stream = nullptr;

RandomState& global_random_state() {
  static RandomState state = [] {
    std::random_device entropy;
    return RandomState{std::uint64_t{entropy()} << 32 | entropy()};
  }();
  return state;
}

// The output function of SplitMix64.
std::uint64_t scramble(std::uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

Tensor key_at(RandomState state) {
  const std::uint64_t first = scramble(scramble(state.seed) + state.counter);
  const std::uint64_t words[] = {first, scramble(first ^ state.seed)};
  return tensor(words, 4, DType::Int32, {4});
}

}  // namespace

RandomState random_state() {
  const std::lock_guard lock(random_mutex);
  return global_random_state();
}

void set_random_state(RandomState state) {
  const std::lock_guard lock(random_mutex);
  global_random_state() = state;
}

RandomScope::RandomScope(RandomState& stream) : outer_(std::exchange(own_stream, &stream)) {}
RandomScope::~RandomScope() { own_stream = outer_; }
bool RandomScope::is_open() { return own_stream != nullptr; }

Tensor draw_random_key() {
  if (own_stream != nullptr) return key_at({own_stream->seed, own_stream->counter++});
  const auto draw = [] {
    const std::lock_guard lock(random_mutex);
    RandomState& state = global_random_state();
    return key_at({state.seed, state.counter++});
  };
  return Replay::current() != nullptr ? Replay::current()->random_key(draw) : draw();
}

Tensor next_random_key() {
  LoopTrace::refuse_in_step("draw random numbers");
  return thread_state.trace != nullptr ? thread_state.trace->random_key() : draw_random_key();
}

// The global stream never reaches this counter, so an op with a seed does not repeat that stream's values after
// `set_seed` with the same number.
Tensor random_key(std::uint64_t seed) { return key_at({seed, ~std::uint64_t{0}}); }

}  // namespace weft
