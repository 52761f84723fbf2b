// Makes the graph runner's graph of a TFLite model.
#pragma once

#include <memory>

#include "runner/dataflow_model.h"
#include "tflite/format/model_def.h"

namespace weft::tflite {

/// The model's inputs and outputs are those of the signature "serving_default", or else of the first. Those of another
/// signature are named "KEY/NAME".
runner::ModelDefinition import_model(std::shared_ptr<const ModelDef> model);

}  // namespace weft::tflite
