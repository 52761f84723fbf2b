// ONNX models. `load_model` also opens them, if the name ends in ".onnx".
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/model.h"

namespace weft {

/// A file of any name, a folder with a `model.onnx`, or a URL. External data must lie in the model's folder.
/// If the model needs ops, attributes or types that weft lacks, this throws and lists them all.
std::shared_ptr<Model> load_onnx_model(std::string_view url, const io::LoadOptions& options = {});

/// The contents of the files that hold a model's external data, by the names that the model has for them.
using OnnxExternalData = std::map<std::string, std::string_view>;
/// The same from memory, which the model does not refer to afterwards. It reads no file.
std::shared_ptr<Model> onnx_model_from_bytes(std::string_view bytes, const OnnxExternalData& external_data = {});

/// Sorted. Outside the standard domain, a name is like "com.microsoft.Gelu".
std::vector<std::string> onnx_op_names();

}  // namespace weft
