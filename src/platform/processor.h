#pragma once

namespace weft::platform {

/// The instructions that both the processor and the system support.
struct Processor {
  bool sse42 = false;
  /// With FMA, BMI2 and F16C.
  bool avx2 = false;
  bool avx_vnni = false;
  /// F, VL, DQ, BW and CD.
  bool avx512 = false;
  bool avx512_vnni = false;
  bool avx512_bf16 = false;
  bool neon_dot = false;
};

const Processor& processor();

}  // namespace weft::platform
