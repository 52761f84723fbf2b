// Debian builds libjpeg.a and libpng.a for executables, so they reach `stderr` by an offset that a shared library
// cannot have. The linker's --wrap=stderr points them at this copy, which lies inside the library.
#include <cstdio>

extern "C" {
extern std::FILE* __real_stderr;
[[gnu::visibility("hidden")]] std::FILE* __wrap_stderr = __real_stderr;
}
