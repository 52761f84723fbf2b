#include "io/containment.h"

#include "core/check.h"
#include "io/file.h"

namespace weft::io {

bool climbs_out(const std::filesystem::path& relative) {
  const std::filesystem::path normal = relative.lexically_normal();
  return normal.empty() || normal.is_absolute() || *normal.begin() == "..";
}

bool links_out(const std::string& path, const std::string& model_file) {
  std::error_code error;
  if (folder_of(path) == folder_of(model_file) && !std::filesystem::is_symlink(path, error)) return false;
  const std::filesystem::path target = std::filesystem::canonical(path, error);
  if (error) return false;  // Opening it will say why.
  if (!climbs_out(target.lexically_relative(std::filesystem::canonical(folder_of(model_file), error)))) return false;
  return model_file.ends_with('/') ||
         target.parent_path() != std::filesystem::canonical(model_file, error).parent_path();
}

void refuse_link_out(const std::string& path, const std::string& model_file) {
  Check{path}(!links_out(path, model_file),
              "this links to a file outside the model's folder; copy that file here instead");
}

}  // namespace weft::io
