// With WEFT_KEEP_SAMPLES set to a folder, the tests leave their files and models there, as seeds for the fuzzers.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace weft::test {

bool keeps_samples();
/// `kind` is a file extension, which says which fuzzers take it.
void keep_sample(std::string_view kind, std::string_view bytes);
void keep_samples_in(const std::filesystem::path& folder);

/// Stands between the files of a sample that has several.
inline constexpr std::string_view kSampleDivider = "\n====\n";
std::vector<std::string_view> files_of_sample(std::string_view sample);

}  // namespace weft::test
