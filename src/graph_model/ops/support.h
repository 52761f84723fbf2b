// Which of TensorFlow's attributes and types the built-in ops honour. It is judged from the node alone, so that a
// model can be inspected without being run.
#pragma once

#include "graph_model/run/op_table.h"

namespace weft::tf {

/// Whether an op may leave the attribute unread, whatever its value.
bool is_harmless(std::string_view op, std::string_view attribute);

/// Each reason why a node of a built-in op cannot run, such as "attribute 'T' has the unsupported type DT_VARIANT".
std::vector<std::string> refusals_of(const NodeDef& node, const BuiltinOp& op);

}  // namespace weft::tf
