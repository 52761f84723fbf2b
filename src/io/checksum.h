#pragma once

#include <cstdint>
#include <string_view>

namespace weft::io {

/// CRC-32C, rotated and offset as TensorFlow's checkpoints and TFRecords store it.
std::uint32_t masked_crc32c(std::string_view bytes);

}  // namespace weft::io
