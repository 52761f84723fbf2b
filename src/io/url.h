// Where a model or file is: a path, or a URL.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weft::io {

/// What comes before "://", in lower case. Empty for a path.
std::string scheme_of(std::string_view url);
bool is_http(std::string_view url);
/// The path that a plain path or a file:// URL stands for.
std::optional<std::string> local_path(std::string_view url);
/// The file `name` in the folder of the file `url`. An HTTP URL keeps its query.
std::string sibling(std::string_view url, std::string_view name);

}  // namespace weft::io
