#include "weft/ops/shape.h"

#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/ops/creation.h"

namespace weft {
namespace {

/// A Slice, put together axis by axis.
struct SliceBuilder {
  Shape shape;
  SliceAttrs attrs;

  void take(std::int64_t begin, std::int64_t count, std::int64_t step = 1) {
    shape.push_back(count);
    attrs.begin.push_back(count > 0 ? begin : 0);
    attrs.step.push_back(count > 1 ? step : 1);
  }
  /// Axes that were not reached stay whole.
  Tensor apply(const Tensor& x) {
    while (shape.rank() < x.rank()) take(0, x.dim(shape.rank()));
    return prim::slice(x, shape, attrs);
  }
};

Tensor take_run(const Tensor& x, int axis, std::int64_t begin, std::int64_t count, std::int64_t step = 1) {
  SliceBuilder builder;
  for (int before = 0; before < axis; ++before) builder.take(0, x.dim(before));
  builder.take(begin, count, step);
  return builder.apply(x);
}

std::int64_t slice_size(const Check& check, const Tensor& x, int axis, std::int64_t begin, std::int64_t size) {
  check(begin >= 0 && begin <= x.dim(axis) && size >= -1 && size <= x.dim(axis) - begin,
        "begin {} and size {} do not fit axis {} of {}", begin, size, axis, x.shape());
  return size == -1 ? x.dim(axis) - begin : size;
}

bool has_bit(int mask, std::size_t bit) { return bit < 32 && ((static_cast<unsigned>(mask) >> bit) & 1U) != 0; }

/// Python's rule for one axis of `size`. An end that is left out reaches as far as it can.
void take_python_range(SliceBuilder& builder, std::int64_t size, const std::int64_t* begin, const std::int64_t* end,
                       std::int64_t stride) {
  const std::int64_t step = std::clamp(stride, -size - 1, size + 1);
  const std::int64_t low = step > 0 ? 0 : -1, high = low + size;
  const auto position = [&](const std::int64_t* given, std::int64_t otherwise) {
    return given == nullptr ? otherwise : std::clamp(*given < 0 ? *given + size : *given, low, high);
  };
  const std::int64_t first = position(begin, step > 0 ? low : high), last = position(end, step > 0 ? high : low);
  const std::int64_t distance = step > 0 ? last - first : first - last;
  builder.take(first, distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0, step);
}

void require_paddings(const Check& check, const Tensor& x, const Paddings& paddings) {
  check(paddings.size() == x.rank(), "got {} paddings for the axes of {}", paddings.size(), x.shape());
  for (const auto& [before, after] : paddings)
    check(before >= 0 && after >= 0, "padding [{},{}] must not be negative", before, after);
}

}  // namespace

Tensors unstack(const Tensor& x, int axis) {
  axis = Check{"unstack"}.axis(axis, x.rank());
  Shape shape = x.shape();
  shape.erase(axis);
  Tensors parts;
  for (std::int64_t i = 0; i < x.dim(axis); ++i) parts.push_back(prim::reshape(take_run(x, axis, i, 1), shape));
  return parts;
}

Tensors split(const Tensor& x, std::int64_t count, int axis) {
  const Check check{"split"};
  axis = check.axis(axis, x.rank());
  check(count > 0 && x.dim(axis) % count == 0, "axis {} of {} does not divide into {} parts", axis, x.shape(), count);
  require_within_limit({count, sizeof(Node)}, DType::Bool);
  return split_sizes(x, Ints::filled(count, x.dim(axis) / count), axis);
}

Tensors split_sizes(const Tensor& x, const Ints& sizes, int axis) {
  const Check check{"split"};
  axis = check.axis(axis, x.rank());
  std::int64_t rest = x.dim(axis);
  int open = 0;
  for (const std::int64_t size : sizes) {
    check(size >= -1 && size <= rest, "sizes {} do not add up to axis {} of {}", sizes, axis, x.shape());
    open += size == -1 ? 1 : 0;
    rest -= std::max<std::int64_t>(size, 0);
  }
  check(open <= 1, "only one of the sizes {} may be -1", sizes);
  check(open == 1 || rest == 0, "sizes {} do not add up to axis {} of {}", sizes, axis, x.shape());
  Tensors parts;
  std::int64_t begin = 0;
  for (const std::int64_t size : sizes) {
    parts.push_back(take_run(x, axis, begin, size == -1 ? rest : size));
    begin += parts.back().dim(axis);
  }
  return parts;
}

Tensor slice(const Tensor& x, const Ints& begin, const Ints& size) {
  const Check check{"slice"};
  check(begin.size() <= x.rank() && size.size() <= x.rank(), "begin {} or size {} has more axes than {}", begin, size,
        x.shape());
  SliceBuilder builder;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t first = axis < begin.size() ? begin[axis] : 0;
    builder.take(first, slice_size(check, x, axis, first, axis < size.size() ? size[axis] : -1));
  }
  return builder.apply(x);
}

