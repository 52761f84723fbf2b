// Finds where the classifier of a model of any format begins, from the ops that it records.
#include <algorithm>
#include <unordered_map>

#include "core/check.h"
#include "engine/record.h"
#include "model_loader/picture_features.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

/// Whether a sample has several positions and several channels. Positions may have been merged into the first axis.
bool has_positions(const Tensor& x, std::int64_t batch) {
  return x.rank() > 1 && x.size() / batch > *std::max_element(x.shape().begin() + 1, x.shape().end());
}

class FeatureFinder final : public RecordListener {
 public:
  explicit FeatureFinder(const Tensor& pictures) : batch_(pictures.dim(0)) {
    values_[&Node::of(pictures)] = {pictures};
  }

  /// What the last feature map on the way to `output` was reduced to. Undefined if `output` is a feature map.
  Tensor features_behind(const Tensor& output) const {
    const auto found = values_.find(&Node::of(output));
    if (found == values_.end()) fail("the model's output does not depend on the picture");
    return found->second.features;
  }

  void on_record(const Operation&, std::span<const Tensor> inputs, const Tensor& output) override {
    const Value* source = nullptr;
    for (const Tensor& x : inputs) {
      const auto found = values_.find(&Node::of(x));
      if (found != values_.end() && (source == nullptr || x.size() > source->tensor.size())) source = &found->second;
    }
    if (source == nullptr) return;
    const Tensor features = source->features.defined() ? source->features : output;
    values_[&Node::of(output)] = {output, has_positions(output, batch_) ? Tensor() : features};
  }

  void on_variable_read(const Variable&, const Tensor&) override {}

 private:
  struct Value {
    /// Holding it keeps its address from being used again.
    Tensor tensor;
    Tensor features = {};
  };

  const std::int64_t batch_;
  std::unordered_map<const Node*, Value> values_;
};

}  // namespace

Tensor picture_features(const Model& model, const Tensor& pictures, const std::string& output) {
  const std::vector<TensorInfo> inputs = model.inputs();
  const Check check{"picture_features"};
  check(inputs.size() == 1, "the model must take one input, but takes {}", inputs.size());
  check(pictures.rank() >= 3, "a batch of pictures has 3 or 4 axes, got {}", pictures.shape());
  const std::int64_t batch = pictures.dim(0);
  Tensor x;
  {
    FeatureFinder finder(pictures);
    x = model.execute({{inputs[0].name, pictures}}, {output.empty() ? model.outputs().at(0).name : output})[0];
    if (output.empty() && finder.features_behind(x).defined()) x = finder.features_behind(x);
  }
  x = cast(x, DType::Float32);
  if (!has_positions(x, batch)) return reshape(x, {batch, -1});
  const bool channels_first = pictures.rank() == 4 && x.rank() == 4 && pictures.dim(3) > 4;
  return channels_first ? mean(x, {2, 3}) : mean(reshape(x, {batch, -1, x.dim(-1)}), 1);
}

}  // namespace weft
