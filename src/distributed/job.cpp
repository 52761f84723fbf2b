#include "distributed/job.h"

#include <algorithm>
#include <thread>

#include "core/check.h"
#include "distributed/launcher.h"
#include "distributed/mpi_transport.h"
#include "distributed/nccl_transport.h"
#include "platform/c_library.h"
#include "weft/engine.h"

namespace weft::distributed {
namespace {

class OneRank final : public Transport {
 public:
  Transfer start_all_reduce(const BufferPtr& values, DType, Reduction) override {
    return [values] { return values; };
  }
  BufferPtr broadcast(const BufferPtr& values, int) override { return values; }
};

/// What the ranks exchange before each collective, by an all-reduce that takes the maximum of each field. The maximum
/// of the inverted fingerprints gives their minimum, so one exchange shows whether all are equal.
struct Handshake {
  /// One more than the number of a rank that is ending.
  std::int32_t leaving = 0;
  std::int32_t fingerprint = 0;
  std::int32_t inverted_fingerprint = 0;
  std::int32_t value = 0;
};

Handshake shake_hands(Transport& transport, Handshake own) {
  const Transfer answer = transport.start_all_reduce(Buffer::copy_of(&own, sizeof own), DType::Int32, Reduction::Max);
  return *answer()->data<Handshake>();
}

constinit bool some_rank_has_left = false;
constinit MpiTransport* joined = nullptr;

/// A rank that fails exits without MPI_Finalize, which makes mpirun stop the others.
void leave_job(int exit_status) noexcept {
  MpiTransport& mpi = *joined;
  if (exit_status != 0 || !mpi.is_usable()) return;
  try {
    if (!some_rank_has_left) shake_hands(mpi, {.leaving = rank() + 1});
    mpi.close();
  } catch (const Error&) {
    return;  // The others are gone already.
  }
}

/// mpirun gives each rank a whole socket once there are more than two, so by default they would fight over its cores.
void share_cores() {
  Flags settings = flags();
  if (settings.threads != 0) return;
  settings.threads =
      std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / launch().local_size, 1, thread_count());
  set_flags(settings);
}

Transport& join_job() {
  if (size() == 1) return *new OneRank();
  if (!launch().suits_open_mpi) {
    fail(
        "{} started {} processes, which weft cannot connect into one job. Use Open MPI's mpirun, or srun --mpi=pmix. "
        "If each is meant to work alone, set WEFT_DISTRIBUTED=0",
        launch().launcher, size());
  }
  joined = &MpiTransport::open();
  platform::at_exit<leave_job>();
  share_cores();
  return *joined;
}

std::int32_t checked_handshake(std::string_view action, std::string_view detail, std::int32_t value) {
  if (size() == 1) return value;
  const Check check{action};
  check(!some_rank_has_left, "a rank has left the job");
  const std::hash<std::string_view> hash;
  const auto fingerprint = static_cast<std::int32_t>(hash(action) * 31 + hash(detail));
  const Handshake all = shake_hands(host_transport(), {0, fingerprint, ~fingerprint, value});
  some_rank_has_left = all.leaving > 0;
  check(!some_rank_has_left, "rank {} has ended, but rank {} still has work for all ranks", all.leaving - 1, rank());
  check(all.fingerprint == ~all.inverted_fingerprint,
        "the ranks are out of step: rank {} is here{}{}, and another is not. All must run the same on the same data",
        rank(), detail.empty() ? "" : " with ", detail);
  return all.value;
}

}  // namespace

Transport& host_transport() {
  static Transport& transport = join_job();
  return transport;
}

Transport& tensor_transport() {
  if (size() == 1 || backend() != "cuda") return host_transport();
  // NCCL wants a GPU for each rank. Where it cannot be used, the tensors go through host memory.
  static Transport& transport =
      largest_of_all("starting NCCL", !nccl_is_usable()) == 0 ? open_nccl(host_transport()) : host_transport();
  return transport;
}

void require_agreement(std::string_view action, std::string_view detail) { checked_handshake(action, detail, 0); }

std::int32_t largest_of_all(std::string_view action, std::int32_t value) {
  return checked_handshake(action, {}, value);
}

std::string broadcast_bytes(std::string_view bytes) {
  require_agreement("broadcast");
  Transport& transport = host_transport();
  const std::uint64_t own_length = bytes.size();
  const auto length = *transport.broadcast(Buffer::copy_of(&own_length, sizeof own_length), 0)->data<std::uint64_t>();
  const BufferPtr received =
      transport.broadcast(rank() == 0 ? Buffer::copy_of(bytes.data(), length) : Buffer::allocate(length), 0);
  return {received->data<char>(), length};
}

}  // namespace weft::distributed
