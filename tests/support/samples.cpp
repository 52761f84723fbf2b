#include "support/samples.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace weft::test {
namespace {

constexpr std::size_t kLargestSample = 64 << 10;

std::string sample_bytes(const std::filesystem::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

}  // namespace

bool keeps_samples() { return std::getenv("WEFT_KEEP_SAMPLES") != nullptr; }

void keep_sample(std::string_view kind, std::string_view bytes) {
  if (!keeps_samples() || bytes.size() > kLargestSample) return;
  const std::filesystem::path folder = std::filesystem::path(std::getenv("WEFT_KEEP_SAMPLES")) / kind;
  std::filesystem::create_directories(folder);
  std::ofstream(folder / std::to_string(std::hash<std::string_view>{}(bytes)), std::ios::binary) << bytes;
}

void keep_samples_in(const std::filesystem::path& folder) {
  if (!keeps_samples()) return;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const std::filesystem::path& file = entry.path();
    if (!entry.is_regular_file() || entry.file_size() > kLargestSample) continue;
    std::string bytes = sample_bytes(file);
    if (const auto weights = file.parent_path() / "model.weights.h5";
        file.filename() == "config.json" && std::filesystem::exists(weights)) {
      keep_sample("keras", bytes.append(kSampleDivider).append(sample_bytes(weights)));
      continue;
    }
    if (file.filename() != "saved_model.pb") {
      keep_sample(file.has_extension() ? file.extension().string().substr(1) : "other", bytes);
      continue;
    }
    for (const char* name : {"variables/variables.index", "variables/variables.data-00000-of-00001"}) {
      bytes.append(kSampleDivider).append(sample_bytes(file.parent_path() / name));
    }
    keep_sample("saved_model", bytes);
  }
}

std::vector<std::string_view> files_of_sample(std::string_view sample) {
  std::vector<std::string_view> files;
  for (std::size_t end = 0; (end = sample.find(kSampleDivider)) != std::string_view::npos;) {
    files.push_back(sample.substr(0, end));
    sample.remove_prefix(end + kSampleDivider.size());
  }
  files.push_back(sample);
  return files;
}

}  // namespace weft::test
