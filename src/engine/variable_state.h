#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "core/tensor_type.h"
#include "weft/variable.h"

namespace weft {

/// What the copies of a `Variable` share. `load` and `store` reach the real value even while the thread is tracing.
struct VariableState : std::enable_shared_from_this<VariableState> {
  static VariableState& of(const Variable& variable);

  Tensor load();
  void store(Tensor next);

  /// Lets this thread overwrite the value, if `loaded` is the only other handle to it. Other threads then wait in
  /// `load` until `end_loan`.
  bool lend(const Tensor& loaded);
  void end_loan();

  std::string name;
  TensorType type;
  std::atomic<bool> trainable;

 private:
  std::mutex mutex_;
  Tensor value_;
  std::thread::id borrower_;
  std::condition_variable loan_ended_;
  int waiting_ = 0;
};

/// While this lives, the thread's assignments show only to itself. Without `commit` they are dropped.
class AssignmentBatch {
 public:
  AssignmentBatch();
  AssignmentBatch(const AssignmentBatch&) = delete;
  AssignmentBatch& operator=(const AssignmentBatch&) = delete;
  ~AssignmentBatch();

  /// Computes all the new values in one job and, if that succeeds, gives them to the variables.
  void commit();

 private:
  friend struct VariableState;

  AssignmentBatch* outer_;
  std::vector<std::shared_ptr<VariableState>> variables_;
  Tensors values_;
  std::unordered_map<const VariableState*, std::size_t> positions_;
};

/// While this lives, some variables stand on this thread for tensors that another front end owns, also in a trace.
class VariableBindings {
 public:
  VariableBindings();
  VariableBindings(const VariableBindings&) = delete;
  VariableBindings& operator=(const VariableBindings&) = delete;
  ~VariableBindings();

  void bind(const Variable& variable, Tensor value);
  /// Null unless it is bound. An assignment replaces the value.
  Tensor* find(const Variable& variable);

 private:
  VariableBindings* outer_;
  std::unordered_map<const void*, Tensor> values_;
};

}  // namespace weft
