#pragma once

#include <algorithm>

#include "support/harness.h"
#include "weft/io.h"

namespace weft::test {

/// 6,012 bytes of weights. Models with different stamps differ in their topology and in every weight.
inline io::ModelArtifacts sample_model(int stamp = 1) {
  return {.topology = Json::object({{"stamp", stamp}}),
          .weights = {{"kernel", random_tensor({30, 50}, stamp)}, {"steps", tensor({stamp, 2 * stamp, 3 * stamp})}},
          .format = "layers-model"};
}

/// The stamp of a model whose weights all belong to its topology, and else -1.
inline int stamp_of(const io::ModelArtifacts& model) {
  const int stamp = static_cast<int>(model.topology.get_int("stamp"));
  return io::encode_weights(model.weights).data == io::encode_weights(sample_model(stamp).weights).data ? stamp : -1;
}

inline std::vector<std::string> files_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

/// The text of a model file whose one weight, of two floats, is in this shard.
inline std::string model_naming(const std::string& shard) {
  return R"({"modelTopology": {}, "weightsManifest": [{"paths": [)" + Json(shard).dump() +
         R"(], "weights": [{"name": "w", "shape": [2], "dtype": "float32"}]}]})";
}

/// Points store:// at a new folder.
class TempStore : public TempDir {
 public:
  TempStore() { setenv("WEFT_STORE", path().c_str(), 1); }
  ~TempStore() { unsetenv("WEFT_STORE"); }
};

}  // namespace weft::test
