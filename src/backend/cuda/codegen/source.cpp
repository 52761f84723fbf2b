#include "backend/cuda/codegen/source.h"

namespace weft::cuda {
namespace {

std::string pointer_type(const Binding& binding) {
  return (binding.written ? "" : "const ") + std::string(stored_type(binding.storage)) + "*";
}

std::string accessors_of(const KernelSource& source) {
  std::string text;
  for (std::size_t i = 0; i < source.bindings().size(); ++i) {
    const Binding& binding = source.bindings()[i];
    for (const bool vector : {false, true}) {
      if (!(vector ? binding.vector : binding.scalar)) continue;
      text.append(binding.written ? "WRITER(" : "READER(")
          .append(std::to_string(i))
          .append(vector ? ", 4)\n" : ", 1)\n");
    }
  }
  return text;
}

}  // namespace

std::string_view stored_type(DType dtype) {
  // clang-format off
  switch (dtype) {
    case DType::Float32: return "float";
    case DType::Int32: return "int";
    case DType::Bool: return "bool";
    case DType::BFloat16: return "bf16";
    case DType::Float16: return "f16";
    case DType::Int8: return "signed char";
    case DType::UInt8: return "unsigned char";
    // No complex number reaches a kernel, so scratch values use this dtype for any 64-bit element.
    case DType::Complex64: return "u64";
    default: fail("cuda: no kernel takes {}", dtype);
  }
  // clang-format on
}

void CudaSource::append(fmt::string_view text, fmt::format_args args) { text_ += fmt::vformat(text, args) + '\n'; }

void CudaSource::define_prepare(const Task& task) {
  const auto [loads, rest] = split_formula(task, 1, {});
  text_ += "const auto prepare = [&](usize i) {\n" + loads + "return [=](auto a) { const auto anchor = a[0];\n" + rest +
           "}; };\n";
}

void CudaSource::define_finish(const Task& task, int width) {
  text_ +=
      "const auto finish = [&](usize i, auto a) { const auto anchor = unpacked(a);\n" + formula(task, width) + "};\n";
}

// A plain cast: NVRTC 13.0 never finishes if `__cvta_global_to_generic` is given a word from shared memory.
std::string CudaSource::block_from_table() const {
  std::string text = "{\n";
  for (std::size_t i = 0; i < bindings().size(); ++i) {
    text += fmt::format("const auto p{0} = ({1})table[{0}];\n", i, pointer_type(bindings()[i]));
  }
  for (std::size_t i = 0; i < sizes().size(); ++i)
    text += fmt::format("constexpr usize size{} = usize({}ll);\n", i, sizes()[i]);
  return text + accessors_of(*this) + text_ + "}\n";
}

Launch CudaSource::launch(KernelInfo info, std::initializer_list<const char*> headers, std::int64_t blocks,
                          int threads) const {
  Launch launch = make_launch(*this, std::move(info), blocks, threads, "");
  launch.headers = headers;
  return launch;
}

std::vector<Argument> arguments_of(const KernelSource& source) {
  std::vector<Argument> arguments;
  for (const Binding& binding : source.bindings()) {
    arguments.push_back({binding.value, binding.offset * static_cast<std::int64_t>(element_bytes(binding.storage)),
                         !binding.written, binding.written});
  }
  return arguments;
}

Launch make_launch(const KernelSource& source, KernelInfo info, std::int64_t blocks, int threads,
                   std::string_view body) {
  Launch launch{.info = std::move(info),
                .arguments = arguments_of(source),
                .sizes = source.sizes(),
                .blocks = blocks,
                .threads = threads};
  launch.source = accessors_of(source).append(source.text()).append(body);
  for (std::size_t i = 0; i < source.bindings().size(); ++i) {
    launch.parameters.append(i > 0 ? ", " : "").append(pointer_type(source.bindings()[i]));
    launch.parameters.append(" __restrict__ p").append(std::to_string(i));
  }
  return launch;
}

}  // namespace weft::cuda
