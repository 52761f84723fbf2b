#include "runner/operator.h"

#include "core/node.h"
#include "runner/tensor_values.h"

namespace weft::runner {
namespace {

class ConstantOperator final : public Operator {
 public:
  ConstantOperator(std::string name, Value value) : name_(std::move(name)), value_(std::move(value)) {}

  Values run(Interpreter&, Values&) const override { return {value_}; }
  std::string_view name() const override { return name_; }
  std::string_view type() const override { return "Constant"; }
  void add_to(Fingerprint& fingerprint) const override {
    fingerprint.add(reinterpret_cast<std::intptr_t>(value_.handle.get()));
    if (value_.tensor.defined()) add_tensor(fingerprint, value_.tensor);
  }

 private:
  const std::string name_;
  const Value value_;
};

}  // namespace

OperatorPtr constant_operator(std::string name, Value value) {
  if (value.tensor.defined()) mark_as_weight(value.tensor);
  return std::make_shared<ConstantOperator>(std::move(name), std::move(value));
}

void add_text(Fingerprint& fingerprint, std::string_view text) { fingerprint.add_bytes(text.data(), text.size()); }

void add_type(Fingerprint& fingerprint, const Tensor& value) {
  fingerprint.add(static_cast<std::int64_t>(value.dtype())).add(value.rank());
  for (const std::int64_t size : value.shape()) fingerprint.add(size);
}

void add_tensor(Fingerprint& fingerprint, const Tensor& value) {
  add_type(fingerprint, value);
  const Node& node = Node::of(value);
  if (node.is_stored() && node.dtype() != DType::String) {
    fingerprint.add(node.buffer()->fingerprint());
  } else {
    fingerprint.add(reinterpret_cast<std::intptr_t>(&node));
  }
}

}  // namespace weft::runner
