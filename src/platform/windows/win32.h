// What the calls of Windows have in common.
#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <string_view>
#include <system_error>

namespace weft::platform {

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, HandleCloser>;

std::wstring widen(std::string_view utf8);
std::string narrow(std::wstring_view text);
/// In the form that has no limit of 260 characters, if it needs that.
std::wstring wide_path(const std::string& path);
/// Nothing, or the last error as a portable one where it has such a form.
std::error_code outcome(bool succeeded);
/// The program or the library that holds weft.
HMODULE own_module(DWORD flags);

}  // namespace weft::platform
