#include "graph_model/run/model_state.h"

#include <utility>

#include "core/check.h"
#include "engine/replay.h"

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
  Replay::note_effect([this, old = std::exchange(value_, next())] { value_ = old; });
}

std::string resource_name(const NodeDef& node) {
  constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  const auto text = [&](std::string_view name) {
    const Attr* attr = node.attr(name);
    return attr == nullptr || attr->strings.empty() ? std::string() : attr->strings[0];
  };
  const std::string shared = text("shared_name"), container = text("container");
  return (container.empty() ? "" : container + "/") + (shared.empty() || shared == kAnonymous ? node.name : shared);
}

std::shared_ptr<Handle> ModelState::resource(const std::string& name,
                                             const std::function<std::shared_ptr<Handle>()>& make) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Handle>& handle = resources_[name];
  if (handle == nullptr) handle = make();
  return handle;
}

void ModelState::rename(const std::string& from, const std::string& to) {
  const std::lock_guard lock(mutex_);
  const auto found = resources_.find(from);
  if (found != resources_.end() && resources_.emplace(to, found->second).second) old_names_.insert(from);
}

bool ModelState::is_filled(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = resources_.find(name);
  return found != resources_.end() && found->second->initialized();
}

NamedTensors ModelState::variables() const {
  const std::lock_guard lock(mutex_);
  NamedTensors found;
  for (const auto& [name, handle] : resources_) {
    const auto* variable = dynamic_cast<const VariableHandle*>(handle.get());
    if (variable != nullptr && variable->initialized() && !old_names_.contains(name))
      found.push_back({name, variable->read()});
  }
  return found;
}

}  // namespace weft::tf
