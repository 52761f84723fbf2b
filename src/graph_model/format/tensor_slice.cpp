#include "graph_model/format/tensor_slice.h"

#include <algorithm>
#include <charconv>

#include "core/check.h"

namespace weft::tf {
namespace {

/// A number in a code whose bytes sort as the numbers do: the count of its bytes in unary, and then 7 bits for each.
void append_ordered(std::string& key, std::int64_t value) {
  if (value < 0) return key.push_back('\x7f');  // Only -1 occurs.
  int length = 1;
  while (length < 10 && value >> (7 * length - 1) != 0) ++length;
  for (int byte = 0; byte < length; ++byte) {
    const int shift = 8 * (length - 1 - byte), ones = std::clamp(length - 8 * byte, 0, 8);
    key.push_back(static_cast<char>((shift < 64 ? value >> shift : 0) | 0xff00 >> ones));
  }
}

}  // namespace

Region region_from_proto(Message message) {
  enum { Start = 1, Length };
  Region region;
  while (message.next()) {
    Extent& extent = region.emplace_back();
    for (Message fields = message.message(); fields.next();) {
      if (fields.field() == Start) extent.start = fields.integer();
      if (fields.field() == Length) extent.length = fields.integer();
    }
  }
  return region;
}

Region region_from_text(std::string_view text, const Shape& shape) {
  Region region(shape.rank());
  if (text.empty()) return region;
  std::string_view rest = text;
  const auto take_number = [&] {
    std::int64_t value = 0;
    const auto parsed = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (parsed.ec != std::errc()) fail("'{}' does not describe a part of a tensor of shape {}", text, shape);
    rest.remove_prefix(std::min<std::size_t>(rest.size(), parsed.ptr - rest.data() + 1));
    return value;
  };
  for (const std::int64_t size : shape) {
    if (take_number() != size) fail("the graph reads '{}', and the checkpoint has shape {}", text, shape);
  }
  for (Extent& extent : region) {
    if (rest.starts_with('-')) {
      rest.remove_prefix(std::min<std::size_t>(rest.size(), 2));
    } else {
      extent = {take_number(), take_number()};
    }
  }
  return region;
}

Region resolved_in(Region region, const Shape& shape) {
  if (std::ssize(region) != shape.rank()) fail("a part has {} axes, and the whole has shape {}", region.size(), shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    auto& [start, length] = region[axis];
    if (length == -1) length = shape[axis];
    if (start < 0 || length < 0 || length > shape[axis] || start > shape[axis] - length) {
      fail("a part takes {} from {} on along axis {}, and the whole has shape {}", length, start, axis, shape);
    }
  }
  return region;
}

Shape shape_of(const Region& resolved) {
  Shape shape;
  for (const Extent& extent : resolved) shape.push_back(extent.length);
  return shape;
}

std::string slice_key(std::string_view name, const Region& region) {
  std::string key(1, '\0');
  for (const char c : name) {
    key.push_back(c);
    if (c == '\0' || c == '\xff') key.push_back(static_cast<char>(~c));
  }
  key.append({'\0', '\1', region.empty() ? '\0' : '\1'});
  if (!region.empty()) key.push_back(static_cast<char>(region.size()));
  for (const Extent& extent : region) {
    append_ordered(key, extent.start);
    append_ordered(key, extent.length);
  }
  return key;
}

Region overlap_of(const Region& a, const Region& b) {
  Region shared;
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    const std::int64_t start = std::max(a[axis].start, b[axis].start);
    const std::int64_t end = std::min(a[axis].start + a[axis].length, b[axis].start + b[axis].length);
    shared.push_back({start, std::max<std::int64_t>(end - start, 0)});
  }
  return shared;
}

void for_each_shared_run(const Region& from, const Region& to,
                         const std::function<void(std::int64_t, std::int64_t, std::int64_t)>& copy) {
  const Region shared = overlap_of(from, to);
  const std::int64_t run = shared.empty() ? 1 : shared.back().length, total = shape_of(shared).elements();
  const auto position_in = [&](const Region& region, std::int64_t element) {
    std::int64_t position = 0, stride = 1;
    for (std::size_t axis = shared.size(); axis-- > 0; element /= shared[axis].length) {
      position += (shared[axis].start - region[axis].start + element % shared[axis].length) * stride;
      stride *= region[axis].length;
    }
    return position;
  };
  for (std::int64_t first = 0; first < total; first += run) copy(position_in(from, first), position_in(to, first), run);
}

}  // namespace weft::tf
