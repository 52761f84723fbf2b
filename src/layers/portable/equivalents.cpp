// Layers that TF.js lacks, built from those that it has. Each rule leaves the predictions as they are, up to
// rounding.
#include <cmath>

#include "layers/kinds/ops/arguments.h"
#include "layers/portable/flat_model.h"
#include "layers/portable/portable.h"
#include "layers/portable/tfjs_support.h"
#include "weft/io.h"
#include "weft/ops/creation.h"
#include "weft/ops/linalg.h"

namespace weft::layer_impl {
namespace {

class Equivalent {
 public:
  Equivalent(FlatModel& model, const LayerSpec& spec, const FlatValues& inputs, const Json& arguments)
      : model_(model), spec_(spec), config_(spec.config), inputs_(inputs), x_(inputs[0]), arguments_(arguments) {}

  std::optional<FlatValue> find() {
    const std::string& kind = spec_.class_name;
    if (kind == "Op") return op();
    if (kind == "Activation") return activated(x_, config_["activation"]);
    if (kind == "Subtract") return difference(inputs_[0], inputs_[1]);
    if (kind == "CustomScaleLayer") return last("Add", {}, {x_, scaled(inputs_[1], config_.get_number("scale"), 0)});
    if (kind == "LayerScale") return rescaling(spec_.weights[0], 0.0F);
    if (kind == "Normalization") return standardization();
    if (kind == "ReLU") return rectifier();
    if (only_acts_in_training(kind, config_) || (kind == "Flatten" && x_.placeholder.rank() == 2))
      return last("Activation", {{"activation", "linear"}}, {x_});
    if (config_.get_int("lora_rank", 0) > 0) return with_merged_adapters();
    if (kind == "Dot" && !config_["epsilon"].is_null()) return cosine();
    if (kind == "CategoryEncoding") return one_hot_rows();
    if (is_channels_first(ConfigReader(config_)))
      return kind.find("LSTM") == kind.npos ? with_channels_last() : std::nullopt;
    if (kind.starts_with("Global") && config_.get_bool("keepdims", false)) return pool_with_kept_axes();
    const bool convolves = kind.find("Conv") != kind.npos && kind.find("LSTM") == kind.npos;
    if ((convolves || kind == "Dense") && !tfjs_has_activation(config_["activation"])) return without_activation();
    if (convolves && config_["padding"] == Json("causal")) return padded_causally();
    if (convolves && config_.get_int("groups", 1) > 1) return ungrouped();
    if (kind == "DepthwiseConv2D") return undilated();
    if (kind == "ZeroPadding1D" || kind == "Cropping1D" || kind == "UpSampling1D" || kind == "DepthwiseConv1D" ||
        kind == "SeparableConv1D" || kind == "Conv1DTranspose") {
      return as_image();
    }
    return std::nullopt;
  }

 private:
  FlatValue part(const std::string& class_name, Json::Object config, const FlatValues& inputs) {
    return model_.apply({class_name, spec_.name + "_" + snake_case(class_name), Json::object(std::move(config))},
                        inputs)[0];
  }
  FlatValue last(const std::string& class_name, Json::Object config, const FlatValues& inputs) {
    return model_.apply({class_name, spec_.name, Json::object(std::move(config))}, inputs)[0];
  }
  /// The layer itself, under a name that leaves its own to a later layer.
  LayerSpec core() const { return {spec_.class_name, spec_.name + "_core", config_, spec_.weights}; }

  FlatValue scaled(const FlatValue& x, double scale, double offset) {
    return part("Rescaling", {{"scale", scale}, {"offset", offset}}, {x});
  }
  FlatValue difference(const FlatValue& a, const FlatValue& b) { return last("Add", {}, {a, scaled(b, -1, 0)}); }
  // TF.js's layer broadcasts nested arrays, though it declares numbers.
  FlatValue rescaling(const Tensor& scale, const Tensor& offset) {
    const auto json = [](const Tensor& values) { return io::tensor_to_json(cast(values, DType::Float32)); };
    return last("Rescaling", {{"scale", json(scale)}, {"offset", json(offset)}}, {x_});
  }