Tensor slice_axis(const Tensor& x, int axis, std::int64_t begin, std::int64_t size) {
  const Check check{"slice_axis"};
  axis = check.axis(axis, x.rank());
  return take_run(x, axis, begin, slice_size(check, x, axis, begin, size));
}

Tensor strided_slice(const Tensor& x, const Ints& begin, const Ints& end, const Ints& strides,
                     const SliceMasks& masks) {
  const Check check{"strided_slice"};
  check(end.size() == begin.size() && (strides.empty() || strides.size() == begin.size()),
        "begin {}, end {} and strides {} must have one length", begin, end, strides);
  int named_axes = 0, ellipses = 0;
  for (std::size_t i = 0; i < begin.size(); ++i) {
    ellipses += has_bit(masks.ellipsis, i) ? 1 : 0;
    named_axes += has_bit(masks.ellipsis | masks.new_axis, i) ? 0 : 1;
  }
  check(ellipses <= 1, "at most one ellipsis is allowed, got mask {}", masks.ellipsis);
  check(named_axes <= x.rank(), "begin {} has more axes than {}", begin, x.shape());

  SliceBuilder builder;
  Shape shape;
  for (std::size_t i = 0; i < begin.size(); ++i) {
    const int axis = builder.shape.rank();
    const std::int64_t stride = strides.empty() ? 1 : strides[i];
    if (has_bit(masks.ellipsis, i)) {
      for (int whole = axis; whole < axis + x.rank() - named_axes; ++whole) {
        builder.take(0, x.dim(whole));
        shape.push_back(x.dim(whole));
      }
    } else if (has_bit(masks.new_axis, i)) {
      shape.push_back(1);
    } else if (has_bit(masks.shrink_axis, i)) {
      check(begin[i] >= -x.dim(axis) && begin[i] < x.dim(axis), "index {} is outside axis {} of {}", begin[i], axis,
            x.shape());
      builder.take(begin[i] < 0 ? begin[i] + x.dim(axis) : begin[i], 1);
    } else {
      check(stride != 0, "strides {} must not hold 0", strides);
      take_python_range(builder, x.dim(axis), has_bit(masks.begin, i) ? nullptr : begin.begin() + i,
                        has_bit(masks.end, i) ? nullptr : end.begin() + i, stride);
      shape.push_back(builder.shape.back());
    }
  }
  shape = shape.append(x.shape().drop_first(builder.shape.rank()));
  return prim::reshape(builder.apply(x), shape);
}

Tensor reverse(const Tensor& x, const Ints& axes) {
  SliceAttrs attrs{Ints::filled(x.rank(), 0), Ints::filled(x.rank(), 1)};
  for (const std::int64_t axis : resolve_axes(Check{"reverse"}, axes, x.rank())) {
    attrs.begin[axis] = x.shape()[axis] - 1;
    attrs.step[axis] = -1;
  }
  return x.size() == 0 ? x : prim::slice(x, x.shape(), attrs);
}

Tensor roll(const Tensor& x, const Ints& shifts, const Ints& axes) {
  const Check check{"roll"};
  check(shifts.size() == axes.size(), "shifts {} and axes {} must have one length", shifts, axes);
  Tensor rolled = x;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int axis = check.axis(axes[i], x.rank());
    const std::int64_t size = x.dim(axis), shift = size == 0 ? 0 : (shifts[i] % size + size) % size;
    if (shift != 0)
      rolled = concat({take_run(rolled, axis, size - shift, shift), take_run(rolled, axis, 0, size - shift)}, axis);
  }
  return rolled;
}

Tensor pad(const Tensor& x, const Paddings& paddings, const Tensor& value) {
  const Check check{"pad"};
  require_paddings(check, x, paddings);
  Shape shape;
  PadAttrs attrs{{}, Ints::filled(x.rank(), 1)};
  for (const auto& [before, after] : paddings) {
    shape.push_back(checked_sum(check, x.dim(shape.rank()), checked_sum(check, before, after)));
    attrs.begin.push_back(before);
  }
  return prim::pad(x, as_scalar(check, "value", value, x.dtype()), shape, attrs);
}

Tensor mirror_pad(const Tensor& x, const Paddings& paddings, MirrorMode mode) {
  const Check check{"mirror_pad"};
  require_paddings(check, x, paddings);
  const int skipped = mode == MirrorMode::Reflect ? 1 : 0;
  Tensor padded = x;
  // Inner axes go first, while the tensor is smallest, since their copies are the slow ones.
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const auto [before, after] = paddings[axis];
    if (before == 0 && after == 0) continue;
    const std::int64_t reach = x.dim(axis) - skipped;
    check(before <= reach && after <= reach, "padding [{},{}] is more than the {} that axis {} of {} can mirror",
          before, after, reach, axis, x.shape());
    padded = concat({take_run(padded, axis, before - 1 + skipped, before, -1), padded,
                     take_run(padded, axis, reach - 1, after, -1)},
                    axis);
  }
  return padded;
}

}  // namespace weft
