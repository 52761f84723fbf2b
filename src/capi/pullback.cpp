#include "capi/pullback.h"

#include "core/check.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"

namespace weft::capi {

constexpr Check kCheckPullback{"gradient"};

Pullback::Pullback(const Pullback* earlier)
    : tape_(earlier->tape_),
      sources_(earlier->sources_),
      source_types_(earlier->source_types_),
      recorder_(std::in_place, tape_) {}

Tensor Pullback::watch(const Tensor& source) {
  const bool has_gradient = autodiff::is_differentiable(source.dtype());
  Tensor alias = has_gradient ? record({Prim::Reshape, type_of(source)}, {source}) : source;
  sources_.push_back(has_gradient ? recorder_->watch(alias) : -1);
  source_types_.push_back({source.shape(), has_gradient ? source.dtype() : DType::Float32});
  return alias;
}

void Pullback::close(const Tensors& results) {
  kCheckPullback(recorder_.has_value(), "the pass has ended already");
  for (const Tensor& result : results) {
    results_.push_back(recorder_->find(result));
    result_types_.push_back(type_of(result));
  }
  recorder_.reset();
}

Tensors Pullback::pull_along(autodiff::Tape tape, Tensors gradients) const {
  kCheckPullback(!recorder_.has_value(), "the pass has not ended");
  kCheckPullback(gradients.size() == results_.size(), "got {} gradients for {} results", gradients.size(),
                 results_.size());
  for (std::size_t i = 0; i < results_.size(); ++i) {
    if (results_[i] < 0) continue;
    const auto& [shape, dtype] = result_types_[i];
    kCheckPullback(gradients[i].shape() == shape, "dy has shape {}, but the result has {}", gradients[i].shape(),
                   shape);
    if (gradients[i].dtype() != dtype) gradients[i] = cast(gradients[i], dtype);
  }
  Tensors found = autodiff::backward(std::move(tape), results_, gradients, sources_);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!found[i].defined()) found[i] = zeros(source_types_[i].shape, source_types_[i].dtype);
  }
  return found;
}

}  // namespace weft::capi
