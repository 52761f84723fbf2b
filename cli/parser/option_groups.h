// Declares to CLI11 the options that several commands share.
#pragma once

// App.hpp refers to functions that the other two headers define.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/commands.h"

namespace weft::cli {

inline constexpr const char* kTableGroup = "CSV data";

/// Replaces CLI11's PositiveNumber, whose message prints the whole range of a double.
CLI::Validator above_zero();
/// An option that takes one value each time, so that it never swallows MODEL.
CLI::Option* add_repeated(CLI::App& app, const char* name, std::vector<std::string>& values, const char* type,
                          const char* help);

void add_engine_options(CLI::App& app, EngineOptions& options);
void add_model_options(CLI::App& app, ModelOptions& options, const char* name = "MODEL", bool required = true);
/// Returns the option --input.
CLI::Option* add_call_options(CLI::App& app, CallArguments& call);
void add_call_or_shape_options(CLI::App& app, CallArguments& call);
/// Adds "<prefix>x" and "<prefix>y", which need each other, and returns the first.
CLI::Option* add_tensor_files(CLI::App& app, std::vector<std::string>& x, std::vector<std::string>& y,
                              const std::string& prefix, const char* group);
void add_loss_options(CLI::App& app, ObjectiveOptions& options, std::int64_t& batch_size, const char* group);
void add_objective_options(CLI::App& app, ObjectiveOptions& options, std::int64_t& batch_size);
void add_data_options(CLI::App& app, DataSources& data);

}  // namespace weft::cli
