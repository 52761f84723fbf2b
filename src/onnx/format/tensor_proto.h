#pragma once

#include "io/protobuf.h"
#include "onnx/format/model_proto.h"

namespace weft::onnx {

TensorProto parse_tensor(io::Message message, WeightFiles& files);
/// A SparseTensorProto, as a dense tensor.
TensorProto parse_sparse_tensor(io::Message message, WeightFiles& files);
/// A StringStringEntryProto.
std::pair<std::string, std::string> parse_entry(const io::Message& field);

}  // namespace weft::onnx
