// `weft run` on each picture of a folder.
#pragma once

#include "cli/commands.h"
#include "cli/run/predictions.h"

namespace weft::cli {

/// Whether the one input that is given is a folder.
bool runs_on_folder(const CallArguments& call);
/// Writes the predictions as CSV. A picture that cannot be read is named and passed over, and fails the command at
/// its end.
void run_on_folder(const Model& model, const RunCommand& command, const PredictionColumns& columns);

/// To a file, or for "-" to stdout.
void write_predictions(const std::string& text, const std::string& file);

}  // namespace weft::cli
