// Builds the WGSL of one dispatch. Sizes are written into the text, so the driver folds every index computation.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "backend/webgpu/program.h"
#include "core/rounding.h"

namespace weft::webgpu {

/// The largest workgroup that every adapter allows, even in compatibility mode.
inline constexpr std::int64_t kGroupSize = 128;

/// A bool is a u32, 0 or 1. `width` is 1 or 4.
std::string type_name(DType dtype, int width = 1);
/// A u32. A negative number wraps around, which makes sums come out right and fails any test `< size`.
std::string literal(std::int64_t value);
std::string float_literal(float value);

/// One step of a program, to be turned into dispatches.
struct Kernel {
  Program& program;
  int index;
  const DeviceLimits& limits;

  const Graph& graph() const { return program.schedule.graph; }
  const plan::Step& step() const { return program.schedule.steps[index]; }
  const GraphNode& node() const { return graph()[step().anchor]; }
  ValueId input(int i) const { return step().inputs[i]; }
  const Shape& input_shape(int i) const { return graph()[node().inputs[i]].shape(); }
  bool has_empty_input() const;

  ValueId add_scratch(DType dtype, std::int64_t elements) const;
  /// A constant of 32-bit elements.
  ValueId add_table(DType dtype, const void* words, std::size_t count) const;
};

class Shader {
 public:
  explicit Shader(const Kernel& kernel) : kernel_(kernel) {}
  const Kernel& kernel() const { return kernel_; }

  /// `$name` stands for the value in the text that follows.
  Shader& set(std::string_view name, std::string value);
  Shader& set(std::string_view name, std::int64_t value) { return set(name, literal(value)); }
  std::string expand(std::string_view text) const;
  /// Appends declarations.
  Shader& add(std::string_view text);

  /// The name of a function `(i: u32) -> T`, which gives `width` elements from element i, a multiple of `width`.
  std::string reader(ValueId value, int width = 1);
  /// The name of a function `(i: u32, value: T)`. One value is always written at one width.
  std::string writer(ValueId value, int width = 1);

  /// Appends the dispatch to the program. `body` sees `group`, `local` and `thread`, and may be run by spare groups.
  void dispatch(std::int64_t groups, std::string_view body);
  /// `body` sees only the first `threads` values of `thread`.
  void dispatch_threads(std::int64_t threads, std::string_view body);

 private:
  struct Binding {
    ValueId value;
    bool written = false;
    bool scalar = false;
    bool vector = false;
  };

  std::string accessor(ValueId value, int width, bool written);
  std::string declare_buffer(const Binding& binding, std::size_t name, std::size_t position) const;
  std::string declare_uniform(const Binding& binding, std::size_t name, std::size_t position) const;

  const Kernel& kernel_;
  std::map<std::string, std::string, std::less<>> variables_;
  std::vector<Binding> bindings_;
  std::string text_;
};

}  // namespace weft::webgpu