  std::optional<FlatValue> activated(const FlatValue& x, const Json& activation) {
    if (activation.is_object()) {
      if (activation["class_name"] == Json("PReLU")) return std::nullopt;  // It has weights.
      return model_.apply({activation.get_string("class_name"), spec_.name, activation["config"]}, x);
    }
    const std::string key = name_key(activation.as_string());
    if (tfjs_has_activation(activation)) return last("Activation", {{"activation", activation}}, {x});
    if (key == "silu" || key == "celu")
      return last("Activation", {{"activation", key == "silu" ? "swish" : "elu"}}, {x});
    if (key == "leakyrelu") return last("LeakyReLU", {{"alpha", 0.2}}, {x});
    if (key == "relu6sigmoid") return last("ReLU", {{"max_value", 1}}, {scaled(x, 1.0 / 6, 0.5)});
    if (key == "hardswish" || key == "hardsilu")
      return last("Multiply", {}, {x, part("ReLU", {{"max_value", 1}}, {scaled(x, 1.0 / 6, 0.5)})});
    if (key != "gelunew") return std::nullopt;
    // x * sigmoid(2 * sqrt(2 / pi) * (x + 0.044715 * x^3))
    constexpr double kSlope = 1.5957691216057308;
    const FlatValue inner = part("Multiply", {}, {x, scaled(part("Multiply", {}, {x, x}), kSlope * 0.044715, kSlope)});
    return last("Multiply", {}, {x, part("Activation", {{"activation", "sigmoid"}}, {inner})});
  }

  std::optional<FlatValue> without_activation() {
    if (config_["activation"]["class_name"] == Json("PReLU")) return std::nullopt;
    LayerSpec linear = core();
    linear.config.set("activation", "linear");
    return activated(model_.apply(std::move(linear), x_), config_["activation"]);
  }

  std::optional<FlatValue> rectifier() {
    const double slope = config_.get_number("negative_slope", 0), threshold = config_.get_number("threshold", 0);
    if (!config_["max_value"].is_null() || (slope != 0 && threshold != 0)) return std::nullopt;
    return slope != 0 ? last("LeakyReLU", {{"alpha", slope}}, {x_})
                      : last("ThresholdedReLU", {{"theta", threshold}}, {x_});
  }

  std::optional<FlatValue> standardization() {
    const Ints axes = config_.contains("axis") ? config_.get_ints("axis", {}) : Ints(-1);
    if (axes.size() > 1 ||
        (axes.size() == 1 && require.axis(axes[0], x_.placeholder.rank()) != x_.placeholder.rank() - 1))
      return std::nullopt;
    const auto statistic = [&](std::size_t index, const char* key) {
      return flatten(spec_.weights.empty() ? io::tensor_from_json(config_[key], DType::Float32, key)
                                           : spec_.weights[index]);
    };
    const Tensor center = statistic(0, "mean");
    const Tensor deviation = maximum(sqrt(statistic(1, "variance")), 1e-7F);
    return config_.get_bool("invert", false) ? rescaling(deviation, center)
                                             : rescaling(reciprocal(deviation), -center / deviation);
  }

  // The weights are the kernel, its two adapters and perhaps a bias.
  FlatValue with_merged_adapters() {
    LayerSpec plain = spec_;
    Tensors& weights = plain.weights;
    weights[0] = with_low_rank_update(config_, weights[0], weights[1], weights[2]);
    weights.erase(weights.begin() + 1, weights.begin() + 3);
    for (const char* key : {"lora_rank", "lora_alpha"}) plain.config.erase(key);
    return model_.apply(std::move(plain), x_);
  }

  // TF.js takes 1e-7 as the least squared length, so the vectors are made longer to match.
  FlatValue cosine() {
    LayerSpec plain = spec_;
    plain.config.erase("epsilon");
    const double scale = std::sqrt(1e-7 / config_.get_number("epsilon"));
    return model_.apply(std::move(plain), {scaled(x_, scale, 0), scaled(inputs_.at(1), scale, 0)})[0];
  }

