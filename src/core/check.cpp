#include "core/check.h"

#include "core/secrets.h"

namespace weft {

fmt::format_context::iterator PlainFormatter::format(const Ints& values, fmt::format_context& context) const {
  return fmt::format_to(context.out(), "{}", to_string(values));
}

fmt::format_context::iterator PlainFormatter::format(DType dtype, fmt::format_context& context) const {
  return fmt::format_to(context.out(), "{}", to_string(dtype));
}

void throw_error(std::string_view subject, fmt::string_view message, fmt::format_args args) {
  const std::string text = fmt::vformat(message, args);
  // A subject is one URL, so all after its '?' is the query, even past a space.
  const std::string name = without_secrets(without_query(subject));
  throw Error(subject.empty() ? without_secrets(text) : name + ": " + without_secrets(text));
}

Shape Check::broadcast(const Shape& a, const Shape& b) const {
  const bool a_is_longer = a.rank() >= b.rank();
  Shape result = a_is_longer ? a : b;
  const Shape& shorter = a_is_longer ? b : a;
  const int offset = result.rank() - shorter.rank();
  for (int i = 0; i < shorter.rank(); ++i) {
    std::int64_t& dim = result[offset + i];
    (*this)(dim == shorter[i] || dim == 1 || shorter[i] == 1, "shapes {} and {} do not broadcast", a, b);
    if (dim == 1) dim = shorter[i];
  }
  return result;
}

int Check::axis(std::int64_t axis, int rank) const {
  (*this)(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Shape Check::resolve(const Shape& shape, std::int64_t elements) const {
  Shape result = shape;
  std::int64_t* const open = std::find(result.begin(), result.end(), -1);
  if (open != result.end()) *open = 1;
  (*this)(std::all_of(result.begin(), result.end(), [](std::int64_t dim) { return dim >= 0; }),
          "shape {} may have one size of -1, and no other negative size", shape);
  if (open != result.end()) {
    const std::int64_t known = result.elements();
    (*this)(known > 0, "the size -1 in shape {} is ambiguous, since another size is 0", shape);
    *open = elements / known;
  }
  (*this)(result.elements() == elements, "{} values do not fit shape {}", elements, shape);
  return result;
}

}  // namespace weft
