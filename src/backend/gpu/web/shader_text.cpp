#include "backend/gpu/web/shader_text.h"

#include "backend/gpu/codegen/scalar_forms.h"
#include "backend/gpu/web/float_functions.h"

namespace weft::gpu {

std::string complete_shader_text(std::string_view text, std::string_view constant) {
  constexpr std::string_view kMark = "for_lanes {";
  const std::string shared = functions_called_by(text, shared_functions());
  std::string result = functions_called_by(shared + std::string(text), float_functions()) + shared;
  // `for_lanes` is unrolled here, since a driver may spill a vector to memory if its index is not a constant.
  for (std::size_t mark = text.find(kMark); mark != std::string_view::npos; mark = text.find(kMark)) {
    result += text.substr(0, mark);
    text.remove_prefix(mark + kMark.size());
    std::size_t end = 0;
    for (int depth = 1; depth > 0; ++end) depth += text[end] == '{' ? 1 : text[end] == '}' ? -1 : 0;
    for (int lane = 0; lane < 4; ++lane)
      result += fmt::format("{{ {} e = {}u; {}\n", constant, lane, text.substr(0, end));
    text.remove_prefix(end);
  }
  return result.append(text);
}

std::uint32_t position_in(std::vector<ValueId>& values, ValueId value) {
  const auto position = std::find(values.begin(), values.end(), value) - values.begin();
  if (position == std::ssize(values)) values.push_back(value);
  return static_cast<std::uint32_t>(position);
}

}  // namespace weft::gpu
