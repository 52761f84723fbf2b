// Models kept by name: in this process under memory://, and on disk under store://.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/packed_model.h"

namespace weft::io {

/// Throws if there is no such model.
std::shared_ptr<const PackedModel> memory_model(std::string_view url);
ModelInfo keep_in_memory(PackedModel model, std::string_view url);

/// The folder for a store:// URL.
std::string store_path(std::string_view url);
/// The same, but throws if there is no such model.
std::string existing_store_path(std::string_view url);

/// The folder behind store://NAME: `WEFT_STORE`, or weft/models in the user's data folder.
std::string store_folder();

}  // namespace weft::io
