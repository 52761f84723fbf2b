#include "cli/console.h"

#include <algorithm>
#include <cstdio>

#include "core/utf8.h"

namespace weft::cli {
namespace {

std::size_t character_count(std::string_view utf8) { return std::count_if(utf8.begin(), utf8.end(), starts_character); }

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  for (const unsigned char byte : text) {
    if ((byte < ' ' && byte != '\n') || byte == 0x7F) {
      safe += fmt::format("\\x{:02x}", byte);
    } else {
      safe += static_cast<char>(byte);
    }
  }
  return safe;
}

void print_text(std::string_view text) { std::fputs(printable(text).c_str(), stdout); }

void warn(std::string_view message) {
  std::fflush(stdout);
  std::fprintf(stderr, "weft: warning: %s\n", printable(message).c_str());
}

void print_table(const TextTable& rows, std::string_view alignment, std::string_view indent) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], character_count(row[i]));
  }
  for (const auto& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - character_count(row[i]), ' ');
      line += (alignment[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    print_text(line + "\n");
  }
}

std::string brief_list(const std::vector<std::string>& items) {
  constexpr std::size_t kListed = 12;
  return join_first(items, kListed);
}

std::string with_commas(std::int64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string size_text(std::int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (size < 1e3) return fmt::format("{} B", bytes);
  if (size < 1e6) return fmt::format("{:.1f} kB", size / 1e3);
  return size < 1e9 ? fmt::format("{:.1f} MB", size / 1e6) : fmt::format("{:.2f} GB", size / 1e9);
}

std::string type_text(const TensorInfo& info) {
  if (!info.shape) return fmt::format("{} of any shape", to_string(info.dtype));
  std::vector<std::string> sizes;
  for (const std::int64_t size : *info.shape) sizes.push_back(size < 0 ? "?" : std::to_string(size));
  return fmt::format("{} [{}]", to_string(info.dtype), join(sizes, ","));
}

std::string type_text(const Tensor& tensor) {
  return type_text(TensorInfo{.shape = tensor.shape(), .dtype = tensor.dtype()});
}

}  // namespace weft::cli
