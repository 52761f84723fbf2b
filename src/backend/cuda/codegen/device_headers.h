// The text of the files in ../device, which the build embeds.
#pragma once

namespace weft::cuda::header {

extern const char* const kAttention;
extern const char* const kAttentionTiles;
extern const char* const kCommon;
extern const char* const kCopy;
extern const char* const kDecoding;
extern const char* const kFastMath;
extern const char* const kIndexing;
extern const char* const kProduct;
extern const char* const kRecurrence;
extern const char* const kReductions;
extern const char* const kRowPasses;
extern const char* const kWindows;

}  // namespace weft::cuda::header
