// Where a model or file is: a path, or a URL.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/secrets.h"

namespace weft::io {

/// What comes before "://", in lower case. Empty for a path.
std::string scheme_of(std::string_view url);
/// What comes after "://".
std::string_view after_scheme(std::string_view url);
bool is_http(std::string_view url);
/// The path that a plain path or a file:// URL stands for.
std::optional<std::string> local_path(std::string_view url);
/// The file `name` in the folder of the file `url`. An HTTP URL keeps its query.
std::string sibling(std::string_view url, std::string_view name);
/// The scheme, host and port of an HTTP URL. Empty for anything else.
std::string origin_of(std::string_view url);
/// The address of the model.json behind a model's page on TF Hub or Kaggle. Any other URL is given back.
std::string hub_model_url(std::string_view url);

/// Escapes the bytes that `keep` does not accept.
std::string percent_encode(std::string_view text, bool (*keep)(unsigned char));
std::string percent_decode(std::string_view text);
/// Whether the name ends in `extension`, such as ".json", in any letter case.
bool has_extension(std::string_view url, std::string_view extension);

}  // namespace weft::io
