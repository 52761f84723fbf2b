// Finds and opens the files of weights that a model's file names.
#pragma once

#include <optional>
#include <string>

#include "io/http.h"
#include "io/shard_stream.h"

namespace weft::io {

class ShardSource {
 public:
  /// `url` is the file that names them. `options` must outlive this.
  ShardSource(std::string_view url, const LoadOptions& options);

  /// A path or a URL. Throws if it is outside the model's folder, unless the options allow that.
  std::string locate(const std::string& name) const;
  /// Downloads a URL, and only checks a file.
  Shard open(const std::string& location, const Progress& on_progress);

 private:
  bool is_inside(const std::string& location) const;

  std::string manifest_url_;
  /// A file, or an empty name, in the shards' folder.
  std::string base_;
  const LoadOptions& options_;
  std::optional<HttpClient> http_;
};

}  // namespace weft::io
