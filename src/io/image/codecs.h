// One reader for each picture format, and the two writers. A reader may give the channels that its file has.
#pragma once

#include <csetjmp>
#include <string>
#include <string_view>

#include "io/image/pixels.h"
#include "weft/image_io.h"

namespace weft::io {

Pixels read_jpeg(std::string_view bytes, const DecodeImageOptions& options, const Check& check);
Pixels read_png(std::string_view bytes, const DecodeImageOptions& options, const Check& check);
Pixels read_bmp(std::string_view bytes, const DecodeImageOptions& options, const Check& check);
Pixels read_gif(std::string_view bytes, const DecodeImageOptions& options, const Check& check);

std::string write_jpeg(const Pixels& pixels, const JpegOptions& options, const Check& check);
std::string write_png(const Pixels& pixels, int compression, const Check& check);

/// libjpeg and libpng report errors with longjmp. This is false if `calls` did so.
/// The jump skips destructors, so `calls` must hold nothing that has one.
template <class Calls>
bool completes(std::jmp_buf& jump, Calls calls) {
  if (setjmp(jump) != 0) return false;
  calls();
  return true;
}

}  // namespace weft::io
