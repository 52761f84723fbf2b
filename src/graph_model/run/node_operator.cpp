#include "graph_model/run/node_operator.h"

#include "graph_model/run/interpreter.h"

namespace weft::tf {
namespace {

void add_attr(Fingerprint& fingerprint, const Attr& attr) {
  // Such as `_class`: notes for TensorFlow's own runtime, which no op reads.
  if (attr.name.starts_with('_')) return;
  runner::add_text(fingerprint, attr.name);
  fingerprint.add(std::ssize(attr.ints))
      .add(attr.ints)
      .add_bytes(attr.floats.data(), std::span(attr.floats).size_bytes());
  fingerprint.add(std::ssize(attr.strings)).add(std::ssize(attr.shapes));
  for (const std::string& text : attr.strings) runner::add_text(fingerprint, text);
  for (const PartialShape& shape : attr.shapes) {
    fingerprint.add(shape ? shape->rank() : -1);
    for (const std::int64_t size : shape.value_or(Shape{})) fingerprint.add(size);
  }
  if (attr.tensor.defined()) runner::add_tensor(fingerprint, attr.tensor);
}

}  // namespace

Values NodeOperator::run(runner::Interpreter& interpreter, Values& inputs) const {
  return static_cast<Interpreter&>(interpreter).run_node(node_, op_, inputs);
}

void NodeOperator::add_to(Fingerprint& fingerprint) const {
  runner::add_text(fingerprint, node_.op);
  // A program's own op is told the node's name.
  if (const RegisteredOps own = registered_ops(); own != nullptr && own->contains(node_.op)) {
    runner::add_text(fingerprint, node_.name);
  }
  // Files list attributes in any order.
  std::map<std::string_view, const Attr*> attrs;
  for (const Attr& attr : node_.attrs) attrs.emplace(attr.name, &attr);
  for (const auto& [name, attr] : attrs) add_attr(fingerprint, *attr);
}

}  // namespace weft::tf
