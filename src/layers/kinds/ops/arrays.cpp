// The functions of `keras.ops` that make, rearrange, sort and update arrays.
#include <cmath>
#include <map>

#include "core/dtype_traits.h"
#include "layers/kinds/ops/tables.h"
#include "weft/limits.h"
#include "weft/ops.h"

namespace weft::layer_impl {
namespace {

Tensor rotate_op(Args a) {
  const Ints axes = a.has("axes") ? a.ints("axes") : Ints{0, 1};
  require(axes.size() == 2, "it turns in the plane of two axes, got {}", axes);
  const int turns = a.integer("k", 1) & 3;
  if (turns % 2 == 0) return turns == 0 ? a.x() : reverse(a.x(), axes);
  return swap_axes(reverse(a.x(), axes[turns == 1 ? 1 : 0]), static_cast<int>(axes[0]), static_cast<int>(axes[1]));
}

/// Joins along `axis`, after giving each part at least that many axes as NumPy does.
Tensor join_op(Args a, int axis) {
  Tensors parts = a.list("xs");
  for (Tensor& part : parts) {
    while (axis == 2 && part.rank() < 2) part = expand_dims(part, 0);
    while (part.rank() <= axis) part = expand_dims(part, -1);
  }
  return concat(parts, axis);
}

Tensor append_op(Args a) {
  const DType dtype = upcast_type(a.x().dtype(), a.y().dtype());
  const Tensor y = a.has("axis") ? a.y() : flatten(a.y());
  return concat({cast(flat_unless_axis(a), dtype), cast(y, dtype)}, a.integer("axis", 0));
}

Tensors uneven_split_op(Args a) {
  const int axis = a.integer("axis", 0);
  if (!a.get("parts").is_number()) return split_op(a, axis);
  const std::int64_t count = a.integer("parts", 1), size = a.x().dim(axis);
  require(count > 0 && count <= limits().model_nodes, "it cannot split into {} parts", count);
  Ints sizes;
  for (std::int64_t i = 0; i < count; ++i) sizes.push_back(size / count + (i < size % count ? 1 : 0));
  return split_sizes(a.x(), sizes, axis);
}

Tensor diagonal_of(const Tensor& x, std::int64_t offset, int row_axis, int column_axis) {
  const Tensor matrices = axes_last(x, {row_axis, column_axis});
  return linalg::matrix_diag_part(matrices, std::clamp(offset, -matrices.dim(-2), matrices.dim(-1)));
}

Tensor diagonal_op(Args a) {
  return diagonal_of(a.x(), a.integer("offset", 0), a.integer("axis1", 0), a.integer("axis2", 1));
}

Tensor triangle_op(Args a, bool lower) {
  const Tensor x = a.x();
  const Tensor diagonals = numbers_below(x.dim(-1)) - expand_dims(numbers_below(x.dim(-2)), 1);
  return where(lower ? diagonals <= a.integer("k", 0) : diagonals >= a.integer("k", 0), x, zeros({}, x.dtype()));
}

Tensor sort_op(Args a, Tensor (*order)(In, int, SortOrder)) {
  return order(a.is_none("axis") ? flatten(a.x()) : a.x(), a.integer("axis", -1), SortOrder::Ascending);
}

/// Evenly spaced from `start` to `stop`, along a new axis.
Tensor spaced(Args a, const Tensor& start, const Tensor& stop) {
  const int count = a.integer("num", 50), steps = a.number("endpoint", 1) != 0 ? count - 1 : count;
  const Tensor first = expand_dims(as_real(start), -1), last = expand_dims(as_real(stop), -1);
  const Tensor positions = numbers_below(count);
  const Tensor values = first + (last - first) / std::max(steps, 1) * positions;
  return move_axis(steps > 0 ? where(positions == steps, last, values) : values, -1, a.integer("axis", 0));
}

Tensors linspace_op(Args a) {
  const Tensor values = spaced(a, a.x(), a.y());
  const DType dtype = a.dtype(values.dtype());
  Tensors results = {cast(is_integer(dtype) ? floor(values) : values, dtype)};
  if (a.flag("retstep")) results.push_back(as_real(a.y() - a.x()) / (a.number("num", 50) - a.number("endpoint", 1)));
  return results;
}

Tensors meshgrid_op(Args a) {
  Tensors vectors;
  for (const Json& value : a.positional()) vectors.push_back(flatten(a.to_tensor(value)));
  return meshgrid(vectors, a.get("indexing") == Json("ij") ? GridIndexing::Matrix : GridIndexing::Cartesian);
}

Tensor vander_op(Args a) {
  const Tensor powers = numbers_below(a.integer("N", static_cast<int>(a.x().dim(0))));
  const Tensor values = pow(expand_dims(a.x(), -1), a.flag("increasing") ? powers : reverse(powers));
  return cast(values, a.x().dtype());
}

Tensors unravel_op(Args a) {
  const Ints shape = a.ints("shape");
  Tensors coordinates(shape.size());
  Tensor rest = a.x();
  for (std::size_t i = shape.size(); i-- > 0; rest = floor_div(rest, shape[i])) coordinates[i] = rest % shape[i];
  return coordinates;
}

Tensor scatter_update_op(Args a) {
  const std::string reduction = a.text("reduction", "");
  if (!reduction.empty() && reduction != "add" && reduction != "max" && reduction != "min")
    refuse_option("reduction", reduction);
  const auto scatter = reduction.empty()    ? tensor_scatter_update
                       : reduction == "add" ? tensor_scatter_add
                       : reduction == "max" ? tensor_scatter_max
                                            : tensor_scatter_min;
  return scatter(a.x(), as_positions(a.y()), cast(a.tensor("updates"), a.x().dtype()));
}

// A start that leaves no room moves back, as in TensorFlow.
Tensor slice_update_op(Args a) {
  const Tensor x = a.x();
  Tensor updates = cast(a.tensor("updates"), x.dtype()), inside = true;
  const Tensors starts = unstack(flatten(as_positions(a.y())));
  require(std::ssize(starts) == x.rank() && updates.rank() == x.rank(), "{} starts cannot place {} in {}",
          starts.size(), updates.shape(), x.shape());
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t size = updates.dim(axis), room = x.dim(axis) - size;
    require(room >= 0, "updates of shape {} do not fit in {}", updates.shape(), x.shape());
    if (room == 0) continue;
    const Tensor positions = numbers_below(x.dim(axis)) - minimum(maximum(starts[axis], 0), room);
    updates = gather(updates, positions, axis, 0, OutOfRange::Zero);
    inside = logical_and(inside, mask_for(logical_and(positions >= 0, positions < size), x.rank() - axis));
  }
  return where(inside, updates, x);
}

Tensor saturate_cast_op(Args a) {
  const Tensor x = a.x();
  const DType dtype = a.dtype(x.dtype());
  if (a.get("dtype") == Json("float16"))
    return cast(cast(clip_by_value(as_real(x), -65504, 65504), DType::Float16), dtype);
  if (!is_integer(dtype)) return cast_op(a);
  const bool is_signed = traits_of(dtype).kind == NumberKind::Signed;
  const double beyond = std::ldexp(1, static_cast<int>(8 * element_bytes(dtype)) - (is_signed ? 1 : 0));
  // The largest value that the input's type holds too.
  const double largest = std::min(beyond - 1, beyond * (1 - std::ldexp(1, x.dtype() == DType::Float32 ? -24 : -53)));
  const Tensor wide = x.dtype() == DType::Float32 ? x : cast(x, DType::Float64);
  return cast(clip_by_value(wide, is_signed ? -beyond : 0, largest), dtype);
}

/// One side of a pattern such as "b (h w) c": the names within each axis.
std::vector<std::vector<std::string_view>> axis_groups(std::string_view pattern) {
  std::vector<std::vector<std::string_view>> groups;
  bool bracketed = false;
  for (const std::string_view part : split_name(pattern, "()")) {
    if (bracketed) groups.emplace_back();
    for (const std::string_view name : split_name(part, " ")) {
      if (name.empty()) continue;
      if (!bracketed) groups.emplace_back();
      groups.back().push_back(name);
    }
    bracketed = !bracketed;
  }
  return groups;
}

Tensor rearrange_op(Args a) {
  const Tensor x = a.x();
  const std::string pattern = a.text("pattern", "");
  const std::vector<std::string_view> sides = split_name(pattern, "->");
  const auto from = axis_groups(sides.front());
  require(sides.size() == 3 && std::ssize(from) == x.rank(), "the pattern '{}' does not fit {}", pattern, x.shape());
  std::map<std::string_view, std::size_t> places;
  Shape apart, joined;
  for (int axis = 0; axis < x.rank(); ++axis) {
    Shape sizes;
    for (const std::string_view name : from[axis]) {
      places.emplace(name, apart.size() + sizes.size());
      sizes.push_back(a.keywords().get_int(name, -1));
    }
    apart = apart.append(require.resolve(sizes, x.dim(axis)));
  }
  Ints order;
  for (const std::vector<std::string_view>& group : axis_groups(sides.back())) {
    joined.push_back(1);
    for (const std::string_view name : group) {
      require(places.contains(name), "the pattern '{}' has {} only on its right", pattern, name);
      order.push_back(static_cast<std::int64_t>(places[name]));
      joined.back() *= apart[places[name]];
    }
  }
  return reshape(transpose(reshape(x, apart), order), joined);
}

constexpr std::string_view kDiagonal = "x offset axis1 axis2";
constexpr std::string_view kParts = "x parts|indices_or_sections axis";

const OneOutputOp kArrayOps[] = {
    {"rot90", rotate_op, "x|array k axes"},
    {"append", append_op, "x|x1 y|x2 axis"},
    {"vstack", [](Args a) { return join_op(a, 0); }, "xs"},
    {"hstack", [](Args a) { return join_op(a, a.list("xs")[0].rank() > 1 ? 1 : 0); }, "xs"},
    {"columnstack", [](Args a) { return join_op(a, 1); }, "xs"},
    {"dstack", [](Args a) { return join_op(a, 2); }, "xs"},
    {"rearrange", rearrange_op, "tensor pattern **"},

    {"diagonal", diagonal_op, kDiagonal},
    {"trace", [](Args a) { return sum(diagonal_op(a), -1); }, kDiagonal},
    {"diagflat", [](Args a) { return linalg::matrix_diag(flatten(a.x()), a.integer("k", 0)); }, "x k"},
    {"diag",
     [](Args a) {
       const int k = a.integer("k", 0);
       return a.x().rank() == 1 ? linalg::matrix_diag(a.x(), k) : diagonal_of(a.x(), k, 0, 1);
     },
     "x k"},
    {"tril", [](Args a) { return triangle_op(a, true); }, "x k"},
    {"triu", [](Args a) { return triangle_op(a, false); }, "x k"},

    {"sort", [](Args a) { return sort_op(a, sort); }, "x axis"},
    {"argsort", [](Args a) { return sort_op(a, argsort); }, "x axis"},
    {"argpartition", [](Args a) { return sort_op(a, argsort); }, "x kth axis"},
    {"searchsorted", [](Args a) { return (a.text("side", "") == "right" ? upper_bound : lower_bound)(a.x(), a.y()); },
     "sorted_sequence values side"},
    {"digitize", [](Args a) { return upper_bound(a.y(), a.x()); }, "x bins"},

    {"full", [](Args a) { return broadcast_to(cast(a.x(), a.dtype(DType::Float32)), a.ints("shape")); },
     "fill_value shape dtype"},
    {"fulllike", [](Args a) { return broadcast_to(cast(a.y(), a.dtype(a.x().dtype())), a.x().shape()); },
     "x fill_value dtype"},
    {"logspace",
     [](Args a) { return cast(pow(a.number("base", 10), spaced(a, a.x(), a.y())), a.dtype(DType::Float32)); },
     "start stop num endpoint base dtype axis"},
    {"geomspace",
     [](Args a) {
       const Tensor values = exp(spaced(a, log(abs(a.x())), log(abs(a.y()))));
       return cast(values * sign(spaced(a, a.x(), a.x() + zeros_like(a.y()))), a.dtype(DType::Float32));
     },
     "start stop num endpoint dtype axis"},
    {"vander", vander_op, "x N increasing"},

    {"scatter", [](Args a) { return scatter_nd(as_positions(a.x()), a.y(), a.ints("shape")); }, "indices values shape"},
    {"scatterupdate", scatter_update_op, "inputs indices updates reduction"},
    {"sliceupdate", slice_update_op, "inputs start_indices updates"},
    {"saturatecast", saturate_cast_op, "x dtype"},
};

const ManyOutputsOp kArrayOpsWithManyOutputs[] = {
    {"vsplit", [](Args a) { return split_op(a, 0); }, kParts},
    {"hsplit", [](Args a) { return split_op(a, a.x().rank() > 1 ? 1 : 0); }, kParts},
    {"dsplit", [](Args a) { return split_op(a, 2); }, kParts},
    {"arraysplit", uneven_split_op, kParts},
    {"linspace", linspace_op, "start stop num endpoint retstep dtype axis"},
    {"meshgrid", meshgrid_op, "indexing"},
    {"unravelindex", unravel_op, "indices shape"},
};

}  // namespace

OpTable array_ops() { return {kArrayOps, kArrayOpsWithManyOutputs}; }

Tensor numbers_below(std::int64_t count) {
  require(count >= 0, "a count must not be negative, got {}", count);
  return range(0, static_cast<double>(count), 1, DType::Int32);
}

Tensor axes_last(const Tensor& x, const Ints& axes) {
  Ints order = Ints::sequence(x.rank());
  for (const std::int64_t given : axes) {
    const int axis = require.axis(given, x.rank());
    order.erase(std::find(order.begin(), order.end(), axis) - order.begin());
    order.push_back(axis);
  }
  return transpose(x, order);
}

}  // namespace weft::layer_impl
