// The compiled half of {fmt}. Distributions ship it only as a shared library, which the npm package cannot depend on,
// and its header-only mode would compile all of this again in every file.
// Clang 20 refuses the way in which {fmt} 10 checks its own format strings.
#define FMT_CONSTEVAL
#include <fmt/core.h>

#ifndef FMT_HEADER_ONLY
#include <fmt/format-inl.h>

namespace fmt::detail {

template auto thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto decimal_point_impl<char>(locale_ref) -> char;
template void buffer<char>::append(const char*, const char*);
template void vformat_to<char>(buffer<char>&, string_view, format_args, locale_ref);

}  // namespace fmt::detail
#endif
