#include "backend/cuda/codegen/shape_family.h"

#include <algorithm>
#include <unordered_map>

namespace weft::cuda {

std::shared_ptr<ShapeFamily> ShapeFamily::of(const Graph& graph, std::int64_t variant) {
  constexpr std::size_t kMostFamilies = 1024;
  std::vector<std::int64_t> words = {variant};
  for (const GraphNode& node : graph.nodes) {
    words.push_back(static_cast<int>(node.prim) | static_cast<int>(node.dtype()) << 8 | node.shape().rank() << 16);
    if (node.is_elementwise()) node.attrs.append_key(words);
    words.insert(words.end(), node.inputs.begin(), node.inputs.end());
  }
  const Fingerprint key = Fingerprint::start().add(words);
  static std::mutex mutex;
  static auto& families = *new std::unordered_map<Fingerprint, std::shared_ptr<ShapeFamily>, Fingerprint::Hash>;
  const std::lock_guard lock(mutex);
  if (families.size() >= kMostFamilies)
    std::erase_if(families, [](const auto& entry) { return entry.second.use_count() == 1; });
  std::shared_ptr<ShapeFamily>& family = families[key];
  if (family == nullptr) family = std::make_shared<ShapeFamily>();
  return family;
}

std::vector<std::uint32_t> ShapeFamily::add(const Graph& graph) {
  const std::lock_guard lock(mutex_);
  std::size_t next = 0;
  for (ValueId id = 0; id < graph.size(); ++id) {
    const Shape& shape = graph[id].shape();
    for (int axis = 0; axis < std::min(shape.rank(), 32); ++axis, ++next) {
      if (next == first_dimensions_.size()) first_dimensions_.push_back(shape[axis]);
      if (first_dimensions_[next] == shape[axis]) continue;
      varying_axes_.resize(graph.nodes.size());
      varying_axes_[id] |= 1U << axis;
    }
  }
  return varying_axes_;
}

std::vector<std::int64_t> ShapeFamily::invariant_sizes(std::vector<std::int64_t> sizes) {
  std::sort(sizes.begin(), sizes.end());
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  const std::lock_guard lock(mutex_);
  if (!invariant_sizes_) invariant_sizes_ = sizes;
  std::erase_if(*invariant_sizes_,
                [&](std::int64_t size) { return !std::binary_search(sizes.begin(), sizes.end(), size); });
  return *invariant_sizes_;
}

}  // namespace weft::cuda
