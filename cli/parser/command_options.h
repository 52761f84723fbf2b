// Declares to CLI11 the options and the examples of each command.
#pragma once

#include "cli/parser/option_groups.h"

namespace weft::cli {

void declare(CLI::App& app, RunCommand& command);
void declare(CLI::App& app, InspectCommand& command);
void declare(CLI::App& app, BenchCommand& command);
void declare(CLI::App& app, TrainCommand& command);
void declare(CLI::App& app, EvaluateCommand& command);
void declare(CLI::App& app, ConvertCommand& command);

}  // namespace weft::cli
