#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace weft::io {

enum class ImageFormat : std::uint8_t { Jpeg, Png, Bmp, Gif };

/// The format that the first bytes announce, if weft reads it.
std::optional<ImageFormat> image_format(std::string_view bytes);

}  // namespace weft::io
