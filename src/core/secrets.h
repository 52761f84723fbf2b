#pragma once

#include <string>
#include <string_view>

namespace weft {

/// An HTTP URL up to its query. Anything else is given back whole.
std::string_view without_query(std::string_view url);

/// The text without the user names, passwords and queries of the HTTP URLs in it. A query often holds a token.
std::string without_secrets(std::string_view text);

}  // namespace weft
