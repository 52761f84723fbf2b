// The tensors and objects that a context's user holds.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "weft/tensor.h"

namespace weft::capi {

/// Whatever a handle can name that is not a tensor.
struct Object {
  virtual ~Object() = default;
};
using ObjectPtr = std::shared_ptr<Object>;

class Handles {
 public:
  std::uint32_t add(Tensor tensor);
  std::uint32_t add(ObjectPtr object);
  /// These throw for a handle that names nothing, or the other kind.
  const Tensor& tensor(double handle) const;
  const ObjectPtr& object(double handle) const;
  void release(std::uint32_t handle);

  /// The held tensors that are still to be computed and that no earlier call has given. They come oldest first, so
  /// that the steps of a loop give equal graphs, whichever handles they got.
  Tensors take_pending();

 private:
  struct Slot {
    Tensor tensor;
    ObjectPtr object;
    /// Tells apart the values that have had this handle. 0 if the slot is free.
    std::uint64_t serial = 0;
  };
  struct Unflushed {
    std::uint32_t handle;
    std::uint64_t serial;
  };

  std::uint32_t claim();
  const Slot& slot(double handle) const;
  void drop_computed_and_released();

  std::vector<Slot> slots_;
  std::vector<std::uint32_t> free_;
  std::vector<Unflushed> unflushed_;
  std::uint64_t next_serial_ = 1;
};

}  // namespace weft::capi
