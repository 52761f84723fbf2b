#include <ostream>

#include "core/check.h"
#include "core/numbers.h"
#include "engine/plan_report.h"
#include "engine/record.h"

namespace weft {
namespace {

constexpr std::int64_t kMostElementsPrintedWhole = 200;
constexpr std::int64_t kEntriesAtEachEnd = 3;

std::string element_text(const Tensor& tensor, std::int64_t index) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::Bool) return tensor.data<bool>()[index] ? "true" : "false";
  if (dtype == DType::String) return quoted_label(tensor.data<std::string>()[index]);
  if (dtype == DType::Complex64) {
    const std::complex<float> value = tensor.data<std::complex<float>>()[index];
    return fmt::format("{:.7g}{:+.7g}j", value.real(), value.imag());
  }
  const void* elements = buffer_of(tensor)->data();
  if (is_floating(dtype) && dtype != DType::Float64)
    return fmt::format("{:.7g}", number_at<double>(elements, dtype, index));
  return with_wide_type(dtype, [&]<class T>(T) { return fmt::format("{}", number_at<T>(elements, dtype, index)); });
}

// The text is pieces of punctuation with one element after each, so that the elements can be aligned at the end.
struct PrintedTensor {
  const Tensor& tensor;
  std::vector<std::string> punctuation = {""};
  std::vector<std::string> elements;

  void add(int axis, std::int64_t prefix) {
    if (axis == tensor.rank()) {
      elements.push_back(element_text(tensor, prefix));
      punctuation.emplace_back();
      return;
    }
    const std::int64_t length = tensor.dim(axis);
    const bool shortened = tensor.size() > kMostElementsPrintedWhole && length > 2 * kEntriesAtEachEnd;
    const int inner_axes = tensor.rank() - axis - 1;
    const std::string separator =
        inner_axes == 0 ? ", " : "," + std::string(std::min(inner_axes, 2), '\n') + std::string(axis + 1, ' ');
    punctuation.back() += '[';
    for (std::int64_t i = 0; i < length; ++i) {
      if (i > 0) punctuation.back() += separator;
      if (shortened && i == kEntriesAtEachEnd) {
        punctuation.back() += "..." + separator;
        i = length - kEntriesAtEachEnd;
      }
      add(axis + 1, prefix * length + i);
    }
    punctuation.back() += ']';
  }
};

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "undefined";
  std::string text = to_string(type_of(tensor));
  if (is_traced(tensor)) return text + " (traced)";
  if (tensor.size() == 0) return text + " []";
  PrintedTensor printed{tensor};
  printed.add(0, 0);
  std::size_t width = 0;
  for (const std::string& element : printed.elements) width = tensor.rank() > 1 ? std::max(width, element.size()) : 0;
  text += tensor.rank() > 1 ? '\n' : ' ';
  for (std::size_t i = 0; i < printed.elements.size(); ++i) {
    const std::string& element = printed.elements[i];
    text += printed.punctuation[i] + std::string(width - std::min(width, element.size()), ' ') + element;
  }
  return text + printed.punctuation.back();
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) { return out << to_string(tensor); }

}  // namespace weft
