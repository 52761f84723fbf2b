// The functions that an "Op" layer can stand for, under the names that TensorFlow and `keras.ops` give them.
#include <cmath>
#include <limits>
#include <numbers>

#include "layers/kinds/op_arguments.h"
#include "weft/autodiff.h"
#include "weft/ops.h"

namespace weft::layer_impl {
namespace {

using Args = const OpArguments&;
using In = const Tensor&;

Tensor as_float(In x) { return cast(x, DType::Float32); }
Tensor as_bool(In x) { return cast(x, DType::Bool); }

/// `names` holds each name that the function has, between bars and without underscores.
template <class Function>
struct NamedOp {
  std::string_view names;
  Function* function;
};

const NamedOp<Tensor(In)> kUnaryOps[] = {
    {"abs|absolute|fabs", abs},
    {"negative|neg", neg},
    {"sign", sign},
    {"square", square},
    {"sqrt", sqrt},
    {"rsqrt", rsqrt},
    {"reciprocal", reciprocal},
    {"ceil", ceil},
    {"floor", floor},
    {"exp", exp},
    {"expm1", expm1},
    {"log", log},
    {"log1p", log1p},
    {"sin", sin},
    {"cos", cos},
    {"tan", tan},
    {"asin|arcsin", asin},
    {"acos|arccos", acos},
    {"atan|arctan", atan},
    {"sinh", sinh},
    {"cosh", cosh},
    {"asinh|arcsinh", asinh},
    {"acosh|arccosh", acosh},
    {"atanh|arctanh", atanh},
    {"erf", erf},
    {"erfc", erfc},
    {"isnan", is_nan},
    {"isinf", is_inf},
    {"isfinite", is_finite},
    {"ravel", flatten},
    {"stopgradient", stop_gradient},
    {"identity|copy", [](In x) { return x; }},
    {"logicalnot", [](In x) { return logical_not(as_bool(x)); }},
    {"log2", [](In x) { return log(x) * std::numbers::log2e; }},
    {"log10", [](In x) { return log(x) * std::numbers::log10e; }},
    {"exp2", [](In x) { return exp(x * std::numbers::ln2); }},
    {"shape", [](In x) { return tensor(std::vector<std::int32_t>(x.shape().begin(), x.shape().end())); }},
    {"size", [](In x) { return Tensor(x.size()); }},
};

const NamedOp<Tensor(In, In)> kBinaryOps[] = {
    {"add|addv2", add},
    {"subtract", sub},
    {"multiply", mul},
    {"floordiv|floordivide", floor_div},
    {"mod|floormod", mod},
    {"pow|power", pow},
    {"maximum", maximum},
    {"minimum", minimum},
    {"squareddifference", squared_difference},
    {"atan2|arctan2", atan2},
    {"dividenonan", div_no_nan},
    {"multiplynonan", mul_no_nan},
    {"equal|eq", equal},
    {"notequal|ne", not_equal},
    {"less", less},
    {"lessequal", less_equal},
    {"greater", greater},
    {"greaterequal", greater_equal},
    {"outer", [](In a, In b) { return outer_product(flatten(a), flatten(b)); }},
    {"divide|truediv|truedivide|realdiv", [](In a, In b) { return div(as_float(a), b); }},
    {"logicaland", [](In a, In b) { return logical_and(as_bool(a), as_bool(b)); }},
    {"logicalor", [](In a, In b) { return logical_or(as_bool(a), as_bool(b)); }},
    {"logicalxor", [](In a, In b) { return logical_xor(as_bool(a), as_bool(b)); }},
    {"logaddexp", [](In a, In b) { return maximum(a, b) + softplus(-abs(as_float(a - b))); }},
};

const NamedOp<Tensor(In, const Ints&, bool)> kReductionOps[] = {
    {"sum|reducesum", sum},
    {"mean|reducemean", mean},
    {"prod|reduceprod", prod},
    {"max|amax|reducemax", max},
    {"min|amin|reducemin", min},
    {"logsumexp|reducelogsumexp", log_sum_exp},
    {"reduceeuclideannorm", euclidean_norm},
    {"all|reduceall", [](In x, const Ints& axes, bool keep) { return all(as_bool(x), axes, keep); }},
    {"any|reduceany", [](In x, const Ints& axes, bool keep) { return any(as_bool(x), axes, keep); }},
    {"var|reducevariance", [](In x, const Ints& axes, bool keep) { return moments(x, axes, keep).variance; }},
    {"std|reducestd", [](In x, const Ints& axes, bool keep) { return sqrt(moments(x, axes, keep).variance); }},
    {"countnonzero", [](In x, const Ints& axes, bool keep) { return sum(as_bool(x), axes, keep); }},
};

// Without an axis, TensorFlow takes the first and Keras the flattened tensor. Keras always writes "keepdims".
Tensor position_of_extreme(Args a, Tensor (*find)(In, int)) {
  if (!a.has(1, "axis") && a.has(2, "keepdims")) return find(flatten(a.x()), 0);
  const int axis = require.axis(a.integer(1, "axis", 0), a.x().rank());
  return a.flag(2, "keepdims") ? expand_dims(find(a.x(), axis), axis) : find(a.x(), axis);
}

Tensor scan_op(Args a, Tensor (*scan)(In, int, const ScanOptions&)) {
  return scan(a.x(), a.integer(1, "axis", 0), {a.flag(2, "exclusive"), a.flag(3, "reverse")});
}

Tensor pad_op(Args a) {
  const Tensor x = a.x();
  const Ints amounts = a.ints(1, "paddings|pad_width");
  require(!amounts.empty() && (amounts.size() <= 2 || amounts.size() == 2 * x.shape().size()), "{} cannot pad {}",
          amounts, x.shape());
  Paddings paddings;
  for (std::size_t i = 0; i < x.shape().size(); ++i)
    paddings.emplace_back(amounts[2 * i % amounts.size()], amounts[(2 * i + 1) % amounts.size()]);
  const std::string mode = name_key(a.text(2, "mode", "constant"));
  if (mode == "constant") return pad(x, paddings, scalar(a.number(3, "constant_values", 0), x.dtype()));
  require(mode == "reflect" || mode == "symmetric", "there is no mode of padding named {}", mode);
  return mirror_pad(x, paddings, mode == "reflect" ? MirrorMode::Reflect : MirrorMode::Symmetric);
}

// Keras writes null for a size that follows from the input.
Tensor broadcast_op(Args a) {
  const Tensor x = a.x();
  Shape shape = a.ints(1, "shape");
  for (int i = 1; i <= std::min(shape.rank(), x.rank()); ++i) {
    if (shape.dim(-i) < 0) shape = shape.with(-i, x.dim(-i));
  }
  return broadcast_to(x, shape);
}

Tensor expand_dims_op(Args a) {
  Tensor x = a.x();
  const Ints axes = a.ints(1, "axis");
  for (const std::int64_t axis : sorted_axes(axes, x.rank() + static_cast<int>(axes.size())))
    x = expand_dims(x, static_cast<int>(axis));
  return x;
}

Tensor matmul_op(Args a) {
  const Tensor y = as_float(a.y());
  if (y.rank() == 1) return sum(a.x() * y, -1);
  return matmul(as_float(a.x()), y, a.flag(2, "transpose_a") || a.flag(4, "adjoint_a"),
                a.flag(3, "transpose_b") || a.flag(5, "adjoint_b"));
}

Tensor einsum_op(Args a) {
  const bool leads = a.get(0, "").is_string();
  Tensors operands;
  for (std::size_t i = leads ? 1 : 0; a.has(i, ""); ++i) operands.push_back(as_float(a.tensor(i, "")));
  return einsum(a.text(leads ? 0 : operands.size(), "subscripts|equation", ""), operands);
}

Tensor resize_op(Args a) {
  for (const char* option : {"antialias", "preserve_aspect_ratio", "pad_to_aspect_ratio"})
    require(!a.flag(9, option), "{} is not supported", option);
  const bool channels_first = a.text(9, "data_format", "") == "channels_first";
  const Ints size = a.ints(1, "size");
  require(size.size() == 2 && size[0] > 0 && size[1] > 0, "size needs a height and a width, got {}", size);
  const Tensor x = to_channels_last(a.x(), channels_first);
  const std::string method = a.text(2, "method|interpolation", "bilinear");
  return from_channels_last(
      resize_images(a.flag(9, "crop_to_aspect_ratio") ? crop_to_aspect(x, size) : x, size, method, true),
      channels_first);
}

Tensor norm_op(Args a) {
  const double order = a.get(1, "ord").is_number() ? a.number(1, "ord", 2) : 2;
  require(!a.get(1, "ord").is_string() || a.text(1, "ord", "") != "nuc", "the nuclear norm is not supported");
  return norm(a.x(), order, a.ints(2, "axis"), a.flag(3, "keepdims"));
}

Tensor repeat_op(Args a) {
  return repeat(a.has(2, "axis") ? a.x() : flatten(a.x()), a.integer(1, "repeats", 1), a.integer(2, "axis", 0));
}

Tensor take_op(Args a) {
  const Tensor x = a.has(2, "axis") ? a.x() : flatten(a.x());
  const int axis = a.integer(2, "axis", 0);
  const Tensor indices = cast(a.tensor(1, "indices"), DType::Int32);
  return gather(x, where(indices < 0, indices + x.dim(axis), indices), axis);
}

Tensor tile_op(Args a) {
  Tensor x = a.x();
  Ints repeats = a.ints(1, "multiples|repeats");
  while (repeats.size() < x.shape().size()) repeats.insert(0, 1);
  while (x.shape().size() < repeats.size()) x = expand_dims(x);
  return tile(x, repeats);
}

DataFormat block_format(Args a) {
  const std::string name = a.text(9, "data_format", "");
  return name == "NCHW" || name == "channels_first" ? DataFormat::ChannelsFirst : DataFormat::ChannelsLast;
}

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

const NamedOp<Tensor(Args)> kOtherOps[] = {
    {"argmax", [](Args a) { return position_of_extreme(a, arg_max); }},
    {"argmin", [](Args a) { return position_of_extreme(a, arg_min); }},
    {"cumsum", [](Args a) { return scan_op(a, cumsum); }},
    {"cumprod", [](Args a) { return scan_op(a, cumprod); }},
    {"pad", pad_op},
    {"broadcastto", broadcast_op},
    {"expanddims", expand_dims_op},
    {"matmul", matmul_op},
    {"einsum", einsum_op},
    {"resize", resize_op},
    {"norm", norm_op},
    {"repeat", repeat_op},
    {"take", take_op},
    {"tile", tile_op},
    {"getitem", [](Args a) { return index_tensor(a, a.x(), a.get(1, "key|slice_spec")); }},
    {"cast|converttotensor|array", [](Args a) { return cast(a.x(), a.dtype(1, a.x().dtype())); }},
    {"zeroslike", [](Args a) { return zeros(a.x().shape(), a.dtype(1, a.x().dtype())); }},
    {"oneslike", [](Args a) { return ones(a.x().shape(), a.dtype(1, a.x().dtype())); }},
    {"zeros", [](Args a) { return zeros(a.ints(0, "shape"), a.dtype(1, DType::Float32)); }},
    {"ones", [](Args a) { return ones(a.ints(0, "shape"), a.dtype(1, DType::Float32)); }},
    {"fill", [](Args a) { return fill(a.ints(0, "dims"), a.tensor(1, "value")); }},
    {"range",
     [](Args a) {
       const double first = a.number(0, "start", 0);
       const bool bounded = a.has(1, "limit");
       return range(bounded ? first : 0, a.number(1, "limit", first), a.number(2, "delta", 1),
                    a.dtype(3, a.tensor(0, "start").dtype()));
     }},
    {"reshape", [](Args a) { return reshape(a.x(), a.ints(1, "shape|newshape")); }},
    {"squeeze", [](Args a) { return squeeze(a.x(), a.ints(1, "axis")); }},
    {"transpose", [](Args a) { return transpose(a.x(), a.ints(1, "perm|axes")); }},
    {"matrixtranspose", [](Args a) { return swap_axes(a.x(), -1, -2); }},
    {"swapaxes", [](Args a) { return swap_axes(a.x(), a.integer(1, "axis1", 0), a.integer(2, "axis2", 0)); }},
    {"moveaxis", [](Args a) { return move_axis(a.x(), a.integer(1, "source", 0), a.integer(2, "destination", 0)); }},
    {"reverse|flip", [](Args a) { return reverse(a.x(), a.ints(1, "axis")); }},
    {"roll", [](Args a) { return roll(a.x(), a.ints(1, "shift"), a.ints(2, "axis")); }},
    {"slice", [](Args a) { return slice(a.x(), a.ints(1, "begin|start_indices"), a.ints(2, "size|shape")); }},
    {"concat|concatenate", [](Args a) { return concat(a.list(0, "values|xs"), a.integer(1, "axis", 0)); }},
    {"stack", [](Args a) { return stack(a.list(0, "values|x"), a.integer(1, "axis", 0)); }},
    {"addn", [](Args a) { return add_n(a.list(0, "inputs")); }},
    {"biasadd", [](Args a) { return a.x() + a.tensor(1, "bias"); }},
    {"where",
     [](Args a) { return where(as_bool(a.tensor(0, "condition")), a.tensor(1, "x|x1"), a.tensor(2, "y|x2")); }},
    {"clip|clipbyvalue",
     [](Args a) {
       return clip_by_value(a.x(), a.number(1, "clip_value_min|x_min", -kUnbounded),
                            a.number(2, "clip_value_max|x_max", kUnbounded));
     }},
    {"round",
     [](Args a) {
       const double scale = std::pow(10.0, a.number(1, "decimals", 0));
       return scale == 1 ? round(a.x()) : round(a.x() * scale) / scale;
     }},
    {"gather",
     [](Args a) {
       const int batch_dims = a.integer(9, "batch_dims", 0);
       return gather(a.x(), a.tensor(1, "indices"), a.integer(9, "axis", batch_dims), batch_dims);
     }},
    {"takealongaxis", [](Args a) { return take_along_axis(a.x(), a.tensor(1, "indices"), a.integer(2, "axis", -1)); }},
    {"onehot",
     [](Args a) {
       return one_hot(cast(a.x(), DType::Int32), a.integer(1, "depth|num_classes", 0),
                      {a.number(2, "on_value", 1), a.number(3, "off_value", 0), a.dtype(9, DType::Float32),
                       a.integer(9, "axis", -1)});
     }},
    {"softmax", [](Args a) { return softmax(a.x(), a.integer(1, "axis", -1)); }},
    {"logsoftmax", [](Args a) { return log_softmax(a.x(), a.integer(1, "axis", -1)); }},
    {"leakyrelu",
     [](Args a) { return leaky_relu(a.x(), static_cast<float>(a.number(1, "alpha|negative_slope", 0.2))); }},
    {"elu", [](Args a) { return elu(a.x(), static_cast<float>(a.number(1, "alpha", 1))); }},
    {"gelu", [](Args a) { return gelu(a.x(), a.flag(1, "approximate")); }},
    {"l2normalize",
     [](Args a) { return l2_normalize(a.x(), a.ints(1, "axis"), static_cast<float>(a.number(2, "epsilon", 1e-12))); }},
    {"normalize",
     [](Args a) {
       return a.x() /
              maximum(norm(a.x(), a.number(2, "order", 2), a.ints(1, "axis"), true), a.number(3, "epsilon", 1e-7));
     }},
    {"depthtospace", [](Args a) { return depth_to_space(a.x(), a.integer(1, "block_size", 1), block_format(a)); }},
    {"spacetodepth", [](Args a) { return space_to_depth(a.x(), a.integer(1, "block_size", 1), block_format(a)); }},
};

// A list holds the sizes of the parts in TensorFlow, and the positions between them in Keras.
Tensors split_op(Args a) {
  const int axis = a.integer(2, "axis", 0);
  const Json& parts = a.get(1, "num_or_size_splits|indices_or_sections");
  if (parts.is_number()) return split(a.x(), parts.as_int(), axis);
  Ints sizes = a.to_ints(parts);
  if (a.has(9, "indices_or_sections")) {
    sizes.push_back(a.x().dim(axis));
    for (std::size_t i = sizes.size(); i-- > 1;) sizes[i] -= sizes[i - 1];
  }
  return split_sizes(a.x(), sizes, axis);
}

const NamedOp<Tensors(Args)> kOpsWithManyOutputs[] = {
    {"split", split_op},
    {"unstack", [](Args a) { return unstack(a.x(), a.integer(9, "axis", 0)); }},
    {"topk",
     [](Args a) {
       const auto [values, indices] = topk(a.x(), a.integer(1, "k", 1));
       return Tensors{values, indices};
     }},
    {"moments",
     [](Args a) {
       const auto [center, variance] = moments(a.x(), a.ints(1, "axes"), a.flag(9, "keepdims"));
       return Tensors{center, variance};
     }},
};

template <class Function, std::size_t N>
Function* find_named_op(const NamedOp<Function> (&table)[N], std::string_view key) {
  for (const NamedOp<Function>& entry : table) {
    for (const std::string_view name : split_name(entry.names, "|")) {
      if (name == key) return entry.function;
    }
  }
  return nullptr;
}

std::function<Tensors(Args)> find_op(std::string_view name) {
  const std::string key = name_key(name);
  if (auto* f = find_named_op(kBinaryOps, key)) return [f](Args a) { return Tensors{f(a.x(), a.y())}; };
  if (auto* f = find_named_op(kUnaryOps, key)) return [f](Args a) { return Tensors{f(a.x())}; };
  if (auto* f = find_named_op(kOtherOps, key)) return [f](Args a) { return Tensors{f(a)}; };
  if (auto* f = find_named_op(kReductionOps, key)) {
    return [f](Args a) { return Tensors{f(a.x(), a.ints(1, "axis"), a.flag(2, "keepdims"))}; };
  }
  if (auto* f = find_named_op(kOpsWithManyOutputs, key)) return f;
  if (auto* f = find_activation(key)) return [f](Args a) { return Tensors{f(as_float(a.x()))}; };
  return nullptr;
}

LayerFunction define_op(LayerSetup& setup, int) {
  const std::string& name = setup.config().get_string("function");
  const std::function<Tensors(Args)> function = find_op(name);
  require(function != nullptr, "there is no op named {}", name);
  return [function, config = setup.config()](LayerCall& call) { return function(OpArguments(call, config)); };
}

}  // namespace

bool has_op(std::string_view name) { return find_op(name) != nullptr; }

std::span<const LayerClass> op_classes() {
  static constexpr LayerClass kClasses[] = {{"Op", define_op}};
  return kClasses;
}

}  // namespace weft::layer_impl
