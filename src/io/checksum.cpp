#include "io/checksum.h"

#include <bit>

// crcutil's portable code is all in its headers, so nothing has to be linked.
#define CRCUTIL_USE_ASM 0
#include <crcutil/generic_crc.h>

namespace weft::io {

std::uint32_t masked_crc32c(std::string_view bytes) {
  using Word = crcutil::uint64;
  constexpr int kInterleavedWords = 4;
  constexpr Word kCastagnoliPolynomial = 0x82F63B78;
  constexpr std::uint32_t kMaskOffset = 0xA282EAD8;
  static const crcutil::GenericCrc<Word, Word, Word, kInterleavedWords> crc32c(kCastagnoliPolynomial, /*degree=*/32,
                                                                               /*canonical=*/true);
  return std::rotr(static_cast<std::uint32_t>(crc32c.CrcDefault(bytes.data(), bytes.size(), 0)), 15) + kMaskOffset;
}

}  // namespace weft::io
