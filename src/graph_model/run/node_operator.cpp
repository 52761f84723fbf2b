#include "graph_model/run/node_operator.h"

#include "graph_model/run/interpreter.h"

namespace weft::tf {
namespace {

void add_attr(Fingerprint& print, const Attr& attr) {
  // Such as `_class`: notes for TensorFlow's own runtime, which no op reads.
  if (attr.name.starts_with('_')) return;
  runner::add_text(print, attr.name);
  print.add(std::ssize(attr.ints)).add(attr.ints).add_bytes(attr.floats.data(), std::span(attr.floats).size_bytes());
  print.add(std::ssize(attr.strings)).add(std::ssize(attr.shapes));
  for (const std::string& text : attr.strings) runner::add_text(print, text);
  for (const PartialShape& shape : attr.shapes) {
    print.add(shape ? shape->rank() : -1);
    for (const std::int64_t size : shape.value_or(Shape{})) print.add(size);
  }
  if (attr.tensor.defined()) runner::add_tensor(print, attr.tensor);
}

}  // namespace

Values NodeOperator::run(runner::Interpreter& interpreter, Values& inputs) const {
  return static_cast<Interpreter&>(interpreter).run_node(node_, op_, inputs);
}

void NodeOperator::add_to(Fingerprint& print) const {
  runner::add_text(print, node_.op);
  // A program's own op is told the node's name.
  if (const RegisteredOps own = registered_ops(); own != nullptr && own->contains(node_.op)) {
    runner::add_text(print, node_.name);
  }
  // Files list attributes in any order.
  std::map<std::string_view, const Attr*> attrs;
  for (const Attr& attr : node_.attrs) attrs.emplace(attr.name, &attr);
  for (const auto& [name, attr] : attrs) add_attr(print, *attr);
}

}  // namespace weft::tf
