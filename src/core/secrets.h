#pragma once

#include <string>
#include <string_view>

namespace weft {

/// The length of the "user:password@" at the start of what follows a URL's "://". People type passwords with slashes,
/// question marks and spaces in them, so where no valid port follows the colon, this reaches to the line's last '@'.
std::size_t userinfo_length(std::string_view after_scheme);

/// The text without the user names, passwords and queries of the HTTP URLs in it. A query often holds a token.
std::string without_secrets(std::string_view text);

}  // namespace weft
