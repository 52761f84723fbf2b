#pragma once

#include <string>
#include <vector>

namespace weft::data {

/// The sorted paths of the JPEG, PNG, BMP and GIF files in a folder and in those within it, but for hidden ones.
std::vector<std::string> image_files(const std::string& folder);

}  // namespace weft::data
