#include "capi/handles.h"

#include "core/check.h"
#include "engine/record.h"

namespace weft::capi {

std::uint32_t Handles::claim() {
  if (free_.empty()) {
    slots_.emplace_back();
    free_.push_back(static_cast<std::uint32_t>(slots_.size() - 1));
  }
  const std::uint32_t handle = free_.back();
  free_.pop_back();
  slots_[handle].serial = next_serial_++;
  return handle;
}

std::uint32_t Handles::add(Tensor tensor) {
  const bool pending = !Node::of(tensor).is_stored() && !is_traced(tensor);
  const std::uint32_t handle = claim();
  slots_[handle].tensor = std::move(tensor);
  if (pending) {
    if (unflushed_.size() > 2 * slots_.size()) drop_computed_and_released();
    unflushed_.push_back({handle, slots_[handle].serial});
  }
  return handle;
}

std::uint32_t Handles::add(ObjectPtr object) {
  const std::uint32_t handle = claim();
  slots_[handle].object = std::move(object);
  return handle;
}

const Handles::Slot& Handles::slot(double handle) const {
  if (handle >= 0 && handle < static_cast<double>(slots_.size())) {
    const Slot& found = slots_[static_cast<std::size_t>(handle)];
    if (found.serial != 0) return found;
  }
  fail("handle {} names nothing", handle);
}

const Tensor& Handles::tensor(double handle) const {
  const Tensor& found = slot(handle).tensor;
  if (!found.defined()) fail("handle {} is not a tensor", handle);
  return found;
}

const ObjectPtr& Handles::object(double handle) const {
  const ObjectPtr& found = slot(handle).object;
  if (!found) fail("handle {} is a tensor", handle);
  return found;
}

void Handles::release(std::uint32_t handle) {
  slot(handle);
  free_.push_back(handle);
  slots_[handle] = {};
}

void Handles::drop_computed_and_released() {
  std::erase_if(unflushed_, [&](const Unflushed& entry) {
    const Slot& held = slots_[entry.handle];
    return held.serial != entry.serial || Node::of(held.tensor).is_stored();
  });
}

Tensors Handles::take_pending() {
  drop_computed_and_released();
  Tensors pending;
  pending.reserve(unflushed_.size());
  for (const Unflushed& entry : unflushed_) pending.push_back(slots_[entry.handle].tensor);
  unflushed_.clear();
  return pending;
}

}  // namespace weft::capi
