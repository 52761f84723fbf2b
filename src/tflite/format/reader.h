// Reads a .tflite file, within `limits()`.
#pragma once

#include "tflite/format/model_bytes.h"
#include "tflite/format/model_def.h"

namespace weft::tflite {

/// Whether a file that starts so carries TFLite's identifier.
bool has_identifier(std::string_view head);

/// Throws if the file is damaged. What weft merely lacks is left as the `obstacle` of a tensor or an operator.
ModelDef read_model_def(ModelBytes& bytes);

}  // namespace weft::tflite
