// Opens ONNX models.
#pragma once

#include "runner/dataflow_model.h"
#include "weft/onnx.h"

namespace weft::onnx {

/// Whether the name ends in ".onnx", or is that of a folder with a `model.onnx` and no `model.json`.
bool is_model_url(std::string_view url);

/// As `load_onnx_model` and `onnx_model_from_bytes`, but these also give a model that has obstacles.
std::shared_ptr<runner::DataflowModel> read_model(std::string_view url, const io::LoadOptions& options);
std::shared_ptr<runner::DataflowModel> model_from_bytes(std::string_view bytes,
                                                        const OnnxExternalData& external_data = {});

}  // namespace weft::onnx