  std::optional<FlatValue> one_hot_rows() {
    if (config_["output_mode"] != Json("one_hot")) return std::nullopt;
    const std::int64_t tokens = config_.get_int("num_tokens");
    const Shape& shape = x_.placeholder.shape();
    const bool squeezes = shape.rank() > 1 && shape.back() == 1;
    if (shape.rank() < 2 || (squeezes && shape.rank() > 2)) return std::nullopt;
    const Json config = Json::object({{"input_dim", tokens}, {"output_dim", tokens}, {"trainable", false}});
    const FlatValue rows =
        model_.apply({"Embedding", spec_.name + (squeezes ? "_core" : ""), config, {eye(tokens)}}, x_);
    return squeezes ? last("Flatten", {}, {rows}) : rows;
  }

  std::optional<FlatValue> with_channels_last() {
    const int rank = x_.placeholder.rank();
    Ints to_last, to_first = {rank - 1};
    for (int axis = 2; axis < rank; ++axis) {
      to_last.push_back(axis);
      to_first.push_back(axis - 1);
    }
    to_last.push_back(1);
    LayerSpec plain = core();
    plain.config.set("data_format", "channels_last");
    // An activation such as softmax acts on the last axis of the result.
    const Json& activation = config_["activation"];
    if (!activation.is_null() && activation != Json("linear")) return without_activation();
    FlatValue y = model_.apply(std::move(plain), part("Permute", {{"dims", Json::ints(to_last)}}, {x_}));
    return y.placeholder.rank() < rank ? activated(y, "linear")
                                       : last("Permute", {{"dims", Json::ints(to_first)}}, {y});
  }

  FlatValue pool_with_kept_axes() {
    LayerSpec pool = core();
    pool.config.erase("keepdims");
    const Shape shape = Shape(Ints::filled(x_.placeholder.rank() - 2, 1)).append(x_.placeholder.dim(-1));
    return last("Reshape", {{"target_shape", Json::ints(shape)}}, {model_.apply(std::move(pool), x_)});
  }

  FlatValue padded_causally() {
    const std::int64_t reach = (config_.get_ints("kernel_size")[0] - 1) * config_.get_ints("dilation_rate", 1)[0];
    LayerSpec valid = spec_;
    valid.config.set("padding", "valid");
    return model_.apply(std::move(valid), part("ZeroPadding1D", {{"padding", Json::array({reach, 0})}}, {x_}));
  }

  // A group for each channel is a depthwise layer. Otherwise the filter gets zeros between the groups.
  FlatValue ungrouped() {
    LayerSpec plain = spec_;
    plain.config.erase("groups");
    Tensor& kernel = plain.weights[0];
    const std::int64_t groups = config_.get_int("groups"), inputs = kernel.dim(-2), outputs = kernel.dim(-1) / groups;
    const Shape window = kernel.shape().drop_last(2);
    if (inputs == 1 && spec_.class_name == "Conv2D") {
      plain.class_name = "DepthwiseConv2D";
      plain.config.set("depth_multiplier", outputs).erase("filters");
      kernel = reshape(kernel, window.append({groups, outputs}));
    } else {
      const Tensor blocks =
          reshape(kernel, {-1, 1, inputs, groups, outputs}) * reshape(eye(groups), {groups, 1, groups, 1});
      kernel = reshape(blocks, window.append({groups * inputs, groups * outputs}));
    }
    return model_.apply(std::move(plain), x_);
  }

