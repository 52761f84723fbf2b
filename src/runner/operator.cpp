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
  void add_to(Fingerprint& print) const override {
    print.add(reinterpret_cast<std::intptr_t>(value_.handle.get()));
    if (value_.tensor.defined()) add_tensor(print, value_.tensor);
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

void add_text(Fingerprint& print, std::string_view text) { print.add_bytes(text.data(), text.size()); }

void add_type(Fingerprint& print, const Tensor& value) {
  print.add(static_cast<std::int64_t>(value.dtype())).add(value.rank());
  for (const std::int64_t size : value.shape()) print.add(size);
}

void add_tensor(Fingerprint& print, const Tensor& value) {
  add_type(print, value);
  const Node& node = Node::of(value);
  if (node.is_stored() && node.dtype() != DType::String) {
    print.add(node.buffer()->fingerprint());
  } else {
    print.add(reinterpret_cast<std::intptr_t>(&node));
  }
}

}  // namespace weft::runner
