// The functions that an "Op" layer can stand for, under the names that TensorFlow and `keras.ops` give them.
#include <cmath>

#include "core/dtype_traits.h"
#include "layers/kinds/ops/tables.h"
#include "train/logit_finder.h"
#include "weft/autodiff.h"
#include "weft/ops.h"

namespace weft::layer_impl {
namespace {

constexpr std::string_view kTypedReduction = "x|input_tensor|input axis|reduction_indices keepdims|keep_dims dtype";
constexpr std::string_view kExtreme = "x|input_tensor axis|reduction_indices keepdims|keep_dims initial";
constexpr std::string_view kPosition = "x|input axis|dimension keepdims dtype|output_type";
constexpr std::string_view kScan = "x axis exclusive reverse dtype";
constexpr std::string_view kLike = "x|input|tensor dtype optimize";
constexpr std::string_view kBlocks = "x|input block_size data_format";

Tensor variance_of(In x, const Ints& axes, bool keep) { return moments(as_real(x), axes, keep).variance; }
float float_argument(Args a, std::string_view name, double fallback) {
  return static_cast<float>(a.number(name, fallback));
}

/// Keras 3 adds and multiplies narrow integers in 32 bits.
Tensor accumulable(Args a) {
  const Tensor x = a.x();
  const DTypeTraits traits = traits_of(x.dtype());
  if (a.of_tensorflow() || !is_integer(x.dtype()) || traits.bytes >= 4) return x;
  return cast(x, traits.kind == NumberKind::Unsigned ? DType::UInt32 : DType::Int32);
}

Tensor extreme_op(Args a, bool largest) {
  const Tensor y = extreme_over_axis(a, a.x(), largest);
  return a.has("initial") ? (largest ? maximum : minimum)(y, a.tensor("initial")) : y;
}

const OneOutputOp kOtherOps[] = {
    {"sum|reducesum", [](Args a) { return reduce_op(a, accumulable(a), sum); }, kReduction},
    {"mean|reducemean", mean_op, kReduction},
    // On TensorFlow, Keras ignores its dtype.
    {"prod|reduceprod", [](Args a) { return reduce_op(a, accumulable(a), prod); }, kTypedReduction},
    {"max|amax|reducemax", [](Args a) { return extreme_op(a, true); }, kExtreme},
    {"min|amin|reducemin", [](Args a) { return extreme_op(a, false); }, kExtreme},
    {"logsumexp|reducelogsumexp", [](Args a) { return reduce_op(a, as_real(a.x()), log_sum_exp); }, kReduction},
    {"reduceeuclideannorm", [](Args a) { return cast(reduce_op(a, as_real(a.x()), euclidean_norm), a.x().dtype()); },
     kReduction},
    {"all|reduceall", [](Args a) { return reduce_op(a, as_bool(a.x()), all); }, kReduction},
    {"any|reduceany", [](Args a) { return reduce_op(a, as_bool(a.x()), any); }, kReduction},
    {"var|reducevariance", [](Args a) { return reduce_op(a, a.x(), variance_of); }, kReduction},
    {"std|reducestd", [](Args a) { return sqrt(reduce_op(a, a.x(), variance_of)); }, kReduction},
    {"countnonzero",
     [](Args a) {
       return cast(reduce_op(a, as_bool(a.x()), sum), a.dtype(a.of_tensorflow() ? DType::Int64 : DType::Int32));
     },
     kTypedReduction},
    {"argmax", [](Args a) { return position_of_extreme(a, arg_max); }, kPosition},
    {"argmin", [](Args a) { return position_of_extreme(a, arg_min); }, kPosition},
    {"cumsum", [](Args a) { return scan_op(a, cumsum); }, kScan},
    {"cumprod", [](Args a) { return scan_op(a, cumprod); }, kScan},
    {"norm", [](Args a) { return norm_op(a, a.flag("keepdims")); }, "x|tensor ord axis keepdims|keep_dims"},
    {"normalize", normalize_op, "x axis ord|order epsilon"},
    {"l2normalize", [](Args a) { return l2_normalize(a.x(), a.ints("axis"), float_argument(a, "epsilon", 1e-12)); },
     "x axis|dim epsilon"},

    {"divide|truediv|truedivide", divide_op, "x|x1 y|x2|other"},
    {"matmul", matmul_op,
     "a|x1 b|x2 transpose_a transpose_b adjoint_a adjoint_b a_is_sparse b_is_sparse grad_a grad_b"},
    {"einsum", einsum_op, "subscripts|equation optimize"},
    {"addn", [](Args a) { return add_n(a.list("inputs")); }, "inputs"},
    {"biasadd", bias_add_op, "value bias data_format"},
    {"where", [](Args a) { return where(as_bool(a.x()), a.tensor("x"), a.tensor("y")); }, "condition x|x1 y|x2"},
    {"select", select_op, "condition|condlist x|choicelist y|default"},
    {"clip|clipbyvalue", clip_op, "x|t min|x_min|clip_value_min max|x_max|clip_value_max"},
    {"round", round_op, "x decimals"},

    {"softmax", [](Args a) { return softmax_op(a, false); }, "x|logits axis|dim"},
    {"logsoftmax", [](Args a) { return softmax_op(a, true); }, "x|logits axis|dim"},
    {"leakyrelu", [](Args a) { return leaky_relu(a.x(), float_argument(a, "alpha", 0.2)); },
     "x|features alpha|negative_slope"},
    {"elu", [](Args a) { return elu(a.x(), float_argument(a, "alpha", 1)); }, "x|features alpha"},
    {"celu", [](Args a) { return elu(a.x() / a.number("alpha", 1)) * a.number("alpha", 1); }, "x alpha"},
    {"gelu", [](Args a) { return gelu(a.x(), a.number("approximate", a.of_tensorflow() ? 0 : 1) != 0); },
     "x|features approximate"},
    {"silu|swish",
     [](Args a) { return a.number("beta", 1) == 1 ? swish(a.x()) : a.x() * sigmoid(a.x() * a.tensor("beta")); },
     "x|features beta"},
    {"relu", [](Args a) { return cast(is_floating(a.x().dtype()) ? relu(a.x()) : maximum(a.x(), 0), a.x().dtype()); },
     "x|features"},
    {"hardshrink", [](Args a) { return where(abs(a.x()) > a.number("threshold", 0.5), a.x(), 0.0F); }, "x threshold"},
    {"softshrink",
     [](Args a) {
       return a.x() - clip_by_value(as_real(a.x()), -a.number("threshold", 0.5), a.number("threshold", 0.5));
     },
     "x threshold"},
    {"squareplus", [](Args a) { return (a.x() + sqrt(square(a.x()) + a.number("b", 4))) * 0.5F; }, "x b"},
    {"glu",
     [](Args a) {
       const Tensors halves = split(a.x(), 2, a.integer("axis", -1));
       return halves[0] * sigmoid(halves[1]);
     },
     "x axis"},

    {"cast|converttotensor|array", cast_op, "x|value dtype sparse ragged"},
    {"shape",
     [](Args a) {
       const Shape shape = a.x().shape();
       return cast(tensor(std::vector<std::int32_t>(shape.begin(), shape.end())), a.dtype(DType::Int32));
     },
     "x|input dtype|out_type"},
    {"size", [](Args a) { return cast(a.x().size(), a.dtype(DType::Int32)); }, "x|input dtype|out_type"},
    {"zeroslike|emptylike", [](Args a) { return zeros(a.x().shape(), a.dtype(a.x().dtype())); }, kLike},
    {"oneslike", [](Args a) { return ones(a.x().shape(), a.dtype(a.x().dtype())); }, kLike},
    {"zeros", [](Args a) { return zeros(a.ints("shape"), a.dtype(DType::Float32)); }, "shape dtype"},
    {"ones", [](Args a) { return ones(a.ints("shape"), a.dtype(DType::Float32)); }, "shape dtype"},
    {"fill", [](Args a) { return fill(a.ints("dims"), a.y()); }, "dims value"},
    {"range|arange", range_op, "start limit|stop delta|step dtype"},
    {"onehot", one_hot_op, "x|indices depth|num_classes on_value off_value axis dtype sparse"},

    {"reshape", [](Args a) { return reshape(a.x(), a.ints("shape")); }, "x|tensor shape|newshape"},
    {"squeeze", [](Args a) { return squeeze(a.x(), a.ints("axis")); }, "x|input axis|squeeze_dims"},
    {"expanddims", expand_dims_op, "x|input axis|dim"},
    {"broadcastto", broadcast_op, "x|input shape"},
    // Real numbers are their own conjugates.
    {"transpose", [](Args a) { return transpose(a.x(), a.ints("perm")); }, "x|a perm|axes conjugate"},
    {"matrixtranspose", [](Args a) { return swap_axes(a.x(), -1, -2); }, "a conjugate"},
    {"swapaxes", [](Args a) { return swap_axes(a.x(), a.integer("axis1", 0), a.integer("axis2", 0)); },
     "x axis1 axis2"},
    {"moveaxis", move_axes_op, "x source destination"},
    {"reverse|flip",
     [](Args a) { return a.has("axis") && a.ints("axis").empty() ? a.x() : reverse(a.x(), a.ints("axis")); },
     "x|tensor axis"},
    {"roll", roll_op, "x|input shift axis"},
    {"pad", pad_op, "x|tensor constant_values paddings|pad_width mode"},
    {"repeat", repeat_op, "x|input repeats axis"},
    {"tile", tile_op, "x|input multiples|repeats"},
    {"concat|concatenate",
     [](Args a) {
       Tensors parts = a.list("values");
       for (Tensor& part : parts) part = a.is_none("axis") ? flatten(part) : part;
       return concat(parts, a.integer("axis", 0));
     },
     "values|xs axis"},
    {"stack", [](Args a) { return stack(a.list("values"), a.integer("axis", 0)); }, "values|x axis"},
    {"depthtospace", [](Args a) { return depth_to_space(a.x(), a.integer("block_size", 1), block_format(a)); },
     kBlocks},
    {"spacetodepth", [](Args a) { return space_to_depth(a.x(), a.integer("block_size", 1), block_format(a)); },
     kBlocks},
    {"resize", resize_op,
     "images size method|interpolation antialias crop_to_aspect_ratio pad_to_aspect_ratio data_format fill_mode "
     "fill_value preserve_aspect_ratio=false"},

    {"getitem", [](Args a) { return index_tensor(a, a.x(), a.get("key")); }, "x|tensor key|slice_spec"},
    {"slice", [](Args a) { return slice(a.x(), a.ints("begin"), a.ints("size")); },
     "x|input_|inputs begin|start_indices size|shape"},
    {"take", take_op, "x indices axis"},
    {"takealongaxis",
     [](Args a) {
       return a.has("axis") ? take_along_axis(a.x(), a.y(), a.integer("axis", 0))
                            : take_along_axis(flatten(a.x()), flatten(a.y()), 0);
     },
     "x indices axis"},
    {"gather",
     [](Args a) {
       const int batch_dims = a.integer("batch_dims", 0);
       return gather(a.x(), a.y(), a.integer("axis", batch_dims), batch_dims);
     },
     "params indices validate_indices axis batch_dims"},
};

// Where these have "num", it repeats what the shape says. Unsorted results may come in any order. `fit` reads
// "synchronized".
const ManyOutputsOp kOpsWithManyOutputs[] = {
    {"split", [](Args a) { return split_op(a, a.integer("axis", 0)); },
     "x|value parts|num_or_size_splits|indices_or_sections axis num"},
    {"unstack", [](Args a) { return unstack(a.x(), a.integer("axis", 0)); }, "x|value num axis"},
    {"topk",
     [](Args a) {
       const auto [values, indices] = topk(a.x(), a.integer("k", 1));
       return Tensors{values, cast(indices, a.dtype(DType::Int32))};
     },
     "x|input k sorted dtype|index_type is_stable"},
    {"moments",
     [](Args a) {
       return Tensors{reduce_op(a, a.x(), mean), reduce_op(a, a.x(), variance_of)};
     },
     "x axis|axes shift keepdims|keep_dims synchronized"},
    {"linalg.normalize",
     [](Args a) {
       const Tensor length = norm_op(a, true);
       return Tensors{a.x() / length, length};
     },
     "tensor ord axis"},
};

template <class Function>
const NamedOp<Function>* find_named_op(std::span<const NamedOp<Function>> table, std::string_view key) {
  for (const NamedOp<Function>& entry : table) {
    if (entry.names.find(key) == std::string_view::npos) continue;
    for (const std::string_view name : split_name(entry.names, "|")) {
      if (name == key) return &entry;
    }
  }
  return nullptr;
}

struct FoundOp {
  std::function<Tensors(Args)> function;
  std::string_view signature;
  bool only_in_keras = false;
};

FoundOp find_op(std::string_view name) {
  constexpr std::string_view kUnary = "x|input|features|variable", kBinary = "x|x1 y|x2|other";
  const std::string key = name_key(name);
  if (const auto* op = find_named_op(binary_ops(), key)) {
    return {[op](Args a) { return Tensors{op->function(a.operand(0), a.operand(1))}; },
            op->signature.empty() ? kBinary : op->signature};
  }
  if (const auto* op = find_named_op(unary_ops(), key))
    return {[op](Args a) { return Tensors{op->function(a.x())}; }, kUnary};
  bool only_in_keras = false;
  for (const OpTable& table : {OpTable{kOtherOps, kOpsWithManyOutputs}, array_ops(), statistics_ops(), nn_ops(),
                               image_ops(), signal_ops(), linalg_ops()}) {
    if (const auto* op = find_named_op(table.with_one_output, key))
      return {[op](Args a) { return Tensors{op->function(a)}; }, op->signature, only_in_keras};
    if (const auto* op = find_named_op(table.with_many_outputs, key))
      return {op->function, op->signature, only_in_keras};
    only_in_keras = true;
  }
  if (auto* activation = find_activation(key)) {
    return {[activation](Args a) {
              const Tensor y = activation(as_real(a.x()));
              if (a.of_tensorflow()) train::LogitFinder::mark_bare(y);
              return Tensors{y};
            },
            kUnary};
  }
  return {};
}

LayerFunction define_op(LayerSetup& setup, int) {
  const std::string& name = options_of(setup).get_string("function");
  const FoundOp op = find_op(name);
  require(op.function != nullptr, "there is no op named {}", name);
  if (op.only_in_keras && setup.config().get_bool("of_tensorflow", false))
    throw Unsupported(fmt::format("weft lacks TensorFlow's function {}", name));
  // Binding reads the keys.
  const auto read = [signature = op.signature](const ConfigReader& arguments, const ConfigReader& config) {
    OpArguments(signature, arguments, config, {});
  };
  const Json none;
  read(ConfigReader(none), options_of(setup));
  Layer::State::of(setup).read_arguments = [read, none](const ConfigReader& arguments) {
    read(arguments, ConfigReader(none));
  };
  return [op, config = setup.config()](LayerCall& call) {
    OpArguments arguments(op.signature, ConfigReader(call.arguments), ConfigReader(config), call.inputs);
    arguments.differentiated = may_be_differentiated(call);
    return op.function(arguments);
  };
}

}  // namespace

bool has_op(std::string_view name) { return find_op(name).function != nullptr; }
std::string_view op_signature(std::string_view function) { return find_op(function).signature; }

std::span<const LayerClass> op_classes() {
  static constexpr LayerClass kClasses[] = {{"Op", define_op}};
  return kClasses;
}

}  // namespace weft::layer_impl
