// TensorFlow's files are protobuf messages.
#pragma once

#include "graph_model/format/data_type.h"
#include "io/protobuf.h"

namespace weft::tf {

using io::Message;
using io::take_varint;

/// Reads a TensorShapeProto.
PartialShape shape_from_proto(Message proto);

}  // namespace weft::tf
