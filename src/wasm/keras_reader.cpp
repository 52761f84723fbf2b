// The module that reads and writes Keras files. Its constructors do all the work.
#include <cerrno>

#include "keras_reader/protocol.h"
#include "platform/wasm/host.h"

WEFT_EXPORT(weft_link_reader) void weft_link_reader() {
  weft::keras_reader::link_into_program();
  weft::keras_reader::link_writer_into_program();
}

/// HDF5 makes sure that no file has the name of the one in memory. Without files, the runtime's own `open` succeeds.
extern "C" int __syscall_openat(int, std::intptr_t, int, ...) { return -ENOENT; }
