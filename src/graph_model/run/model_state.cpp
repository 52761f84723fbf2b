#include "graph_model/run/model_state.h"

#include "core/check.h"
#include "engine/record.h"

namespace weft::tf {

bool VariableHandle::initialized() const {
  const std::lock_guard lock(mutex_);
  return value_.defined();
}

Tensor VariableHandle::read() const {
  const std::lock_guard lock(mutex_);
  if (!value_.defined())
    fail("variable '{}' has no value: the model was not frozen, or its checkpoint lacks it", name_);
  return value_;
}

void VariableHandle::assign(const std::function<Tensor()>& next) {
  const std::lock_guard lock(mutex_);
  Tensor value = next();
  buffer_of(value);  // A pending value would keep the inputs of every earlier call alive.
  value_ = std::move(value);
}

std::shared_ptr<Handle> ModelState::resource(const std::string& name,
                                             const std::function<std::shared_ptr<Handle>()>& make) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Handle>& handle = resources_[name];
  if (handle == nullptr) handle = make();
  return handle;
}

NamedTensors ModelState::variables() const {
  const std::lock_guard lock(mutex_);
  NamedTensors found;
  for (const auto& [name, handle] : resources_) {
    const auto* variable = dynamic_cast<const VariableHandle*>(handle.get());
    if (variable != nullptr && variable->initialized()) found.push_back({name, variable->read()});
  }
  return found;
}

}  // namespace weft::tf
