// The domain ai.onnx.ml.
#include <array>
#include <map>

#include "onnx/op_call.h"
#include "ops/arguments.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

Tensor array_feature_extractor_op(const Tensor& x, const Tensor& columns) {
  return gather(x.rank() == 1 ? expand_dims(x) : x, flatten(columns), -1);
}

Tensor binarizer_op(OpCall& call) { return cast(call[0] > call.float_attr("threshold"), call[0].dtype()); }

/// Whichever of the attributes "<prefix>_tensor", "<prefix>_strings" and so on the node has.
Tensor labels_attr(const OpCall& call, const std::string& prefix) {
  if (call.has_attr(prefix + "_tensor")) return flatten(call.tensor_attr(prefix + "_tensor"));
  if (call.has_attr(prefix + "_strings")) return tensor(call.list_attr(prefix + "_strings").strings);
  if (call.has_attr(prefix + "_floats")) return tensor(call.list_attr(prefix + "_floats").floats);
  return int64_tensor(call.ints_attr(prefix + "_int64s"));
}

/// The position of each element among the keys, or their count if it is not there. NaN finds NaN, and of equal keys
/// the last counts.
template <class T>
Tensor positions_among(const Tensor& keys, const Tensor& x) {
  const auto less = [](const T& a, const T& b) {
    if constexpr (std::is_floating_point_v<T>) return a < b || (std::isnan(b) && !std::isnan(a));
    return a < b;
  };
  std::map<T, std::int64_t, decltype(less)> positions(less);
  std::int64_t count = 0;
  for (const T& key : cast(keys, dtype_of<T>).template to_vector<T>()) positions[key] = count++;
  const Tensor wanted = cast(x, dtype_of<T>);
  return generate<std::int32_t>(x.shape(), [&, values = wanted.data<T>()](std::int64_t i) {
    const auto found = positions.find(values[i]);
    return found == positions.end() ? count : found->second;
  });
}

Tensor label_encoder_op(OpCall& call) {
  const Tensor keys = labels_attr(call, "keys"), values = ensure_shape(labels_attr(call, "values"), keys.shape());
  const Tensor otherwise = call.has_attr("default_tensor")   ? call.tensor_attr("default_tensor")
                           : values.dtype() == DType::String ? tensor({std::string(call.string_attr("default_string"))})
                           : is_floating(values.dtype())     ? Tensor(call.float_attr("default_float"))
                                                             : Tensor(call.int_attr("default_int64"));
  const Tensor positions = keys.dtype() == DType::String ? positions_among<std::string>(keys, call[0])
                           : is_floating(keys.dtype())   ? positions_among<double>(keys, call[0])
                                                         : positions_among<std::int64_t>(keys, call[0]);
  return gather(concat({values, cast(reshape(otherwise, {1}), values.dtype())}), positions);
}

/// The trees of a TreeEnsemble node.
class Forest {
 public:
  explicit Forest(const OpCall& call)
      : modes_(runner::integers_of(call.tensor_attr("nodes_modes"))),
        splits_(runner::reals_of(call.tensor_attr("nodes_splits"))),
        features_(call.list_attr("nodes_featureids").ints),
        missing_is_true_(call.list_attr("nodes_missing_value_tracks_true").ints),
        next_{call.list_attr("nodes_falsenodeids").ints, call.list_attr("nodes_truenodeids").ints},
        next_is_leaf_{call.list_attr("nodes_falseleafs").ints, call.list_attr("nodes_trueleafs").ints} {
    const std::vector<double> members = call.has_attr("membership_values")
                                            ? runner::reals_of(call.tensor_attr("membership_values"))
                                            : std::vector<double>();
    auto start = members.begin();
    for (std::size_t node = 0; node < modes_.size(); ++node) {
      if (modes_[node] != Member) continue;
      const auto end = std::find_if(start, members.end(), [](double value) { return std::isnan(value); });
      members_[node].assign(start, end);
      start = end == members.end() ? end : end + 1;
    }
  }

  std::int64_t leaf_for(std::span<const double> row, std::int64_t node) const {
    for (std::size_t depth = 0; depth < modes_.size(); ++depth) {
      const bool branch = is_true(node, entry(row, entry(features_, node)));
      const bool is_leaf = entry(next_is_leaf_[branch], node) != 0;
      node = entry(next_[branch], node);
      if (is_leaf) return node;
    }
    fail("a tree has a cycle");
  }

