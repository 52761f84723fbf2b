#include "distributed/mpi_transport.h"

#include "core/check.h"

#ifdef WEFT_HAS_MPI
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "platform/shared_library.h"

namespace weft::distributed {
namespace {

struct OpenMpi {
  const platform::SharedLibrary library{"libmpi.so.40", "cannot load Open MPI", platform::SharedLibrary::Scope::Global};

#define WEFT_MPI_FUNCTION(name) const decltype(&MPI_##name) name = library.find<decltype(&MPI_##name)>("MPI_" #name)
  WEFT_MPI_FUNCTION(Initialized);
  WEFT_MPI_FUNCTION(Init_thread);
  WEFT_MPI_FUNCTION(Query_thread);
  WEFT_MPI_FUNCTION(Finalized);
  WEFT_MPI_FUNCTION(Finalize);
  WEFT_MPI_FUNCTION(Comm_size);
  WEFT_MPI_FUNCTION(Comm_rank);
  WEFT_MPI_FUNCTION(Comm_dup);
  WEFT_MPI_FUNCTION(Comm_set_errhandler);
  WEFT_MPI_FUNCTION(Error_string);
  WEFT_MPI_FUNCTION(Iallreduce);
  WEFT_MPI_FUNCTION(Bcast);
  WEFT_MPI_FUNCTION(Test);
  WEFT_MPI_FUNCTION(Wait);
#undef WEFT_MPI_FUNCTION

  // Open MPI's constants are the addresses of these objects.
  MPI_Comm world = library.find<MPI_Comm>("ompi_mpi_comm_world");
  MPI_Errhandler return_errors = library.find<MPI_Errhandler>("ompi_mpi_errors_return");
  MPI_Datatype float32 = library.find<MPI_Datatype>("ompi_mpi_float");
  MPI_Datatype int32 = library.find<MPI_Datatype>("ompi_mpi_int32_t");
  MPI_Datatype byte = library.find<MPI_Datatype>("ompi_mpi_byte");
  MPI_Op sum = library.find<MPI_Op>("ompi_mpi_op_sum");
  MPI_Op max = library.find<MPI_Op>("ompi_mpi_op_max");
  MPI_Op min = library.find<MPI_Op>("ompi_mpi_op_min");
};

/// MPI only moves data while some thread is inside an MPI call, so a progress thread polls while the caller computes.
/// That thread sleeps between polls, because a rank that is bound to one core shares the core with it.
class OpenMpiTransport final : public MpiTransport {
 public:
  OpenMpiTransport() {
    int started = 0;
    int threading = 0;
    check(mpi_.Initialized(&started));
    started_here_ = started == 0;
    check(started_here_ ? mpi_.Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading)
                        : mpi_.Query_thread(&threading));
    int count = 0;
    int number = 0;
    check(mpi_.Comm_size(mpi_.world, &count));
    check(mpi_.Comm_rank(mpi_.world, &number));
    if (count != size() || number != rank()) {
      fail("the launcher made this rank {} of {}, but to Open MPI it is rank {} of {}. Use Open MPI's own mpirun",
           rank(), size(), number, count);
    }
    // A communicator of our own keeps clear of a program's own use of MPI.
    check(mpi_.Comm_dup(mpi_.world, &ranks_));
    check(mpi_.Comm_set_errhandler(ranks_, mpi_.return_errors));
    // The object lives to the end of the process.
    if (threading >= MPI_THREAD_SERIALIZED) std::thread([this] { drive_transfers(); }).detach();
  }

  Transfer start_all_reduce(const BufferPtr& values, DType dtype, Reduction reduction) override {
    const std::size_t count = values->bytes() / sizeof(float);
    Check{"all_reduce"}(count <= INT_MAX, "MPI takes at most {} elements, got {}", INT_MAX, count);
    MPI_Op op = reduction == Reduction::Sum ? mpi_.sum : reduction == Reduction::Max ? mpi_.max : mpi_.min;
    const std::lock_guard lock(mutex_);
    const auto request = requests_.insert(requests_.end(), {values, Buffer::allocate(values->bytes())});
    check(mpi_.Iallreduce(values->data(), request->result->data(), static_cast<int>(count),
                          dtype == DType::Float32 ? mpi_.float32 : mpi_.int32, op, ranks_, &request->handle));
    if (values->bytes() >= kBytesWorthDriving) started_.notify_one();
    return [this, request] { return finish(request); };
  }

  BufferPtr broadcast(const BufferPtr& values, int root) override {
    BufferPtr result = rank() == root ? values : Buffer::allocate(values->bytes());
    const std::lock_guard lock(mutex_);
    for (std::size_t done = 0; done < values->bytes(); done += INT_MAX) {
      const auto count = static_cast<int>(std::min<std::size_t>(values->bytes() - done, INT_MAX));
      check(mpi_.Bcast(result->data<char>() + done, count, mpi_.byte, root, ranks_));
    }
    return result;
  }

  bool is_usable() const override {
    const std::lock_guard lock(mutex_);
    int closed = 0;
    return requests_.empty() && mpi_.Finalized(&closed) == MPI_SUCCESS && closed == 0;
  }

  void close() override {
    const std::lock_guard lock(mutex_);
    if (started_here_) mpi_.Finalize();
  }

 private:
  static constexpr std::size_t kBytesWorthDriving = 4096;
  static constexpr std::chrono::microseconds kPause{200};

  struct Request {
    BufferPtr values;
    BufferPtr result;
    MPI_Request handle = nullptr;
    int done = 0;
    int status = MPI_SUCCESS;
  };

  void check(int status) const {
    if (status == MPI_SUCCESS) return;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    mpi_.Error_string(status, text, &length);
    fail("rank {} lost touch with the others: {}", rank(), text);
  }

  BufferPtr finish(std::list<Request>::iterator request) {
    const std::lock_guard lock(mutex_);
    check(request->status);
    if (request->done == 0) check(mpi_.Wait(&request->handle, MPI_STATUS_IGNORE));
    BufferPtr result = std::move(request->result);
    requests_.erase(request);
    return result;
  }

  [[noreturn]] void drive_transfers() {
    const auto is_under_way = [](const Request& request) { return request.done == 0 && request.status == MPI_SUCCESS; };
    for (;; std::this_thread::sleep_for(kPause)) {
      std::unique_lock lock(mutex_);
      started_.wait(lock, [&] { return std::any_of(requests_.begin(), requests_.end(), is_under_way); });
      for (Request& request : requests_) {
        if (is_under_way(request)) request.status = mpi_.Test(&request.handle, &request.done, MPI_STATUS_IGNORE);
      }
    }
  }

  const OpenMpi mpi_;
  MPI_Comm ranks_ = nullptr;
  bool started_here_ = false;
  /// Guards `requests_`, and lets one thread at a time into MPI.
  mutable std::mutex mutex_;
  std::condition_variable started_;
  std::list<Request> requests_;
};

}  // namespace

MpiTransport& MpiTransport::open() { return *new OpenMpiTransport(); }

}  // namespace weft::distributed

#else

weft::distributed::MpiTransport& weft::distributed::MpiTransport::open() {
  fail("this program was started as one of several ranks, but weft was built without Open MPI's header");
}

#endif
