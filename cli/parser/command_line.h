#pragma once

namespace weft::cli {

/// Parses the arguments, and runs the command that they name.
void run_command_line(int argc, char** argv);

}  // namespace weft::cli
