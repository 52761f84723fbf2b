#include "cli/options.h"

#include <algorithm>
#include <cmath>

#include "cli/console.h"
#include "core/text.h"
#include "weft/engine.h"

namespace weft::cli {
namespace {

template <class T>
std::optional<T> parse_whole_text(std::string_view text) {
  T value = {};
  if (!read_only_number(text, value)) return std::nullopt;
  return value;
}

}  // namespace

void EngineOptions::apply() const {
  Flags chosen = flags();
  if (threads) chosen.threads = *threads;
  if (!precision.empty()) chosen.precision = parse_precision(precision);
  set_flags(chosen);
  try {
    if (!device.empty()) set_backend(device);
  } catch (const Error& error) {
    const std::vector<BackendInfo> known = backends();
    if (std::any_of(known.begin(), known.end(), [&](const BackendInfo& info) { return info.name == device; })) throw;
    throw UsageError(error.what());
  }
  if (chosen.precision != Precision::Bf16) return;
  // The description tells the user whether the device really has bf16.
  for (const BackendInfo& info : backends()) {
    if (info.name == backend()) std::fputs(fmt::format("weft: running on {}\n", info.description).c_str(), stderr);
  }
}

io::LoadOptions ModelOptions::load_options() const {
  io::LoadOptions options{
      .http = {.timeout_seconds = timeout_seconds}, .allow_outside_shards = allow_outside_shards, .map_files = true};
  for (const std::string& header : headers) {
    const std::size_t colon = header.find(':');
    if (colon == std::string::npos) fail_usage("--header takes 'Name: value', and this one has no colon");
    const std::size_t value = std::min(header.find_first_not_of(' ', colon + 1), header.size());
    options.http.headers.emplace_back(header.substr(0, colon), header.substr(value));
  }
  return options;
}

std::optional<Shape> PictureFlags::size() const {
  if (resize.empty()) return std::nullopt;
  const Shape sizes = parse_sizes(resize, "--resize");
  if (sizes.rank() > 2) fail_usage("--resize takes WIDTHxHEIGHT, got '{}'", resize);
  return Shape{sizes.back(), sizes[0]};
}

float PictureFlags::scale_value() const {
  if (scale.empty()) return 1;
  const std::string_view text = scale;
  const std::size_t slash = text.find('/');
  const auto numerator = parse_whole_text<float>(text.substr(0, slash));
  const auto denominator = slash == std::string_view::npos ? 1.0F : parse_whole_text<float>(text.substr(slash + 1));
  if (!numerator || !denominator || !std::isfinite(*numerator / *denominator)) {
    fail_usage("--scale takes a number, or a fraction such as 1/255, got '{}'", scale);
  }
  return *numerator / *denominator;
}

void PictureFlags::check() const {
  size();
  scale_value();
}

std::optional<float> parse_float(std::string_view text) { return parse_whole_text<float>(text); }

Shape parse_sizes(std::string_view text, std::string_view option) {
  Shape sizes;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(",xX", start), text.size());
    const auto size = parse_whole_text<std::int64_t>(text.substr(start, end - start));
    if (!size || *size <= 0) fail_usage("{} takes positive sizes, such as 224x224, got '{}'", option, text);
    sizes.push_back(*size);
    start = end + 1;
  }
  return sizes;
}

}  // namespace weft::cli
