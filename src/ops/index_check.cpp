#include "ops/index_check.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "engine/record.h"
#include "ops/arguments.h"

namespace weft {
namespace {

/// `bounds` is the lowest index, and then the highest for each column.
void check_indices(const Check& check, std::string_view noun, std::span<const std::int32_t> indices,
                   std::span<const std::int32_t> bounds) {
  std::size_t column = 1;
  for (const std::int32_t index : indices) {
    check(index >= bounds[0] && index <= bounds[column], "{} {} is not in [{}, {}]", noun, index, bounds[0],
          bounds[column]);
    if (++column == bounds.size()) column = 1;
  }
}

/// One for each message, as plans are cached by the kernels in them.
std::shared_ptr<const HostKernel> kernel_for(std::string subject, std::string noun) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const HostKernel>> kernels;
  const std::lock_guard lock(mutex);
  std::shared_ptr<const HostKernel>& kernel = kernels[subject + ": " + noun];
  if (kernel != nullptr) return kernel;
  auto run = [subject = std::move(subject), noun = std::move(noun)](std::span<const ArrayView> inputs,
                                                                    const TensorType& type, void* output) {
    const std::span indices(inputs[0].as<std::int32_t>(), type.elements());
    check_indices({subject}, noun, indices, std::span(inputs[1].as<std::int32_t>(), inputs[1].type->elements()));
    std::copy(indices.begin(), indices.end(), static_cast<std::int32_t*>(output));
  };
  return kernel = std::make_shared<const HostKernel>(
             HostKernel{.name = "CheckIndices", .run = std::move(run), .is_check = true});
}

/// Whether traced indices are positions along an axis that is no longer than `limit`. A GPU then need not stop for
/// them.
bool are_positions_below(const Tensor& indices, std::int64_t limit) {
  for (const Node* node = &Node::of(indices); node->trace != 0; node = &Node::of(node->inputs[0])) {
    if (node->is(Prim::TopK)) return node->inputs[0].dim(-1) <= limit;
    if (node->is(Prim::ArgReduce)) return node->inputs[0].dim(node->as<ArgReduceAttrs>().axis) <= limit;
    if (!node->is(PrimKind::Reshape) && !node->is(PrimKind::View)) break;
  }
  return false;
}

}  // namespace

Tensor in_range(const Check& check, const Tensor& indices, const Ints& limits, std::int64_t low,
                std::string_view noun) {
  if (indices.size() == 0) return indices;
  std::vector<std::int32_t> bounds{static_cast<std::int32_t>(std::max<std::int64_t>(low, INT32_MIN))};
  for (const std::int64_t limit : limits) {
    bounds.push_back(static_cast<std::int32_t>(std::min<std::int64_t>(limit - 1, INT32_MAX)));
  }
  if (const std::span<const std::int32_t> known = known_values(indices); !known.empty()) {
    check_indices(check, noun, known, bounds);
    return indices;
  }
  if (low <= 0 && are_positions_below(indices, *std::min_element(limits.begin(), limits.end()))) return indices;
  return record({Prim::Host, type_of(indices), HostAttrs{kernel_for(std::string(check.subject), std::string(noun))}},
                {indices, tensor(bounds)});
}

}  // namespace weft
