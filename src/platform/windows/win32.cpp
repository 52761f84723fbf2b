#include "platform/windows/win32.h"

namespace weft::platform {

std::wstring widen(std::string_view utf8) {
  std::wstring text(utf8.size(), L'\0');
  const int size = static_cast<int>(utf8.size());
  text.resize(MultiByteToWideChar(CP_UTF8, 0, utf8.data(), size, text.data(), size));
  return text;
}

std::string narrow(std::wstring_view text) {
  std::string utf8(3 * text.size(), '\0');
  const int size = static_cast<int>(text.size());
  utf8.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), size, utf8.data(), 3 * size, nullptr, nullptr));
  return utf8;
}

std::wstring wide_path(const std::string& path) {
  const std::wstring given = widen(path);
  const DWORD room = GetFullPathNameW(given.c_str(), 0, nullptr, nullptr);
  if (room < MAX_PATH || given.starts_with(LR"(\\?\)")) return given;
  std::wstring full(room, L'\0');
  full.resize(GetFullPathNameW(given.c_str(), room, full.data(), nullptr));
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

std::error_code outcome(bool succeeded) {
  if (succeeded) return {};
  const std::error_condition condition = std::system_category().default_error_condition(GetLastError());
  return {condition.value(), condition.category()};
}

HMODULE own_module(DWORD flags) {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, reinterpret_cast<LPCWSTR>(&own_module), &module);
  return module;
}

}  // namespace weft::platform
