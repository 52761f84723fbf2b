// From a parsed file to a graph of the runner.
#pragma once

#include "onnx/format/model_proto.h"
#include "runner/dataflow_model.h"

namespace weft::onnx {

/// Inlines the model's functions, and binds each node to its op. What weft lacks becomes an obstacle of the result, and
/// a graph that is not valid throws.
runner::ModelDefinition import_model(const ModelProto& model);

}  // namespace weft::onnx
