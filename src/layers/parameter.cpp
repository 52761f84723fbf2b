#include "layers/layer_state.h"
#include "weft/ops/math.h"

namespace weft {

Variable Parameter::State::variable() const {
  const std::lock_guard lock(mutex_);
  return variable_;
}

void Parameter::State::store(const Tensor& value) {
  const std::lock_guard lock(mutex_);
  if (!variable_.defined()) {
    variable_ = Variable(value, {.trainable = is_trained(), .name = full_name});
    return;
  }
  Check{full_name}(value.shape() == variable_.shape(), "the weight has shape {}, but was given a value of shape {}",
                   variable_.shape(), value.shape());
  variable_.assign(value);
}

Variable Parameter::State::variable_of_shape(const Shape& shape) {
  const std::lock_guard lock(mutex_);
  if (!variable_.defined()) {
    const Tensor value = cast(Initializer::from_json(initializer)(shape), dtype);
    variable_ = Variable(finish != nullptr ? finish(value) : value, {.trainable = is_trained(), .name = full_name});
  }
  layer_impl::require(variable_.shape() == shape, "weight {} has shape {}, but this input needs one of shape {}",
                      full_name, variable_.shape(), shape);
  return variable_;
}

void Parameter::State::set_frozen(bool frozen) {
  const std::lock_guard lock(mutex_);
  frozen_ = frozen;
  if (variable_.defined()) variable_.set_trainable(is_trained());
}

Tensor Parameter::operator()(const Shape& shape) const {
  return state_ ? state_->variable_of_shape(shape).value() : Tensor();
}

void Parameter::assign(const Tensor& value) const {
  Check{"Parameter::assign"}(state_ != nullptr, "there is no weight");
  state_->store(value);
}

}  // namespace weft
