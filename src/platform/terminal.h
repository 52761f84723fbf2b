// For the command alone.
#pragma once

namespace weft::platform {

/// Has the terminal take UTF-8 and escape sequences, and the standard streams pass bytes as they are.
void prepare_terminal();
bool output_is_terminal();
bool error_output_is_terminal();

/// The first Ctrl-C or request to end calls `handler`, which may run as a signal handler. The second ends the process.
void on_first_interrupt(void (*handler)());

}  // namespace weft::platform
