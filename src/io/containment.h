// Keeps what a model names inside the model's folder.
#pragma once

#include <string>
#include <string_view>

namespace weft::io {

/// Whether a relative path leads above where it starts, going by its text alone.
bool climbs_out(std::string_view relative);

/// Whether symbolic links take `path` out of the folder of `model_file`. They may lead to where the model file's own
/// link does, as in a download cache. `model_file` may be a folder with a slash at its end.
bool links_out(const std::string& path, const std::string& model_file);
/// Throws if `links_out`.
void refuse_link_out(const std::string& path, const std::string& model_file);

}  // namespace weft::io
