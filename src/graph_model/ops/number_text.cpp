#include "graph_model/ops/number_text.h"

#include "core/dtype_traits.h"
#include "core/text.h"
#include "graph_model/ops/common.h"
#include "weft/ops/math.h"

namespace weft::tf {
namespace {

std::vector<std::string> integer_texts(const Tensor& x) {
  std::vector<std::string> texts;
  for (const std::int64_t value : integers_of(x)) {
    texts.push_back(x.dtype() == DType::UInt64 ? std::to_string(static_cast<std::uint64_t>(value))
                                               : std::to_string(value));
  }
  return texts;
}

std::string padded(std::string text, const NumberFormat& format) {
  const auto missing = static_cast<std::size_t>(std::max<std::int64_t>(format.width - std::ssize(text), 0));
  const bool zeros =
      format.fill == "0" && std::isdigit(static_cast<unsigned char>(text.empty() ? ' ' : text.back())) != 0;
  return text.insert(format.fill == "-"               ? text.size()
                     : zeros && text.starts_with('-') ? 1
                                                      : 0,
                     missing, zeros ? '0' : ' ');
}

std::string with_sign(std::string text, const NumberFormat& format) {
  if ((format.fill == "+" || format.fill == " ") && !text.starts_with('-')) text.insert(0, format.fill);
  return padded(std::move(text), format);
}

std::string real_text(double value, const NumberFormat& format) {
  const int precision = format.precision < 0 ? 6 : format.precision;
  return with_sign(format.style == 'e'   ? fmt::format("{:.{}e}", value, precision)
                   : format.style == 'g' ? fmt::format("{:.{}g}", value, precision)
                                         : fmt::format("{:.{}f}", value, precision),
                   format);
}

/// With the digits that the type always keeps if they give the value back, and otherwise with all that it may need.
template <class T>
std::string round_trip_text(T value) {
  std::string text = fmt::format("{:.{}g}", static_cast<double>(value), std::numeric_limits<T>::digits10);
  T parsed = 0;
  read_number(text, parsed);
  return parsed == value ? text
                         : fmt::format("{:.{}g}", static_cast<double>(value), std::numeric_limits<T>::max_digits10);
}

std::string quoted_text(std::string_view text) {
  constexpr std::string_view kSpecial = "\n\r\t\"'\\", kLetters = "nrt\"'\\";
  std::string result = "\"";
  for (const char c : text) {
    if (const std::size_t special = kSpecial.find(c); special != std::string_view::npos) {
      result.append({'\\', kLetters[special]});
    } else if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      result += fmt::format("\\{:03o}", static_cast<int>(c));
    } else {
      result += c;
    }
  }
  return result + '"';
}

std::vector<std::string> item_texts(const Tensor& x) {
  if (x.dtype() == DType::Complex64) fail("complex numbers cannot be formatted");
  if (is_integer(x.dtype()) || x.dtype() == DType::Bool) return integer_texts(x);
  std::vector<std::string> texts;
  if (x.dtype() == DType::String) {
    for (const std::string& text : x.data<std::string>()) texts.push_back(quoted_text(text));
    return texts;
  }
  for (const double value : reals_of(x)) {
    texts.push_back(x.dtype() == DType::Float64 ? round_trip_text(value) : round_trip_text(static_cast<float>(value)));
  }
  return texts;
}

void append_axis(std::string& out, std::span<const std::string> items, const Shape& shape, int axis,
                 std::int64_t edge_items) {
  if (axis == shape.rank()) {
    out += items[0];
    return;
  }
  const std::int64_t size = shape[axis], stride = std::ssize(items) / std::max<std::int64_t>(size, 1);
  const std::string gap =
      axis + 1 == shape.rank() ? " " : std::string(shape.rank() - axis - 1, '\n') + std::string(axis + 1, ' ');
  out += '[';
  for (std::int64_t i = 0; i < size; ++i) {
    const bool skips = i == edge_items && size > 2 * edge_items;
    if (i > 0 || skips) out += gap;
    if (skips) {
      out += "...";
      i = size - edge_items - 1;
    } else {
      append_axis(out, items.subspan(i * stride, stride), shape, axis + 1, edge_items);
    }
  }
  out += ']';
}

}  // namespace

std::vector<std::string> formatted(const Tensor& x, const NumberFormat& format) {
  std::vector<std::string> texts;
  if (x.dtype() == DType::Bool) {
    for (const bool value : x.data<bool>()) texts.emplace_back(value ? "true" : "false");
  } else if (x.dtype() == DType::String) {
    const NumberFormat spaces{.width = format.width, .fill = format.fill == "-" ? "-" : ""};
    for (const std::string& text : x.data<std::string>())
      texts.push_back(format.width > 0
                          ? padded(text.substr(0, std::min<std::size_t>(text.find('\0'), format.precision)), spaces)
                          : text);
  } else if (x.dtype() == DType::Complex64) {
    for (const std::complex<float> value : x.data<std::complex<float>>()) {
      texts.push_back(fmt::format("({},{})", real_text(value.real(), format), real_text(value.imag(), format)));
    }
  } else if (is_integer(x.dtype())) {
    const bool is_signed = traits_of(x.dtype()).kind == NumberKind::Signed;
    for (const std::string& text : integer_texts(x))
      texts.push_back(is_signed ? with_sign(text, format) : padded(text, format));
  } else {
    for (const double value : reals_of(x)) texts.push_back(real_text(value, format));
  }
  return texts;
}

std::string summarized(const Tensor& x, std::int64_t edge_items) {
  std::string text;
  append_axis(text, item_texts(x), x.shape(), 0, edge_items < 0 ? x.size() : std::min(edge_items, x.size()));
  return text;
}

}  // namespace weft::tf
