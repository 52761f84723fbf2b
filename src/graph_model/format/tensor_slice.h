// The parts in which a checkpoint holds a variable that is partitioned, or larger than one of its files.
#pragma once

#include <functional>
#include <string>

#include "graph_model/format/message.h"

namespace weft::tf {

struct Extent {
  std::int64_t start = 0;
  /// -1 for the whole axis.
  std::int64_t length = -1;
};

/// An extent for each axis.
using Region = std::vector<Extent>;

/// Reads a TensorSliceProto.
Region region_from_proto(Message message);
/// Reads "9 4 3,2:-", which must start with `shape`. Empty text is all of it.
Region region_from_text(std::string_view text, const Shape& shape);
/// The same region with every length given. Throws unless it lies within `shape`.
Region resolved_in(Region region, const Shape& shape);
Shape shape_of(const Region& resolved);

/// The key under which the checkpoint lists this part of a tensor.
std::string slice_key(std::string_view name, const Region& region);

/// What two resolved regions share, which may have no elements.
Region overlap_of(const Region& a, const Region& b);
/// Calls `copy(from, to, count)` for each run of the elements that both share, with its row-major positions in each.
void for_each_shared_run(const Region& from, const Region& to,
                         const std::function<void(std::int64_t, std::int64_t, std::int64_t)>& copy);

}  // namespace weft::tf
