// The encodings in which editors and shells save text. Windows PowerShell writes UTF-16.
#pragma once

#include <string>
#include <string_view>

#include "core/check.h"

namespace weft::io {

/// Whether text is in UTF-16 or UTF-32, by its byte-order mark or the zeros among its first four bytes.
bool is_wide_text(std::string_view start);

/// The text in UTF-8, without a byte-order mark. It lies in `storage` if it had to be transcoded.
std::string_view as_utf8(std::string_view text, std::string& storage, const Check& check);

}  // namespace weft::io
