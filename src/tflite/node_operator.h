// TFLite's nodes, as the graph runner calls them.
#pragma once

#include <memory>

#include "runner/operator.h"
#include "tflite/ops/op_call.h"

namespace weft::tflite {

/// `model` holds what the other argument refers to.
runner::OperatorPtr node_operator(std::shared_ptr<const ModelDef> model, BoundNode node);
/// These convert between what a caller gives or gets for a tensor, and the form that ops compute on.
runner::OperatorPtr input_operator(std::shared_ptr<const ModelDef> model, const TensorDef& tensor);
runner::OperatorPtr output_operator(std::shared_ptr<const ModelDef> model, const TensorDef& tensor);

}  // namespace weft::tflite
