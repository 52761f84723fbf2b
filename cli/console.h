// What the command says, and how it fails.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.h"
#include "weft/model.h"

namespace weft::cli {

/// The arguments are wrong, rather than the files that they name.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A signal ended the command early.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void fail_usage(fmt::format_string<Args...> message, Args&&... args) {
  throw UsageError(fmt::vformat(message, fmt::make_format_args(args...)));
}

template <class... Args>
[[noreturn]] void fail_data(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::vformat(message, fmt::make_format_args(args...)));
}

/// Escapes control characters but the line feed, so that a name from a model file cannot drive the terminal.
std::string printable(std::string_view text);
void print_text(std::string_view text);
/// Writes a line to stderr. The command goes on.
void warn(std::string_view message);

template <class... Args>
void print_line(fmt::format_string<Args...> message, Args&&... args) {
  print_text(fmt::vformat(message, fmt::make_format_args(args...)) + "\n");
}

using TextTable = std::vector<std::vector<std::string>>;
/// `alignment` has an 'l' or an 'r' for each column.
void print_table(const TextTable& rows, std::string_view alignment, std::string_view indent = "  ");

/// The first dozen items, separated by commas, and how many more there are.
std::string brief_list(const std::vector<std::string>& items);
/// Such as "1,234,567".
std::string with_commas(std::int64_t count);
/// Such as "1 row" and "1,234 rows".
std::string counted(std::int64_t count, std::string_view noun);
/// Such as "3.4 MB".
std::string size_text(std::int64_t bytes);
/// Such as "float32 [?,224,224,3]".
std::string type_text(const TensorInfo& info);
std::string type_text(const Tensor& tensor);

}  // namespace weft::cli