  template <class List>
  static typename List::value_type entry(const List& list, std::int64_t position) {
    if (position < 0 || position >= std::ssize(list))
      fail("the trees name entry {} of a list of {}", position, list.size());
    return list[position];
  }

 private:
  enum Mode : std::uint8_t { LessEqual, Less, GreaterEqual, Greater, Equal, NotEqual, Member };

  bool is_true(std::int64_t node, double value) const {
    if (std::isnan(value)) return !missing_is_true_.empty() && entry(missing_is_true_, node) != 0;
    const std::int64_t mode = entry(modes_, node);
    if (mode == Member) return std::ranges::count(members_.at(node), value) > 0;
    const double split = entry(splits_, node);
    switch (mode) {
      case LessEqual:
        return value <= split;
      case Less:
        return value < split;
      case GreaterEqual:
        return value >= split;
      case Greater:
        return value > split;
      case Equal:
        return value == split;
      case NotEqual:
        return value != split;
      default:
        fail("a node of the trees has the unknown mode {}", mode);
    }
  }

  const Ints modes_;
  const std::vector<double> splits_;
  const std::span<const std::int64_t> features_;
  const std::span<const std::int64_t> missing_is_true_;
  /// For false, and for true.
  const std::span<const std::int64_t> next_[2];
  const std::span<const std::int64_t> next_is_leaf_[2];
  std::map<std::size_t, std::vector<double>> members_;
};

Tensor tree_ensemble_op(OpCall& call) {
  enum : std::int64_t { Average, Sum, Least, Most };
  enum : std::int64_t { None, Softmax, Logistic };
  const Forest forest(call);
  const std::vector<double> x = call.reals(0), weights = runner::reals_of(call.tensor_attr("leaf_weights"));
  const std::vector<std::int64_t>&roots = call.list_attr("tree_roots").ints,
        &targets = call.list_attr("leaf_targetids").ints;
  const std::int64_t features = of_rank(call[0], 2, "X").dim(1), aggregate = call.int_attr("aggregate_function");
  const Shape shape = {call[0].dim(0), call.int_attr("n_targets")};
  require_within_limit(shape, DType::Float64);
  std::vector<std::optional<double>> scores(shape.elements());
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    for (const std::int64_t root : roots) {
      const std::int64_t leaf = forest.leaf_for(std::span(x).subspan(row * features, features), root),
                         target = Forest::entry(targets, leaf);
      if (target < 0 || target >= shape[1]) fail("a leaf has the target {}, and there are {}", target, shape[1]);
      const double weight = Forest::entry(weights, leaf);
      std::optional<double>& score = scores[row * shape[1] + target];
      score = !score               ? weight
              : aggregate == Least ? std::min(*score, weight)
              : aggregate == Most  ? std::max(*score, weight)
                                   : *score + weight;
    }
  }
  const double divisor = aggregate == Average ? static_cast<double>(roots.size()) : 1;
  const Tensor y = generate<double>(shape, [&](std::int64_t i) { return scores[i].value_or(0) / divisor; });
  const std::int64_t transform = call.int_attr("post_transform");
  return cast(transform == Softmax ? softmax(y) : transform == Logistic ? sigmoid(y) : y, call[0].dtype());
}

}  // namespace

OpDefs ml_ops() {
  static constexpr OpDef kOps[] = {
      {"ai.onnx.ml.ArrayFeatureExtractor", {1}, 2, "", array_feature_extractor_op},
      {"ai.onnx.ml.Binarizer", {1}, 1, "threshold=0", binarizer_op},
      {"ai.onnx.ml.LabelEncoder",
       {2},
       1,
       "default_float=-0.0 default_int64=-1 default_string=_Unused default_tensor keys_floats keys_int64s keys_strings "
       "keys_tensor values_floats values_int64s values_strings values_tensor",
       label_encoder_op},
      // The hit rates are only a hint for speed.
      {"ai.onnx.ml.TreeEnsemble",
       {5},
       1,
       "aggregate_function=1|0|2|3 leaf_targetids! leaf_weights! membership_values n_targets! nodes_falseleafs! "
       "nodes_falsenodeids! nodes_featureids! nodes_hitrates nodes_missing_value_tracks_true nodes_modes! "
       "nodes_splits! "
       "nodes_trueleafs! nodes_truenodeids! post_transform=0|1|2 tree_roots!",
       tree_ensemble_op},
  };
  return kOps;
}

}  // namespace weft::onnx
