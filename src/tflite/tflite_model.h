// Opens a TFLite model.
#pragma once

#include <memory>
#include <string_view>

#include "runner/dataflow_model.h"

namespace weft::tflite {

/// By its extension.
bool is_model_url(std::string_view url);
/// By the identifier near its start.
bool is_model(std::string_view bytes);
/// A model that holds what weft lacks is returned too, and its overview lists that.
std::shared_ptr<runner::DataflowModel> read_model(std::string_view url, const io::LoadOptions& options);
/// The same from a file's contents, which the model does not refer to afterwards.
std::shared_ptr<runner::DataflowModel> model_from_bytes(std::string_view bytes);

}  // namespace weft::tflite
