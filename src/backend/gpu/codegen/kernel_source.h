// The description of a kernel that all GPUs share: its bindings, its sizes and its code. Only numbers and fixed words
// go into it, never a name from a model.
//
// The code is in a small subset of WGSL, which a printer turns into its own language:
// - `fn`, `let`, `var` and `var<workgroup>`, always with their types. A function stands after those that it calls, and
//   a `var` starts undefined.
// - `if`, `for`, `select`, `min`, `max`, `bitcast`, `workgroupBarrier`, and the functions of scalar_forms.h.
// - The types `f32`, `i32`, `u32`, `bool`, `flag` for a stored bool, `usize` for a position, and `fwide` for the widest
//   float that the device has. A float literal ends in `f`.
// - `array` and `vec4`, which are only indexed and copied. `for_lanes { ... }` runs for `e` from 0 to 3.
// - `/*unroll*/` or `/*unroll 4*/` before a loop.
#pragma once

#include <map>
#include <set>

#include "backend/gpu/lowering/task.h"
#include "core/check.h"
#include "core/rounding.h"

namespace weft::gpu {

class Emitter;

/// The vector width for contiguous runs of `length` elements: how many of them a thread takes at once.
constexpr int width_for(std::int64_t length) { return length % 4 == 0 ? 4 : 1; }
/// The type in which elements are computed. `width` is 1 or 4.
std::string type_name(DType dtype, int width = 1);
/// A u32. A negative number wraps around, which makes sums come out right and fails any test `< size`.
std::string literal(std::int64_t value);
std::string float_literal(float value);

/// A value from `offset` elements on. For binding 2, a printer declares `load2x1` and `load2x4`, or `store2x1` and
/// `store2x4`, as far as they are used.
struct Binding {
  ValueId value;
  /// The type in memory. The accessors of a 16-bit float take and give f32.
  DType storage;
  std::int64_t offset;
  bool written;
  bool scalar = false;
  bool vector = false;
};

/// The values that a fused kernel keeps in registers.
struct Registers {
  struct Register {
    std::string name;
    int width;
  };
  std::map<ValueId, Register> held;
  /// The values that no other kernel reads, and that are therefore not written to memory.
  std::set<ValueId> unstored;
  /// If set, the condition under which a thread stores anything.
  std::string stores_if = {};
};

class KernelSource {
 public:
  explicit KernelSource(const Emitter& out) : out_(out) {}

  /// `$name` or `${name}` stands for the value in the text that follows.
  KernelSource& set(std::string_view name, std::string value);
  KernelSource& set(std::string_view name, std::int64_t value) { return set(name, literal(value)); }
  KernelSource& set_size(std::string_view name, std::int64_t value) { return set(name, size(value)); }
  /// Sets `$T` to the scalar type, `$V` to the type of `$width` such scalars, and `$each` and `$e`, with which `$each {
  /// x$e = 0; }` visits every element of a `$V`.
  KernelSource& set_element(DType dtype, int width);
  std::string expand(std::string_view text) const;
  /// Appends declarations.
  KernelSource& add(std::string_view text);

  /// The name of a usize with this value. A printer may make it an argument, so that the kernel serves other shapes.
  std::string size(std::int64_t value);
  /// An expression that applies `map` to `position`, and leaves out the map's offset. `position` is a name or in
  /// brackets.
  std::string index(const IndexMap& map, std::string_view position);
  /// The name of a function `(i: usize) -> V`, which gives `width` elements from element i, a multiple of `width`.
  std::string reader(ValueId value, int width = 1, std::int64_t offset = 0);
  /// The name of a function `(i: usize, value: V)`.
  std::string writer(ValueId value, int width = 1, std::int64_t offset = 0);

  /// Statements that do the task's elementwise work on `width` positions from `i` on, with the elements of `anchor`.
  std::string formula(const Task& task, int width, const Registers& registers = {});
  /// Declares the task's epilogue, which is its `formula`, as `fn finish(i, anchor)`, and calls `set_element` for the
  /// anchor.
  void define_finish(const Task& task, int width);

  const std::vector<Binding>& bindings() const { return bindings_; }
  /// The values of `size0`, `size1` and so on.
  const std::vector<std::int64_t>& sizes() const { return sizes_; }
  const std::string& text() const { return text_; }

 protected:
  /// A formula in two parts: the loads that are not strided, and all the rest.
  std::pair<std::string, std::string> split_formula(const Task& task, int width, const Registers& registers);
  std::size_t bind(ValueId value, DType storage, std::int64_t offset, bool written);

  const Emitter& out_;
  std::string text_;

 private:
  std::string accessor(ValueId value, int width, std::int64_t offset, bool written);
  std::string store(const Write& write, const std::string& pack, int width);

  std::vector<std::pair<std::string, std::string>> holes_;
  std::vector<Binding> bindings_;
  std::vector<std::int64_t> sizes_;
};

}  // namespace weft::gpu
