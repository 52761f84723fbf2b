// A kernel that is written in CUDA, around the templates in ../device.
#pragma once

#include <initializer_list>

#include "backend/cuda/codegen/launch_list.h"
#include "backend/gpu/codegen/kernel_source.h"

namespace weft::cuda {

/// The type of an element in memory.
std::string_view stored_type(DType dtype);

class CudaSource : public KernelSource {
 public:
  using KernelSource::KernelSource;

  template <class... Args>
  void line(fmt::format_string<Args...> text, Args&&... args) {
    append(text, fmt::make_format_args(args...));
  }

  /// Each gives the name of a parameter that points `offset` elements into the value.
  std::string input(ValueId value, DType dtype, std::int64_t offset = 0) {
    return "p" + std::to_string(bind(value, dtype, offset, false));
  }
  std::string input(const plan::Load& load) { return input(load.value, load.dtype, load.offset); }
  std::string output(ValueId value, DType dtype, std::int64_t offset = 0) {
    return "p" + std::to_string(bind(value, dtype, offset, true));
  }

  /// The task's elementwise work, as a function `finish(i, a)` of a Pack.
  void define_finish(const Task& task, int width);
  /// The same in two parts: `prepare(i)` loads, and gives a function of `a` that does the rest.
  void define_prepare(const Task& task);

  /// The text as a block that takes its pointers from `table`. Its sizes are constants.
  std::string block_from_table() const;
  Launch launch(KernelInfo info, std::initializer_list<const char*> headers, std::int64_t blocks,
                int threads = 256) const;

 private:
  void append(fmt::string_view text, fmt::format_args args);
};

std::vector<Argument> arguments_of(const KernelSource& source);
/// The kernel whose body is the text of `source`, and then `body`.
Launch make_launch(const KernelSource& source, KernelInfo info, std::int64_t blocks, int threads,
                   std::string_view body);

}  // namespace weft::cuda
