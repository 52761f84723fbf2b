#include "tflite/node_operator.h"

#include "tflite/ops/quantization.h"
#include "weft/ops/math.h"

namespace weft::tflite {
namespace {

template <class T>
void add_list(Fingerprint& fingerprint, const std::vector<T>& values) {
  fingerprint.add(std::ssize(values));
  if (!values.empty()) fingerprint.add_bytes(values.data(), values.size() * sizeof(T));
}

void add_form(Fingerprint& fingerprint, const TensorDef& tensor) {
  fingerprint.add(static_cast<std::int64_t>(tensor.dtype)).add(tensor.quantization.axis).add(tensor.shape.rank());
  add_list(fingerprint, tensor.quantization.scales);
  add_list(fingerprint, tensor.quantization.zero_points);
}

class NodeOperator final : public runner::Operator {
 public:
  NodeOperator(std::shared_ptr<const ModelDef> model, BoundNode node)
      : model_(std::move(model)), node_(std::move(node)) {}

  runner::Values run(runner::Interpreter& interpreter, runner::Values& inputs) const override {
    return OpCall(node_, inputs, interpreter).run();
  }
  /// Nodes have no names, so that of the first result serves.
  std::string_view name() const override {
    return node_.def.outputs.empty() ? type() : node_.graph.tensors[node_.def.outputs[0]].name;
  }
  std::string_view type() const override { return node_.def.op; }

  void add_to(Fingerprint& fingerprint) const override {
    const OperatorDef& def = node_.def;
    runner::add_text(fingerprint, def.op);
    runner::add_text(fingerprint, def.custom_options);
    fingerprint.add(def.version).add(std::ssize(def.outputs));
    for (const Option& option : def.options) {
      runner::add_text(fingerprint, option.name);
      add_list(fingerprint, option.numbers);
    }
    for (const std::vector<int>* side : {&def.inputs, &def.outputs}) {
      for (const int tensor : *side) {
        if (tensor != kNoTensor) add_form(fingerprint, node_.graph.tensors[tensor]);
      }
    }
  }

 private:
  std::shared_ptr<const ModelDef> model_;
  BoundNode node_;
};

class PortOperator final : public runner::Operator {
 public:
  PortOperator(std::shared_ptr<const ModelDef> model, const TensorDef& tensor, bool is_input)
      : model_(std::move(model)), tensor_(tensor), is_input_(is_input) {}

  runner::Values run(runner::Interpreter&, runner::Values& inputs) const override {
    const Tensor& x = inputs[0].tensor;
    return {is_input_ ? levels_from_stored(x, tensor_) : cast(stored_from_levels(x, tensor_), tensor_.dtype)};
  }
  std::string_view name() const override { return tensor_.name; }
  std::string_view type() const override { return is_input_ ? "input" : "output"; }
  void add_to(Fingerprint& fingerprint) const override {
    runner::add_text(fingerprint, type());
    add_form(fingerprint, tensor_);
  }

 private:
  std::shared_ptr<const ModelDef> model_;
  const TensorDef& tensor_;
  bool is_input_;
};

}  // namespace

runner::OperatorPtr node_operator(std::shared_ptr<const ModelDef> model, BoundNode node) {
  return std::make_shared<NodeOperator>(std::move(model), std::move(node));
}

runner::OperatorPtr input_operator(std::shared_ptr<const ModelDef> model, const TensorDef& tensor) {
  return std::make_shared<PortOperator>(std::move(model), tensor, true);
}

runner::OperatorPtr output_operator(std::shared_ptr<const ModelDef> model, const TensorDef& tensor) {
  return std::make_shared<PortOperator>(std::move(model), tensor, false);
}

}  // namespace weft::tflite
