#pragma once

#include <string>
#include <string_view>

namespace weft::tf {

/// Takes the standard and the URL alphabet, with or without padding, as protobuf's JSON does.
std::string decode_base64(std::string_view text);
std::string encode_base64(std::string_view bytes);

}  // namespace weft::tf
