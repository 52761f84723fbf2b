// Debian builds its static libjpeg and libpng for executables, so they reach the standard streams by an offset
// that a shared library cannot have. The linker's --wrap points them at these copies, which lie inside the library.
#include <cstdio>

extern "C" {
extern std::FILE* __real_stdin;
extern std::FILE* __real_stdout;
extern std::FILE* __real_stderr;
[[gnu::visibility("hidden")]] std::FILE* __wrap_stdin = __real_stdin;
[[gnu::visibility("hidden")]] std::FILE* __wrap_stdout = __real_stdout;
[[gnu::visibility("hidden")]] std::FILE* __wrap_stderr = __real_stderr;
}
