#include "ops/index_check.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "core/numbers.h"
#include "engine/record.h"
#include "ops/arguments.h"
#include "ops/primitives.h"

namespace weft {
namespace {

/// `bounds` is the lowest index, and then the highest for each column.
void check_indices(const Check& check, std::string_view noun, const ArrayView& indices,
                   std::span<const std::int32_t> bounds) {
  const DType dtype = indices.type->dtype;
  std::size_t column = 1;
  for (std::int64_t i = 0, count = indices.type->elements(); i < count; ++i) {
    const std::int64_t index =
        dtype == DType::Int32 ? indices.as<std::int32_t>()[i] : number_at<std::int64_t>(indices.data, dtype, i);
    const bool has_wrapped = index < 0 && dtype == DType::UInt64;
    if (has_wrapped || index < bounds[0] || index > bounds[column]) {
      check.fail("{} {} is not in [{}, {}]", noun,
                 has_wrapped ? std::to_string(static_cast<std::uint64_t>(index)) : std::to_string(index), bounds[0],
                 bounds[column]);
    }
    if (++column == bounds.size()) column = 1;
  }
}

/// Each message has one kernel for the life of the process, because a kernel's identity is part of a plan's cache key.
std::shared_ptr<const HostKernel> kernel_for(std::string subject, std::string noun) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const HostKernel>> kernels;
  const std::lock_guard lock(mutex);
  std::shared_ptr<const HostKernel>& kernel = kernels[subject + ": " + noun];
  if (kernel != nullptr) return kernel;
  auto run = [subject = std::move(subject), noun = std::move(noun)](std::span<const ArrayView> inputs,
                                                                    const TensorType& type, void* output) {
    check_indices({subject}, noun, inputs[0], std::span(inputs[1].as<std::int32_t>(), inputs[1].type->elements()));
    std::memcpy(output, inputs[0].data, type.bytes());
  };
  return kernel = std::make_shared<const HostKernel>(
             HostKernel{.name = "CheckIndices", .run = std::move(run), .is_check = true});
}

/// Whether traced indices come from a TopK or an ArgReduce along an axis no longer than `limit`. They then need no
/// check, which would make a GPU stop for the host.
bool are_positions_below(const Tensor& indices, std::int64_t limit) {
  for (const Node* node = &Node::of(indices); node->trace != 0; node = &Node::of(node->inputs[0])) {
    if (node->is(Prim::TopK)) return node->inputs[0].dim(-1) <= limit;
    if (node->is(Prim::ArgReduce)) return node->inputs[0].dim(node->as<ArgReduceAttrs>().axis) <= limit;
    const bool widens = node->is(Prim::Cast) && is_widening(node->inputs[0].dtype(), node->dtype());
    if (!widens && !node->is(PrimKind::Reshape) && !node->is(PrimKind::View)) break;
  }
  return false;
}

}  // namespace

Tensor in_range(const Check& check, const Tensor& indices, const Ints& limits, std::int64_t low,
                std::string_view noun) {
  require_integers(check, noun == "index" ? "indices" : noun, indices);
  if (indices.size() == 0) return prim::convert(indices, DType::Int32);
  std::vector<std::int32_t> bounds{static_cast<std::int32_t>(std::max<std::int64_t>(low, INT32_MIN))};
  for (const std::int64_t limit : limits) {
    bounds.push_back(static_cast<std::int32_t>(std::min<std::int64_t>(limit - 1, INT32_MAX)));
  }
  if (const Node& node = Node::of(indices); node.is_stored() && node.buffer()->on_host()) {
    const HostBytes values = node.buffer()->read();
    check_indices(check, noun, {values.data, &node.type}, bounds);
    return prim::convert(indices, DType::Int32);
  }
  if (low <= 0 && are_positions_below(indices, *std::min_element(limits.begin(), limits.end()))) {
    return prim::convert(indices, DType::Int32);
  }
  const HostAttrs attrs{kernel_for(std::string(check.subject), std::string(noun))};
  return prim::convert(record({Prim::Host, type_of(indices), attrs}, {indices, tensor(bounds)}), DType::Int32);
}

Tensor narrow(const Check& check, const Tensor& x) {
  if (!is_extended(x.dtype())) return x;
  if (is_floating(x.dtype())) return prim::convert(x, DType::Float32);
  if (is_widening(x.dtype(), DType::Int32)) return prim::convert(x, DType::Int32);
  return in_range(check, x, std::int64_t{INT32_MAX} + 1, INT32_MIN,
                  "TF.js has no integers wider than int32, and the value");
}

}  // namespace weft
