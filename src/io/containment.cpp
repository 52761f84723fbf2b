#include "io/containment.h"

#include "core/check.h"
#include "platform/files.h"
#include "platform/paths.h"

namespace weft::io {

using platform::folder_of;

bool climbs_out(std::string_view relative) {
  const std::string normal = platform::normal_path(relative);
  return normal.empty() || platform::is_absolute(normal) || normal == ".." || normal.starts_with("../");
}

bool links_out(const std::string& path, const std::string& model_file) {
  const bool is_link = platform::link_status(path).kind == platform::FileKind::Link;
  if (folder_of(path) == folder_of(model_file) && !is_link) return false;
  const std::optional<std::string> target = platform::real_path(path);
  if (!target) return false;  // Opening it will say why.
  const std::optional<std::string> folder = platform::real_path(folder_of(model_file));
  if (folder && (*target + "/").starts_with(platform::join_path(*folder, ""))) return false;
  const std::optional<std::string> model = platform::real_path(model_file);
  return platform::file_name(model_file).empty() || !model || folder_of(*target) != folder_of(*model);
}

void refuse_link_out(const std::string& path, const std::string& model_file) {
  Check{path}(!links_out(path, model_file),
              "this links to a file outside the model's folder; copy that file here instead");
}

}  // namespace weft::io
