// Writes the text of one kernel. Only numbers and fixed words go into it, never a name from a model.
#pragma once

#include <initializer_list>
#include <map>
#include <set>

#include "backend/cuda/codegen/program.h"
#include "core/check.h"
#include "core/rounding.h"

namespace weft::cuda {

std::string_view type_name(DType dtype);
std::string float_literal(float value);
/// The elements that a thread takes at once, where runs are `length` long.
constexpr int width_for(std::int64_t length) { return length % 4 == 0 ? 4 : 1; }

/// The values that a fused kernel keeps in registers.
struct Registers {
  std::map<ValueId, std::string> names;
  /// Those of them that nothing else reads.
  std::set<ValueId> unstored;
};

class Source {
 public:
  explicit Source(const Graph& graph) : graph_(graph) {}

  template <class... Args>
  void line(fmt::format_string<Args...> text, Args&&... args) {
    append(text, fmt::make_format_args(args...));
  }

  /// Each gives the name of a parameter that points `offset` elements into the value.
  std::string input(ValueId value, DType dtype, std::int64_t offset = 0) {
    return parameter(value, dtype, offset, false);
  }
  std::string input(const plan::Load& load) { return input(load.value, load.dtype, load.offset); }
  std::string output(ValueId value, DType dtype, std::int64_t offset = 0) {
    return parameter(value, dtype, offset, true);
  }

  /// The task's elementwise work on `width` positions from `i` on. The anchor's elements are `a`.
  void formula(const Task& task, int width, const Registers& registers = {});
  /// The same, as a function `finish(i, a)`.
  void define_finish(const Task& task, int width);
  /// The same in two parts: `prepare(i)` loads, and gives a function of `a` that does the rest.
  void define_prepare(const Task& task);

  const std::vector<Argument>& arguments() const { return arguments_; }
  /// The text as a block that takes its parameters from `table`.
  std::string block_from_table() const;
  /// The text as a whole program.
  Launch launch(KernelInfo info, std::initializer_list<const char*> headers, std::int64_t blocks,
                int threads = 256) const;

 private:
  void append(fmt::string_view text, fmt::format_args args);
  std::string parameter(ValueId value, DType dtype, std::int64_t offset, bool written);
  std::string read_expression(const Read& read, int width);
  void print_reads(const Task& task, int width, const Registers& registers);
  void print_results(const Task& task, int width, const Registers& registers);
  void print_write(const Write& write, const std::string& pack, int width);

  const Graph& graph_;
  std::string text_;
  std::vector<Argument> arguments_;
  std::vector<std::string> types_;
};

/// `parameters` and `body` as a kernel, after the common header and `headers`.
std::string program_text(std::initializer_list<const char*> headers, int threads, const std::string& parameters,
                         const std::string& body);

/// An elementwise node applied to `operands`.
std::string scalar_expression(const GraphNode& node, const std::vector<std::string>& operands);

}  // namespace weft::cuda