  // TF.js ignores the dilation of a depthwise layer, so the filter gets zeros between its taps.
  FlatValue undilated() {
    LayerSpec plain = spec_;
    Tensor& kernel = plain.weights[0];
    const Ints rates = spatial_option(ConfigReader(config_), "dilation_rate", 2, 1);
    const Shape shape = kernel.shape();
    const Tensor spread = pad(reshape(kernel, {shape[0], 1, shape[1], 1, -1}),
                              {{0, 0}, {0, rates[0] - 1}, {0, 0}, {0, rates[1] - 1}, {0, 0}});
    const Ints size = {(shape[0] - 1) * rates[0] + 1, (shape[1] - 1) * rates[1] + 1};
    kernel = slice(reshape(spread, {shape[0] * rates[0], shape[1] * rates[1], shape[2], shape[3]}), {0, 0}, size);
    plain.config.set("kernel_size", Json::ints(size)).erase("dilation_rate");
    return model_.apply(std::move(plain), x_);
  }

  // A sequence is an image of width 1.
  FlatValue as_image() {
    LayerSpec image = core();
    image.class_name[image.class_name.find("1D")] = '2';
    for (const char* key : {"kernel_size", "strides", "dilation_rate", "size"}) {
      if (!config_[key].is_null()) image.config.set(key, Json::array({config_.get_ints(key)[0], 1}));
    }
    if (!config_["output_padding"].is_null())
      image.config.set("output_padding", Json::array({config_.get_ints("output_padding")[0], 0}));
    if (spec_.class_name == "UpSampling1D" && config_["size"].is_null()) image.config.set("size", Json::array({2, 1}));
    if (spec_.class_name == "ZeroPadding1D" || spec_.class_name == "Cropping1D") {
      const char* key = spec_.class_name == "Cropping1D" ? "cropping" : "padding";
      const Ints amounts = config_.get_ints(key, 1);
      image.config.set(key, Json::array({Json::array({amounts[0], amounts.back()}), Json::array({0, 0})}));
    }
    for (Tensor& weight : image.weights) weight = weight.rank() == 3 ? expand_dims(weight, 1) : weight;
    const FlatValue y = model_.apply(
        std::move(image), part("Reshape", {{"target_shape", Json::array({-1, 1, x_.placeholder.dim(-1)})}}, {x_}));
    return last("Reshape", {{"target_shape", Json::array({-1, y.placeholder.dim(-1)})}}, {y});
  }

  std::optional<FlatValue> op() {
    Tensors values;
    for (const FlatValue& input : inputs_) {
      if (input.placeholder.dtype() != DType::Float32 || input.placeholder.rank() != x_.placeholder.rank())
        return std::nullopt;
      values.push_back(input.placeholder);
    }
    const std::string key = name_key(config_.get_string("function"));
    const OpArguments arguments(op_signature(key), ConfigReader(arguments_), ConfigReader(config_), values);
    if (key == "concat" || key == "concatenate") {
      const int axis = require.axis(arguments.integer("axis", 0), x_.placeholder.rank());
      if (axis == 0 || inputs_.size() < 2 || arguments.get("values").size() != inputs_.size()) return std::nullopt;
      return last("Concatenate", {{"axis", axis}}, inputs_);
    }
    if (key == "negative") return rescaling(-1.0F, 0.0F);
    if (key == "leakyrelu") return last("LeakyReLU", {{"alpha", arguments.number("alpha", 0.2)}}, {x_});
    if (key == "gelu")
      return activated(x_,
                       arguments.number("approximate", arguments.of_tensorflow() ? 0 : 1) != 0 ? "gelu_new" : "gelu");
    if (find_activation(key) == nullptr) return arithmetic(key, arguments);
    const bool usual = key.ends_with("softmax")
                           ? !arguments.is_none("axis") && (!arguments.has("axis") || arguments.get("axis") == Json(-1))
                       : key == "elu" || key == "celu"   ? arguments.number("alpha", 1) == 1
                       : key == "silu" || key == "swish" ? !arguments.has("beta") || arguments.get("beta") == Json(1)
                                                         : true;
    return usual ? activated(x_, config_["function"]) : std::nullopt;
  }

