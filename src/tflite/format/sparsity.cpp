#include "tflite/format/sparsity.h"

#include <algorithm>

#include "core/check.h"
#include "core/tensor_type.h"

namespace weft::tflite {
namespace {

enum SparsityField : std::uint8_t { kTraversalOrder, kBlockMap, kDimensions };
enum DimensionField : std::uint8_t { kFormat, kDenseSize, kSegmentsType, kSegments, kIndicesType, kIndices };
constexpr int kDenseFormat = 0;

/// A union of three widths, whose type is in the field before.
std::vector<std::int32_t> read_index_vector(const Table& dimension, int field) {
  constexpr int kUint16Vector = 2, kUint8Vector = 3;
  const auto widened = [](const auto& values) { return std::vector<std::int32_t>(values.begin(), values.end()); };
  const Table holder = dimension.table(field);
  const int type = dimension.scalar<std::uint8_t>(field - 1);
  if (type == kUint16Vector) return widened(holder.vector<std::uint16_t>(0));
  if (type == kUint8Vector) return widened(holder.vector<std::uint8_t>(0));
  return holder.vector<std::int32_t>(0);
}

}  // namespace

Sparsity::Sparsity(const Table& table, const Shape& shape) {
  const Check check{"its sparse form"};
  const Ints order = table.vector<std::int32_t>(kTraversalOrder), blocked = table.vector<std::int32_t>(kBlockMap);
  const std::vector<Table> dimensions = table.tables(kDimensions);
  Ints sorted = order;
  std::sort(sorted.begin(), sorted.end());
  check(sorted == Ints::sequence(shape.size() + blocked.size()) && dimensions.size() == order.size() && !order.empty(),
        "the order {} and {} levels do not fit shape {} with blocks along {}", order, dimensions.size(), shape,
        blocked);

  // The axes of blocks follow those of the tensor, which then count blocks.
  Ints sizes = shape, strides = contiguous_strides(shape);
  for (const std::int64_t axis : blocked) {
    const auto level = std::find(order.begin(), order.end(), std::ssize(sizes)) - order.begin();
    const std::int64_t size = dimensions[level].scalar<std::int32_t>(kDenseSize);
    check(axis >= 0 && axis < shape.rank() && size > 0 && sizes[axis] > 0 && sizes[axis] % size == 0,
          "axis {} of {} does not divide into blocks of {}", axis, shape, size);
    sizes.push_back(size);
    strides.push_back(strides[axis]);
    sizes[axis] /= size;
    strides[axis] *= size;
  }
  for (const Table& dimension : dimensions) {
    Level level{sizes[order[levels_.size()]], strides[order[levels_.size()]]};
    if (dimension.scalar<std::int8_t>(kFormat) == kDenseFormat) {
      stored_elements_ *= level.size;
    } else {
      level.segments = read_index_vector(dimension, kSegments);
      level.indices = read_index_vector(dimension, kIndices);
      check(std::ssize(level.segments) == stored_elements_ + 1 && level.segments[0] == 0 &&
                std::ranges::is_sorted(level.segments) && level.segments.back() == std::ssize(level.indices) &&
                std::ssize(level.indices) <= stored_elements_ * level.size &&
                std::ranges::all_of(level.indices, [&](std::int32_t i) { return i >= 0 && i < level.size; }),
            "the indices of level {} are damaged", levels_.size());
      stored_elements_ = std::ssize(level.indices);
    }
    levels_.push_back(std::move(level));
  }
}

void Sparsity::scatter(const void* stored, void* dense, std::size_t bytes_each) const {
  std::vector<std::int64_t> places = {0};
  for (const Level& level : levels_) {
    std::vector<std::int64_t> next;
    for (std::size_t parent = 0; parent < places.size(); ++parent) {
      const bool is_dense = level.segments.empty();
      const std::int64_t end = is_dense ? level.size : level.segments[parent + 1];
      for (std::int64_t i = is_dense ? 0 : level.segments[parent]; i < end; ++i) {
        next.push_back(places[parent] + (is_dense ? i : level.indices[i]) * level.stride);
      }
    }
    places = std::move(next);
  }
  for (std::size_t i = 0; i < places.size(); ++i) {
    std::memcpy(static_cast<char*>(dense) + places[i] * bytes_each, static_cast<const char*>(stored) + i * bytes_each,
                bytes_each);
  }
}

}  // namespace weft::tflite
