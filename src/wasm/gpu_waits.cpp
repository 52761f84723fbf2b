// Jobs and reads that leave the waiting for the GPU to JavaScript. js/src/wasm/gpu_transfers.ts is the other side.
#include "wasm/gpu_waits.h"

#include <optional>

#include "backend/gpu/web/memory.h"
#include "capi/context.h"
#include "core/value_on_device.h"
#include "engine/evaluate.h"
#include "engine/replay.h"
#include "wasm/guarded.h"

namespace weft::wasm {
namespace {

constexpr int kMostCheapAttempts = 32;
constexpr int kMostAttemptsInVain = 16;

/// What JavaScript has to fetch. No buffer has the id 0.
struct Wanted {
  gpu::BufferId buffer = 0;
  std::uint32_t bytes = 0;
};

struct Wait {
  /// The job that `replay` is for.
  std::uint64_t ticket = 0;
  std::optional<Replay> replay;
  std::shared_ptr<const gpu::GpuMemory> memory;
  /// Attempts in a row that did not take what had been fetched for them.
  int attempts_in_vain = 0;
};

const Wait* wait_in_hand = nullptr;

/// False if the work stopped to wait for a value on the GPU.
template <class Work>
bool attempt(Wait& wait, std::uint64_t ticket, Wanted& wanted, Work work) {
  if (std::exchange(wait.ticket, ticket) != ticket || !wait.replay) wait.replay.emplace();
  const Replay::Attempt scope(*wait.replay);
  wait_in_hand = &wait;
  try {
    work();
    return true;
  } catch (const ValueOnDevice& missing) {
    wait.replay->undo_effects();
    wait.attempts_in_vain = wait.memory != nullptr && wait.memory->has_arrived() ? wait.attempts_in_vain + 1 : 0;
    wait.memory = std::static_pointer_cast<const gpu::GpuMemory>(missing.memory);
    wanted = {wait.memory->id(), wait.memory->bytes()};
    return false;
  }
}

}  // namespace

bool can_await() { return Replay::current() != nullptr && wait_in_hand->attempts_in_vain < kMostAttemptsInVain; }
bool prefers_to_await() { return can_await() && Replay::current()->attempts() <= kMostCheapAttempts; }

WEFT_EXPORT(weft_begin_wait) int weft_begin_wait(weft_context* context, Wait** wait) {
  return guarded(*context, [&] { *wait = new Wait; });
}

WEFT_EXPORT(weft_end_wait) void weft_end_wait(Wait* wait) { delete wait; }

/// `weft_drain`, until it has to wait for the GPU.
WEFT_EXPORT(weft_try_drain) int weft_try_drain(weft_context* context, Wait* wait, double ticket, Wanted* wanted) {
  return guarded(*context, [&] {
    *wanted = {};
    capi::JobQueue& jobs = context->jobs;
    const std::uint64_t last = std::min(static_cast<std::uint64_t>(ticket), jobs.last_ticket());
    for (std::uint64_t next = jobs.finished() + 1; next <= last; ++next) {
      if (!attempt(*wait, next, *wanted, [&] { jobs.drain(static_cast<double>(next)); })) return;
    }
  });
}

/// Computes a tensor and brings it to the host, until it has to wait for the GPU.
WEFT_EXPORT(weft_try_fetch)
int weft_try_fetch(weft_context* context, Wait* wait, std::uint32_t handle, Wanted* wanted) {
  return guarded(*context, [&] {
    *wanted = {};
    const Tensor& tensor = context->handles.tensor(handle);
    attempt(*wait, 0, *wanted, [&] {
      evaluate(std::span(&tensor, 1), {.store_held = false});
      if (const Buffer& buffer = *buffer_of(tensor); buffer.source() == nullptr) buffer.read_once();
    });
  });
}

/// Gives the place for the bytes that the last attempt wanted.
WEFT_EXPORT(weft_expect_bytes) int weft_expect_bytes(weft_context* context, Wait* wait, void** place) {
  return guarded(*context, [&] { *place = wait->memory->make_room_for_arrival(); });
}

}  // namespace weft::wasm
