// A page cannot block for its GPU, and C++ cannot be suspended there. So a job that needs a value from the device gives
// up, and starts again once JavaScript has fetched it. The result of each plan run is memoized across the attempts, so
// the device does nothing twice, and each attempt gets further than the last.
#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "core/backend.h"
#include "weft/tensor.h"

namespace weft {

/// What the attempts at one job have done so far.
class Replay {
 public:
  /// Makes a replay this thread's.
  class Attempt {
   public:
    explicit Attempt(Replay& replay);
    Attempt(const Attempt&) = delete;
    Attempt& operator=(const Attempt&) = delete;
    ~Attempt();
  };

  /// Null outside an attempt.
  static Replay* current();
  /// Says how to take back a change of state, should the attempt give up.
  static void note_effect(std::function<void()> undo);
  /// Drops the undo log, for changes that the next attempt would not make again.
  static void keep_effects();
  /// Call it when an attempt has given up.
  void undo_effects();

  /// Runs a plan, unless an earlier attempt has run it on these inputs. The plan must come from `choose`, or be part of
  /// one that does.
  static void run(const Plan& plan, std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs,
                  const RunContext& context);

  int attempts() const { return attempts_; }
  /// An `AdaptivePlan` changes its plan from run to run, but every attempt must get the same one to find its memoized
  /// results. `chooser` is an id that is never reused.
  std::shared_ptr<const Plan> choose(std::uint64_t chooser, std::span<const BufferPtr> inputs,
                                     const std::function<std::shared_ptr<const Plan>()>& choose_anew);
  /// Each attempt draws the same keys.
  Tensor random_key(Tensor (*draw)());

 private:
  template <class Value>
  using Table = std::unordered_map<Fingerprint, Value, Fingerprint::Hash>;

  Fingerprint key_of(std::uint64_t subject, std::span<const BufferPtr> inputs) const;
  bool is_recording() const;

  /// Buffers with a lower id were there before the job.
  std::uint64_t first_buffer_ = Buffer::allocate(0)->id();
  int attempts_ = 0;
  Table<std::shared_ptr<const Plan>> plans_;
  Table<std::vector<BufferPtr>> results_;
  std::unordered_set<std::uint64_t> result_ids_;
  std::size_t result_bytes_ = 0;
  std::vector<std::function<void()>> undos_;
  Tensors random_keys_;
  std::size_t keys_drawn_ = 0;
};

}  // namespace weft
