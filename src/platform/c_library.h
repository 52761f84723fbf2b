// What only some C libraries have.
#pragma once

#include <cmath>
#include <cstdlib>

namespace weft::platform {

/// On POSIX systems `std::lgamma` writes its sign to a global, which threads would race on.
inline double log_gamma(double x) {
#if defined(_WIN32) || defined(__APPLE__)
  return std::lgamma(x);
#else
  int sign = 0;
  return lgamma_r(x, &sign);
#endif
}

/// Calls `Handler` when the process exits. Only glibc tells the status, and elsewhere it counts as 0.
template <void (*Handler)(int status)>
void at_exit() {
#ifdef __GLIBC__
  on_exit([](int status, void*) { Handler(status); }, nullptr);
#else
  std::atexit([] { Handler(0); });
#endif
}

}  // namespace weft::platform