  std::optional<FlatValue> arithmetic(const std::string& key, const OpArguments& arguments) {
    const bool adds = key == "add" || key == "addv2";
    const bool divides = key == "divide" || key == "truediv" || key == "truedivide";
    if (!adds && !divides && key != "subtract" && key != "multiply" && key != "maximum" && key != "minimum")
      return std::nullopt;
    if (inputs_.size() == 2) {
      if (!arguments.get("x").contains("tensor") || !arguments.get("y").contains("tensor")) return std::nullopt;
      const FlatValues operands = {inputs_.at(arguments.get("x").get_int("tensor")),
                                   inputs_.at(arguments.get("y").get_int("tensor"))};
      if (key == "subtract") return difference(operands[0], operands[1]);
      const char* merge = adds                ? "Add"
                          : key == "multiply" ? "Multiply"
                          : key == "maximum"  ? "Maximum"
                          : key == "minimum"  ? "Minimum"
                                              : nullptr;
      return merge != nullptr ? std::optional(last(merge, {}, operands)) : std::nullopt;
    }
    const bool leads = arguments.get("x").contains("tensor");
    if (inputs_.size() != 1 || !(adds || (divides && leads) || key == "subtract" || key == "multiply"))
      return std::nullopt;
    const Tensor constant = leads ? arguments.y() : arguments.x();
    if (constant.rank() > x_.placeholder.rank() ||
        broadcast_args(constant.shape(), x_.placeholder.shape()) != x_.placeholder.shape())
      return std::nullopt;
    if (adds) return rescaling(1.0F, constant);
    if (key == "subtract") return leads ? rescaling(1.0F, -constant) : rescaling(-1.0F, constant);
    return rescaling(divides ? reciprocal(constant) : constant, 0.0F);
  }

  FlatModel& model_;
  const LayerSpec& spec_;
  const Json& config_;
  const FlatValues& inputs_;
  const FlatValue& x_;
  const Json& arguments_;
};

}  // namespace

Tensor with_low_rank_update(const Json& config, const Tensor& kernel, const Tensor& a, const Tensor& b) {
  const double rank = config.get_number("lora_rank");
  const Tensor update = reshape(matmul(reshape(a, {-1, b.dim(0)}), b), kernel.shape());
  return kernel + update * (config.get_number("lora_alpha", rank) / rank);
}

bool only_acts_in_training(std::string_view kind, const Json& config) {
  if (kind == "RandomCrop") return !config.get_bool("resize_in_inference", false);
  return kind == "Identity" || kind == "ActivityRegularization" || kind == "StochasticDepth" ||
         kind.starts_with("SpatialDropout") || kind.starts_with("Rand") || kind == "AugMix" || kind == "CutMix" ||
         kind == "MixUp" || kind == "Mosaic" || kind == "Solarization" || kind == "Equalization" ||
         kind == "MaxNumBoundingBoxes";
}

FlatValue apply_batch_statistics(FlatModel& model, const LayerSpec& spec, const FlatValue& x) {
  const Json& config = spec.config;
  const Shape& shape = x.placeholder.shape();
  const Ints kept = sorted_axes(config.get_ints("axis", -1), shape.rank());
  Ints reduced;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!kept.contains(axis)) reduced.push_back(axis);
  }
  const Json plain = Json::object({{"axis", Json::ints(reduced)},
                                   {"epsilon", config.get_number("epsilon", 1e-3)},
                                   {"center", false},
                                   {"scale", false}});
  Json affine = Json::object({{"scale", 1}});
  std::size_t next = 0;
  for (const auto& [flag, key] : {std::pair("scale", "scale"), std::pair("center", "offset")}) {
    if (config.get_bool(flag, true))
      affine.set(key, io::tensor_to_json(reshape(spec.weights[next++], kept_shape(shape, kept))));
  }
  return model.apply({"Rescaling", spec.name, affine},
                     model.apply({"LayerNormalization", spec.name + "_core", plain}, x));
}

FlatValues apply_equivalent(FlatModel& model, const LayerSpec& spec, const FlatValues& inputs, const Json& arguments) {
  const std::optional<FlatValue> output = Equivalent(model, spec, inputs, arguments).find();
  return output ? FlatValues{*output} : FlatValues();
}

}  // namespace weft::layer_impl
