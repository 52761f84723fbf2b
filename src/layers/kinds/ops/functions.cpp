#include "layers/kinds/ops/functions.h"

#include <cmath>
#include <limits>

#include "core/dtype_traits.h"
#include "layers/kinds/ops/tables.h"
#include "train/logit_finder.h"
#include "weft/autodiff.h"
#include "weft/ops.h"

namespace weft::layer_impl {
namespace {

Tensor vector_norm_of(const Tensor& x, double order, const Ints& axes, bool keep_dims) {
  if (order == 0) return sum(as_real(x != 0.0F), axes, keep_dims);
  if (std::isinf(order)) return (order > 0 ? max : min)(abs(x), axes, keep_dims);
  if (order == 1) return sum(abs(x), axes, keep_dims);
  return order == 2 ? euclidean_norm(x, axes, keep_dims) : pow(sum(pow(abs(x), order), axes, keep_dims), 1 / order);
}

}  // namespace

Tensor flat_unless_axis(Args a) { return a.has("axis") ? a.x() : flatten(a.x()); }

Tensor as_real(const Tensor& x) { return x.dtype() == DType::Float64 ? x : cast(x, DType::Float32); }

// TensorFlow divides wide integers as doubles.
Tensor divide_op(Args a) {
  const Tensor x = a.x(), y = a.y();
  const auto is_wide = [](const Tensor& z) { return is_integer(z.dtype()) && element_bytes(z.dtype()) >= 4; };
  const bool doubles = y.dtype() == DType::Float64 || (a.of_tensorflow() && is_wide(a.first_input()));
  return div(doubles ? cast(x, DType::Float64) : as_real(x), y);
}

Tensor reduce_op(Args a, const Tensor& x, Reducer* reduce) {
  const Ints axes = a.ints("axis");
  return a.has("axis") && axes.empty() ? reduce(expand_dims(x, -1), -1, false) : reduce(x, axes, a.flag("keepdims"));
}

Tensor extreme_over_axis(Args a, const Tensor& x, bool largest) {
  if (!a.differentiated || x.dtype() != DType::Float32) return reduce_op(a, x, largest ? max : min);
  Reducer* const shared_max = [](In y, const Ints& axes, bool keep) {
    return extreme_with_shared_ties(max, y, axes, keep);
  };
  Reducer* const shared_min = [](In y, const Ints& axes, bool keep) {
    return extreme_with_shared_ties(min, y, axes, keep);
  };
  return reduce_op(a, x, largest ? shared_max : shared_min);
}

Tensor mean_op(Args a) {
  const Tensor x = a.x();
  if (!a.of_tensorflow() || !is_integer(x.dtype())) return reduce_op(a, x, mean);
  // TensorFlow adds them up in 64 bits.
  const Tensor total = reduce_op(a, x.dtype() == DType::UInt64 ? x : cast(x, DType::Int64), sum);
  return cast(truncate_div(total, x.size() / std::max<std::int64_t>(total.size(), 1)), x.dtype());
}

// Without an axis, TensorFlow takes the first.
Tensor position_of_extreme(Args a, Tensor (*find)(const Tensor&, int)) {
  const Tensor x = a.x();
  if (!a.has("axis") && !a.of_tensorflow()) {
    return reshape(find(flatten(x), 0), Ints::filled(a.flag("keepdims") ? x.rank() : 0, 1));
  }
  const int axis = require.axis(a.integer("axis", 0), x.rank());
  return cast(a.flag("keepdims") ? expand_dims(find(x, axis), axis) : find(x, axis),
              a.dtype(a.of_tensorflow() ? DType::Int64 : DType::Int32));
}

Tensor scan_op(Args a, Tensor (*scan)(const Tensor&, int, const ScanOptions&)) {
  const Tensor x = a.of_tensorflow() ? a.x() : flat_unless_axis(a);
  return scan(cast(x, a.dtype(x.dtype())), a.integer("axis", 0), {a.flag("exclusive"), a.flag("reverse")});
}

Tensor norm_op(Args a, bool keep_dims) {
  const Tensor x = as_real(a.x());
  const Json& given = a.get("ord");
  Ints axes = a.ints("axis");
  if (given.is_null() || given == Json("fro") || given == Json("euclidean")) return euclidean_norm(x, axes, keep_dims);
  if (axes.empty() && !a.of_tensorflow()) axes = Ints::sequence(x.rank());
  const bool nuclear = given == Json("nuc") && axes.size() == 2;
  if (given.is_string() && !nuclear) refuse_option("ord", given);
  const double order = nuclear ? 2 : a.number("ord", 2);
  if (axes.size() != 2) return vector_norm_of(x, order, axes, keep_dims);
  if (std::abs(order) == 2) {
    const Tensor values = singular_values(x, static_cast<int>(axes[0]), static_cast<int>(axes[1]));
    const Tensor y = (nuclear ? sum : order > 0 ? max : min)(values, -1, false);
    return keep_dims ? reshape(y, x.shape().with(static_cast<int>(axes[0]), 1).with(static_cast<int>(axes[1]), 1)) : y;
  }
  if (std::abs(order) != 1 && !std::isinf(order)) refuse_option("ord of a matrix", given);
  const Tensor sums = sum(abs(x), axes[std::isinf(order) ? 1 : 0], true);
  return (order > 0 ? max : min)(sums, axes, keep_dims);
}

Tensor normalize_op(Args a) {
  const Tensor x = as_real(a.x());
  const double order = a.number("ord", 2), epsilon = a.number("epsilon", 1e-7);
  if (order == 2) return l2_normalize(x, a.ints("axis"), static_cast<float>(epsilon * epsilon));
  return x / maximum(norm_op(a, true), epsilon);
}

Tensor softmax_op(Args a, bool logarithm) {
  const Tensor x = as_real(a.x());
  const Ints axes = a.is_none("axis") ? Ints::sequence(x.rank()) : a.has("axis") ? a.ints("axis") : Ints(-1);
  if (logarithm)
    return axes.size() == 1 ? log_softmax(x, require.axis(axes[0], x.rank())) : x - log_sum_exp(x, axes, true);
  Tensor y = softmax_over(x, axes);
  if (a.of_tensorflow()) train::LogitFinder::mark_bare(y);
  return y;
}

Tensor cast_op(Args a) {
  const Tensor y = cast(a.x(), a.dtype(a.x().dtype()));
  const std::string name = a.get("dtype").is_string() ? a.text("dtype", "") : "";
  return name == "float16" || name == "bfloat16" ? cast(cast(a.x(), parse_dtype(name)), DType::Float32) : y;
}

Tensor one_hot_op(Args a) {
  const Tensor hot = one_hot(as_positions(a.x()), a.integer("depth", 0), {.axis = a.integer("axis", -1)});
  const char* typed = a.has("on_value") ? "on_value" : "off_value";
  const DType dtype = a.dtype(a.has(typed) ? a.tensor(typed).dtype() : DType::Float32);
  if (!a.has(typed)) return cast(hot, dtype);
  const auto value = [&](const char* name, int fallback) {
    return cast(a.has(name) ? a.tensor(name) : fallback, dtype);
  };
  return where(hot != 0, value("on_value", 1), value("off_value", 0));
}

Tensor clip_op(Args a) {
  Tensor x = a.x();
  const bool keeps_type = is_floating(x.dtype()) || (a.get("min").is_integer() && a.get("max").is_integer());
  if (keeps_type && a.get("min").is_number() && a.get("max").is_number()) {
    return clip_by_value(x, a.number("min", 0), a.number("max", 0));
  }
  if (a.has("max")) x = minimum(x, a.tensor("max"));
  return a.has("min") ? maximum(x, a.tensor("min")) : x;
}

Tensor round_op(Args a) {
  const Tensor x = a.x();
  const double decimals = a.number("decimals", 0), scale = std::pow(10.0, std::abs(decimals));
  if (decimals == 0 || (decimals > 0 && !is_floating(x.dtype()))) return is_floating(x.dtype()) ? round(x) : x;
  return cast(decimals > 0 ? round(x * scale) / scale : round(x / scale) * scale, x.dtype());
}

Tensor range_op(Args a) {
  DType dtype = a.x().dtype();
  for (const char* name : {"limit", "delta"}) dtype = a.has(name) ? upcast_type(dtype, a.tensor(name).dtype()) : dtype;
  const double first = a.number("start", 0), step = a.number("delta", 1);
  const double start = a.has("limit") ? first : 0, limit = a.number("limit", first);
  require((limit - start) * step >= 0, "steps of {} do not lead from {} to {}", step, start, limit);
  return range(start, limit, step, a.dtype(dtype));
}

Tensor matmul_op(Args a) {
  const Tensor x = a.x(), y = a.y();
  if (y.rank() == 1) return sum(x * y, -1);
  if (x.rank() == 1) return sum(expand_dims(x, -1) * y, -2);
  const bool turns_x = a.flag("transpose_a") || a.flag("adjoint_a"),
             turns_y = a.flag("transpose_b") || a.flag("adjoint_b");
  const DType dtype = upcast_type(x.dtype(), y.dtype());
  if (is_floating(dtype)) return matmul(cast(x, dtype), cast(y, dtype), turns_x, turns_y);
  // Whole numbers stay exact.
  return sum(expand_dims(turns_x ? swap_axes(x, -1, -2) : x, -1) * expand_dims(turns_y ? swap_axes(y, -1, -2) : y, -3),
             -2);
}

Tensor einsum_op(Args a) {
  Tensors operands;
  DType dtype = DType::Bool;
  for (const Json& value : a.positional()) {
    if (value.is_string()) continue;
    operands.push_back(a.to_tensor(value));
    dtype = upcast_type(dtype, operands.back().dtype());
  }
  for (Tensor& operand : operands) operand = cast(operand, dtype);
  return einsum(a.text("subscripts", ""), operands);
}

Tensor bias_add_op(Args a) {
  const Tensor x = a.x();
  const bool channels_first = a.text("data_format", "").starts_with("NC");
  return x + (channels_first ? mask_for(a.y(), x.rank() - 1) : a.y());
}

Tensor pad_op(Args a) {
  const Tensor x = a.x();
  const Ints amounts = a.ints("paddings");
  require(!amounts.empty() && (amounts.size() <= 2 || amounts.size() == 2 * x.shape().size()), "{} cannot pad {}",
          amounts, x.shape());
  Paddings paddings;
  for (std::size_t i = 0; i < x.shape().size(); ++i)
    paddings.emplace_back(amounts[2 * i % amounts.size()], amounts[(2 * i + 1) % amounts.size()]);
  const std::string mode = name_key(a.text("mode", "constant"));
  if (mode == "constant")
    return pad(x, paddings, cast(a.has("constant_values") ? a.tensor("constant_values") : 0, x.dtype()));
  if (mode != "reflect" && mode != "symmetric") refuse_option("mode", mode);
  return mirror_pad(x, paddings, mode == "reflect" ? MirrorMode::Reflect : MirrorMode::Symmetric);
}

// Keras writes null for a size that follows from the input.
Tensor broadcast_op(Args a) {
  const Tensor x = a.x();
  Shape shape = a.ints("shape");
  for (int i = 1; i <= std::min(shape.rank(), x.rank()); ++i) {
    if (shape.dim(-i) < 0) shape = shape.with(-i, x.dim(-i));
  }
  return broadcast_to(x, shape);
}

Tensor expand_dims_op(Args a) {
  Tensor x = a.x();
  const Ints axes = a.ints("axis");
  for (const std::int64_t axis : sorted_axes(axes, x.rank() + static_cast<int>(axes.size())))
    x = expand_dims(x, static_cast<int>(axis));
  return x;
}

Tensor move_axes_op(Args a) {
  const Tensor x = a.x();
  const Ints from = a.ints("source"), to = a.ints("destination");
  require(from.size() == to.size(), "source {} and destination {} differ in length", from, to);
  Ints order = Ints::filled(x.rank(), -1);
  for (std::size_t i = 0; i < from.size(); ++i) order[require.axis(to[i], x.rank())] = require.axis(from[i], x.rank());
  // The other axes keep their order.
  std::int64_t next = 0;
  for (std::int64_t& axis : order) {
    while (axis < 0 && order.contains(next)) ++next;
    if (axis < 0) axis = next;
  }
  return transpose(x, order);
}

Tensor roll_op(Args a) {
  const Tensor x = flat_unless_axis(a);
  Ints shifts = a.ints("shift"), axes = a.has("axis") ? a.ints("axis") : Ints(0);
  if (shifts.size() == 1) shifts = Ints::filled(axes.size(), shifts[0]);
  if (axes.size() == 1) axes = Ints::filled(shifts.size(), axes[0]);
  return reshape(roll(x, shifts, axes), a.x().shape());
}

Tensor repeat_op(Args a) {
  const Tensor x = flat_unless_axis(a);
  const int axis = require.axis(a.integer("axis", 0), x.rank());
  const Ints counts = a.ints("repeats");
  if (counts.size() == 1) return repeat(x, counts[0], axis);
  require(counts.size() == x.dim(axis), "there are {} repeats for {} entries", counts.size(), x.dim(axis));
  Tensors parts;
  for (std::int64_t i = 0; i < x.dim(axis); ++i) parts.push_back(repeat(slice_axis(x, axis, i, 1), counts[i], axis));
  return concat(parts, axis);
}

Tensor take_op(Args a) {
  const Tensor x = flat_unless_axis(a);
  const int axis = a.integer("axis", 0);
  const Tensor indices = as_positions(a.y());
  return gather(x, where(indices < 0, indices + x.dim(axis), indices), axis);
}

Tensor tile_op(Args a) {
  Tensor x = a.x();
  Ints repeats = a.ints("multiples");
  while (repeats.size() < x.shape().size()) repeats.insert(0, 1);
  while (x.shape().size() < repeats.size()) x = expand_dims(x);
  return tile(x, repeats);
}

Tensor select_op(Args a) {
  // TensorFlow 1's `where`, whose condition may pick whole rows.
  if (a.of_tensorflow()) return where(mask_for(a.x(), a.y().rank()), a.y(), a.tensor("y"));
  const Tensors conditions = a.list("condition"), choices = a.list("x");
  require(conditions.size() == choices.size(), "there are {} conditions for {} choices", conditions.size(),
          choices.size());
  Tensor chosen = a.has("y") ? a.tensor("y") : 0;
  for (std::size_t i = choices.size(); i-- > 0;) chosen = where(as_bool(conditions[i]), choices[i], chosen);
  return chosen;
}

// A list holds the sizes of the parts in TensorFlow, and the positions between them in Keras.
Tensors split_op(Args a, int axis) {
  const Tensor x = a.x();
  if (a.get("parts").is_number()) return split(x, a.integer("parts", 1), axis);
  Ints ends = a.ints("parts");
  if (a.of_tensorflow()) return split_sizes(x, ends, axis);
  const std::int64_t size = x.dim(axis);
  ends.push_back(size);
  Tensors parts;
  std::int64_t start = 0;
  for (const std::int64_t given : ends) {
    const std::int64_t end = std::clamp<std::int64_t>(given < 0 ? given + size : given, 0, size);
    parts.push_back(slice_axis(x, axis, start, std::max<std::int64_t>(end - start, 0)));
    start = end;
  }
  return parts;
}

DataFormat block_format(Args a) {
  const std::string name = a.text("data_format", "NHWC");
  if (name == "NCHW" || name == "channels_first") return DataFormat::ChannelsFirst;
  if (name != "NHWC" && name != "channels_last") refuse_option("data_format", name);
  return DataFormat::ChannelsLast;
}

}  // namespace weft::layer_impl
