// Error messages. They are formatted out of line, and only on failure.
#pragma once

#include <fmt/core.h>

#include <string_view>

#include "weft/dtype.h"
#include "weft/error.h"
#include "weft/shape.h"

namespace weft {

struct PlainFormatter {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  fmt::format_context::iterator format(const Ints& values, fmt::format_context& context) const;
  fmt::format_context::iterator format(DType dtype, fmt::format_context& context) const;
};

[[noreturn]] void throw_error(std::string_view subject, fmt::string_view message, fmt::format_args args);

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw_error({}, message, fmt::make_format_args(args...));
}

/// Throws `Error("<subject>: <message>")`. The subject is an op, a layer or a file, and must outlive the `Check`.
struct Check {
  std::string_view subject;

  template <class... Args>
  void operator()(bool condition, fmt::format_string<Args...> message, Args&&... args) const {
    if (!condition) [[unlikely]]
      throw_error(subject, message, fmt::make_format_args(args...));
  }
  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) const {
    throw_error(subject, message, fmt::make_format_args(args...));
  }

  /// The shape that both broadcast to, by NumPy's rules.
  Shape broadcast(const Shape& a, const Shape& b) const;
  /// An axis in [-rank, rank), as one in [0, rank).
  int axis(std::int64_t axis, int rank) const;
  /// `shape`, with its one size of -1 filled in, such that it holds `elements` elements.
  Shape resolve(const Shape& shape, std::int64_t elements) const;
};

}  // namespace weft

template <>
struct fmt::formatter<weft::Ints> : weft::PlainFormatter {};
template <>
struct fmt::formatter<weft::Shape> : weft::PlainFormatter {};
template <>
struct fmt::formatter<weft::DType> : weft::PlainFormatter {};
