// From --input and --shape to tensors.
#pragma once

#include "cli/options.h"
#include "weft/model.h"

namespace weft::cli {

/// A table among the inputs, and the columns that were taken from it.
struct TableUse {
  std::string file;
  std::vector<std::string> columns;
};

/// The input that a value of --input is for.
TensorInfo given_input(const Model& model, const std::string& argument);
/// The tensors in the files, in the types that the model takes.
NamedTensors read_inputs(const Model& model, const CallArguments& call, TableUse* use = nullptr);
/// The same, but with no --input, random values stand in for all inputs.
NamedTensors read_or_generate_inputs(const Model& model, const CallArguments& call);

/// The files that --input names.
std::vector<std::string> input_files(const CallArguments& call);

/// The names of the tensors that the call gives.
std::vector<std::string> output_names(const Model& model, const CallArguments& call);

}  // namespace weft::cli
