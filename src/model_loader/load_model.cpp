// Tells the model formats apart.
#include "weft/graph_model.h"
#include "weft/model.h"

namespace weft {

std::shared_ptr<Model> load_model(std::string_view url, const io::LoadOptions& options) {
  return std::make_shared<GraphModel>(GraphModel::load(url, options));
}

ModelSummary inspect_model(std::string_view url, const io::LoadOptions& options) {
  return load_model(url, options)->overview();
}

}  // namespace weft
